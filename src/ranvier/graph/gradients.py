"""Reverse-mode differentiation. Gradients are ordinary nodes, so back ends need no backward pass of their own."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ranvier.formula import trace
from ranvier.graph.build import apply, apply_lazily, broadcast, cut, product, put, reduce, take, total
from ranvier.graph.maps import summarise
from ranvier.graph.nodes import (
    Convolve,
    Form,
    Join,
    Lookup,
    Map,
    Node,
    Pool,
    Product,
    Put,
    Reduce,
    Repeat,
    Reshape,
    Scan,
    Scanned,
    Scatter,
    Summary,
    Take,
    Unpool,
    in_order,
)
from ranvier.graph.sequences import back_through_time


def gradients(loss: Node, sources: Collection[Node]) -> dict[Node, Node]:
    """The gradient of the sum of `loss` in each of `sources` (weights or inputs) that it changes with."""
    nodes = in_order([loss])
    varying = set(sources)
    for node in nodes:
        if any(operand in varying for operand in node.operands):
            varying.add(node)

    # A gradient may be smaller than its node, and stands for its own broadcast until something adds it up.
    found = {loss: apply_lazily(trace(lambda: 1, 0))}
    for node in reversed(nodes):
        for position, share in _shares(node, found, varying):
            if share and (operand := node.operands[position]) in varying:
                found[operand] = apply(lambda a, b: a + b, found[operand], share) if operand in found else share
    return {source: broadcast(found[source], source) for source in sources if source in found}


def _shares(node: Node, found: Mapping[Node, Node], varying: Collection[Node]) -> list[tuple[int, Node | None]]:
    """A scan has several results, whose gradients must go back through it together."""
    if isinstance(node, Scan):
        results = {each: found[each] for each in found if isinstance(each, Scanned) and each.operands[0] is node}
        return list(back_through_time(node, results).items()) if results and node in varying else []
    positions = range(len(node.operands)) if node in found and not isinstance(node, Scanned) else []
    return [(at, _pull_back(node, at, found[node])) for at in positions if node.operands[at] in varying]


def _pull_back(node: Node, position: int, gradient: Node) -> Node | None:
    """What `node` adds to the gradient of its operand at `position`."""
    operand = node.operands[position]
    match node:
        case Map(formula=formula):
            derivative = formula.derivative(position)
            if derivative is None:
                return None
            share = apply_lazily(derivative, *node.operands, node, gradient)
            return share if operand.extent == node.extent else _added_up(broadcast(share, node), operand)
        case Reduce(how=how):
            return gradient if how == "sum" else None
    gradient = broadcast(gradient, node)  # only the two kinds above can take one that is smaller
    match node:
        case Product(form=Form.PLAIN, operands=(x, weight)):
            return product(x, gradient, Form.OUTER) if position else product(gradient, weight, Form.TRANSPOSED)
        case Product(form=Form.TRANSPOSED, operands=(x, weight)):
            return product(gradient, x, Form.OUTER) if position else product(gradient, weight)
        case Convolve(form=Form.PLAIN, operands=(x, weight)):
            form, operands = (Form.OUTER, (x, gradient)) if position else (Form.TRANSPOSED, (gradient, weight))
            return replace(node, form=form, shape=operand.shape, batched=operand.batched, operands=operands)
        case Pool(how="sum" | "max"):
            winners = [replace(node, how="winner")] if node.how == "max" else []
            return Unpool(node.window, shape=operand.shape, batched=True, operands=(gradient, *winners))
        case Summary(how="sum" | "max"):
            times = [replace(node, how="winner")] if node.how == "max" else []
            return Repeat(shape=operand.shape, batched=True, operands=(gradient, *times))
        case Join(operands=parts):
            return cut(gradient, sum(part.shape[-1] for part in parts[:position]), operand.shape[-1])
        case Reshape():
            return replace(node, shape=operand.shape, operands=(gradient,))
        case Take(operands=(x, positions)):
            return None if position else put(gradient, positions, *x.shape)
        case Put(operands=(_, positions)):
            return None if position else take(gradient, positions)
        case Lookup(operands=(ids, table)):
            return Scatter(shape=table.shape, operands=(ids, gradient)) if position else None
    raise TypeError(f"{node} has no derivative.")


def _added_up(share: Node, operand: Node) -> Node:
    """Over the axes along which `operand` was broadcast."""
    if not operand.shape and share.shape:
        share = reduce(summarise(share, "sum") if share.grid else share, "features") if share.batched else total(share)
    elif operand.grid:
        share = reduce(share, "features")
    return share if share.extent == operand.extent else reduce(share, "rows")
