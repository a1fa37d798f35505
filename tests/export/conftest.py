from cli.conftest import ranvier

__all__ = ["ranvier"]
