"""How weights start."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.graph import Shape


class Initializer(ABC):
    @abstractmethod
    def draw(self, generator: "np.random.Generator", shape: Shape) -> NDArray[np.float32]:
        """The last axis of `shape` is the outputs, and the others are the inputs of each."""


@dataclass(frozen=True)
class Constant(Initializer):
    value: float

    def draw(self, generator: "np.random.Generator", shape: Shape) -> NDArray[np.float32]:
        return np.full(shape, self.value, np.float32)


@dataclass(frozen=True)
class Normal(Initializer):
    """Mean 0 and a fixed standard deviation, whatever the layer's size."""

    deviation: float = 1.0

    def __post_init__(self) -> None:
        checks.non_negative("deviation", self.deviation)

    def draw(self, generator: "np.random.Generator", shape: Shape) -> NDArray[np.float32]:
        return generator.standard_normal(shape, np.float32) * np.float32(self.deviation)


@dataclass(frozen=True)
class Xavier(Initializer):
    """Uniform, with variance 2 / (inputs + outputs) (Glorot and Bengio, 2010)."""

    def draw(self, generator: "np.random.Generator", shape: Shape) -> NDArray[np.float32]:
        limit = math.sqrt(6 / (math.prod(shape[:-1]) + shape[-1]))
        return (generator.random(shape, np.float32) - np.float32(0.5)) * np.float32(2 * limit)


@dataclass(frozen=True)
class He(Initializer):
    """Normal, with variance 2 / inputs (He, Zhang, Ren and Sun, 2015)."""

    def draw(self, generator: "np.random.Generator", shape: Shape) -> NDArray[np.float32]:
        return Normal(math.sqrt(2 / math.prod(shape[:-1]))).draw(generator, shape)


def resolve(init: str | Initializer) -> Initializer:
    if isinstance(init, Initializer):
        return init
    return checks.named("initializer", init, {"normal": Normal(), "xavier": Xavier(), "he": He()})
