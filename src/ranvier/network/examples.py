"""Checks the caller's arrays, without copying those that compiled code can read as they are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.backends.native import permutation
from ranvier.graph import Shape, sizes_text
from ranvier.losses import CrossEntropy
from ranvier.network.model import Model, Targets
from ranvier.network.values import as_numbers, as_sequences, is_listed, refuse, refuse_unless_below
from ranvier.ragged import Rows, Sequences, values_of

Arrays = dict[str, Rows]
Given = ArrayLike | Sequences | Sequence[ArrayLike]
MOST_ROWS = 2**31 - 1
MOST_STEPS = 1 << 22
_EACH_STEP = (
    "The network ends in a sequence, so it needs a target at each step. For one target a row, end with "
    "a recurrent layer without sequences=True, a global pooling or Flatten()."
)


@dataclass(frozen=True)
class Examples:
    arrays: Arrays  # x, y and perhaps length and weight, under the names of the graph's inputs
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
        y = values_of(self.arrays["y"])
        return Targets(y.shape[1:][-1:], "weight" in self.arrays)


def features(model: Model, x: Given, name: str = "x") -> Rows:
    rows = _sequences(model, x, name) if model.ragged else _array(model.input_shape, x, name)
    if not len(rows):
        raise ValueError(f"{name} has no rows.")
    if len(rows) > MOST_ROWS:
        raise ValueError(f"{name} has {len(rows):,} rows, and the limit is {MOST_ROWS:,}.")
    check_ids(model, name, rows)
    return rows


def _sequences(model: Model, x: Given, name: str) -> Sequences:
    if is_listed(x) and not len(x):  # type: ignore[arg-type]
        raise ValueError(f"{name} has no rows.")
    rows, width = as_sequences(name, x), model.input_shape[1]
    if not rows.longest:
        return Sequences(np.empty((0, width), rows.values.dtype), rows.lengths)
    if rows.values.shape[1] != width:
        raise ValueError(
            f"{name} has {rows.values.shape[1]} features at each step, but the network takes (rows, steps, {width}). "
            "For a single sequence, pass [x]."
        )
    if rows.longest > MOST_STEPS:
        raise ValueError(f"{name} has a sequence of {rows.longest:,} steps, and the limit is {MOST_STEPS:,}.")
    return rows


def _array(shape: Shape, x: Given, name: str) -> NDArray[Any]:
    try:
        array = _with_lone_feature(as_numbers(name, x), shape)
    except ValueError as error:
        if len(shape) == 2 and "rectangular" in str(error):
            raise ValueError(
                f"{error} For sequences of different lengths, use input_shape=(None, {shape[1]})."
            ) from None
        raise
    if array.ndim and not len(array):
        return array
    if array.shape[1:] != shape:
        hint = ""
        if shape in (array.shape, (*array.shape, 1)):
            hint = " For a single row, pass x[None]."
        elif array.shape[1:] == (shape[-1], *shape[:-1]):
            hint = " Put the channels last with np.moveaxis(x, 1, -1)."
        elif array.ndim > 1 and array[0].size == math.prod(shape):
            hint = f" Use x.reshape(len(x), {-1 if len(shape) == 1 else _listed(shape)})."
        raise ValueError(f"{name} has shape {array.shape}, but the network takes (rows, {_listed(shape)}).{hint}")
    return _evenly_spaced(array)


def _listed(shape: Shape) -> str:
    return ", ".join(map(str, shape))


def _with_lone_feature(array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """An axis of one feature or channel may be left out."""
    return array[..., None] if array.ndim and (*array.shape[1:], 1) == shape else array


def _evenly_spaced(array: NDArray[Any]) -> NDArray[Any]:
    """Compiled code takes one stride through a row. Only a map that has none, such as a crop, is copied."""
    return array.reshape(len(array), -1).reshape(array.shape) if array.ndim > 2 else array


def check_ids(model: Model, name: str, x: Rows) -> None:
    if (most := model.scope.most_id) is not None:
        refuse_unless_below(name, x, most + 1, f"With {most + 1:,} entries, ids are whole numbers from 0 to {most:,}.")


def inputs(x: Rows) -> Arrays:
    """Under the names of the graph's inputs."""
    return {"x": x, "length": x.lengths} if isinstance(x, Sequences) else {"x": x}


def examples(
    model: Model, x: Given, y: Given, weight: ArrayLike | None = None, label: str = "", by_row: bool = False
) -> Examples:
    """Under a loss at every step, each step counts the same, unless each row is to."""
    arrays = inputs(rows := features(model, x, f"{label}x"))
    arrays["y"] = targets = _targets(model, f"{label}y", y, rows)
    steps = targets.lengths if isinstance(targets, Sequences) and not by_row else None
    if weight is None and steps is None:
        return Examples(arrays, label)
    if steps is not None and not steps.any():
        raise ValueError(f"Every sequence in {label}x is empty, so there are no steps to use.")
    name = f"{label}sample_weight"
    weights = np.ones(len(rows)) if weight is None else _weights(name, weight, len(rows))
    weights *= 1 if steps is None else steps
    kept = np.flatnonzero(weights).astype(np.int32)
    if not len(kept):
        raise ValueError(f"Every {name} is 0, so there are no rows to use.")
    # With a mean of 1, a batch's plain mean estimates the weighted mean of all rows without bias, at any batch size.
    weights /= weights.max()
    arrays["weight"] = (weights / weights[kept].mean()).astype(np.float32)
    return Examples(arrays, label, kept)


def _weights(name: str, given: ArrayLike, count: int) -> NDArray[np.float64]:
    weights = as_numbers(name, given).astype(np.float64)
    if weights.shape[:1] != (count,):
        raise ValueError(f"{name} has shape {weights.shape}, but x has {count:,} rows.")
    if weights.size != count:
        raise ValueError(f"{name} has shape {weights.shape}, but needs one number for each row.")
    weights = weights.reshape(count)
    refuse(name, weights, ~(np.isfinite(weights) & (weights >= 0)), "Weights must be finite and at least 0.")
    return weights


def _is_flat(given: Any) -> bool:
    return (is_listed(given) or getattr(given, "ndim", None) == 1) and np.isscalar(next(iter(given), ()))


def _targets(model: Model, name: str, given: Any, x: Rows) -> Rows:
    *grid, width = shape = model.output_shape
    if isinstance(x, Sequences) and grid and _is_flat(given):
        raise ValueError(f"{name} has one value for each row. {_EACH_STEP}")
    y: Rows = as_sequences(name, given) if isinstance(x, Sequences) and grid else as_numbers(name, given)
    if (len(y) if values_of(y).ndim else None) != len(x):
        found = f"{len(y):,} sequences" if isinstance(y, Sequences) else f"shape {y.shape}"
        raise ValueError(f"{name} has {found}, but x has {len(x):,} rows.")
    takes_labels = isinstance(model.loss, CrossEntropy)
    if isinstance(y, Sequences) and isinstance(x, Sequences):
        for row in np.flatnonzero(y.lengths != x.lengths)[:1]:
            raise ValueError(
                f"{name}[{row}] has {y.lengths[row]} steps, but that row of x has {x.lengths[row]}. {_EACH_STEP}"
            )
        y = Sequences(y.values, x.lengths, y.starts)
        found_shape, row_shape = (len(y), None, y.values.shape[1]), (*grid, y.values.shape[1])
    else:
        found_shape = values_of(y).shape
        y = _evenly_spaced(_with_lone_feature(values_of(y), (*grid, 1)))
        row_shape = y.shape[1:]
    if takes_labels and row_shape == (*grid, 1):
        y = y if grid else values_of(y)[:, 0]
        refuse_unless_below(name, y, width, f"With {width} outputs, labels are whole numbers from 0 to {width - 1}.")
        return y
    if row_shape != shape:
        outputs, hint = sizes_text(model.scope.shown(shape)), f" {_EACH_STEP}" * (len(grid) == 1)
        raise ValueError(f"{name} has shape {found_shape}, but the network has {outputs} outputs for each row.{hint}")
    values = values_of(y)
    if model.loss.link != "linear" and not (values.min(initial=0) >= 0 and values.max(initial=0) <= 1):
        refuse(name, y, ~((values >= 0) & (values <= 1)), "Under a cross-entropy loss, targets lie from 0 to 1.")
    if takes_labels:
        sums = values.sum(axis=-1, dtype=np.float64)
        named = y.with_values(sums) if isinstance(y, Sequences) else sums
        refuse(f"The sum of {name}", named, abs(sums - 1) > 1e-3, "Each row of class probabilities must add up to 1.")
    return y
