"""A file that follows a run of training."""

from collections.abc import Callable
from time import monotonic

from ranvier.files import PathLike, check_writable

_SPACING = 10  # times the length of a save, between saves
_QUICK_SAVES = 10  # come before any is skipped


class Checkpoint:
    def __init__(self, path: PathLike, write: Callable[[PathLike], None]) -> None:
        check_writable(path)
        self.path, self._write = path, write
        self.saves, self._due = 0, 0.0

    def save(self, is_last: bool) -> None:
        """Skips epochs that are so short that saving would take over, since the history grows with each."""
        started = monotonic()
        if is_last or self.saves < _QUICK_SAVES or started >= self._due:
            self._write(self.path)
            self.saves += 1
            self._due = started + _SPACING * (monotonic() - started)
