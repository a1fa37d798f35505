"""A file that follows a run of training."""

from collections.abc import Callable
from time import monotonic

from ranvier.files import PathLike, check_writable, clear_partial

_SPACING = 10  # times the length of a save, between saves
_QUICK_SAVES = 10  # come before any is skipped


class Checkpoint:
    """With `least_seconds`, saves but the last are at least that far apart."""

    def __init__(self, path: PathLike, write: Callable[[PathLike], None], least_seconds: float = 0) -> None:
        check_writable(path)
        clear_partial(path)
        self.path, self._write, self._least_seconds = path, write, least_seconds
        self.saves, self._due = 0, monotonic() + least_seconds

    def save(self, is_last: bool) -> None:
        """Skips epochs that are so short that saving would take over, since the history grows with each."""
        started = monotonic()
        if is_last or started >= self._due:
            self._write(self.path)
            self.saves += 1
            spacing = 0 if self.saves < _QUICK_SAVES else _SPACING * (monotonic() - started)
            self._due = started + max(spacing, self._least_seconds)
