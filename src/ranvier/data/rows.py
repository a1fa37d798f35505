"""Inputs with their labels, checked once so that later steps can rely on them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.network.values import as_numbers, refuse_not_finite

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Rows:
    x: NDArray[Any]  # (rows, features), finite
    y: NDArray[Any]  # (rows,) of numbers, booleans or text, or (rows, columns) of numbers
    row_shape: tuple[int, ...]  # before flattening
    x_name: str  # where each came from, for messages
    y_name: str

    def __len__(self) -> int:
        return len(self.x)

    @property
    def unflattened(self) -> NDArray[Any]:
        return self.x.reshape(-1, *self.row_shape)

    def take(self, indices: Indices) -> Rows:
        return replace(self, x=self.x[indices], y=self.y[indices])

    def shaped(self, shape: tuple[int, ...]) -> NDArray[Any]:
        """The inputs, for a network that takes rows of this shape."""
        if len(shape) == 1 and self.x.shape[1:] != shape:
            raise ValueError(
                f"{self.x_name} has {self.x.shape[1]:,} values in each row, but the model takes {shape[0]:,}."
            )
        if len(shape) > 1 and shape not in (self.row_shape, (*self.row_shape, 1)):
            raise ValueError(f"{self.x_name} has rows of shape {self.row_shape}, but the model takes {shape}.")
        return self.x.reshape(-1, *shape)


def checked_rows(x: NDArray[Any], y: NDArray[Any], x_name: str, y_name: str) -> Rows:
    for name, array in ((x_name, x), (y_name, y)):
        if not array.ndim or not array.size:
            raise ValueError(f"{name} has no rows of values: its shape is {array.shape}.")
    if len(x) != len(y):
        raise ValueError(f"{x_name} has {len(x):,} rows, but {y_name} has {len(y):,}. Each row needs one label.")
    if y.ndim > 2:
        raise ValueError(f"{y_name} has shape {y.shape}, which is not labels. Are the inputs and labels swapped?")
    return Rows(_finite(x_name, x).reshape(len(x), -1), _labels(y_name, y), x.shape[1:], x_name, y_name)


def _labels(name: str, y: NDArray[Any]) -> NDArray[Any]:
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim == 1 and y.dtype.kind == "S":
        return np.char.decode(y, "utf-8", "backslashreplace")
    return y if y.ndim == 1 and y.dtype.kind == "U" else _finite(name, y)


def _finite(name: str, array: NDArray[Any]) -> NDArray[Any]:
    numbers = as_numbers(name, array)
    refuse_not_finite({name: numbers})
    return numbers
