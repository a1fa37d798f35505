"""Sequences of different lengths, in one array."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Sequences:
    """Sequence i is `values[starts[i] : starts[i] + lengths[i]]`. By default each starts where the last one ends.

    They may overlap, as the windows of a long series do, so those need no copy of `values`.
    """

    def __init__(self, values: ArrayLike, lengths: ArrayLike, starts: ArrayLike | None = None) -> None:
        if hasattr(values, "filled") and np.ma.is_masked(values):
            raise ValueError("values has masked values. Fill them in, or leave out their steps.")
        self._values, self._lengths = np.asarray(values), _whole_numbers("lengths", lengths)
        if self._values.ndim not in (1, 2):
            raise ValueError(f"values must have shape (steps,) or (steps, features), not {self._values.shape}.")
        steps = len(self._values)
        if starts is None:
            if (total := int(self._lengths.sum(dtype=np.float64))) != steps:
                raise ValueError(f"The lengths add up to {total:,}, but values has {steps:,} steps.")
            starts = np.cumsum(self._lengths) - self._lengths
        self._starts = _whole_numbers("starts", starts)
        if len(self._starts) != len(self._lengths):
            raise ValueError(f"There are {len(self._starts):,} starts, but {len(self._lengths):,} lengths.")
        if (beyond := self._lengths > steps - self._starts).any():
            raise ValueError(f"Sequence {beyond.argmax()} ends past the last of the {steps:,} steps in values.")

    @property
    def values(self) -> NDArray[Any]:
        return self._values

    @property
    def starts(self) -> NDArray[np.int64]:
        return self._starts

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self._lengths

    @cached_property
    def longest(self) -> int:
        return int(self._lengths.max(initial=0))

    def with_values(self, values: ArrayLike) -> Sequences:
        return Sequences(values, self._lengths, self._starts)

    def reaching(self, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each sequence takes in any of the marked steps of `values`."""
        earlier = np.concatenate([[0], np.cumsum(marked)])
        return np.asarray(earlier[self._starts + self._lengths] > earlier[self._starts])

    def compacted(self) -> Sequences:
        """A copy of just the steps that are used, if that is a small part of `values`."""
        if 4 * self._lengths.sum() >= len(self._values):
            return self
        moves = np.repeat(self._starts - (np.cumsum(self._lengths) - self._lengths), self._lengths)
        return Sequences(self._values[moves + np.arange(len(moves))], self._lengths)

    def __len__(self) -> int:
        return len(self._lengths)

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, rows: slice | NDArray[Any] | list[int]) -> Sequences: ...
    def __getitem__(self, rows: Any) -> NDArray[Any] | Sequences:
        start, length = self._starts[rows], self._lengths[rows]
        return self._values[start : start + length] if not start.ndim else Sequences(self._values, length, start)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<Sequences: {len(self):,}, of up to {self.longest:,} steps of {self._values.dtype}>"


def _whole_numbers(name: str, given: ArrayLike) -> NDArray[np.int64]:
    """A copy that cannot be changed, since compiled code relies on the checks."""
    array = np.asarray(given)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a list of whole numbers, not {array.dtype} values of shape {array.shape}.")
    if array.dtype != np.int64 or array.flags.writeable or not array.flags.owndata:
        array = array.astype(np.int64)
    if (array < 0).any():
        raise ValueError(f"{name}[{array.argmin()}] is {array.min()}, and cannot be negative.")
    array.flags.writeable = False
    return array


Rows = NDArray[Any] | Sequences


def values_of(rows: Rows) -> NDArray[Any]:
    return rows.values if isinstance(rows, Sequences) else rows
