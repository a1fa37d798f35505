"""The layers that table estimators put around a plain network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from ranvier import checks
from ranvier.formula import Scalar, ops
from ranvier.graph import Form, Node, Variable, apply, lookup, product, put, take
from ranvier.initializers import Constant, Initializer, Normal
from ranvier.layers.base import Layer, Scope, as_layers
from ranvier.layers.core import MOST_UNITS, Dense

_NARROWEST_EMBEDDING = 5  # back ends may store a narrower matrix on its side
_FOCUS_RATE = 6.0
_SOFT_LIMIT = 3.0
_HUGE = 1e6  # in spreads: far past the soft limit, and with a square that float32 holds


class Code(IntEnum):
    """How an input is made from a column's value."""

    SCALED = 0  # the value itself, squeezed smoothly into a range so that outliers cannot dominate
    RAMP = 1  # 0 below a bin, rising to 1 across it
    LEVEL = 2  # 1 for one category
    MISSING = 3  # 1 for NaN


def code(value: Scalar, kind: Scalar, offset: Scalar, scale: Scalar) -> Scalar:
    """NaN for a missing value, except as Code.MISSING."""
    x = ops.clip((value - offset) * scale, -_HUGE, _HUGE)
    flag = ops.where(kind == Code.LEVEL, x == 0, x != x)
    return ops.where(
        kind == Code.SCALED,
        x / ops.sqrt(1 + x * x * _SOFT_LIMIT**-2),
        ops.where(kind == Code.RAMP, ops.clip(x, 0, 1), flag),
    )


def _centred(value: Scalar, kind: Scalar, offset: Scalar, scale: Scalar, mean: Scalar, gain: Scalar) -> Scalar:
    """A missing value counts as the mean."""
    coded = code(value, kind, offset, scale)
    return ops.where(coded == coded, (coded - mean) * gain, 0)


@dataclass(frozen=True)
class Columns(Layer):
    """Makes `width` inputs of a row of numbers, NaN and category ids. Fixed weights say how.

    Input j is `(code(x[source[j]], kind[j], offset[j], scale[j]) - mean[j]) * gain[j]`.

    `embedded` columns hold ids with too many values for an input each. Id i of the k-th picks row `first_entry[k] + i`
    of a learned table of `entries` rows, and the sum of those rows is added to the inputs that `place` lists.
    """

    width: int
    embedded: int = 0
    entries: int = 0
    embedding_width: int = 0

    def __post_init__(self) -> None:
        checks.whole("width", self.width, most=MOST_UNITS)
        if checks.whole("embedded", self.embedded, 0, MOST_UNITS):
            checks.whole("entries", self.entries, most=MOST_UNITS)
            checks.whole("embedding_width", self.embedding_width, _NARROWEST_EMBEDDING, MOST_UNITS)

    @property
    def takes_missing(self) -> bool:
        return True

    def expand(self, scope: Scope, x: Node) -> Node:
        def fixed(name: str, size: int = self.width) -> Variable:
            return scope.parameter(name, (size,), Constant(0), learned=False)

        values = take(x, fixed("source"))
        inputs = apply(_centred, values, *map(fixed, ("kind", "offset", "scale", "mean", "gain")))
        if self.embedded:
            ids = take(x, fixed("id_source", self.embedded))
            entries = apply(lambda id, first: id + first, ids, fixed("first_entry", self.embedded))
            shape = self.entries, self.embedding_width
            table = scope.parameter("embedding", shape, Normal(0.05), rate_factor=2.0, penalty_factor=1.0)
            places = fixed("place", self.embedding_width)
            inputs = apply(lambda a, b: a + b, inputs, put(lookup(entries, table), places, self.width))
        return scope.entrance(x, inputs)


@dataclass(frozen=True)
class FocusedDense(Dense):
    """activation((x * focus) @ weight.T + bias). `focus` learns faster than the rest, so that useless inputs fade.

    The factors are applied to the weights, once a step. On x, their gradient would take a third product.
    """

    def _multiply(self, scope: Scope, x: Node, init: Initializer) -> Node:
        weight = scope.parameter("weight", (self.units, *x.shape), init, **self._factors)
        focus = scope.parameter("focus", x.shape, Constant(1), rate_factor=_FOCUS_RATE, penalty_factor=1.0)
        return product(x, apply(lambda weight, focus: weight * focus, weight, focus), Form.TRANSPOSED)


@dataclass(frozen=True)
class Trend(Layer):
    """x @ slopes + level + spread * layers(x), where the line is fixed. It takes NaN as 0, and x only within reach."""

    layers: Sequence[Layer]
    spread: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", as_layers(self.layers))
        checks.positive("spread", self.spread)

    @property
    def takes_missing(self) -> bool:
        return self.layers[0].takes_missing

    def expand(self, scope: Scope, x: Node) -> Node:
        rest = scope.chain(self.layers, x)
        shapes = {"reach": x.shape, "slopes": x.shape + rest.shape, "level": rest.shape}
        reach, slopes, level = (scope.parameter(*each, Constant(0), learned=False) for each in shapes.items())
        within = apply(lambda x, reach: ops.where(x == x, ops.clip(x, -reach, reach), 0), x, reach)
        line = product(scope.entrance(x, within), slopes)
        return apply(lambda line, level, rest: line + level + self.spread * rest, line, level, rest)


@dataclass(frozen=True)
class Average(Layer):
    """The mean of several stacks of layers, which all take the same input."""

    members: Sequence[Sequence[Layer]]

    def __post_init__(self) -> None:
        checks.whole("the number of members", len(self.members))
        object.__setattr__(self, "members", tuple(map(as_layers, self.members)))

    @property
    def takes_missing(self) -> bool:
        return all(layers[0].takes_missing for layers in self.members)

    def expand(self, scope: Scope, x: Node) -> Node:
        outputs = [scope.chain(layers, x) for layers in self.members]
        return apply(lambda *values: sum(values) / len(values), *outputs)
