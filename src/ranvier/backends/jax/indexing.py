"""Nodes that go where an index says. Every index is clamped."""

import jax.numpy as jnp
from jax import Array

from ranvier.graph import Shape

_CHECKED = "promise_in_bounds"


def _indices(values: Array, count: int, least: int = 0) -> Array:
    """NaN counts as the least."""
    return jnp.where(values > least, jnp.minimum(values, count - 1), least).astype(jnp.int32)


def take(x: Array, positions: Array) -> Array:
    return x.at[:, _indices(positions, x.shape[1])].get(mode=_CHECKED)


def put(x: Array, positions: Array, shape: Shape) -> Array:
    return jnp.zeros(shape, jnp.float32).at[:, _indices(positions, shape[1])].add(x, mode=_CHECKED)


def look_up(ids: Array, table: Array) -> Array:
    return table.at[_indices(ids, len(table))].get(mode=_CHECKED).sum(-2)


def scatter(ids: Array, x: Array, shape: Shape) -> Array:
    return jnp.zeros(shape, jnp.float32).at[_indices(ids, shape[0])].add(x[..., None, :], mode=_CHECKED)


def shift(x: Array, down: Array, right: Array, mirrored: Array) -> Array:
    count, height, width, _ = x.shape
    lines, columns = (
        jnp.clip(jnp.arange(side) - _indices(move, side + 1, -side)[:, None], 0, side - 1)
        for move, side in ((down, height), (right, width))
    )
    columns = jnp.where(_indices(mirrored, 2)[:, None] == 1, width - 1 - columns, columns)
    return x.at[jnp.arange(count)[:, None, None], lines[:, :, None], columns[:, None]].get(mode=_CHECKED)
