"""What the user has said about the network and its training, whatever the kind of data."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ranvier import activations, checks
from ranvier.optimizers import OPTIMIZERS

if TYPE_CHECKING:
    from ranvier.cli.tuning.tuner import Tuner
    from ranvier.estimators.base import Estimator

Model = TypeVar("Model", bound="Estimator")


@dataclass(frozen=True)
class Choices:
    """None leaves one to be made from the data."""

    hidden: tuple[int, ...] | None = None
    activation: str = "relu"
    dropout: float | None = None
    optimizer: str | None = None
    learning_rate: float | None = None
    l1: float | None = None
    l2: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    time_limit: float | None = None
    seed: int = 0
    threads: int | None = None
    device: str = "cpu"
    tuner: "Tuner | None" = None  # under `tune`, where it keeps the time limit too

    def __post_init__(self) -> None:
        checks.one_of("activation", self.activation, activations.NAMES)
        if self.optimizer is not None:
            checks.one_of("optimizer", self.optimizer, OPTIMIZERS)
        for check, option, value in (
            (checks.fraction, "--dropout", self.dropout),
            (checks.positive, "--learning-rate", self.learning_rate),
            (checks.non_negative, "--l1", self.l1),
            (checks.non_negative, "--l2", self.l2),
            (checks.positive, "--time-limit", self.time_limit),
        ):
            if value is not None:
                check(option, value)

    def fit(self, model: Model, *data: Any, **options: Any) -> Model:
        fit = partial(self.tuner.fit, model) if self.tuner else model.fit
        fit(*data, **options)
        return model
