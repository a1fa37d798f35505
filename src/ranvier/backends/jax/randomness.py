"""The native back end's random numbers, bit for bit, so that both drop the same values."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ranvier.backends.native import Weave
from ranvier.backends.native.randomness import GOLDEN, MIXERS, SCRAMBLERS


def _mix(key: NDArray[np.uint64], counter: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = key + (counter + np.uint64(1)) * np.uint64(GOLDEN)
    for distance, factor in MIXERS:
        bits = (bits ^ (bits >> np.uint64(distance))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def keys_for(seed: int, streams: Sequence[int], first_step: int, steps: int) -> NDArray[np.uint32]:
    """(steps, streams, 2): the low and the high half of each key. JAX has no 64-bit integers unless it is told to."""
    counted = np.arange(first_step, first_step + steps, dtype=np.uint64)
    keys = _mix(_mix(np.array([seed], np.uint64), np.array(streams, np.uint64)), counted[:, None])
    return np.stack([keys.astype(np.uint32), (keys >> np.uint64(32)).astype(np.uint32)], -1)


def uniform(key: Array, places: Array) -> Array:
    bits = places + key[0]
    bits = (bits ^ (bits >> 16)) * np.uint32(SCRAMBLERS[0])
    bits = (bits ^ (bits >> 15) ^ key[1]) * np.uint32(SCRAMBLERS[1])
    return (bits >> 8).astype(jnp.float32) * 2.0**-24


def woven_rows(weave: Weave, lengths: Array, rows: Array | int, steps: int) -> Array:
    """(steps, rows): the row that each step of each sequence has in a woven map."""
    row, shards = jnp.arange(len(lengths)), jnp.clip(rows, 1, weave.shards)
    shard = row * shards // jnp.maximum(rows, 1)
    start, stop = ((shards + (shard + end) * rows - 1) // shards for end in (0, 1))
    first = row - (row - start) % weave.block
    others = first[:, None] + jnp.arange(weave.block)
    theirs = jnp.where(others < stop[:, None], lengths.at[others].get(mode="clip"), 0)
    rank = (lengths[:, None] < theirs + (others < row[:, None])).sum(1)
    earlier = jnp.minimum(theirs, jnp.arange(steps)[:, None, None]).sum(-1)
    return first.astype(jnp.uint32) * weave.room + (earlier + rank).astype(jnp.uint32)
