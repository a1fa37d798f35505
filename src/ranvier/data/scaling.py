"""Fits the offsets and scales that bring numbers near 0, with a spread near 1."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices, Rows

_CHUNK_ELEMENTS = 1 << 16
# Pixels are divided by this many deviations: neighbours move together, so at a spread of 1 they saturate sigmoids.
_PIXEL_DEVIATIONS = 3
_FEWEST_LEVELS = 16  # float32 values within one standard deviation, below which a column has lost its detail


class Moments(NamedTuple):
    mean: NDArray[np.float64]
    deviation: NDArray[np.float64]


class Scaling(NamedTuple):
    """(x - offset) * scale"""

    offset: NDArray[np.float64]
    scale: NDArray[np.float64]
    blurred_columns: list[int]  # those that vary too little, for their size, for float32 to follow


def column_moments(values: NDArray[Any], rows: Indices) -> Moments:
    """Of these rows of a matrix, in one pass and a few rows at a time."""
    # Measured from the first row, so that the squares do not cancel and a constant column gives exactly 0.
    origin = values[rows[0]].astype(np.float64)
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    size = max(1, _CHUNK_ELEMENTS // len(origin))
    for start in range(0, len(rows), size):
        chunk = values[rows[start : start + size]] - origin
        total += chunk.sum(axis=0)
        squares += np.einsum("ij,ij->j", chunk, chunk)
    shift = total / len(rows)
    return Moments(origin + shift, np.sqrt(np.maximum(squares / len(rows) - shift**2, 0)))


def fit_scaling(data: Rows, rows: Indices) -> Scaling:
    """Pixels share one scale: on its own, a pixel that is nearly always dark would be magnified enormously."""
    mean, deviation = column_moments(data.x, rows)
    if data.x.dtype == np.uint8 or len(data.row_shape) > 1:
        common = _PIXEL_DEVIATIONS * np.sqrt(np.mean(deviation**2) + mean.var())
        mean, deviation = np.full_like(mean, mean.mean()), np.full_like(mean, common)
    # The network rounds its inputs to float32 first, and that rounding must not be magnified.
    rounding = np.maximum(np.spacing(np.abs(mean).astype(np.float32)), np.finfo(np.float32).tiny)
    varies = deviation > 0
    # Nothing can be learned about a constant column, so it is silenced in case it varies later.
    scale = varies / np.maximum(deviation, rounding)
    return Scaling(mean, scale, np.flatnonzero(varies & (deviation / _FEWEST_LEVELS < rounding)).tolist())
