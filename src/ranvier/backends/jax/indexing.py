"""Nodes that go where an index says. Every index is clamped."""

import jax.numpy as jnp
from jax import Array, lax

from ranvier.graph import Shape

_CHECKED = "promise_in_bounds"


def _indices(values: Array, count: int, least: int = 0) -> Array:
    """NaN counts as the least."""
    return jnp.where(values > least, jnp.minimum(values, count - 1), least).astype(jnp.int32)


def take(x: Array, positions: Array) -> Array:
    return x.at[:, _indices(positions, x.shape[1])].get(mode=_CHECKED)


def put(x: Array, positions: Array, shape: Shape) -> Array:
    return scatter(positions[:, None], x.T, shape[::-1]).T


def look_up(ids: Array, table: Array) -> Array:
    return table.at[_indices(ids, len(table))].get(mode=_CHECKED).sum(-2)


def scatter(ids: Array, x: Array, shape: Shape) -> Array:
    """By sorting the ids and adding up each run of equal ones.

    On a GPU, XLA's own scatter either adds in no fixed order or, when told to repeat, may take one row at a time.
    """
    places, entries = jnp.arange(ids.size), jnp.arange(shape[0])
    keys, order = lax.sort((_indices(ids, shape[0]).ravel(), places), num_keys=2)

    def reach_further(level: Array, sums: Array) -> Array:
        earlier = jnp.maximum(places - (1 << level), 0)
        is_same = (places >= 1 << level) & (keys[earlier] == keys)
        return sums + jnp.where(is_same[:, None], sums[earlier], 0)

    sums = lax.fori_loop(0, (ids.size - 1).bit_length(), reach_further, x.reshape(-1, shape[1])[order // ids.shape[-1]])
    ends = jnp.searchsorted(keys, entries, side="right") - 1
    return jnp.where((keys[ends] == entries)[:, None], sums[ends], 0)


def shift(x: Array, down: Array, right: Array, mirrored: Array) -> Array:
    count, height, width, _ = x.shape
    lines, columns = (
        jnp.clip(jnp.arange(side) - _indices(move, side + 1, -side)[:, None], 0, side - 1)
        for move, side in ((down, height), (right, width))
    )
    columns = jnp.where(_indices(mirrored, 2)[:, None] == 1, width - 1 - columns, columns)
    return x.at[jnp.arange(count)[:, None, None], lines[:, :, None], columns[:, None]].get(mode=_CHECKED)
