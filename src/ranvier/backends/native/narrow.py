"""A matrix of a few columns, such as a regression's last weights, is stored transposed.

As it stands, each of its rows would take a whole vector, mostly padding, through every product and update.
"""

import math
from dataclasses import dataclass, replace

from ranvier.graph import Form, Graph, Lookup, Map, Node, Product, Reduce, Scatter, Shape

_MOST_COLUMNS, _FEWEST_ROWS = 4, 16
_OTHER_FORM = {Form.PLAIN: Form.TRANSPOSED, Form.TRANSPOSED: Form.PLAIN}


@dataclass(frozen=True, eq=False, repr=False)
class Transpose(Node):
    """A matrix's transpose, for the nodes that need whole rows of a narrow one."""


def is_narrow(shape: Shape) -> bool:
    return len(shape) == 2 and shape[1] <= _MOST_COLUMNS and shape[0] >= _FEWEST_ROWS


def stored_shape(shape: Shape) -> Shape:
    """A convolution's weights are a matrix with a row for each input in the window."""
    if len(shape) > 2:
        return math.prod(shape[:-1]), shape[-1]
    return shape[::-1] if is_narrow(shape) else shape


def _is_turned(node: Node) -> bool:
    return not node.batched and is_narrow(node.shape)


def _needs_rows(node: Node) -> bool:
    return isinstance(node, Map) and any(len(each.shape) == 1 for each in node.operands)


def as_stored(graph: Graph) -> Graph:
    """The same computation on the stored shapes."""
    return graph.rewritten(_stored)


def _stored(node: Node, twin: Node) -> Node:
    twin = twin if node.batched else replace(twin, shape=stored_shape(node.shape))
    if isinstance(twin, Product) and _is_turned(node):
        return replace(twin, operands=twin.operands[::-1])
    if isinstance(twin, Product) and _is_turned(node.operands[1]):
        return replace(twin, form=_OTHER_FORM[twin.form])
    if isinstance(twin, Reduce) and _is_turned(node.operands[0]):
        return replace(twin, shape=twin.operands[0].shape[1:])  # a step towards the total, so either axis will do
    if isinstance(twin, Lookup) and _is_turned(table := node.operands[1]):
        return replace(twin, operands=(twin.operands[0], Transpose(shape=table.shape, operands=twin.operands[1:])))
    if isinstance(twin, Scatter) and _is_turned(node):
        return Transpose(shape=twin.shape, operands=(replace(twin, shape=node.shape),))
    if _needs_rows(node) and any(map(_is_turned, node.operands)):
        raise ValueError(f"{node} needs a matrix of more than {_MOST_COLUMNS} columns.")
    return twin
