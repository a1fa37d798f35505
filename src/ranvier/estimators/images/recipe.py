"""The layers and the length of training for a set of pictures, wherever the user has not chosen them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ranvier.estimators.images.course import Usual
from ranvier.graph import Shape
from ranvier.initializers import Normal
from ranvier.layers import Activation, BatchNorm, Conv2D, Dense, Dropout, Flatten, GlobalAvgPool, Layer, MaxPool2D
from ranvier.layers.spatial import GlobalPooling
from ranvier.network import Network

_LARGEST_FLATTENED, _LARGEST_FIRST_MAP = 32, 48
_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 150
_WORK = 8e11  # multiply-adds forward, in a whole fit


def convolutions(shape: Shape) -> list[Layer]:
    height, width, channels = shape
    is_small = math.sqrt(height * width) <= _LARGEST_FLATTENED
    stride = math.ceil(math.sqrt(height * width) / _LARGEST_FIRST_MAP / 2)
    grid, filters, size = [-(-height // stride), -(-width // stride)], 16 if channels == 1 else 32, max(5, stride + 2)
    layers: list[Layer] = []
    while max(grid) > 4 or not layers:
        window = [2 if side > 4 else 1 for side in grid]
        layers += [Conv2D(filters, size, stride=stride, padding="same", bias=False)]
        layers += [MaxPool2D(window), BatchNorm(), Activation("relu")]
        grid, filters, size, stride = [a // b for a, b in zip(grid, window, strict=True)], min(2 * filters, 128), 3, 1
    return [*layers, *([Flatten(), Dense(128, "relu")] if is_small else [GlobalAvgPool()]), Dropout(0.1)]


def with_output(layers: Sequence[Layer], classes: int) -> list[Layer]:
    """Adds a score for each class, unless these layers end in one."""
    last = layers[-1] if layers else None
    if isinstance(last, Dense) and last.units == classes and last.activation in ("linear", "softmax"):
        return list(layers)
    return [*layers, Dense(classes, init=Normal(0.01))]


def flattened(layers: Sequence[Layer]) -> list[Layer]:
    """Ending in a flat row, if they begin with a picture."""
    is_flat = any(isinstance(layer, Flatten | GlobalPooling) for layer in layers)
    return list(layers) if is_flat else [*layers, Flatten()]


def work_for_a_row(network: Network) -> int:
    """Multiply-adds in a prediction."""
    scope = network._model.scope
    return sum(
        math.prod(each.variable.shape) * scope.layers[each.layer].output.pixels for each in scope.parameters.values()
    )


def from_scratch(rows: int, work: int) -> Usual:
    epochs = min(8 * (60_000 / rows) ** 0.4, _WORK / (rows * work), _MOST_EPOCHS)
    return Usual(max(round(epochs), _FEWEST_EPOCHS), 64 if rows >= 5000 else 32, 1)


def for_a_head(rows: int) -> Usual:
    size = 64 if rows < 5000 else 256
    return Usual(max(300 // math.ceil(rows / size), 10), size, 0.4)


def for_fine_tuning(rows: int, work: int) -> Usual:
    epochs = min(from_scratch(rows, work).epochs / 2, _WORK / (rows * work))
    return Usual(max(round(epochs), 3), 32, 0.0125)
