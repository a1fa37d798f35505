"""The kinds of node. Nodes are immutable and compare by identity.

A *batched* node has one value of its `shape` for each row of the batch; the number of rows is known only at run
time. Every value is float32. The last axis is the features, and a batched node with more axes is a *feature map*.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Literal, TypeVar

from ranvier.formula import Formula

Shape = tuple[int, ...]
Extent = tuple[bool, Shape]
T = TypeVar("T", bound=Any)  # a node, or anything else with `operands`


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Node:
    shape: Shape = ()
    batched: bool = False
    operands: tuple[Node, ...] = ()

    @property
    def extent(self) -> Extent:
        return self.batched, self.shape

    @property
    def grid(self) -> Shape:
        """A feature map's height and width, or its length."""
        return self.shape[:-1] if self.batched else ()

    @property
    def pixels(self) -> int:
        return math.prod(self.grid)

    def __repr__(self) -> str:
        sizes = ["rows"] * self.batched + [str(size) for size in self.shape]
        return f"{getattr(self, 'name', type(self).__name__)}[{', '.join(sizes)}]"


@dataclass(frozen=True, eq=False, repr=False)
class Input(Node):
    """Rows of the caller's array of this name. They must be finite, unless some `may_be_missing`.

    `ragged` rows are sequences that may be shorter than the shape says. Every sequence in the graph then has, in each
    row, that row's length.
    """

    name: str
    may_be_missing: bool = False
    ragged: bool = False
    batched: bool = field(default=True, kw_only=True)


@dataclass(frozen=True, eq=False, repr=False)
class Variable(Node):
    """State that outlives a step: a weight, a running statistic or an optimizer's moment."""

    name: str


@dataclass(frozen=True, eq=False, repr=False)
class Setting(Node):
    """A number given at run time for each step, so that changing it needs no new code."""

    name: str


ROWS = Setting("rows")  # how many rows this batch has; the back end supplies it


@dataclass(frozen=True, eq=False, repr=False)
class Position(Node):
    """0, 1, 2, ... along the features."""


@dataclass(frozen=True, eq=False, repr=False)
class Random(Node):
    """Uniform on [0, 1), and a pure function of the seed, the step, `stream`, the row and the place in it."""

    stream: int
    batched: bool = field(default=True, kw_only=True)


@dataclass(frozen=True, eq=False, repr=False)
class Map(Node):
    """A formula applied to each element.

    Broadcast are numbers, operands with no batch, a vector down a matrix or over a map, and a map of one feature.
    """

    formula: Formula


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(Node):
    """Combine along the features, or add along the rows: all axes but the features, the batch included.

    A maximum has no gradient: it serves as a shift that cancels, as in softmax.
    """

    how: Literal["sum", "max"]
    over: Literal["features", "rows"]


class Form(Enum):
    """The three products that a dense layer needs, as einsum subscripts in which r is a row or a pixel."""

    PLAIN = "ri,ij->rj"
    TRANSPOSED = "rj,ij->ri"
    OUTER = "ri,rj->ij"


@dataclass(frozen=True, eq=False, repr=False)
class Product(Node):
    form: Form


@dataclass(frozen=True, eq=False, repr=False)
class Take(Node):
    """(x, positions) -> x[row, positions[j]]. Here and below, an index that is out of range is clamped."""


@dataclass(frozen=True, eq=False, repr=False)
class Put(Node):
    """(x, positions) -> zeros, with x[row, j] added at [row, positions[j]]. It and Take are each other's gradient."""


@dataclass(frozen=True, eq=False, repr=False)
class Lookup(Node):
    """(ids, table) -> the sum over k of table[ids[row, k]]."""


@dataclass(frozen=True, eq=False, repr=False)
class Scatter(Node):
    """(ids, x) -> a table of zeros, with x[row] added at each ids[row, k]. It is the gradient of Lookup."""


@dataclass(frozen=True)
class Window:
    """For each axis of a grid: the window at place i covers `size` pixels from i * `stride` - `before`."""

    size: Shape
    stride: Shape
    before: Shape

    def reach(self, places: Shape) -> Shape:
        """Where the last window ends."""
        axes = zip(places, self.size, self.stride, self.before, strict=True)
        return tuple((count - 1) * stride + size - before for count, size, stride, before in axes)

    def overhangs(self, grid: Shape, places: Shape) -> bool:
        return any(self.before) or any(end > side for end, side in zip(self.reach(places), grid, strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Windowed(Node):
    window: Window


@dataclass(frozen=True, eq=False, repr=False)
class Convolve(Windowed):
    """A product in which i runs over a window's pixels and their features, and r over every place in every row.

    Pixels outside the map are zeros. The transposed form adds up what overlapping windows give to a pixel.
    """

    form: Form


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Windowed):
    """Combines each window's pixels that lie in the map. The `winner` is the number in it of the first maximum."""

    how: Literal["sum", "max", "winner"]


@dataclass(frozen=True, eq=False, repr=False)
class Unpool(Windowed):
    """(x) or (x, winners) -> zeros, with each value added to its whole window, or to its winner. Pool's gradient."""


@dataclass(frozen=True, eq=False, repr=False)
class Reshape(Node):
    """Each row's values in the same order."""


@dataclass(frozen=True, eq=False, repr=False)
class Shift(Node):
    """(x, down, right, mirrored) -> each image moved by its own whole numbers of pixels, with its edge repeated."""


@dataclass(frozen=True, eq=False, repr=False)
class Join(Node):
    """Its operands' features, side by side."""


@dataclass(frozen=True, eq=False, repr=False)
class Cut(Node):
    """The features from `start`."""

    start: int


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Node):
    """Each feature over a whole map, combined as in Pool. It is 0 for an empty sequence."""

    how: Literal["sum", "max", "winner"]


@dataclass(frozen=True, eq=False, repr=False)
class Repeat(Node):
    """(x) or (x, winners) -> a map with x at every pixel, or at the winner alone. Summary's gradient."""


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Node):
    """At each time, `formula` maps (*inputs, *products, *states) to results that begin with the new `states`.

    The products are the first state times each matrix. If `transposed` there is one: the sum of each of the last
    states times its matrix's transpose. States start as zeros, but for those that are `given`. Only Scanned reads it.
    """

    formula: Formula
    states: int
    matrix_count: int
    given: tuple[int, ...]
    reverse: bool
    transposed: bool

    @property
    def inputs(self) -> tuple[Node, ...]:
        return self.operands[: -self.matrix_count - len(self.given)]

    @property
    def matrices(self) -> tuple[Node, ...]:
        return self.operands[len(self.inputs) :][: self.matrix_count]

    @property
    def initial(self) -> tuple[Node, ...]:
        return self.operands[len(self.inputs) + self.matrix_count :]


@dataclass(frozen=True, eq=False, repr=False)
class Scanned(Node):
    """One step of a scan's formula at every time or, for a new state, only its `last` value."""

    step: int
    last: bool


@dataclass(frozen=True)
class Graph:
    """One step: named results, and new values for variables. Every node reads variables as they were before it."""

    outputs: Mapping[str, Node]
    updates: Mapping[Variable, Node] = field(default_factory=dict)

    def nodes(self) -> list[Node]:
        return in_order([*self.outputs.values(), *self.updates.values()])

    def rewritten(self, rewrite: Callable[[Node, Node], Node]) -> Graph:
        """Each node replaced by `rewrite(node, twin)`, where the twin already has the new operands."""
        new: dict[Node, Node] = {}
        for node in dict.fromkeys([*self.nodes(), *self.updates]):
            new[node] = rewrite(node, replace(node, operands=tuple(new[operand] for operand in node.operands)))
        return Graph(
            {name: new[node] for name, node in self.outputs.items()},
            {new[variable]: new[node] for variable, node in self.updates.items()},  # type: ignore[misc]
        )

    def __str__(self) -> str:
        """A line for each node, with all that it holds: graphs with the same text compute the same."""
        numbers = {node: number for number, node in enumerate(self.nodes())}
        lines = [
            f"%{number} = {type(node).__name__}({', '.join(f'%{numbers[operand]}' for operand in node.operands)}) "
            + " ".join(f"{name}={value!r}" for name, value in vars(node).items() if name != "operands")
            for node, number in numbers.items()
        ]
        lines += [f"output {name} = %{numbers[node]}" for name, node in self.outputs.items()]
        lines += [f"update {variable} = %{numbers[node]}" for variable, node in self.updates.items()]
        return "\n".join(lines)


def sizes_text(shape: Iterable[int | None]) -> str:
    return " x ".join("any" if size is None else str(size) for size in shape)


def in_order(roots: Iterable[T]) -> list[T]:
    """Everything that `roots` depend on, operands first. Not recursive, since networks can be deep."""
    ordered: dict[T, None] = {}
    pending = list(roots)[::-1]
    while pending:
        waiting = [operand for operand in pending[-1].operands if operand not in ordered]
        if waiting:
            pending += reversed(waiting)
        else:
            ordered[pending.pop()] = None
    return list(ordered)
