"""The rules that end a run."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ranvier import checks
from ranvier.network.history import Score

DEFAULT_EPOCHS = 10
MOST_EPOCHS_TO_A_TARGET = 1000
_halt: ContextVar[threading.Event | None] = ContextVar("halt", default=None)


@dataclass(frozen=True)
class Stopping:
    epochs: int | None
    patience: int | None
    time_limit: float | None
    target_accuracy: float | None
    target_loss: float | None
    monitor: str

    def check(self, has_accuracy: bool) -> None:
        if self.epochs is not None:
            checks.whole("epochs", self.epochs, least=0)
        if self.patience is not None:
            checks.whole("patience", self.patience)
        if self.time_limit is not None:
            checks.positive("time_limit", self.time_limit)
        if self.target_loss is not None:
            checks.non_negative("target_loss", self.target_loss)
        if self.target_accuracy is not None and checks.positive("target_accuracy", self.target_accuracy) > 1:
            raise ValueError(f"target_accuracy is a fraction, such as 0.95 for 95%, not {self.target_accuracy}.")
        checks.one_of("score to monitor", self.monitor, ("loss", "accuracy"))
        if not has_accuracy and (self.target_accuracy is not None or self.monitor == "accuracy"):
            raise ValueError("Only a cross-entropy loss has an accuracy to aim for or to monitor.")

    @property
    def has_target(self) -> bool:
        return self.target_accuracy is not None or self.target_loss is not None

    @property
    def is_open_ended(self) -> bool:
        return self.epochs is None and (self.has_target or self.patience is not None or self.time_limit is not None)

    @property
    def most_epochs(self) -> int | None:
        if self.epochs is not None:
            return self.epochs
        if self.time_limit is not None:
            return None
        return MOST_EPOCHS_TO_A_TARGET if self.is_open_ended else DEFAULT_EPOCHS

    def badness(self, score: Score) -> float:
        return -score.accuracy if self.monitor == "accuracy" and score.accuracy is not None else score.loss

    def reaches_target(self, score: Score) -> bool:
        accurate = self.target_accuracy is None or (score.accuracy or 0) >= self.target_accuracy
        return self.has_target and accurate and (self.target_loss is None or score.loss <= self.target_loss)


@contextmanager
def halting() -> Iterator[None]:
    """Fits that `Workers` began within this block end with it, as if by Ctrl-C, which only the main thread hears."""
    token = _halt.set(halt := threading.Event())
    try:
        yield
    finally:
        halt.set()
        _halt.reset(token)


class Interrupts:
    """Holds Ctrl-C back until the weights and the record of them agree."""

    def __init__(self) -> None:
        self._heard = self._raising = False
        self._halt = _halt.get()

    @property
    def heard(self) -> bool:
        return self._heard or (self._halt is not None and self._halt.is_set())

    def _hear(self, *_: object) -> None:
        self._heard = True
        if self._raising:
            raise KeyboardInterrupt

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """A handler that the program installed itself is left alone."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._hear)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """For the user's own code, which may be the very thing that is stuck."""
        try:
            self._raising = True
            yield
        except KeyboardInterrupt:
            self._heard = True
        finally:
            self._raising = False
