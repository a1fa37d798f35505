"""Finds, for any row of a file, the rows of its sample that a split must not part it from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.tables.grouping import Grouping, Keys, fingerprints, keys_of
from ranvier.data.tables.parsing import Spellings
from ranvier.data.tables.roles import NOTATIONS, USED, ColumnDecision, Role
from ranvier.data.tables.table import Column, Decimals, Table, Typed
from ranvier.data.tables.words import level_key

NOBODY = -1


class Kinship:
    def __init__(
        self, sample: Table, y: NDArray[Any], grouping: Grouping | None, decisions: Mapping[str, ColumnDecision]
    ) -> None:
        self._sample, self._decisions = sample, decisions
        self._known = [self._index(cause, y, grouping.groups) for cause in grouping.causes] if grouping else []

    def _index(self, cause: str | None, y: NDArray[Any], groups: Indices) -> tuple[str | None, NDArray[Any], Indices]:
        """The sample's keys in order, with a row that has each."""
        distinct, rows, places = np.unique(self._keys(cause, self._sample, y), return_index=True, return_inverse=True)
        # A value that stands for "none" has rows in several groups, and binds nobody.
        binds = np.bincount(places, groups != groups[rows][places]) == 0
        return cause, distinct, np.where(binds, rows, NOBODY)

    def relatives(self, piece: Table, y: NDArray[Any]) -> Iterator[Indices]:
        """For each row, a position in the sample or NOBODY: first of itself, then of a relative by each cause."""
        yield _looked_up(self._sample.row_numbers, np.arange(len(self._sample)), piece.row_numbers)
        for cause, keys, rows in self._known:
            yield _looked_up(keys, rows, self._keys(cause, piece, y))

    def _keys(self, cause: str | None, table: Table, y: NDArray[Any]) -> NDArray[Any]:
        if cause is not None:
            return self._column_keys(table, cause)
        texts = [name for name, each in self._decisions.items() if each.role is Role.TEXT]
        names = texts or [name for name, each in self._decisions.items() if each.role in USED]
        target = [] if texts else [y.reshape(len(y), -1)[:, 0].astype(np.float64)]
        return fingerprints([*target, *(self._column_keys(table, name) for name in names)])

    def _column_keys(self, table: Table, name: str) -> Keys:
        decision = self._decisions.get(name)
        return (
            keys_of(table, name, decision) if decision and decision.role in NOTATIONS else _labels(table.columns[name])
        )


def _labels(column: Column) -> Keys:
    """Equal for one value in any piece of a file, within this process, and NaN for an empty cell."""
    if isinstance(column, Typed) and not isinstance(column, Decimals) and column.values.dtype.kind in "iu":
        # Only numbers too long for a float change, and they must not be rounded together.
        keys = (column.values.astype(np.int64).view(np.uint64) % np.uint64(2**53 - 111)).astype(np.float64)
        return keys if column.absent is None else np.where(column.absent, np.nan, keys)
    spellings = Spellings.of(column)
    hashes = np.fromiter(map(hash, map(level_key, spellings.texts)), np.int64, len(spellings.texts))
    return spellings.by_row((hashes >> 11).astype(np.float64), np.nan)


def _looked_up(ordered: NDArray[Any], values: Indices, keys: NDArray[Any]) -> Indices:
    places = np.minimum(ordered.searchsorted(keys), len(ordered) - 1)
    return np.where(ordered[places] == keys, values[places], NOBODY)
