"""A network of bounded inputs cannot follow a straight line past its training rows, so such a line is fitted apart."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ranvier.estimators.coding import Floats

_MOST_UNEXPLAINED, _LEAST_SPREAD = 0.03, 2.0**-8
_MOST_COLUMNS, _ROWS_PER_COLUMN, _SAMPLED_ROWS = 64, 5, 2000
_RIDGE, _REACH = 1e-7, 30
_STEEP = 1.5  # in standard deviations; only columns that cancel each other get such slopes


class Line(NamedTuple):
    spread: float  # about that of what it leaves of the targets: a power of two, so that fits share compiled code
    weights: dict[str, Floats]  # of a Trend layer
    rest: Floats  # what it leaves, over the spread


def fit_line(x: Floats, levels: Sequence[int], targets: Floats) -> Line | None:
    """Only if the numeric columns explain nearly all of every standardised target. Otherwise outliers cost too much."""
    columns = np.flatnonzero(np.equal(levels, 0))
    if not 0 < len(columns) <= min(_MOST_COLUMNS, len(x) // _ROWS_PER_COLUMN):
        return None
    numbers = np.nan_to_num(x[:, columns]).astype(np.float64)
    centre, scale = numbers.mean(axis=0), np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), np.inf)
    standard, rows = (numbers - centre) / scale, np.random.default_rng(0).permutation(len(x))[:_SAMPLED_ROWS]
    slopes = _slopes(standard[rows], targets[rows])
    rest = targets - np.einsum("ri,ij->rj", standard, slopes)
    if (unexplained := (rest**2).mean(axis=0).max()) > _MOST_UNEXPLAINED or not slopes.any():
        return None
    spread = 2.0 ** math.ceil(math.log2(max(math.sqrt(unexplained), _LEAST_SPREAD)))
    weights = {"reach": np.zeros(len(levels)), "slopes": np.zeros((len(levels), targets.shape[1]))}
    weights["reach"][columns] = _REACH * np.abs(numbers).max(axis=0)
    weights["slopes"][columns] = slopes / scale[:, None]
    weights["level"] = -np.einsum("i,ij->j", centre, weights["slopes"][columns])
    return Line(spread, dict(weights), rest / spread)


def _slopes(x: Floats, y: Floats) -> Floats:
    """By least squares. Near copies of a column would get huge opposite slopes, and a gap in one a wild answer.

    A ridge as large as the noise prevents that, and spares slopes that the rows do support.
    """
    # einsum adds in the same order on any number of threads, which `@` does not.
    identity = np.eye(x.shape[1])
    squares, products = np.einsum("ri,rj->ij", x, x) + _RIDGE * len(x) * identity, np.einsum("ri,rj->ij", x, y)
    slopes = np.linalg.solve(squares, products)
    if np.abs(slopes).max() <= _STEEP:
        return slopes
    noise = ((y - np.einsum("ri,ij->rj", x, slopes)) ** 2).mean()
    return np.linalg.solve(squares + noise * identity, products)
