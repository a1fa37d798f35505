"""Convolution and pooling, on maps that have their rows first."""

import math
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from ranvier.backends.jax.operations import PRECISION
from ranvier.graph import Convolve, Form, Pool, Shape, Window, Windowed


def slide(node: Windowed, grid: Shape, first: Array, second: Array | None = None) -> Array:
    """`grid` is the result's, which for ragged sequences is shorter than the node's."""
    window, shape = node.window, (len(first), *grid, node.shape[-1])
    if isinstance(node, Pool):
        return _pool(node, first)
    if not isinstance(node, Convolve) or second is None:
        return _unpool(window, shape, first, second)
    if node.form is Form.PLAIN:
        return _convolve(window, grid, first, second)
    if node.form is Form.OUTER:
        return _transposed(partial(_convolve, window, second.shape[1:-1], first), node.shape, second)
    return _transposed(lambda x: _convolve(window, first.shape[1:-1], x, second), shape, first)


def _transposed(linear: Callable[[Array], Array], shape: Shape, result: Array) -> Array:
    found: Array = jax.linear_transpose(linear, jax.ShapeDtypeStruct(shape, jnp.float32))(result)[0]
    return found


def _margins(window: Window, places: Shape, x: Array) -> list[tuple[int, int]]:
    """The last is negative where pixels are left over."""
    axes = zip(window.before, window.reach(places), x.shape[1:-1], strict=True)
    return [(before, end - side) for before, end, side in axes]


def _convolve(window: Window, places: Shape, x: Array, weight: Array) -> Array:
    axes = "HW"[-len(places) :]
    layout, margins = (f"N{axes}C", f"{axes}IO", f"N{axes}C"), _margins(window, places, x)
    return lax.conv_general_dilated(x, weight, window.stride, margins, dimension_numbers=layout, precision=PRECISION)


def _unfolded(window: Window, places: Shape, x: Array, outside: float = 0.0) -> Array:
    """Each axis of the grid as two: the places, and the pixels of the window at each.

    Pooling is built on this since the gradient of XLA's own is slow on a CPU, and does not repeat on a GPU.
    """
    margins = [(0, 0), *_margins(window, places, x), (0, 0)]
    x = lax.pad(x, jnp.float32(outside), [(*margin, 0) for margin in margins])
    for number, (count, size, stride) in enumerate(zip(places, window.size, window.stride, strict=True)):
        axis = 2 * number + 1
        if size == stride or count == 1:
            x = x.reshape(*x.shape[:axis], count, size, *x.shape[axis + 1 :])
        else:
            pixels = [lax.slice_in_dim(x, at, at + (count - 1) * stride + 1, stride, axis) for at in range(size)]
            x = jnp.stack(pixels, axis + 1)
    return x


def _within(window: Window) -> Shape:
    """The axes of an unfolded map that run over a window."""
    return tuple(range(2, 2 * len(window.size) + 1, 2))


def _numbers(window: Window) -> Array:
    """Each pixel's number in its window, to be broadcast over an unfolded map."""
    shape = [side for size in window.size for side in (size, 1)]
    return jnp.arange(math.prod(window.size), dtype=jnp.float32).reshape(shape)


def _pool(node: Pool, x: Array) -> Array:
    axes = _within(node.window)
    if node.how == "sum":
        return _unfolded(node.window, node.grid, x).sum(axes)
    pixels = _unfolded(node.window, node.grid, x, -math.inf)
    largest = pixels.max(axes)
    if node.how == "max":
        return largest
    return jnp.where(pixels == jnp.expand_dims(largest, axes), _numbers(node.window), math.inf).min(axes)


def _unpool(window: Window, shape: Shape, slopes: Array, winners: Array | None) -> Array:
    axes, places = _within(window), slopes.shape[1:-1]
    shares = jnp.expand_dims(slopes, axes)
    if winners is not None:
        shares = jnp.where(jnp.expand_dims(winners, axes) == _numbers(window), shares, 0)
    unfold = partial(_unfolded, window, places)
    unfolded = jax.eval_shape(unfold, jax.ShapeDtypeStruct(shape, jnp.float32))
    return _transposed(unfold, shape, jnp.broadcast_to(shares, unfolded.shape))
