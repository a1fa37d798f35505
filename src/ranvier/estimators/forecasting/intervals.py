"""Bounds from the errors of earlier forecasts, widened or narrowed by how restless the series has been of late."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats

COVERAGE, MOST_COVERAGE = 0.9, 0.99
# Of a bound: the share of errors below it.
LEVELS = np.array(
    [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 0.75, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99, 0.995]
)
STEADY_SHARE = 0.3  # of the width, so that a calm spell does not close the bounds
_ENOUGH_ERRORS = 100

Quantiles = NDArray[np.float32]  # (LEVELS, horizon x targets)


def quantiles_of(windows: Windows, places: Indices, forecasts: Floats, scales: Floats) -> Quantiles:
    """For the next model, which will have these scales."""
    steady = (scales[:, 1] / windows.scales[:, 1])[windows.series[places]]
    errors = ((windows.truth(places) - forecasts) / _widths(windows, places, steady)).T
    targets, quantiles = len(windows.channels.targets), np.zeros((len(errors), len(LEVELS)))
    for output, column in enumerate(errors):
        column = column[~np.isnan(column)]
        if len(column) >= _ENOUGH_ERRORS:
            quantiles[output] = np.quantile(column, LEVELS, method="weibull")
        elif len(column) > 1:
            quantiles[output] = stdtrit(len(column), LEVELS) * np.sqrt(np.mean(column**2))
        elif step := output // targets:  # further ahead than could be checked: errors grow as a random walk's do
            quantiles[output] = quantiles[output - targets] * np.sqrt(1 + 1 / step)
        else:
            quantiles[output] = stdtrit(2, LEVELS) * abs(column).max(initial=1)
        if len(column) < _ENOUGH_ERRORS and output >= targets:  # a few errors may be small by luck
            quantiles[output] = np.sign(LEVELS - 0.5) * abs(quantiles[[output, output - targets]]).max(axis=0)
    return np.ascontiguousarray(quantiles.T, np.float32)


def bounds(quantiles: Quantiles, coverage: float, windows: Windows, places: Indices, forecasts: Floats) -> list[Floats]:
    """The lower and the upper, as `Windows.restored` gives them."""
    widths = _widths(windows, places, 1.0)
    return [windows.restored(places, forecasts + widths * each) for each in offsets(quantiles, coverage)]


def offsets(quantiles: Quantiles, coverage: float) -> tuple[Floats, Floats]:
    """From each forecast to its bounds, in widths."""
    low, high = (
        np.array([np.interp(0.5 + side * coverage / 2, LEVELS, each) for each in quantiles.T]) for side in (-1, 1)
    )
    return low.clip(max=0), high.clip(min=0)


def check_coverage(coverage: float) -> None:
    if not 0 < checks.fraction("coverage", coverage) <= MOST_COVERAGE:
        raise ValueError(f"coverage must be above 0 and at most {MOST_COVERAGE}, not {coverage}.")


def _widths(windows: Windows, places: Indices, steady: Floats | float) -> Floats:
    return np.tile(STEADY_SHARE * steady + (1 - STEADY_SHARE) * windows.unrest(places), windows.horizon)
