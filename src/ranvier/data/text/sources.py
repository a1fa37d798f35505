"""The texts in what a program holds."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from ranvier.data.tables.values import plain


def as_texts(x: Any) -> list[str]:
    """Of a list, an array, a series or a frame of one column. A missing value is an empty text."""
    if len(shape := getattr(x, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise ValueError(f"X has shape {shape}. Pass the one column of text, or use TableClassifier for them all.")
        x = np.asarray(x)[:, 0]
    cells = x.to_pylist() if hasattr(x, "to_pylist") else x
    if isinstance(cells, str | bytes | Mapping | Set) or not isinstance(cells, Iterable):
        raise TypeError(f"X must be a list of texts, not {type(x).__name__}. For one text, pass [text].")
    return [cell if type(cell) is str else _text(row, cell) for row, cell in enumerate(cells)]


def _text(row: int, value: Any) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        raise TypeError(f"X[{row}] is of type {type(value).__name__}, but a text must be one string. Join its parts.")
    cell = plain(value)
    return "" if cell is None or cell != cell else str(cell)
