"""What training reports."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

StopReason = Literal["epochs", "patience", "target", "time_limit", "interrupt", "callback"]


class Score(NamedTuple):
    """The loss leaves out penalties. There is an accuracy only under a cross-entropy loss."""

    loss: float
    accuracy: float | None = None


class Epoch(NamedTuple):
    """The training figures are means over the epoch's batches, taken as the weights moved and with dropout on."""

    number: int  # from 1, over the network's whole life
    step: int  # steps taken by the end of it
    loss: float
    accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None
    learning_rate: float  # of its last step

    def __str__(self) -> str:
        losses = {"loss": self.loss, "validation loss": self.validation_loss}
        accuracies = {"accuracy": self.accuracy, "validation accuracy": self.validation_accuracy}
        figures = {name: f"{value:.4g}" for name, value in losses.items() if value is not None}
        figures |= {name: f"{value:.2%}" for name, value in accuracies.items() if value is not None}
        return ", ".join(f"{name} {figures[name]}" for name in sorted(figures, key=lambda name: " " in name))


@dataclass(frozen=True)
class History:
    """One call of `fit`. `pandas.DataFrame(history.epochs)` makes a table of it."""

    epochs: tuple[Epoch, ...]  # those that this call completed
    stopped: StopReason
    step: int  # where training stands, which may be inside an epoch
    seconds: float
    best_epoch: int | None  # with validation data: whose weights now predict
    best: Score | None  # and their validation score

    def __len__(self) -> int:
        return len(self.epochs)

    def __getitem__(self, index: int) -> Epoch:
        return self.epochs[index]

    @property
    def loss(self) -> list[float]:
        return [epoch.loss for epoch in self.epochs]

    @property
    def accuracy(self) -> list[float | None]:
        return [epoch.accuracy for epoch in self.epochs]

    @property
    def validation_loss(self) -> list[float | None]:
        return [epoch.validation_loss for epoch in self.epochs]

    @property
    def validation_accuracy(self) -> list[float | None]:
        return [epoch.validation_accuracy for epoch in self.epochs]

    def __repr__(self) -> str:
        last = f"; {self.epochs[-1]}" if self.epochs else ""
        return f"<History: {len(self)} epochs in {self.seconds:.2f} s, stopped by {self.stopped}{last}>"
