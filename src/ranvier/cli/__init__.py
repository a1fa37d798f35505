"""The `ranvier` command. Each subcommand parses its options, calls the library and prints."""

from ranvier.cli.app import main

__all__ = ["main"]
