"""Everything that training changes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ranvier.backends.native import Store
from ranvier.network.history import Epoch


@dataclass
class Position:
    """How far training has come. With the seed and the stores, it fixes every later step."""

    step: int = 0
    optimizer_step: int = 0  # since the moments were last zero
    epoch_rows: int = 0  # in the epoch under way, or 0 if that is not known
    rows_done: int = 0  # of those
    sums: dict[str, float] = field(default_factory=dict)  # their loss and accuracy
    schedule_start: int = 0  # the epoch at which the schedule began
    horizon: float = 0.0
    best_epoch: int | None = None
    stale_epochs: int = 0  # since the monitored score last improved
    best_training_score: float | None = None  # what patience watches when there is no validation data

    def renew_patience(self) -> None:
        self.stale_epochs, self.best_training_score = 0, None


@dataclass
class State:
    weights: Store
    moments: Store
    best: Store | None = None  # the weights that scored best on validation data; replaced, never changed
    position: Position = field(default_factory=Position)
    history: list[Epoch] = field(default_factory=list)
    in_callback: bool = False  # a callback sees and changes the weights that are being trained, not the best ones

    @property
    def predicting(self) -> Store:
        return self.weights if self.best is None or self.in_callback else self.best

    def continue_from(self, weights: Store) -> None:
        self.weights = weights
        if not self.in_callback:
            self.forget_best()
            self.position.renew_patience()

    def forget_best(self) -> None:
        self.best = self.position.best_epoch = None

    def copy(self) -> State:
        position = replace(self.position, sums=dict(self.position.sums))
        return State(self.weights.copy(), self.moments.copy(), self.best, position, list(self.history))
