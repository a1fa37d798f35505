"""Each kind of node as JAX operations.

A batched value has its rows first, except that a sequence has its steps first and then its rows, which is how a scan
reads them. Shapes are fixed when XLA compiles, so a short batch and short sequences are padded. Padding is computed
like the rest and left out of every sum.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
from jax import Array

from ranvier.backends.jax import indexing, randomness, recurrence, windows
from ranvier.backends.jax.operations import evaluate, multiply
from ranvier.backends.native import Weave
from ranvier.graph import (
    Convolve,
    Cut,
    Form,
    Graph,
    Input,
    Join,
    Lookup,
    Map,
    Node,
    Position,
    Product,
    Put,
    Random,
    Reduce,
    Repeat,
    Reshape,
    Scan,
    Scanned,
    Scatter,
    Setting,
    Shape,
    Shift,
    Summary,
    Take,
    Variable,
    Windowed,
)

Values = dict[str, Array]


@dataclass(frozen=True)
class Batch:
    """All that a step is given but its variables."""

    inputs: Mapping[str, Array]  # rows first
    lengths: Array | None = None  # if its sequences are ragged
    rows: Array | None = None  # how many of the rows are real, unless all are
    settings: Mapping[str, Array] | None = None
    keys: Mapping[int, Array] | None = None  # of each stream of random numbers
    weave: Weave | None = None


def lower(graph: Graph, variables: Mapping[str, Array], batch: Batch) -> tuple[list[Array], Values]:
    """The graph's outputs, with their rows first, and every variable after its updates."""
    step = _Step(graph, variables, batch)
    outputs = [_turned(step.values[node], node) for node in graph.outputs.values()]
    return outputs, {**variables} | {variable.name: step.values[node] for variable, node in graph.updates.items()}


def _turned(value: Array, node: Node) -> Array:
    """From rows first to the layout here, or back."""
    return value.swapaxes(0, 1) if len(node.grid) == 1 else value


class _Step:
    def __init__(self, graph: Graph, variables: Mapping[str, Array], batch: Batch) -> None:
        self._variables, self._batch, self._nodes = variables, batch, graph.nodes()
        self._size = len(next(iter(batch.inputs.values())))
        self._scans: dict[Node, dict[Scanned, Array]] = {}
        self.values: dict[Node, Array] = {}
        # Slopes that go into a weight's gradient lose their padding as they are made, which spares XLA a second copy.
        self._slopes = {node.operands[1] for node in self._nodes if _adds_up_rows(node)}
        for node in self._nodes:
            if isinstance(node, Scan):
                self._scans[node] = self._scan(node)
                continue
            self.values[node] = self._compute(node)
            if node in self._slopes:
                self.values[node] = self._real(node)

    @cached_property
    def _steps(self) -> int:
        """Of ragged sequences, which are padded only as far as the data needs."""
        return next(
            self._batch.inputs[each.name].shape[1] for each in self._nodes if isinstance(each, Input) and each.ragged
        )

    def _shape(self, node: Node) -> Shape:
        if len(node.grid) == 1:
            return node.grid[0] if self._batch.lengths is None else self._steps, self._size, node.shape[-1]
        return (self._size,) * node.batched + node.shape

    @cached_property
    def _present(self) -> Array | None:
        """(steps, rows, 1): whether each ragged sequence has each step."""
        lengths = self._batch.lengths
        return None if lengths is None else (jnp.arange(self._steps)[:, None] < lengths)[..., None]

    def _within_length(self, node: Node, otherwise: float = 0.0) -> Array:
        value = self.values[node]
        return jnp.where(self._present, value, otherwise) if node.grid and self._present is not None else value

    def _real(self, node: Node) -> Array:
        """With zeros for all padding."""
        value, rows = self._within_length(node), self._batch.rows
        if rows is None or not node.batched:
            return value
        return jnp.where(_along_rows(jnp.arange(self._size) < rows, node), value, 0)

    def _compute(self, node: Node) -> Array:
        if isinstance(node, Scanned):
            return self._scans[node.operands[0]][node]
        given, shape = [self.values[operand] for operand in node.operands], self._shape(node)
        match node:
            case Input(name=name):
                return _turned(self._batch.inputs[name], node).astype(jnp.float32)
            case Variable(name=name):
                return self._variables[name]
            case Setting(name=name):
                return (self._batch.settings or {})[name]
            case Position():
                return jnp.arange(shape[-1], dtype=jnp.float32)
            case Random(stream=stream):
                return randomness.uniform((self._batch.keys or {})[stream], self._places(node))
            case Map(formula=formula):
                pairs = zip(given, node.operands, strict=True)
                spread = [_along_rows(each, node) if of.extent == (True, ()) else each for each, of in pairs]
                return jnp.broadcast_to(evaluate(formula, spread)[0], shape)
            case Reduce(over="features", how=how):
                return (given[0].sum(-1) if how == "sum" else given[0].max(-1)).reshape(shape)
            case Reduce(operands=(x,)):
                return (given[0] if x in self._slopes else self._real(x)).reshape(-1, *shape).sum(0)
            case Product(form=Form.OUTER, operands=(x, _)):
                return multiply(node.form, self._within_length(x), given[1])
            case Product(form=form):
                return multiply(form, *given)
            case Join():
                return jnp.concatenate(given, -1)
            case Cut(start=start):
                return given[0][..., start : start + shape[-1]]
            case Reshape(operands=(x,)):
                return _turned(_turned(given[0], x).reshape(self._size, *node.shape), node)
            case Summary():
                return self._summarise(node)
            case Repeat():
                return self._repeat(node, *given)
            case Windowed(operands=(x, *_)):
                values = [self._within_length(x), *given[1:]]
                grid = shape[:1] if len(node.grid) == 1 else node.grid
                return _turned(windows.slide(node, grid, *map(_turned, values, node.operands)), node)
            case Scatter():
                return indexing.scatter(given[0], given[1], shape)
            case Put():
                return indexing.put(given[0], given[1], shape)
        simple: dict[type, Callable[..., Array]] = {
            Take: indexing.take,
            Lookup: indexing.look_up,
            Shift: indexing.shift,
        }
        return simple[type(node)](*given)

    def _places(self, node: Random) -> Array:
        """Each value's place in its stream, as the native back end counts."""
        batch, shape = self._batch, self._shape(node)
        if not (node.grid and batch.weave):
            return _turned(jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(self._size, *node.shape), node)
        lengths = jnp.full(self._size, shape[0]) if batch.lengths is None else batch.lengths
        rows = randomness.woven_rows(batch.weave, lengths, self._size if batch.rows is None else batch.rows, shape[0])
        return rows[..., None] * shape[-1] + jnp.arange(shape[-1], dtype=jnp.uint32)

    def _summarise(self, node: Summary) -> Array:
        (x,) = node.operands
        value, axis = self._within_length(x, 0.0 if node.how == "sum" else -math.inf), int(len(x.grid) > 1)
        value = value.reshape(self._size, -1, x.shape[-1]) if axis else value
        if node.how == "sum":
            return value.sum(axis)
        found = value.max(axis) if node.how == "max" else value.argmax(axis).astype(jnp.float32)
        return found if self._present is None else jnp.where(self._present[0], found, 0)

    def _repeat(self, node: Repeat, x: Array, winners: Array | None = None) -> Array:
        shape, is_image = self._shape(node), len(node.grid) > 1
        if winners is not None:
            pixels = jnp.arange(node.pixels).reshape(*node.grid, 1) if is_image else jnp.arange(shape[0])[:, None, None]
            return jnp.where(_along_pixels(winners, node) == pixels.astype(jnp.float32), _along_pixels(x, node), 0)
        return jnp.broadcast_to(_along_pixels(x, node), shape)

    def _scan(self, node: Scan) -> dict[Scanned, Array]:
        wanted = [each for each in self._nodes if isinstance(each, Scanned) and each.operands[0] is node]
        return recurrence.scan(node, self.values, wanted, self._present)


def _adds_up_rows(node: Node) -> bool:
    return isinstance(node, Scatter) or (isinstance(node, Product | Convolve) and node.form is Form.OUTER)


def _along_rows(value: Array, like: Node) -> Array:
    """One number a row, to be broadcast over `like`."""
    return value.reshape(-1, *[1] * (1 if len(like.grid) == 1 else len(like.shape)))


def _along_pixels(value: Array, like: Node) -> Array:
    """Flat rows, to be broadcast over the map `like`."""
    return value[:, None, None] if len(like.grid) > 1 else value
