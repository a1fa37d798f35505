"""Fits the offsets and scales that bring numbers near 0, with a spread near 1."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices, Rows

_CHUNK_ELEMENTS = 1 << 16
_FEWEST_LEVELS = 16  # float32 values within one standard deviation, below which a column has lost its detail


class Moments(NamedTuple):
    mean: NDArray[np.float64]
    deviation: NDArray[np.float64]
    span: NDArray[np.float64]  # from the least value to the greatest

    @property
    def rounding(self) -> NDArray[np.float32]:
        """The gap between float32 values near the mean."""
        return np.maximum(np.spacing(np.abs(self.mean).astype(np.float32)), np.finfo(np.float32).tiny)

    def blurred_columns(self) -> list[int]:
        """Those that vary too little, for their size, for float32 to follow."""
        return np.flatnonzero((self.deviation > 0) & (self.deviation / _FEWEST_LEVELS < self.rounding)).tolist()


class Scaling(NamedTuple):
    """(x - offset) * scale"""

    offset: NDArray[np.float64]
    scale: NDArray[np.float64]
    blurred_columns: list[int]


def column_moments(values: NDArray[Any], rows: Indices) -> Moments:
    """Of these rows of a matrix, in one pass and a few rows at a time."""
    # Measured from the first row, so that the squares do not cancel and a constant column gives exactly 0.
    origin = values[rows[0]].astype(np.float64)
    total, squares, least, greatest = np.zeros((4, len(origin)))
    size = max(1, _CHUNK_ELEMENTS // len(origin))
    for start in range(0, len(rows), size):
        chunk = values[rows[start : start + size]] - origin
        total += chunk.sum(axis=0)
        squares += np.einsum("ij,ij->j", chunk, chunk)
        least, greatest = np.minimum(least, chunk.min(axis=0)), np.maximum(greatest, chunk.max(axis=0))
    shift = total / len(rows)
    return Moments(origin + shift, np.sqrt(np.maximum(squares / len(rows) - shift**2, 0)), greatest - least)


def fit_scaling(data: Rows, rows: Indices) -> Scaling:
    """Pixels are divided by their range: by its deviation, one that is nearly always dark would be magnified."""
    moments = column_moments(data.x, rows)
    spread = moments.span if data.x.dtype == np.uint8 or len(data.row_shape) > 1 else moments.deviation
    # The network rounds its inputs to float32 first, and that rounding must not be magnified. Nothing can be learned
    # about a constant column, so it is silenced in case it varies later.
    return Scaling(moments.mean, (spread > 0) / np.maximum(spread, moments.rounding), moments.blurred_columns())
