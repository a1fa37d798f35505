"""Fits an estimator's one network against a deadline."""

from __future__ import annotations

import math
import warnings
from time import monotonic
from typing import Any, NamedTuple

from ranvier import checks
from ranvier.network import History, Network, journal
from ranvier.network.examples import Given
from ranvier.network.history import StopReason

_TOO_LATE = "time_limit ran out while the data and the code were being prepared. Allow longer."


class Training(NamedTuple):
    """How a fit went."""

    epochs: int  # that it was to take
    batch_size: int
    stopped: StopReason
    seconds: float | None  # None once saved, so that the same fit writes the same bytes

    def ended(self, started: float) -> Training:
        """With its time. Warns the caller of `fit` if Ctrl-C stopped it."""
        journal.note_ending(self.stopped)
        if self.stopped == "interrupt":
            warnings.warn("Interrupted: the model keeps what it has learned so far.", stacklevel=3)
        return self._replace(seconds=monotonic() - started)

    def to_record(self) -> dict[str, Any]:
        return self._replace(seconds=None)._asdict()


def deadline_for(time_limit: float | None) -> float:
    """By `monotonic`."""
    return math.inf if time_limit is None else monotonic() + checks.positive("time_limit", time_limit)


def fit_until(deadline: float, network: Network, x: Given, y: Given, **options: Any) -> History:
    """`Network.fit`, which here raises if it is stopped before its first step."""
    if (left := deadline - monotonic()) <= 0:
        journal.note_ending("time_limit")
        raise TimeoutError(_TOO_LATE)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Interrupted at step")  # an estimator's next fit would start afresh
        history = network.fit(x, y, time_limit=None if left == math.inf else left, **options)
    if not history.step and history.stopped == "interrupt":
        raise KeyboardInterrupt
    if not history.step:
        raise TimeoutError(_TOO_LATE)
    return history
