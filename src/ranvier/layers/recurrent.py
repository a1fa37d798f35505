"""Layers that carry a state along a sequence. Each kind of cell is a formula."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from ranvier import activations, checks
from ranvier.activations import ActivationLike
from ranvier.formula import Formula, FormulaError, Number, Scalar, ops, trace
from ranvier.graph import Node, apply, join, product, scan, scanned
from ranvier.initializers import Constant, Xavier
from ranvier.layers.base import Layer, Scope
from ranvier.layers.core import MOST_UNITS

Gates = Sequence[Scalar]


def _names(what: str, given: Sequence[str]) -> tuple[str, ...]:
    names = () if isinstance(given, str) else tuple(given)
    if not names or len(set(names)) < len(names) or not all(str(name).isidentifier() for name in names):
        raise TypeError(f"A cell's {what} must be a tuple of different one-word names, such as ('a',), not {given!r}.")
    return names


class Cell:
    """One unit's step through time.

    Each of the `gates` has a weight, a bias and a recurrent matrix. `step(x, h, *states)` returns the new `states`,
    where x[g] is the input's product with gate g's weight, plus its bias, and h[g] is the product of the first state
    with its recurrent matrix. States start at 0, and the first one is the output.
    """

    gates: Sequence[str] = ()
    states: Sequence[str] = ("hidden",)

    step: ClassVar[Callable[..., Any]]

    def traced(self) -> TracedCell:
        count = len(_names("gates", self.gates))

        def step(*arguments: Scalar) -> Any:
            return self.step(arguments[:count], arguments[count : 2 * count], *arguments[2 * count :])

        return TracedCell(
            self.gates, trace(step, 2 * count + len(_names("states", self.states)), f"{type(self).__name__}.step")
        )


@dataclass(frozen=True)
class TracedCell:
    """A cell as data: (*x, *h, *states) -> states."""

    gates: Sequence[str]
    formula: Formula

    def __post_init__(self) -> None:
        object.__setattr__(self, "gates", gates := _names("gates", self.gates))
        if (states := self.formula.arity - 2 * len(gates)) != len(self.formula.results):
            raise FormulaError(
                f"A cell's step must return each of its {states} states, not {len(self.formula.results)}."
            )


class _Plain(Cell):
    gates = ("state",)

    def __init__(self, activation: ActivationLike) -> None:
        self._activation = activations.as_function(activation)

    def step(self, x: Gates, h: Gates, _: Scalar) -> Number:
        return self._activation(x[0] + h[0])


class _Gated(Cell):
    gates = ("reset", "update", "candidate")

    def step(self, x: Gates, h: Gates, hidden: Scalar) -> Scalar:
        reset, update = ops.sigmoid(x[0] + h[0]), ops.sigmoid(x[1] + h[1])
        candidate = ops.tanh(x[2] + reset * h[2])
        return candidate + update * (hidden - candidate)


class _LongMemory(Cell):
    gates = ("input", "forget", "candidate", "output")
    states = ("hidden", "memory")

    def step(self, x: Gates, h: Gates, _: Scalar, memory: Scalar) -> tuple[Scalar, Scalar]:
        admit, forget, candidate, output = (given + recurring for given, recurring in zip(x, h, strict=True))
        memory = ops.sigmoid(forget) * memory + ops.sigmoid(admit) * ops.tanh(candidate)
        return ops.sigmoid(output) * ops.tanh(memory), memory


class Recurrence(Layer):
    """Runs a cell along (time, features). Gives the last output or, with `sequences`, every one."""

    units: int
    sequences: bool

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", checks.whole("units", self.units, most=MOST_UNITS))
        checks.flag("sequences", self.sequences)

    @abstractmethod
    def _cell(self) -> TracedCell: ...

    def _first_bias(self, gate: str) -> float:
        return 0.0

    def expand(self, scope: Scope, x: Node) -> Node:
        if len(x.grid) != 1:
            raise ValueError(
                f"{scope.name} takes sequences of shape (time, features), but is given rows of shape {x.shape}. "
                "A recurrent layer before it needs sequences=True; one feature at each step is the shape (time, 1)."
            )
        cell, inputs, matrices = self._cell(), [], []
        for gate in cell.gates:
            weight = scope.parameter(
                f"{gate}.weight", (x.shape[-1], self.units), Xavier(), penalty_factor=1.0, l1_factor=1.0
            )
            matrices.append(
                scope.parameter(
                    f"{gate}.recurrent", (self.units, self.units), Xavier(), penalty_factor=1.0, l1_factor=1.0
                )
            )
            bias = scope.parameter(f"{gate}.bias", (self.units,), Constant(self._first_bias(gate)))
            inputs.append(apply(lambda total, bias: total + bias, product(x, weight), bias))
        states = len(cell.formula.results)
        node = scan(cell.formula, inputs, matrices, scope.carried_in(states, self.units), scope.runs_backward)
        scope.carried_out += [scanned(node, step, last=True) for step in node.formula.results[:states]]
        return scanned(node, node.formula.results[0], last=not self.sequences)


@dataclass(frozen=True)
class Recurrent(Recurrence):
    """A layer of your own `Cell`."""

    units: int
    cell: Cell | TracedCell
    _: KW_ONLY
    sequences: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.not_a_class("cell", self.cell)
        if not isinstance(self.cell, Cell | TracedCell):
            raise TypeError(f"cell must be an instance of a subclass of rv.Cell, not {self.cell!r}.")
        object.__setattr__(self, "cell", self._cell())

    def _cell(self) -> TracedCell:
        return self.cell.traced() if isinstance(self.cell, Cell) else self.cell


@dataclass(frozen=True)
class RNN(Recurrence):
    """state = activation(x @ weight + state @ recurrent + bias) (Elman, 1990)."""

    units: int
    activation: ActivationLike = "tanh"
    _: KW_ONLY
    sequences: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "activation", activations.resolve(self.activation))
        if self.activation == "softmax":
            raise ValueError(
                "An RNN's activation works on one unit, so it cannot be softmax. Add a Dense layer for that."
            )

    def _cell(self) -> TracedCell:
        return _Plain(self.activation).traced()


@dataclass(frozen=True)
class GRU(Recurrence):
    """The gated recurrent unit (Cho et al., 2014). As in PyTorch and Keras, the reset gate acts after the product."""

    units: int
    _: KW_ONLY
    sequences: bool = False

    def _cell(self) -> TracedCell:
        return _Gated().traced()


@dataclass(frozen=True)
class LSTM(Recurrence):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997).

    The forget gate's bias starts at `forget_bias`, with which a memory at first lasts about 1 + exp(forget_bias) steps.
    """

    units: int
    _: KW_ONLY
    sequences: bool = False
    forget_bias: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.non_negative("forget_bias", self.forget_bias)

    def _cell(self) -> TracedCell:
        return _LongMemory().traced()

    def _first_bias(self, gate: str) -> float:
        return self.forget_bias if gate == "forget" else 0.0


@dataclass(frozen=True)
class Bidirectional(Layer):
    """A recurrent layer's features, then those of a second like it that reads each sequence from its end."""

    layer: Recurrence

    def __post_init__(self) -> None:
        if not isinstance(self.layer, Recurrence):
            raise TypeError(f"Bidirectional takes a recurrent layer, such as rv.LSTM(32), not {self.layer!r}.")

    def expand(self, scope: Scope, x: Node) -> Node:
        forward = scope.chain([self.layer], x)
        scope.runs_backward = True
        backward = scope.chain([self.layer], x)
        scope.runs_backward = False
        return join(forward, backward)
