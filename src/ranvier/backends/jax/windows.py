"""Convolution and pooling, on maps that have their rows first."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ranvier.backends.jax.operations import PRECISION
from ranvier.graph import Convolve, Form, Pool, Shape, Window, Windowed

_MOST_UNROLLED = 9  # pixels of a window, which are then compared in one pass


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
        return _weight_gradient(window, first, second)
    return _input_gradient(window, grid, first, second)


def _margins(window: Window, places: Shape, x: Array) -> list[tuple[int, int]]:
    """The last is negative where pixels are left over."""
    axes = zip(window.before, window.reach(places), x.shape[1:-1], strict=True)
    return [(before, end - side) for before, end, side in axes]


def _convolve(window: Window, places: Shape, x: Array, weight: Array) -> Array:
    return _correlate(x, weight, window.stride, _margins(window, places, x))


def _correlate(x: Array, weight: Array, stride: Shape, margins: list[tuple[int, int]], **dilation: Any) -> Array:
    """Always in this layout. Within a loop on a CPU, XLA takes many times as long over those of JAX's gradients."""
    axes = "HW"[-len(stride) :]
    layout = f"N{axes}C", f"{axes}IO", f"N{axes}C"
    return lax.conv_general_dilated(
        x, weight, stride, margins, dimension_numbers=layout, precision=PRECISION, **dilation
    )


def _weight_gradient(window: Window, x: Array, slopes: Array) -> Array:
    margins, ones = _margins(window, slopes.shape[1:-1], x), (1,) * len(window.size)
    found = _correlate(x.swapaxes(0, -1), jnp.moveaxis(slopes, 0, -2), ones, margins, rhs_dilation=window.stride)
    return jnp.moveaxis(found, 0, -2)


def _input_gradient(window: Window, grid: Shape, slopes: Array, weight: Array) -> Array:
    axes = zip(window.size, window.before, window.reach(slopes.shape[1:-1]), grid, strict=True)
    margins = [(size - 1 - before, size - 1 + side - end) for size, before, end, side in axes]
    mirrored = jnp.flip(weight.swapaxes(-1, -2), range(len(grid)))
    return _correlate(slopes, mirrored, (1,) * len(grid), margins, lhs_dilation=window.stride)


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
    if (count := math.prod(node.window.size)) > _MOST_UNROLLED:
        return jnp.where(pixels == jnp.expand_dims(largest, axes), _numbers(node.window), math.inf).min(axes)
    winners = jnp.full_like(largest, count - 1)
    for number, place in reversed(list(enumerate(np.ndindex(node.window.size)))[:-1]):
        pixel = pixels[(slice(None), *(index for at in place for index in (slice(None), at)))]
        winners = jnp.where(pixel == largest, number, winners)
    return winners


def _unpool(window: Window, shape: Shape, slopes: Array, winners: Array | None) -> Array:
    axes, places = _within(window), slopes.shape[1:-1]
    shares = jnp.expand_dims(slopes, axes)
    if winners is not None:
        shares = jnp.where(jnp.expand_dims(winners, axes) == _numbers(window), shares, 0)
    unfold, result = partial(_unfolded, window, places), jnp.zeros(shape, jnp.float32)
    shares = jnp.broadcast_to(shares, jax.eval_shape(unfold, result).shape)
    folded: Array = jax.linear_transpose(unfold, result)(shares)[0]
    return folded
