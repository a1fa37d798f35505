"""Constructors of the nodes that work on feature maps."""

import math
from dataclasses import replace
from typing import Literal

from ranvier.graph.build import apply
from ranvier.graph.nodes import Convolve, Form, Map, Node, Pool, Reshape, Shape, Shift, Summary, Window


def convolve(x: Node, weight: Node, window: Window, grid: Shape) -> Node:
    if weight.shape[:-1] != (*window.size, x.shape[-1]) or len(grid) != len(x.grid):
        raise ValueError(f"Cannot convolve {x} with {weight}.")
    return Convolve(window, Form.PLAIN, shape=(*grid, weight.shape[-1]), batched=True, operands=(x, weight))


def pool(x: Node, how: Literal["max", "sum"], window: Window, grid: Shape) -> Node:
    if how == "max" and isinstance(x, Map) and (source := _rising_source(x)):
        # The largest stays the largest, so a bias and ReLU can wait until there are fewer values to work on and keep.
        pooled = pool(source, how, window, grid)
        return apply(x.formula, *(pooled if operand is source else operand for operand in x.operands))
    if isinstance(x, Convolve):  # pixels that no window reaches need not be computed
        x = replace(x, shape=(*map(min, x.grid, window.reach(grid)), x.shape[-1]))
    return Pool(window, how, shape=(*grid, x.shape[-1]), batched=True, operands=(x,))


def _rising_source(x: Map) -> Node | None:
    """The one operand that differs from pixel to pixel, if `x` never falls as it rises."""
    batched = [operand for operand in x.operands if operand.batched]
    if len(batched) == 1 and batched[0].extent == x.extent and x.formula.never_falls(x.operands.index(batched[0])):
        return batched[0]
    return None


def summarise(x: Node, how: Literal["sum", "max"]) -> Node:
    return Summary(how, shape=x.shape[-1:], batched=True, operands=(x,))


def flatten(x: Node) -> Node:
    return Reshape(shape=(math.prod(x.shape),), batched=True, operands=(x,)) if x.grid else x


def shift(x: Node, down: Node, right: Node, mirrored: Node) -> Node:
    return Shift(shape=x.shape, batched=True, operands=(x, down, right, mirrored))
