"""Tells of a slow explanation on stderr. A bar would mislead, since nobody knows how many steps a row will need."""

import sys
from concurrent.futures import CancelledError
from time import monotonic

from ranvier.data.wording import counted

_QUIET_SECONDS = 5.0


class Progress:
    def __init__(self, rows: int, is_shown: bool) -> None:
        self.done, self._rows, self._is_shown = 0, rows, is_shown
        self._spoke, self._is_closed = monotonic(), False

    def close(self) -> None:
        """Ends other threads' work at their next step, as after Ctrl-C."""
        self._is_closed = True

    def glance(self, step: int, steps: int) -> None:
        if self._is_closed:
            raise CancelledError
        if self._is_shown and monotonic() >= self._spoke + _QUIET_SECONDS:
            explained = f"Explained {self.done:,} of {counted(self._rows, 'row')}"
            print(f"{explained}; the next are at step {step:,} of {steps:,}.", file=sys.stderr)
            self._spoke = monotonic()
