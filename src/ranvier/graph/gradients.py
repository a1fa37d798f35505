"""Reverse-mode differentiation. Gradients are ordinary nodes, so back ends need no backward pass of their own."""

from collections.abc import Collection

from ranvier.formula import trace
from ranvier.graph.build import apply, apply_lazily, broadcast, product, put, reduce, take
from ranvier.graph.nodes import Form, Lookup, Map, Node, Product, Put, Reduce, Scatter, Take, in_order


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
        for position, operand in enumerate(node.operands):
            if node in found and operand in varying and (share := _pull_back(node, position, found[node])):
                found[operand] = apply(lambda a, b: a + b, found[operand], share) if operand in found else share
    return {source: broadcast(found[source], source) for source in sources if source in found}


def _pull_back(node: Node, position: int, gradient: Node) -> Node | None:
    """What `node` adds to the gradient of its operand at `position`."""
    operand = node.operands[position]
    match node:
        case Map(formula=formula):
            derivative = formula.derivative(position)
            if derivative is None:
                return None
            share = apply_lazily(derivative, *node.operands, node, gradient)
            if operand.extent != node.extent:
                share = broadcast(share, node)
            if operand.shape != node.shape:
                share = reduce(share, "rows" if operand.shape else "features")
            return reduce(share, "rows") if operand.batched != node.batched else share
        case Reduce(how=how):
            return gradient if how == "sum" else None
        case Product(form=Form.PLAIN, operands=(x, weight)):
            gradient = broadcast(gradient, node)
            return product(x, gradient, Form.OUTER) if position else product(gradient, weight, Form.TRANSPOSED)
        case Product(form=Form.TRANSPOSED, operands=(x, weight)):
            gradient = broadcast(gradient, node)
            return product(gradient, x, Form.OUTER) if position else product(gradient, weight)
        case Take(operands=(x, positions)):
            return None if position else put(broadcast(gradient, node), positions, *x.shape)
        case Put(operands=(_, positions)):
            return None if position else take(broadcast(gradient, node), positions)
        case Lookup(operands=(ids, table)):
            return Scatter(shape=table.shape, operands=(ids, broadcast(gradient, node))) if position else None
    raise TypeError(f"{node} has no derivative.")
