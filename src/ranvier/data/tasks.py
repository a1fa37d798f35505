"""Tells classes from quantities."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.wording import counted

_FEW_VALUES = 20
_ROWS_PER_CLASS = 5
_FEWEST_GRADES, _RARE_GRADE_SHARE = 5, 0.4


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Decision(NamedTuple):
    task: Task
    reason: str  # follows "because"


def is_one_hot(y: NDArray[Any]) -> bool:
    return y.ndim == 2 and bool(((y == 0) | (y == 1)).all() and (y.sum(axis=1) == 1).all())


def is_ordered_score(y: NDArray[Any]) -> bool:
    """Whole numbers in a run, common in the middle and rare at both ends. Codes for classes follow no such curve."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < _FEWEST_GRADES or (values % 1).any() or (np.diff(values) != 1).any():
        return False
    peak = counts.argmax()
    has_one_peak = (np.diff(counts[: peak + 1]) >= 0).all() and (np.diff(counts[peak:]) <= 0).all()
    return bool(has_one_peak and max(counts[0], counts[-1]) <= _RARE_GRADE_SHARE * counts[peak])


def infer_task(y: NDArray[Any]) -> Decision:
    if is_one_hot(y):
        return Decision(Task.CLASSIFICATION, "each label is a row of zeros with a single 1")
    if y.ndim == 2:
        return Decision(Task.REGRESSION, f"each label is a row of {y.shape[1]:,} numbers")
    if y.dtype.kind in "Ub":
        return Decision(Task.CLASSIFICATION, f"the labels are {'text' if y.dtype.kind == 'U' else 'true or false'}")
    values, counts = np.unique(y, return_counts=True)
    if (values % 1).any():
        return Decision(Task.REGRESSION, "the labels have fractions")
    found = f"the labels are whole numbers with {counted(len(values), 'different value')}"
    if len(values) <= 2 or (len(values) <= _FEW_VALUES and counts.mean() >= 2):
        return Decision(Task.CLASSIFICATION, found)
    # Many classes are numbered without gaps and all have rows, where counts and ages thin out towards one end.
    is_numbered = values[0] in (0, 1) and (np.diff(values) == 1).all()
    if is_numbered and counts.min() >= max(_ROWS_PER_CLASS, counts.mean() / 10):
        return Decision(Task.CLASSIFICATION, f"{found}, numbered in order and each common")
    return Decision(Task.REGRESSION, found)
