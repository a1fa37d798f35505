"""Layers as plain records, from which each library builds its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Dense:
    units: int


@dataclass(frozen=True)
class Conv:
    filters: int
    size: int
    stride: int = 1
    padding: int = 0  # on every side
    bias: bool = True


@dataclass(frozen=True)
class MaxPool:
    size: int = 2
    stride: int = 2
    padding: int = 0


@dataclass(frozen=True)
class Recurrent:
    cell: str  # a key of GATES
    units: int
    sequences: bool = False  # every state, or only the last


@dataclass(frozen=True)
class Activation:
    name: str


@dataclass(frozen=True)
class Dropout:
    rate: float


@dataclass(frozen=True)
class Residual:
    layers: Sequence[Layer]
    shortcut: Sequence[Layer] = ()


class BatchNorm: ...


class GlobalAvgPool: ...


class Flatten: ...


Layer = Dense | Conv | MaxPool | Recurrent | Activation | Dropout | Residual | BatchNorm | GlobalAvgPool | Flatten
RELU = Activation("relu")
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def with_shapes(layers: Sequence[Layer], shape: Shape) -> list[tuple[Layer, Shape]]:
    """Each layer with the shape of its input, channels last."""
    placed = []
    for layer in layers:
        placed.append((layer, shape))
        shape = output_shape(layer, shape)
    return placed


def output_shape(layer: Layer, shape: Shape) -> Shape:
    match layer:
        case Dense(units):
            return (units,)
        case Conv() | MaxPool():
            sides = ((side + 2 * layer.padding - layer.size) // layer.stride + 1 for side in shape[:-1])
            return (*sides, layer.filters if isinstance(layer, Conv) else shape[-1])
        case Recurrent(_, units, sequences):
            return (shape[0], units) if sequences else (units,)
        case Residual(layers):
            return output_shape(*with_shapes(layers, shape)[-1])
        case GlobalAvgPool():
            return shape[-1:]
        case Flatten():
            return (prod(shape),)
    return shape


def multiply_adds(layers: Sequence[Layer], shape: Shape) -> int:
    """In the forward pass of one row. A recurrent layer counts one step, since a peer's threads meet at each."""
    total = 0
    for layer, source in with_shapes(layers, shape):
        match layer:
            case Dense(units):
                total += source[0] * units
            case Conv(size=size):
                total += size ** (len(source) - 1) * source[-1] * prod(output_shape(layer, source))
            case Recurrent(cell, units):
                total += GATES[cell] * units * (source[-1] + units)
            case Residual(inner, shortcut):
                total += multiply_adds(inner, source) + multiply_adds(shortcut, source)
    return total


def pooling_first(layers: Sequence[Layer]) -> list[Layer]:
    """The same function with each ReLU after its pool, where it has a quarter of the values to work on."""
    layers = list(layers)
    for i in range(len(layers) - 1):
        if layers[i] == RELU and isinstance(layers[i + 1], MaxPool):
            layers[i], layers[i + 1] = layers[i + 1], RELU
    return layers


def planar_window(layer: Conv | MaxPool, shape: Shape) -> tuple[Shape, Shape, Shape]:
    """Size, stride and padding as pairs. A sequence is an image one pixel high, which peers have faster kernels for."""
    if len(shape) == 2:
        return (1, layer.size), (1, layer.stride), (0, layer.padding)
    return (layer.size,) * 2, (layer.stride,) * 2, (layer.padding,) * 2
