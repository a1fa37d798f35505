"""Decides whether a graph's sequences are woven (see `steps.py`), and rewrites what would then not work."""

from dataclasses import dataclass, replace
from functools import cache

from ranvier.graph import (
    Convolve,
    Form,
    Graph,
    Map,
    Node,
    Pool,
    Product,
    Repeat,
    Reshape,
    Scan,
    Window,
    Windowed,
    broadcast,
)


@dataclass(frozen=True, eq=False, repr=False)
class Unfold(Node):
    """Each step's window as one row of features; or, transposed, such rows added back to their steps."""

    window: Window
    transposed: bool


def is_woven(graph: Graph, is_ragged: bool) -> bool:
    """Sequences of different lengths must be. Others are if that helps a recurrence, and hinders no window."""
    nodes = graph.nodes()
    if not is_ragged:
        return any(isinstance(node, Scan) for node in nodes) and not any(
            isinstance(node, Windowed | Reshape) for node in nodes
        )
    if len({node.grid for node in nodes if node.grid}) > 1 or any(isinstance(node, Pool | Reshape) for node in nodes):
        raise ValueError("Where sequences have their own lengths, no layer may change their number of steps.")
    return True


def as_woven(graph: Graph) -> Graph:
    """A window's steps are not side by side in a woven map. Once they are copied so, a convolution is a product.

    Nor does a step's place say whose it is, so a sequence's own number is repeated at each of its steps.
    """

    def at_each_step(x: Node, like: Node) -> Node:
        if not x.batched or x.shape:
            return x
        column = broadcast(x, Node(shape=(1,), batched=True))
        return Repeat(shape=(*like.grid, 1), batched=True, operands=(column,))

    @cache
    def unfolded(x: Node, window: Window) -> Node:
        return Unfold(window, False, shape=(*x.grid, window.size[0] * x.shape[-1]), batched=True, operands=(x,))

    def rewrite(_: Node, node: Node) -> Node:
        if isinstance(node, Map) and node.grid:
            return replace(node, operands=tuple(at_each_step(operand, node) for operand in node.operands))
        if not isinstance(node, Convolve):
            return node
        first, last = node.operands
        if node.form is not Form.TRANSPOSED:
            return Product(
                node.form, shape=node.shape, batched=node.batched, operands=(unfolded(first, node.window), last)
            )
        windows = Product(node.form, shape=(*node.grid, last.shape[0]), batched=True, operands=node.operands)
        return Unfold(node.window, True, shape=node.shape, batched=True, operands=(windows,))

    return graph.rewritten(rewrite)
