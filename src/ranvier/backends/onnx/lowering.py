"""Each kind of node that a prediction can hold, as ONNX operators.

Images are kept with their channels first, as Conv and MaxPool take them. A number for each row has the shape (rows, 1).
Sequences are padded to one length, and the padding holds anything until a node that looks along time clears it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import singledispatchmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier import graph as nodes
from ranvier.backends.onnx.elementary import Value, as_floats, emit
from ranvier.backends.onnx.tensors import Like, Tensor, arange, concat, constant, op, scan, where, zeros
from ranvier.graph import Form, Graph, Node


def lower(
    graph: Graph,
    weights: Mapping[str, NDArray[np.float32]],
    inputs: Mapping[str, Tensor],
    lengths: Tensor | None = None,
) -> dict[str, Tensor]:
    """The graph's outputs. With `lengths`, the input "x" is padded sequences, and any that come out end in zeros."""
    given = {name: _never_empty(each, 0) for name, each in inputs.items()}
    lowering = _Lowering(graph, weights, given, lengths and _never_empty(lengths, 0))
    for node in graph.nodes():
        lowering.add(node)
    return {name: lowering.output(node).slice(0, 0, inputs["x"].size(0)) for name, node in graph.outputs.items()}


def _never_empty(tensor: Tensor, axis: int) -> Tensor:
    """With no rows or no steps, onnxruntime's Scan fails, or even ends the process."""
    return tensor.pad(axis, 0, tensor.size(axis).equals(0).astype(np.int64))


def _is_image(node: Node) -> bool:
    return len(node.grid) == 2


def _features_axis(node: Node) -> int:
    return 1 if _is_image(node) else -1


def _stored(node: Node, features_last: Tensor) -> Tensor:
    return features_last.transpose(0, 3, 1, 2) if _is_image(node) else features_last


def _refuse(node: Node) -> ValueError:
    return ValueError(f"ONNX export covers the nodes of a prediction, and {node!r} is one for training.")


class _Lowering:
    def __init__(
        self, graph: Graph, weights: Mapping[str, Any], inputs: Mapping[str, Tensor], lengths: Tensor | None
    ) -> None:
        self._weights, self._inputs = weights, dict(inputs)
        self._values: dict[Node, Any] = {}
        self._may_be_missing: set[Node] = set()
        self._sequences_read = [node for node in graph.nodes() if isinstance(node, nodes.Scanned) and not node.last]
        x = inputs["x"]
        self._rows, self._steps = x.size(0), x.size(1)
        self._exists: Tensor | None = None  # (rows, steps, 1)
        if lengths is not None:
            self._inputs["x"] = x = _never_empty(x, 1)
            lengths = lengths.at_most(self._steps).unsqueeze(1)
            self._inputs["length"] = lengths
            self._exists = (arange(x.size(1)) < lengths).unsqueeze(2)

    def add(self, node: Node) -> None:
        inherits = not isinstance(node, nodes.Product) and self._may_be_missing.intersection(node.operands)
        if inherits or getattr(node, "may_be_missing", False):
            self._may_be_missing.add(node)
        self._values[node] = self._lower(node)

    def output(self, node: Node) -> Tensor:
        value = self._cleared(node, self._features_last(node))
        return value.slice(1, 0, self._steps) if node.grid and self._exists else value

    def _tensor(self, node: Node) -> Tensor:
        return as_floats(self._values[node])

    def _features_last(self, node: Node) -> Tensor:
        return self._tensor(node).transpose(0, 2, 3, 1) if _is_image(node) else self._tensor(node)

    def _cleared(self, node: Node, value: Tensor, padding: float = 0) -> Tensor:
        return where(self._exists, value, padding) if node.grid and self._exists else value

    def _grid(self, node: Node) -> tuple[Like, ...]:
        return (self._exists.size(1),) if node.grid and self._exists else node.grid

    def _spread(self, node: Node, value: Value) -> Value:
        """To the node's whole shape."""
        if not node.batched:
            return value.expand(*node.shape) if isinstance(value, Tensor) else np.broadcast_to(value, node.shape)
        features, grid = node.shape[-1:] or (1,), self._grid(node)
        return as_floats(value).expand(self._rows, *(features + grid if _is_image(node) else grid + features))

    def _beside(self, node: Node, operand: Node) -> Value:
        """With the axes that let it broadcast against `node`."""
        value: Value = self._values[operand]
        if operand.grid or not node.grid or not (operand.batched or (operand.shape and _is_image(node))):
            return value
        if isinstance(value, np.ndarray):
            return value[:, None, None]
        return value.unsqueeze(-2, -1) if _is_image(node) else value.unsqueeze(1)

    def _indices(self, node: Node, count: int) -> Tensor:
        if isinstance(value := self._values[node], np.ndarray):
            return constant(value.clip(0, count - 1), np.int64)
        ids = self._features_last(node) if _is_image(node) else value
        return ids.astype(np.int64).clip(0, count - 1)

    @singledispatchmethod
    def _lower(self, node: Node) -> Any:
        raise _refuse(node)

    @_lower.register
    def _input(self, node: nodes.Input) -> Tensor:
        return _stored(node, self._inputs[node.name])

    @_lower.register
    def _variable(self, node: nodes.Variable) -> Any:
        return self._weights[node.name]

    @_lower.register
    def _position(self, node: nodes.Position) -> Value:
        return self._spread(node, np.arange(node.shape[-1], dtype=np.float32))

    @_lower.register
    def _map(self, node: nodes.Map) -> Value:
        arguments = [self._beside(node, operand) for operand in node.operands]
        (value,) = emit(node.formula, arguments, node in self._may_be_missing)
        is_whole = any(each.extent == node.extent and node.formula.reads(at) for at, each in enumerate(node.operands))
        return value if is_whole else self._spread(node, value)

    @_lower.register
    def _reduce(self, node: nodes.Reduce) -> Tensor:
        if node.over == "rows":
            raise _refuse(node)
        combine = Tensor.sum if node.how == "sum" else Tensor.max
        return combine(self._tensor(node.operands[0]), _features_axis(node), keep=node.batched)

    @_lower.register
    def _product(self, node: nodes.Product) -> Tensor:
        if node.form is Form.OUTER:
            raise _refuse(node)
        x, matrix = node.operands
        axes = (1, 0) if node.form is Form.TRANSPOSED else (0, 1)
        return _stored(node, self._features_last(x) @ self._values[matrix].transpose(*axes))

    @_lower.register
    def _take(self, node: nodes.Take) -> Tensor:
        x, positions = node.operands
        return self._tensor(x).take(self._indices(positions, x.shape[0]), axis=1)

    @_lower.register
    def _put(self, node: nodes.Put) -> Tensor:
        x, positions = node.operands
        places = self._indices(positions, node.shape[0]).expand(self._rows, *x.shape)
        empty = zeros(np.float32, self._rows, *node.shape)
        return op("ScatterElements", empty, places, self._tensor(x), axis=1, reduction="add")

    @_lower.register
    def _lookup(self, node: nodes.Lookup) -> Tensor:
        ids, table = node.operands
        found, axis = self._tensor(table).take(self._indices(ids, table.shape[0])), len(node.shape)
        return _stored(node, found.squeeze(axis) if ids.shape[-1:] in ((), (1,)) else found.sum(axis))

    def _slide(self, node: nodes.Windowed, kind: str, *weights: Tensor, **attributes: Any) -> Tensor:
        source, window = node.operands[0], node.window
        x = self._cleared(source, self._tensor(source))
        after = [max(end - side, 0) for end, side in zip(window.reach(node.grid), source.grid, strict=True)]
        sizes: dict[str, Any] = {
            "kernel_shape": window.size,
            "strides": window.stride,
            "pads": [*window.before, *after],
        }
        y = op(kind, x if _is_image(node) else x.transpose(0, 2, 1), *weights, **sizes, **attributes)
        for axis, (end, side, stride) in enumerate(
            zip(window.reach(node.grid), source.grid, window.stride, strict=True)
        ):
            if end + stride <= side:  # the node leaves out places that nothing reads
                y = y.slice(2 + axis, 0, node.grid[axis])
        return y if _is_image(node) else y.transpose(0, 2, 1)

    @_lower.register
    def _convolve(self, node: nodes.Convolve) -> Tensor:
        if node.form is not Form.PLAIN:
            raise _refuse(node)
        rank = len(node.grid)
        filters_first = self._values[node.operands[1]].transpose(rank + 1, rank, *range(rank))
        return self._slide(node, "Conv", as_floats(filters_first))

    @_lower.register
    def _pool(self, node: nodes.Pool) -> Tensor:
        if node.how == "winner":
            raise _refuse(node)
        if node.how == "max":
            return self._slide(node, "MaxPool")
        return self._slide(node, "AveragePool", count_include_pad=1) * math.prod(node.window.size)

    @_lower.register
    def _reshape(self, node: nodes.Reshape) -> Tensor:
        return _stored(node, self._features_last(node.operands[0]).reshape(self._rows, *node.shape))

    @_lower.register
    def _shift(self, node: nodes.Shift) -> Tensor:
        x, down, right, mirrored = map(self._tensor, node.operands)
        height, width, channels = node.shape
        lines, across = (np.arange(height) - down).clip(0, height - 1), (np.arange(width) - right).clip(0, width - 1)
        for axis, places in ((2, lines), (3, where(mirrored.equals(0), across, width - 1 - across))):
            sources = places.astype(np.int64).unsqueeze(1, 5 - axis)
            x = op("GatherElements", x, sources.expand(self._rows, channels, height, width), axis=axis)
        return x

    @_lower.register
    def _join(self, node: nodes.Join) -> Tensor:
        return concat([*map(self._tensor, node.operands)], _features_axis(node))

    @_lower.register
    def _cut(self, node: nodes.Cut) -> Tensor:
        return self._tensor(node.operands[0]).slice(_features_axis(node), node.start, node.start + node.shape[-1])

    @_lower.register
    def _summary(self, node: nodes.Summary) -> Tensor:
        if node.how == "winner":
            raise _refuse(node)
        (source,) = node.operands
        x, axes = self._tensor(source), (2, 3) if _is_image(source) else (1,)
        if node.how == "sum":
            return self._cleared(source, x).sum(*axes)
        largest = self._cleared(source, x, -math.inf).max(*axes)
        return where(self._inputs["length"] > 0, largest, 0) if self._exists else largest

    @_lower.register
    def _repeat(self, node: nodes.Repeat) -> Value:
        x, *winners = node.operands
        if winners:
            raise _refuse(node)
        return self._spread(node, self._beside(node, x))

    @_lower.register
    def _scan(self, node: nodes.Scan) -> dict[tuple[int, bool], Tensor]:
        """For each step of the formula that is read, and whether only its last value is."""
        if node.transposed:
            raise _refuse(node)
        carried = node.formula.results[: node.states]
        kept = [*dict.fromkeys(each.step for each in self._sequences_read if each.operands[0] is node)]
        formula, count = replace(node.formula, results=(*carried, *kept)), len(node.inputs)

        def step(states: list[Tensor], slices: list[Tensor]) -> list[Tensor]:
            products = [states[0] @ self._values[matrix] for matrix in node.matrices]
            results = [*map(as_floats, emit(formula, [*slices[:count], *products, *states]))]
            # A result that reads no argument, such as a constant state, still needs a value for each unit.
            results = [each if each.operands else each.expand(states[0].size(0), node.shape[-1]) for each in results]
            if self._exists:
                results[: len(states)] = (where(slices[-1], *pair) for pair in zip(results, states, strict=False))
            return results

        given, blank = dict(zip(node.given, node.initial, strict=True)), zeros(np.float32, self._rows, node.shape[-1])
        initial = [self._tensor(given[state]) if state in given else blank for state in range(node.states)]
        sequences = [*map(self._tensor, node.inputs), *([self._exists] if self._exists else [])]
        keys = [(each, True) for each in carried] + [(each, False) for each in kept]
        return dict(zip(keys, scan(step, initial, sequences, node.reverse), strict=True))

    @_lower.register
    def _scanned(self, node: nodes.Scanned) -> Any:
        return self._values[node.operands[0]][node.step, node.last]
