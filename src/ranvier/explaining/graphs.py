"""The graphs behind integrated gradients.

The path is a straight line among a network's *entrances*: its input, or what a first layer makes of ids and gaps. An
affine function of a line is a line, so a leading dense layer is applied to the two ends alone, and its transpose to the
mean gradient alone. Only what lies past these *cuts* is computed at every step.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce as folded
from typing import NamedTuple

from ranvier.formula import ops
from ranvier.graph import Graph, Input, Map, Node, Product, Reshape, apply, gradients, in_order, reduce, summarise
from ranvier.network.model import Model

INPUT = "input"  # the entrance that no layer makes
_ARITHMETIC = {"add", "subtract", "multiply", "divide", "negative", "stop_gradient"}


class Anatomy(NamedTuple):
    entrances: dict[str, Node]
    cuts: dict[str, Node]
    prediction: Node
    ragged: bool

    @staticmethod
    def of(model: Model) -> Anatomy:
        scope, prediction = model.predicting()
        made = set(scope.entrances.values())
        entrances = dict(scope.entrances)
        if not made or any(scope.input in node.operands for node in _past(made, prediction)):
            entrances[INPUT] = scope.input
        return Anatomy(entrances, _cuts(entrances, prediction), prediction, model.ragged)

    def given(self, name: str, like: Node) -> Input:
        return Input(name, ragged=self.ragged and bool(like.grid), shape=like.shape)

    def cuts_from_inputs(self) -> tuple[dict[str, Node], Graph]:
        inputs: dict[str, Node] = {name: self.given(name, node) for name, node in self.entrances.items()}
        return inputs, _with(Graph(self.cuts), {self.entrances[name]: node for name, node in inputs.items()})


def _past(stops: set[Node], root: Node) -> set[Node]:
    """What `root` depends on by some way that goes through none of `stops`."""
    reached = {root} - stops
    for node in reversed(in_order([root])):
        if node in reached:
            reached |= set(node.operands) - stops
    return reached


def _is_affine(node: Node) -> bool:
    """In its one batched operand."""
    if not isinstance(node, Map):
        return isinstance(node, Reshape) or (isinstance(node, Product) and not node.grid)
    position = next(at for at, operand in enumerate(node.operands) if operand.batched)
    slope = node.formula.derivative(position)
    is_constant = slope is not None and not slope.reads(position) and not slope.reads(len(node.operands))
    return is_constant and _ARITHMETIC.issuperset(node.formula.operations())


def _cuts(entrances: dict[str, Node], prediction: Node) -> dict[str, Node]:
    """The entrances themselves, unless going further spares a product."""
    nodes, affine = in_order([prediction]), set(entrances.values())
    later = _past(affine, prediction)
    for node in nodes:
        batched = [operand for operand in node.operands if operand.batched]
        if node in later and len(batched) == 1 and batched[0] in affine and _is_affine(node):
            affine.add(node)
    if not any(isinstance(node, Product) for node in affine):
        return entrances
    read = {prediction, *(operand for node in _past(affine, prediction) for operand in node.operands)}
    return {f"cut {number}": node for number, node in enumerate(node for node in nodes if node in affine & read)}


def _with(graph: Graph, replacements: Mapping[Node, Node]) -> Graph:
    return graph.rewritten(lambda node, twin: replacements.get(node, twin))


def _dot(pairs: list[tuple[Node, Node]]) -> Node:
    """For each row."""
    products = [apply(lambda a, b: a * b, *pair) for pair in pairs]
    sums = [reduce(summarise(each, "sum") if each.grid else each, "features") for each in products]
    return folded(lambda total, each: apply(lambda a, b: a + b, total, each), sums)


def at_entrances(model: Model) -> Graph:
    """From the input."""
    return Graph(model.predicting()[0].entrances)


def at_cuts(model: Model) -> Graph:
    """From the values at the entrances."""
    return Anatomy.of(model).cuts_from_inputs()[1]


def back_to_entrances(model: Model) -> Graph:
    """From a gradient at each cut."""
    anatomy = Anatomy.of(model)
    inputs, cuts = anatomy.cuts_from_inputs()
    found = gradients(_dot([(node, anatomy.given(name, node)) for name, node in cuts.outputs.items()]), inputs.values())
    return Graph({name: found[node] for name, node in inputs.items()})


def step_on_path(model: Model) -> Graph:
    """At each row's `place` on its line: the explained value, its slope along the line, and each cut's running sum.

    The value is the prediction's product with `direction`, kept from `least` to `greatest`.
    """
    anatomy = Anatomy.of(model)
    place, weight = Input("place"), Input("weight")
    starts, changes, sums = (
        [anatomy.given(f"{part} of {name}", node) for name, node in anatomy.cuts.items()]
        for part in ("start", "change", "sum")
    )
    points = [
        apply(lambda start, change, place: start + place * change, start, change, place)
        for start, change in zip(starts, changes, strict=True)
    ]
    moved = _with(Graph({"": anatomy.prediction}), dict(zip(anatomy.cuts.values(), points, strict=True))).outputs[""]
    value = apply(ops.clip, _dot([(moved, anatomy.given("direction", moved))]), Input("least"), Input("greatest"))
    if not (found := gradients(value, points)):
        raise ValueError("The output has no slope to follow, since an activation such as 'step' lies in the way.")
    slopes = [found.get(point) or apply(lambda _: 0, point) for point in points]
    added = {
        f"new sum of {name}": apply(lambda total, weight, slope: total + weight * slope, total, weight, slope)
        for name, total, slope in zip(anatomy.cuts, sums, slopes, strict=True)
    }
    return Graph({"value": value, "slope": _dot(list(zip(slopes, changes, strict=True))), **added})
