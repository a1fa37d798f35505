"""The arguments of a `fit`, from which rows can be taken, and the folds that they are dealt into."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from ranvier.data.rows import Indices
from ranvier.data.splits import ALWAYS_TRAINS, folds
from ranvier.data.tables import frames, grouping
from ranvier.data.tables.table import Table
from ranvier.estimators.labelled import group_numbers

_FEWEST_ROWS = 30


class Cases(NamedTuple):
    x: Any
    y: Any = None
    sample_weight: Any = None
    groups: Any = None
    time: Any = None

    def take(self, rows: Indices) -> Cases:
        return Cases(*(_take(each, rows) for each in self))

    def deal(self, count: int, rows: int, used: Indices, strata: Indices | None, seed: int) -> Indices:
        """A fold for each of `rows`, of which only the `used` can be scored. With a time, fold 0 is the latest."""
        groups = None if self.groups is None else group_numbers(self.groups, rows, "rows")[used]
        if self.time is not None and np.shape(self.time) != (rows,):
            raise ValueError(f"time has shape {np.shape(self.time)}, but needs one value for each of {rows:,} rows.")
        times = None if self.time is None else grouping.times(frames.as_table({"time": self.time}), "time")[used]
        require_enough(len(used))
        dealt = folds(count, len(used), strata, groups, times, np.random.default_rng(seed))
        if times is not None:
            dealt = np.where(dealt == ALWAYS_TRAINS, dealt, dealt.max() - dealt)
        return spread(dealt, used, rows)


def spread(fold: Indices, used: Indices, rows: int) -> Indices:
    """A row that `fit` will skip may as well be given to it every time."""
    every = np.full(rows, ALWAYS_TRAINS)
    every[used] = fold
    return every


def without_copies_held_out(fold: Indices, together: Indices, strata: Indices | None, seed: int) -> Indices:
    """Deals fold 0 again, so that none of its rows has a copy in another.

    A fit lets a few copies stray across its folds, and a search follows it. The score that is reported must not.
    """
    strict = folds(fold.max() + 1, len(fold), strata, together, None, np.random.default_rng(seed))
    return np.where((strict == 0) | (fold == 0), strict, fold)


def require_enough(rows: int) -> None:
    if rows < _FEWEST_ROWS:
        raise ValueError(f"Tuning needs at least {_FEWEST_ROWS} rows, and there are {rows}. Use the default model.")


def _take(values: Any, rows: Indices) -> Any:
    if values is None or np.isscalar(values):  # such as the name of a column
        return values
    return values.take(rows) if isinstance(values, Table) else _safe_indexing(values, rows)
