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

_SMALL_SIDE, _LARGE_SIDE = 48, 128
_MOST_FILTERS = 128
_MOST_EPOCHS, _FEWEST_STEPS = 150, 100
_MANY_ROWS, _THEIR_EPOCHS, _THEIR_WORK = 50_000, 10, 8.5e11  # multiply-adds forward, in a whole fit


def convolutions(shape: Shape) -> list[Layer]:
    """Halve the picture, with twice the filters each time, until no side is above 7."""
    *grid, channels = shape
    layers: list[Layer] = []

    def add(filters: int, size: int, stride: int = 1, pools: bool = False) -> None:
        nonlocal grid
        # Padding is work, and is worth it only where the margin is much of the map.
        padding = [size // 2 if side < 5 * (size - 1) else 0 for side in grid]
        grid = [(side + 2 * margin - size) // stride + 1 for side, margin in zip(grid, padding, strict=True)]
        layers.append(Conv2D(min(filters, _MOST_FILTERS), size, stride=stride, padding=padding, bias=False))
        if pools:  # before BatchNorm, which then has a quarter of the work
            window = [2 if side > 4 else 1 for side in grid]
            grid = [side // each for side, each in zip(grid, window, strict=True)]
            layers.append(MaxPool2D(window))
        layers.extend([BatchNorm(), Activation("relu")])

    side, filters = math.sqrt(math.prod(grid)), 16 if channels == 1 else 32
    size, stride = (7, 4) if side > _LARGE_SIDE else (5, 2) if side > _SMALL_SIDE else (5, 1)
    add(filters, size, stride, pools=max(grid) > 16)
    while max(grid) > 7:
        filters *= 2
        if max(grid) <= 16:
            add(filters, 3)
        add(filters, 3, pools=True)
    add(2 * filters, 3)
    # A small picture is mostly a centred thing, where places matter. In a photo the subject may be anywhere.
    return [*layers, Flatten() if side <= _SMALL_SIDE else GlobalAvgPool(), Dropout(0.2)]


def with_output(layers: Sequence[Layer], classes: int) -> list[Layer]:
    """Adds a score for each class, unless these layers end in one."""
    last = layers[-1] if layers else None
    if isinstance(last, Dense) and last.units == classes and last.activation in ("linear", "softmax"):
        return list(layers)
    return [*layers, Dense(classes, init=Normal(0.01 if layers else 0))]  # alone, it has no symmetry to break


def flattened(layers: Sequence[Layer]) -> list[Layer]:
    """Ending in a flat row, if they begin with a picture."""
    is_flat = any(isinstance(layer, Flatten | GlobalPooling) for layer in layers)
    return list(layers) if is_flat else [*layers, Flatten()]


def work_for_a_row(network: Network) -> int:
    """Multiply-adds in a prediction."""
    scope = network.model.scope
    return sum(
        math.prod(each.variable.shape) * scope.layers[each.layer].output.pixels for each in scope.parameters.values()
    )


def _epochs(rows: int, work: int) -> float:
    """Fewer pictures get more epochs, but less work in all."""
    share = rows / _MANY_ROWS
    return min(_THEIR_EPOCHS / share**0.4, _THEIR_WORK * share**0.35 / (rows * work), _MOST_EPOCHS)


def from_scratch(rows: int, work: int) -> Usual:
    size = 64 if rows >= 5000 else 32
    fewest = max(6 if rows <= _MANY_ROWS else 4, _FEWEST_STEPS / math.ceil(rows / size))
    return Usual(round(max(_epochs(rows, work), fewest)), size, 1)


def for_a_head(rows: int) -> Usual:
    size = 64 if rows < 5000 else 256
    return Usual(max(_FEWEST_STEPS // math.ceil(rows / size), 20), size, 2)


def for_fine_tuning(rows: int, work: int, parameters: int) -> Usual:
    """The more weights move at once, the less each may: the rate is about 1e-4 for ResNet-18."""
    return Usual(max(round(_epochs(rows, work) / 2), 3), 32, min(60 / math.sqrt(parameters), 0.3))
