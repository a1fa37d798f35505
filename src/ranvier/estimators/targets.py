"""Checks what an estimator is to predict, and the weight of each row."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from ranvier import checks
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.wording import counted, listed

Vector = NDArray[np.float64]
_MOST_CLASSES = 2000
_FEWEST_TO_SUSPECT = 20


def _as_array(y: ArrayLike | None) -> NDArray[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise TypeError(f"y must hold the value to predict for each row, such as frame[{y!r}], not a column's name.")
    if hasattr(y, "toarray"):
        raise ValueError("y is a sparse matrix. Pass y.toarray().")
    array = np.asarray(y)
    # NumPy would turn whole numbers beside a missing one into floats, and NaN beside text into the word "nan".
    to_list = getattr(y, "to_list", None) or getattr(y, "to_pylist", None)
    if to_list and array.ndim == 1 and array.dtype.kind == "f" and np.isnan(array).any():
        return np.array(to_list(), object)
    if isinstance(y, list | tuple) and array.dtype.kind == "U":
        return np.array(y, object)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    return array


def _is_missing(value: object) -> bool:
    same = value == value
    return value is None or not isinstance(same, bool | np.bool_) or not same or not str(value).strip()


def _missing(y: NDArray[Any]) -> NDArray[np.bool_]:
    if y.dtype.kind in "OU":
        cells = y.ravel().tolist()
        gaps = {cell for cell in set(cells) if _is_missing(cell)}
        return np.reshape([cell in gaps for cell in cells], y.shape) if gaps else np.zeros(y.shape, bool)
    return np.asarray(y != y)


def as_labels(y: ArrayLike | None) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """One label a row, and which rows have none."""
    array = _as_array(y)
    if array.ndim != 1:
        array = column_or_1d(array, warn=True)
    return array, _missing(array)


def as_quantities(y: ArrayLike | None) -> tuple[Vector, NDArray[np.bool_]]:
    """The numbers in their own shape, and which rows lack any."""
    array = _as_array(y)
    if array.ndim not in (1, 2) or array.dtype.kind in "Mm":
        raise ValueError(f"y must hold a number, or a row of numbers, for each row; not {array.dtype} {array.shape}.")
    missing = _missing(array)
    try:
        numbers = (np.where(missing, np.nan, array.astype(object)) if array.dtype.kind in "OU" else array).astype(float)
    except ValueError as error:
        raise ValueError(f"Regression needs numbers in y: {error}. For labels, use a classifier.") from None
    if np.isinf(numbers).any():
        raise ValueError(f"y[{np.argwhere(np.isinf(numbers))[0, 0]}] is infinity. Correct it, or drop its row.")
    return numbers, np.isnan(numbers) if numbers.ndim == 1 else np.isnan(numbers).any(axis=1)


def mean_and_deviation(values: Vector) -> tuple[Vector, Vector]:
    """Of each column. The deviation of a constant one is exactly 0."""
    size = np.abs(values).max(axis=0)
    scaled = values / np.where(size > 0, size, 1)  # so that squares neither overflow nor vanish
    return scaled.mean(axis=0) * size, scaled.std(axis=0) * size


def find_classes(labels: NDArray[Any], each_once: bool = False) -> NDArray[Any]:
    """In order, and in the labels' own type."""
    distinct = list(dict.fromkeys(labels.tolist()))
    if len({isinstance(label, str) for label in distinct}) > 1:
        raise ValueError(f"The labels mix text and numbers: {listed(distinct)}. Make them all one or the other.")
    is_plain = labels.dtype.kind != "O" or isinstance(distinct[0], str)
    classes = np.sort(np.array(distinct, labels.dtype if is_plain else None))
    if classes.dtype.kind == "f" and (wrong := classes[~np.isfinite(classes) | (classes != np.floor(classes))]).size:
        raise ValueError(f"Unknown label type: continuous, such as {wrong[0]}. To predict amounts, use a regressor.")
    if len(classes) == 1:
        raise ValueError(f"There is only one class: every label is {distinct[0]!r}. Classification needs at least two.")
    if len(classes) > _MOST_CLASSES or (len(classes) == len(labels) >= _FEWEST_TO_SUSPECT and not each_once):
        raise ValueError(
            f"y has {len(classes):,} different labels in {len(labels):,} rows. Classes must repeat, and the limit is "
            f"{_MOST_CLASSES:,}. To predict amounts, use a regressor."
        )
    return classes


def class_numbers(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    numbers, cells = {label: number for number, label in enumerate(classes.tolist())}, labels.tolist()
    if unknown := [label for label in dict.fromkeys(cells) if label not in numbers]:
        raise ValueError(f"These labels are not among the classes ({listed(list(numbers))}): {listed(unknown)}.")
    return np.array([numbers[label] for label in cells], np.intp)


def row_weights(sample_weight: ArrayLike | None, missing: NDArray[np.bool_], count: int) -> Vector:
    """For `count` rows, of which those with no target get 0."""
    if len(missing) != count:
        raise ValueError(f"X has {count:,} rows, but y has {len(missing):,}. Each row needs one target.")
    weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but needs one number for each of {count:,} rows.")
    if (wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise ValueError(f"sample_weight[{wrong[0]}] is {weights.flat[wrong[0]]}. Weights are finite and at least 0.")
    if missing.all():
        raise ValueError("No row has a target: y is missing or NaN throughout.")
    if missing.any():
        warnings.warn(f"Skipped {counted(int(missing.sum()), 'row')} with no target.", DataNote, stacklevel=4)
    weights = np.where(missing, 0, weights)
    if not weights.any():
        raise ValueError("Every sample weight is zero, so there are no rows to use.")
    return weights


def class_weights(given: object, classes: NDArray[Any], labels: NDArray[Any], weights: Vector) -> dict[Any, float]:
    """A factor for each class. "balanced" gives them all the same total weight."""
    known = classes.tolist()
    if isinstance(given, str) and given == "balanced":
        totals = np.bincount(class_numbers(labels, classes), weights, len(classes))
        return dict(zip(known, (totals.mean() / totals).tolist(), strict=True))
    if not isinstance(given, Mapping):
        raise ValueError(f"class_weight must be 'balanced' or a dict of labels and weights, not {given!r}.")
    # Unless every class is covered, as when a fold lacks a rare one, an unknown label is likely to be misspelt.
    if not given.keys() >= set(known):
        class_numbers(np.array(list(given), object), classes)
    return {label: checks.non_negative(f"class_weight[{label!r}]", factor) for label, factor in given.items()}
