"""Checks the caller's arrays, without copying those that compiled code can read as they are."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.backends.native import READABLE, permutation
from ranvier.graph import Shape, sizes_text
from ranvier.losses import BinaryCrossEntropy, CrossEntropy
from ranvier.network.model import Model, Targets

MOST_ROWS = 2**31 - 1
_FLOAT_MAX = float(np.finfo(np.float32).max)
_SCAN_ELEMENTS = 1 << 20
_TEXT_HINT = "Fill in what is missing, and number any text with np.unique(column, return_inverse=True)."


@dataclass(frozen=True)
class Examples:
    arrays: dict[str, NDArray[Any]]  # x, y and perhaps weight, under the names of the graph's inputs
    label: str  # put before an array's name in a message
    kept: NDArray[np.int32] | None = None  # the rows whose weight is not zero, if there are weights

    def __len__(self) -> int:
        return len(self.arrays["x"] if self.kept is None else self.kept)

    def in_turn(self) -> NDArray[np.int32]:
        return np.arange(len(self), dtype=np.int32) if self.kept is None else self.kept

    def shuffled(self, seed: int, epoch: int) -> NDArray[np.int32]:
        order = permutation(len(self), seed, epoch)
        return order if self.kept is None else self.kept[order]

    @property
    def targets(self) -> Targets:
        return Targets(self.arrays["y"].shape[1:], "weight" in self.arrays)


def as_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    if type(values) is not np.ndarray:
        if hasattr(values, "toarray"):
            raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
        if hasattr(values, "filled") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked values. Fill them in, or drop their rows.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype in READABLE:
        return array
    if array.dtype.kind in "iufO" and array.ndim:
        try:
            with np.errstate(over="ignore"):
                return array.astype(np.float32)
        except (TypeError, ValueError, OverflowError):
            wrong = ~np.vectorize(lambda cell: isinstance(cell, Real | np.bool_), [bool])(array)
            _refuse(name, array, wrong, f"Every value must be a number. {_TEXT_HINT}")
    found = f"{array.dtype.name} values such as {array.flat[0]}" if array.ndim and array.size else repr(values)
    hint = f" {_TEXT_HINT}" if array.dtype.kind in "US" else ""
    raise TypeError(f"{name} must be an array of real numbers, not {found}.{hint}")


def features(model: Model, x: ArrayLike, name: str = "x") -> NDArray[Any]:
    shape = model.input_shape
    array = _with_lone_feature(as_numbers(name, x), shape)
    if array.ndim and not len(array):
        raise ValueError(f"{name} has no rows.")
    if array.shape[1:] != shape:
        hint = ""
        if shape in (array.shape, (*array.shape, 1)):
            hint = " For a single row, pass x[None]."
        elif array.shape[1:] == (shape[-1], *shape[:-1]):
            hint = " Put the channels last with np.moveaxis(x, 1, -1)."
        elif array.ndim > 1 and array[0].size == math.prod(shape):
            hint = f" Use x.reshape(len(x), {-1 if len(shape) == 1 else _listed(shape)})."
        raise ValueError(f"{name} has shape {array.shape}, but the network takes (rows, {_listed(shape)}).{hint}")
    if len(array) > MOST_ROWS:
        raise ValueError(f"{name} has {len(array):,} rows, and the limit is {MOST_ROWS:,}.")
    return _evenly_spaced(array)


def _listed(shape: Shape) -> str:
    return ", ".join(map(str, shape))


def _with_lone_feature(array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """An axis of one feature or channel may be left out."""
    return array[..., None] if array.ndim and (*array.shape[1:], 1) == shape else array


def _evenly_spaced(array: NDArray[Any]) -> NDArray[Any]:
    """Compiled code takes one stride through a row. Only a map that has none, such as a crop, is copied."""
    return array.reshape(len(array), -1).reshape(array.shape) if array.ndim > 2 else array


def examples(model: Model, x: ArrayLike, y: ArrayLike, weight: ArrayLike | None = None, label: str = "") -> Examples:
    arrays = {"x": features(model, x, f"{label}x")}
    count = len(arrays["x"])
    arrays["y"] = _targets(model, f"{label}y", _per_row(f"{label}y", y, count))
    if weight is None:
        return Examples(arrays, label)
    name = f"{label}sample_weight"
    weights = _per_row(name, weight, count).astype(np.float64)
    if weights.size != count:
        raise ValueError(f"{name} has shape {weights.shape}, but needs one number for each row.")
    weights = weights.reshape(count)
    _refuse(name, weights, ~(np.isfinite(weights) & (weights >= 0)), "Weights must be finite and at least 0.")
    rows = np.flatnonzero(weights).astype(np.int32)
    if not len(rows):
        raise ValueError(f"Every {name} is 0, so there are no rows to use.")
    # With a mean of 1, a batch's plain mean estimates the weighted mean of all rows without bias, at any batch size.
    weights /= weights.max()
    arrays["weight"] = (weights / weights[rows].mean()).astype(np.float32)
    return Examples(arrays, label, rows)


def _per_row(name: str, values: ArrayLike, count: int) -> NDArray[Any]:
    array = as_numbers(name, values)
    if array.shape[:1] != (count,):
        raise ValueError(f"{name} has shape {array.shape}, but x has {count:,} rows.")
    return array


def _targets(model: Model, name: str, y: NDArray[Any]) -> NDArray[Any]:
    shape, width = model.output_shape, model.output_shape[-1]
    if isinstance(model.loss, CrossEntropy) and y.shape[1:] in ((), (1,)):
        labels = y if y.ndim == 1 else y[:, 0]
        # Seen as unsigned, a negative label is a huge one, so one pass finds both.
        unsigned = labels.view(f"u{labels.itemsize}")
        if labels.dtype.kind == "f" or int(unsigned.max()) >= min(width, 1 << 8 * labels.itemsize - 1):
            wrong = ~((labels >= 0) & (labels < width) & (labels == np.floor(labels)))
            _refuse(name, labels, wrong, f"With {width} outputs, labels are whole numbers from 0 to {width - 1}.")
        return labels
    y = _evenly_spaced(_with_lone_feature(y, shape))
    if y.shape[1:] != shape:
        raise ValueError(f"{name} has shape {y.shape}, but the network has {sizes_text(shape)} outputs for each row.")
    if isinstance(model.loss, BinaryCrossEntropy | CrossEntropy) and not (y.min() >= 0 and y.max() <= 1):
        _refuse(name, y, ~((y >= 0) & (y <= 1)), "Under a cross-entropy loss, targets lie from 0 to 1.")
    if isinstance(model.loss, CrossEntropy):
        sums = y.sum(axis=1, dtype=np.float64)
        _refuse(f"The sum of {name}", sums, abs(sums - 1) > 1e-3, "Each row of class probabilities must add up to 1.")
    return y


def _refuse(name: str, values: NDArray[Any], wrong: NDArray[np.bool_], rule: str, first_row: int = 0) -> None:
    if wrong.any():
        row, *columns = index = np.unravel_index(wrong.argmax(), wrong.shape)
        place = ", ".join(map(str, (first_row + row, *columns)))
        raise ValueError(f"{name}[{place}] is {values[index]}. {rule}") from None


def refuse_not_finite(arrays: dict[str, NDArray[Any]], label: str = "") -> None:
    """Name the first value that float32 cannot hold."""
    for name, array in arrays.items():
        size = max(1, _SCAN_ELEMENTS // array[0].size)
        for start in range(0, len(array), size) if array.dtype.kind == "f" else ():
            some = array[start : start + size]
            rule = "Values must be finite and within float32's range: fill them in, or drop their rows."
            _refuse(label + name, some, ~(abs(some) <= _FLOAT_MAX), rule, start)
