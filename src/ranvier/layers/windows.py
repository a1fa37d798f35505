"""The layer that a forecaster puts around a plain network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ranvier import checks
from ranvier.formula import Scalar, ops
from ranvier.graph import Node, Reshape, Variable, apply, flatten, product, take
from ranvier.initializers import Constant, Normal
from ranvier.layers.base import Layer, Scope, as_layers
from ranvier.layers.core import MOST_UNITS, Dense

_SOFT_LIMIT = 4.0  # in standard deviations: far from what training saw, the line answers and the layers cannot run away


def _squeezed(value: Scalar, mean: Scalar, gain: Scalar) -> Scalar:
    return _SOFT_LIMIT * ops.tanh((value - mean) * gain / _SOFT_LIMIT)


@dataclass(frozen=True)
class Lookback(Layer):
    """last values + a fixed line + spread * Dense(layers(inputs)), from a window of steps laid end to end in a row.

    Input j is `x[source[j]] - relative[j] * x[anchor[j]]`. A target's past is taken relative to its last value, so that
    a forecast holds at any level. With `steps`, the layers get the whole window instead, as a sequence of that length.
    """

    layers: Sequence[Layer]
    inputs: int
    outputs: int
    steps: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", as_layers(self.layers) if self.layers else ())
        for name, least in (("inputs", 1), ("outputs", 1), ("steps", 0)):
            checks.whole(name, getattr(self, name), least, MOST_UNITS)

    def expand(self, scope: Scope, x: Node) -> Node:
        if x.grid or x.shape[0] % max(self.steps, 1):
            raise ValueError(
                f"{scope.name} takes a flat row of {self.steps or 'some'} steps, not one of shape {x.shape}."
            )

        def fixed(name: str, *shape: int) -> Variable:
            return scope.parameter(name, shape, Constant(0), learned=False)

        def anchored(values: Node, prefix: str) -> Node:
            anchors, relative = (fixed(prefix + name, *values.shape) for name in ("anchor", "relative"))
            return apply(lambda value, last, relative: value - relative * last, values, take(x, anchors), relative)

        inputs = anchored(take(x, fixed("source", self.inputs)), "")
        seen = anchored(x, "window_") if self.steps else inputs
        mean, gain = (fixed(name, *seen.shape) for name in ("mean", "gain"))
        seen = apply(_squeezed, seen, mean, gain)
        if self.steps:
            seen = Reshape(shape=(self.steps, x.shape[0] // self.steps), batched=True, operands=(seen,))
        # The head starts at zero, so training starts from the line.
        rest = scope.chain([Dense(self.outputs, init=Normal(0))], flatten(scope.chain(self.layers, seen)))
        line = product(inputs, fixed("slopes", self.inputs, self.outputs))
        last, level, spread = (fixed(name, self.outputs) for name in ("last", "level", "spread"))
        parts = take(x, last), line, level, spread, rest
        return apply(lambda last, line, level, spread, rest: last + line + level + spread * rest, *parts)
