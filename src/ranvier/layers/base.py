"""What a layer is, and the scope that collects what layers declare."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import zip_longest
from typing import Any

from ranvier import checks
from ranvier.formula import ops
from ranvier.graph import ROWS, Input, Node, Random, Setting, Shape, Variable, apply, cut, reduce, summarise
from ranvier.initializers import Initializer

MOST_MAP_VALUES = 1 << 28


class Mode(Enum):
    PREDICT = auto()
    MEASURE = auto()  # as in training, but with no noise
    TRAIN = auto()


class Layer(ABC):
    @property
    def takes_missing(self) -> bool:
        """Whether, as a network's first layer, it gives NaN a meaning."""
        return False

    @abstractmethod
    def expand(self, scope: Scope, x: Node) -> Node:
        """Declare parameters in `scope`, and return the output for `x`."""

    def before(self, following: Layer | None) -> Layer:
        """This layer, with any default settled that depends on the next one."""
        return self


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def as_layers(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    if not isinstance(layers, Iterable) or not (layers := tuple(layers)):
        raise ValueError(f"layers must be a list of at least one layer, such as [rv.Dense(1)], not {layers!r}.")
    for position, layer in enumerate(layers):
        checks.not_a_class(f"layers[{position}]", layer)
        if not isinstance(layer, Layer):
            raise TypeError(f"layers[{position}] must be a layer, such as rv.Dense(16), not {layer!r}.")
    return layers


@dataclass(frozen=True)
class Parameter:
    variable: Variable
    layer: str
    initializer: Initializer
    learned: bool  # by gradient; otherwise a statistic
    rate_factor: float
    penalty_factor: float
    l1_factor: float
    sparse: bool  # a step leaves alone the weights whose gradient is 0


@dataclass
class Placed:
    """A layer in a network."""

    layer: Layer
    inside: tuple[str, ...]  # the names of the blocks that hold it
    output: Node


class Scope:
    """One expansion of a network. Layers are named by kind and number (dense_1), and parameters after them."""

    def __init__(self, mode: Mode, x: Input, frozen: Collection[str] = (), state: Node | None = None) -> None:
        """`state` holds the states from which recurrent layers start, side by side."""
        self.mode, self.input, self._frozen, self._state = mode, x, frozen, state
        self.most_id: int | None = None  # if the input is ids
        self.runs_backward = False
        self.carried_out: list[Node] = []  # the states that recurrent layers end with
        self.entrances: dict[str, Node] = {}  # by layer: what it makes of an input that has no slope, such as ids
        self._length = Input("length")
        self.layers: dict[str, Placed] = {}
        self.parameters: dict[str, Parameter] = {}
        self.settings: dict[str, float] = {}
        self.updates: dict[Variable, Node] = {}
        self.losses: list[Node] = []
        self._counts: Counter[str] = Counter()
        self._path: list[str] = []
        self._streams = 0

    def chain(self, layers: Sequence[Layer], x: Node) -> Node:
        for layer, following in zip_longest(layers, layers[1:]):
            kind = snake_case(type(layer).__name__)
            self._counts[kind] += 1
            name = f"{kind}_{self._counts[kind]}"
            self.layers[name] = placed = Placed(layer, tuple(self._path), x)
            self._path.append(name)
            placed.output = x = layer.before(following).expand(self, x)
            if x.grid and math.prod(x.shape) > MOST_MAP_VALUES:
                raise ValueError(
                    f"{name} needs room for rows of shape {x.shape}. The limit is {MOST_MAP_VALUES:,} values."
                )
            self._path.pop()
        return x

    @property
    def name(self) -> str:
        """Of the layer being expanded."""
        return self._path[-1]

    @property
    def is_learning(self) -> bool:
        """Whether that layer may use and change the statistics of the batch."""
        return self.mode is not Mode.PREDICT and self.name not in self._frozen

    def parameter(
        self,
        name: str,
        shape: Shape,
        initializer: Initializer,
        *,
        learned: bool = True,
        rate_factor: float = 1.0,
        penalty_factor: float = 0.0,
        l1_factor: float = 0.0,
        sparse: bool = False,
    ) -> Variable:
        variable = Variable(f"{self.name}.{name}", shape=shape)
        self.parameters[variable.name] = Parameter(
            variable, self.name, initializer, learned, rate_factor, penalty_factor, l1_factor, sparse
        )
        return variable

    def setting(self, name: str, value: float) -> Setting:
        """A number that stays out of the compiled code."""
        setting = Setting(f"{self.name}.{name}")
        self.settings[setting.name] = value
        return setting

    def shown(self, shape: Shape) -> tuple[Any, ...]:
        """With None for a length that is free."""
        return (None, shape[1]) if self.input.ragged and len(shape) == 2 else shape

    def carried_in(self, count: int, width: int) -> list[Node]:
        """The next recurrent layer's first states, or none for zeros."""
        start = sum(node.shape[0] for node in self.carried_out)
        return [cut(self._state, start + number * width, width) for number in range(count)] if self._state else []

    def mean_over_pixels(self, x: Node) -> Node:
        """It is 0 for an empty sequence."""
        if not self.input.ragged:
            return apply(lambda total: total / x.pixels, summarise(x, "sum"))
        return apply(lambda total, length: total / ops.maximum(length, 1), summarise(x, "sum"), self._length)

    def count_rows(self, x: Node) -> Node:
        """How many terms a sum over its rows has."""
        if x.grid and self.input.ragged:
            return apply(lambda steps: ops.maximum(steps, 1), reduce(self._length, "rows"))
        return apply(lambda rows: rows * x.pixels, ROWS) if x.grid else ROWS

    def entrance(self, x: Node, made: Node) -> Node:
        """Gives `made`. If `x` is the network's input, explanations start from there instead."""
        if x is self.input:
            self.entrances[self.name] = made
        return made

    def add_loss(self, per_row: Node) -> None:
        self.losses.append(per_row)

    def random(self, shape: Shape) -> Random:
        self._streams += 1
        return Random(self._streams, shape=shape)
