"""The caller's arrays in the few shapes and types that XLA is asked to compile for."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ranvier.backends.jax.lowering import Values
from ranvier.backends.native import NotFiniteError
from ranvier.backends.native.arguments import Arrays
from ranvier.backends.native.views import aligned_zeros
from ranvier.graph import Input
from ranvier.ragged import Sequences, values_of

Inputs = Mapping[str, Input]
Flags = NDArray[np.bool_]
_FEWEST_ROWS = 256


class Data(NamedTuple):
    """Ragged inputs are padded to one length or, if they have `starts`, laid end to end."""

    arrays: dict[str, Any]
    starts: dict[str, Any]
    lengths: Any

    def rows(self, numbers: Array, steps: int) -> tuple[Values, Array | None]:
        """These rows of each input and their lengths, as part of a compiled step."""

        def at(array: Array, places: Array = numbers) -> Array:
            return array.at[places].get(mode="promise_in_bounds")

        lengths = None if self.lengths is None else at(self.lengths)
        found = {name: at(array) for name, array in self.arrays.items() if name not in self.starts}
        for name, starts in self.starts.items():
            present = jnp.arange(steps) < jnp.expand_dims(lengths, 1)  # type: ignore[arg-type]
            values = at(self.arrays[name], jnp.where(present, at(starts)[:, None] + jnp.arange(steps), 0))
            found[name] = jnp.where(present[..., None], values, 0)
        return found, lengths


@dataclass(frozen=True)
class Whole:
    """An array on the device."""

    origin: NDArray[Any]  # held, so that no other array can take its address
    array: Array
    faults: Flags | None  # its rows that are not finite, if there are any


def rounded_up(count: int, bits: int) -> int:
    """To this many significant bits, so that sizes near each other share their code."""
    unit = 1 << max(count.bit_length() - bits, 0)
    return -(-count // unit) * unit


def ragged_in(arrays: Arrays) -> Sequences | None:
    return next((rows for rows in arrays.values() if isinstance(rows, Sequences)), None)


def _dtype_for(array: NDArray[Any]) -> np.dtype[Any]:
    """Pixels stay bytes until a batch of them is read."""
    return array.dtype if array.itemsize <= 4 else np.dtype(np.float32)


def bytes_in(array: NDArray[Any]) -> int:
    return array.size * _dtype_for(array).itemsize


def padded(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """Aligned, so that JAX on a CPU needs no second copy."""
    shape, dtype = (rows, *array.shape[1:]), _dtype_for(array)
    size = math.prod(shape)
    copy = aligned_zeros(-(-size * dtype.itemsize // 4)).view(dtype)[:size].reshape(shape)
    with np.errstate(over="ignore"):
        copy[: len(array)] = array
    return copy


def _faults(array: NDArray[Any]) -> Flags | None:
    if array.dtype.kind != "f" or (finite := np.isfinite(array)).all():
        return None
    return np.asarray(~finite.reshape(len(array), -1).all(axis=1))


def whole(array: NDArray[Any], is_checked: bool) -> tuple[NDArray[Any], Flags | None]:
    copy = padded(array, rounded_up(max(len(array), _FEWEST_ROWS), 2))
    return copy, _faults(copy[: len(array)]) if is_checked else None


def steps_of(rows: Sequences, steps: int) -> tuple[Flags, NDArray[np.int64]]:
    """Which of this many steps each row has, and where those lie in its `values`."""
    present = np.arange(steps) < rows.lengths[:, None]
    return present, (rows.starts[:, None] + np.arange(steps))[present]


def block(inputs: Inputs, arrays: Arrays, numbers: NDArray[Any] | slice, rows: int, steps: int) -> Data:
    """Some rows, gathered and checked here, and followed by zeros up to `rows`."""
    found, lengths = {}, None
    for name, node in inputs.items():
        some = arrays[name][numbers]
        if isinstance(some, Sequences):
            present, places = steps_of(some, steps)
            values = np.zeros((*present.shape, *some.values.shape[1:]), some.values.dtype)
            values[present] = some.values[places]
            lengths, some = padded(some.lengths.astype(np.int32), rows), values
        found[name] = padded(some, rows)
        if not node.may_be_missing and _faults(found[name]) is not None:
            raise NotFiniteError
    return Data(found, {}, lengths)


def bytes_in_a_row(inputs: Inputs, arrays: Arrays, steps: int) -> int:
    """Of a block."""
    return sum(bytes_in(values_of(arrays[name])[:1]) * (steps if node.ragged else 1) for name, node in inputs.items())
