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

from ranvier import checks
from ranvier.graph import Node, Random, Setting, Shape, Variable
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


@dataclass
class Placed:
    """A layer in a network."""

    layer: Layer
    inside: tuple[str, ...]  # the names of the blocks that hold it
    output: Node


class Scope:
    """One expansion of a network. Layers are named by kind and number (dense_1), and parameters after them."""

    def __init__(self, mode: Mode, frozen: Collection[str] = ()) -> None:
        self.mode, self._frozen = mode, frozen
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
                raise ValueError(f"{name} gives a map of shape {x.shape}. The limit is {MOST_MAP_VALUES:,} values.")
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
    ) -> Variable:
        variable = Variable(f"{self.name}.{name}", shape=shape)
        self.parameters[variable.name] = Parameter(
            variable, self.name, initializer, learned, rate_factor, penalty_factor, l1_factor
        )
        return variable

    def setting(self, name: str, value: float) -> Setting:
        """A number that stays out of the compiled code."""
        setting = Setting(f"{self.name}.{name}")
        self.settings[setting.name] = value
        return setting

    def add_loss(self, per_row: Node) -> None:
        self.losses.append(per_row)

    def random(self, shape: Shape) -> Random:
        self._streams += 1
        return Random(self._streams, shape=shape)
