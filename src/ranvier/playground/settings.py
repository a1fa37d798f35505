"""What the page may ask for. The bounds here limit the time and memory of every request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ranvier import checks, optimizers
from ranvier.layers import Dense, Dropout, Layer

MOST_LAYERS, MOST_NEURONS = 6, 16
FEWEST_POINTS, MOST_POINTS = 20, 2000
MOST_CLASSES = 6
MOST_EPOCHS, MOST_EPOCHS_AT_ONCE = 20_000, 50
ACTIVATIONS = ("tanh", "relu", "leaky_relu", "gelu", "sigmoid", "linear")
OPTIMIZERS: dict[str, tuple[type[optimizers.Optimizer], dict[str, Any]]] = {
    "sgd": (optimizers.SGD, {}),
    "momentum": (optimizers.SGD, {"momentum": 0.9}),
    "adagrad": (optimizers.AdaGrad, {}),
    "adadelta": (optimizers.AdaDelta, {}),
    "rmsprop": (optimizers.RMSProp, {}),
    "adam": (optimizers.Adam, {}),
    "adamw": (optimizers.AdamW, {}),
}

Request = Mapping[str, Any]


def bounded(request: Request, name: str, most: float) -> float:
    value = request.get(name)
    if isinstance(value, int | float) and not 0 <= value <= most:
        raise ValueError(f"{name} must be from 0 to {most:g}, not {value}.")
    return checks.non_negative(name, value)


@dataclass(frozen=True)
class Design:
    """What is fixed for the life of a network."""

    layers: tuple[int, ...]
    activation: str
    dropout: float
    l1: float
    l2: float
    seed: int

    @classmethod
    def read(cls, request: Request) -> Design:
        sizes = request.get("layers")
        if not isinstance(sizes, list) or len(sizes) > MOST_LAYERS:
            raise ValueError(f"layers must be a list of at most {MOST_LAYERS} sizes.")
        return cls(
            tuple(checks.whole("A layer's size", size, most=MOST_NEURONS) for size in sizes),
            checks.one_of("activation", request.get("activation"), ACTIVATIONS),
            bounded(request, "dropout", 0.9),
            bounded(request, "l1", 1),
            bounded(request, "l2", 1),
            checks.whole("seed", request.get("seed"), 0, 999_999),
        )

    def stack(self, classes: int) -> list[Layer]:
        dropout = [Dropout(self.dropout)] if self.dropout else []
        return [*(each for size in self.layers for each in [Dense(size, self.activation), *dropout]), Dense(classes)]


@dataclass(frozen=True)
class Descent:
    """What may change while a network trains."""

    optimizer: str
    learning_rate: float
    batch_size: int

    @classmethod
    def read(cls, request: Request) -> Descent:
        return cls(
            checks.one_of("optimizer", request.get("optimizer"), OPTIMIZERS),
            checks.positive("learning_rate", bounded(request, "learning_rate", 100)),
            checks.whole("batch_size", request.get("batch_size"), most=MOST_POINTS),
        )

    def build(self) -> optimizers.Optimizer:
        kind, options = OPTIMIZERS[self.optimizer]
        return kind(self.learning_rate, **options)
