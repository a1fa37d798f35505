"""Finds inputs that give the answer away."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Floats
from ranvier.data.rows import Indices
from ranvier.data.splits import ranks

_FEWEST_PAIRS, _MOST_ROWS = 30, 20_000
_CLASS_ERROR, _RANK_ERROR = 0.04, 0.004  # as shares of the error of guessing


def telltale_inputs(x: NDArray[np.float32], y: NDArray[Any], groups: Indices | None) -> list[int]:
    """The columns of x from which alone y can be told almost without error.

    Each row's answer is taken from its nearest neighbour in that one column, so the row itself never counts, and nor
    does its group. y is (rows,) of class numbers or (rows, targets) of quantities.
    """
    rows = np.random.default_rng(0).permutation(len(x))[:_MOST_ROWS]
    owners = rows if groups is None else groups[rows]
    if y.ndim == 1:
        truth, allowed = y[rows, None], _CLASS_ERROR * (1 - np.sum((np.bincount(y[rows]) / len(rows)) ** 2))
    else:
        truth = np.column_stack([_places(column) for column in y[rows].T])  # so that outliers do not decide
        allowed = _RANK_ERROR * 2 * truth.var(axis=0)

    def tells(column: NDArray[np.float32]) -> bool:
        order = np.argsort(column, kind="stable")
        steps = np.diff(truth[order], axis=0)[np.diff(owners[order]) != 0]
        errors = steps != 0 if y.ndim == 1 else steps**2
        return len(steps) >= _FEWEST_PAIRS and bool((errors.mean(axis=0) < allowed).any())

    return [number for number in range(x.shape[1]) if tells(x[rows, number])]


def _places(values: Floats) -> Floats:
    """Each value's mean position in sorted order."""
    levels = ranks(values)
    counts = np.bincount(levels)
    places: Floats = (np.cumsum(counts) - counts / 2)[levels]
    return places
