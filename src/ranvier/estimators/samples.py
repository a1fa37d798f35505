"""The rows that a fit uses, and the folds that they are dealt into."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.splits import ALWAYS_TRAINS, folds
from ranvier.data.tables import advice, cells, frames, grouping
from ranvier.data.tables.roles import ColumnDecision, Overrides, Role
from ranvier.data.tables.table import Column, Table, Text

_FEWEST_ROWS_TO_FOLD = _FEWEST_ROWS_TO_SUSPECT = 20
# Where rows recur of themselves they will again, and folds that kept them apart would end training too soon. More
# copies than this come from oversampling or a bad join.
_NATURAL_COPIES = 0.25


class Sample(NamedTuple):
    """Rows that have a target and a weight above 0. Nothing is fitted on any others."""

    table: Table
    y: NDArray[Any]
    weights: NDArray[np.float64]
    kept: NDArray[np.bool_]  # which of the user's rows they are

    @staticmethod
    def of(table: Table, y: NDArray[Any], weights: NDArray[np.float64]) -> Sample:
        kept = weights > 0
        if not kept.any():
            raise ValueError("Every row has a weight of zero, so there are none to use.")
        return Sample(table if kept.all() else table.take(np.flatnonzero(kept)), y[kept], weights[kept], kept)

    def deal(
        self, count: int, by_class: bool, groups: Any, time: Any, decisions: Mapping[str, ColumnDecision], seed: int
    ) -> Indices:
        """Each row's fold. `groups` and `time` are a column's name, a value for each of the user's rows, or None."""
        if groups is None:
            found = grouping.natural_groups(self.table, decisions, self.y, _NATURAL_COPIES)
            if found and found.column and decisions[found.column].role is Role.IDENTIFIER:
                note = (
                    f"Column {found.column!r} is taken for an identifier, and is not learned from. If its values will"
                )
                remedy = advice.give_role(self.table, found.column, Role.CATEGORY.value)
                warnings.warn(f"{note} come again, pass {remedy}.", DataNote, stacklevel=3)
        else:
            found = grouping.named_groups(*self._column(groups, "groups"))
        together = None if found is None else found.groups
        times = None if time is None else grouping.times(*self._column(time, "time"))
        if len(self.y) < _FEWEST_ROWS_TO_FOLD:
            return np.full(len(self.y), ALWAYS_TRAINS)
        fold = folds(count, len(self.y), self.y if by_class else None, together, times, np.random.default_rng(seed))
        # The latest first, so that a lone member is checked on what follows its training rows.
        return fold if times is None else np.where(fold == ALWAYS_TRAINS, fold, fold.max() - fold)

    def _column(self, given: Any, what: str) -> tuple[Table, str]:
        if isinstance(given, str):
            return self.table, cells.find_column(self.table, given, what)
        table = frames.as_table({what: given})
        if len(table) != len(self.kept):
            raise ValueError(f"{what} has {len(table):,} values, but X has {len(self.kept):,} rows.")
        return table.take(np.flatnonzero(self.kept)), what


def target_names(y: Any) -> list[str]:
    """Of a named series or a frame."""
    names = y.columns if hasattr(y, "columns") else [getattr(y, "name", None)]
    return [name for name in names if isinstance(name, str) and name]


def roles_without_target(sample: Sample, y: Any, roles: Overrides | None) -> Overrides | None:
    """After `fit(frame, frame["price"])`, a model would read the answer from its input."""
    table, names = sample.table, target_names(y)
    if not names and table.has_names and len(table) >= _FEWEST_ROWS_TO_SUSPECT and len(table.columns) > 1:
        names = list(table.columns)  # as after `frame["price"].to_numpy()`
    targets = np.asarray(y).reshape(len(sample.kept), -1)[sample.kept].T
    copies = [name for name in names if name in table.columns and _is_among(table.columns[name], targets)]
    for name in copies:
        warnings.warn(f"Column {name!r} of X is the target itself, so it is not used.", DataNote, stacklevel=4)
    return {**(roles or {}), **dict.fromkeys(copies, "ignore")} if copies else roles


def _is_among(column: Column, targets: NDArray[Any]) -> bool:
    values = np.array([*column.spellings, None], object)[column.codes] if isinstance(column, Text) else column.values
    return any(values[0] == target[0] and np.all(values == target) for target in targets)
