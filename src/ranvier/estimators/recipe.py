"""The network and the course of training for a table, wherever the user has not chosen them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from ranvier import checks, optimizers
from ranvier.activations import ActivationLike
from ranvier.initializers import Normal
from ranvier.layers import Columns, Dense, Dropout, Layer
from ranvier.network import Network
from ranvier.optimizers import AdamW, Optimizer
from ranvier.schedules import CosineDecay, Schedule

_HIDDEN = (128, 128)
_FOCUS = 6.0
_PEAK_RATE, _OTHER_PEAK_RATES = 6e-3, {"sgd": 0.05, "adagrad": 0.05, "adadelta": 1.0}
_MOST_MEMBERS, _MOST_BINS = 64, 256


@dataclass(frozen=True)
class Recipe:
    """An estimator's choices. None leaves one to be made from the data."""

    classifies: bool
    hidden: Any
    activation: ActivationLike
    dropout: float | None
    optimizer: str | Optimizer | None
    l1: float | None
    l2: float | None
    bins: int | None
    epochs: int | None
    batch_size: int | None
    ensemble: int
    time_limit: float | None

    def __post_init__(self) -> None:
        checks.whole("ensemble", self.ensemble, most=_MOST_MEMBERS)
        for name, check in (("epochs", checks.whole), ("batch_size", checks.whole), ("time_limit", checks.positive)):
            if getattr(self, name) is not None:
                check(name, getattr(self, name))
        if self.bins is not None:
            checks.whole("bins", self.bins, least=0, most=_MOST_BINS)

    @property
    def focus(self) -> float:
        return 0.0 if self.bins == 0 else _FOCUS

    @property
    def folds(self) -> int:
        return max(self.ensemble, 5)

    def batch_size_for(self, rows: int) -> int:
        return self.batch_size or (128 if rows >= 3000 else 64 if rows >= 1000 else 32)

    def epochs_for(self, rows: int) -> int:
        return self.epochs or (32 if self.classifies else 64)

    def layers(self, columns: Columns, outputs: int) -> list[Layer]:
        hidden = _HIDDEN if self.hidden is None else [self.hidden] if isinstance(self.hidden, Integral) else self.hidden
        if isinstance(hidden, str) or not hasattr(hidden, "__iter__"):
            raise TypeError(f"hidden must be sizes such as (64, 32), or a list of layers, not {hidden!r}.")
        dropout = (0.15 if self.classifies else 0.06) if self.dropout is None else self.dropout
        layers: list[Layer] = [columns]
        for each in hidden:
            checks.not_a_class("A layer in hidden", each)
            if isinstance(each, Layer):
                layers.append(each)
            else:
                layers += [Dense(checks.whole("Each size in hidden", each), self.activation), Dropout(dropout)]
        return [*layers, Dense(outputs, init=Normal(0.01))]

    def network(self, layers: Sequence[Layer], width: int, rows: int, epochs: int | None, seed: int) -> Network:
        """With no number of epochs to fall over, the learning rate is constant."""
        loss = "cross_entropy" if self.classifies else "mse"
        l1 = 0 if self.l1 is None else self.l1
        return Network(layers, width, loss, self._optimizer(epochs), l1=l1, l2=self.l2 or 0, seed=seed)

    def _optimizer(self, epochs: int | None) -> Optimizer:
        if self.optimizer is None or isinstance(self.optimizer, str):
            name = checks.one_of("optimizer", self.optimizer or "adamw", optimizers.OPTIMIZERS)
            peak = _OTHER_PEAK_RATES.get(name, _PEAK_RATE)
            rate = peak / 3 if epochs is None else CosineDecay(peak, warmup=min(2, epochs / 8), epochs=epochs)
            return AdamW(rate, beta2=0.95, weight_decay=0.05) if name == "adamw" else optimizers.OPTIMIZERS[name](rate)
        given = optimizers.resolve(self.optimizer)
        if not isinstance(schedule := given.learning_rate, Schedule) or schedule.epochs is not None:
            return given
        if epochs is None and schedule.formula().reads(1):
            raise ValueError(f"For partial_fit, give {type(schedule).__name__} its horizon, as in epochs=100.")
        return replace(given, learning_rate=replace(schedule, epochs=epochs))
