"""The few forecasts of a backtest that are worth showing."""

from typing import NamedTuple

import numpy as np

from ranvier.data.rows import Indices
from ranvier.data.series.readings import Label, Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats

_WORST, _LATEST_STEPS = 8, 150


class Example(NamedTuple):
    """What the model said, and nothing of the data."""

    series: Label
    step: int  # the first that was forecast
    values: list[float]
    low: list[float]
    high: list[float]


class Examples(NamedTuple):
    worst: list[Example]  # by mean absolute error, with no two that overlap
    latest: list[Example]  # of the series with the most forecasts, one after another


def examples_of(readings: Readings, windows: Windows, places: Indices, errors: Floats, *said: Floats) -> Examples:
    """Of one target. `said` is the forecasts and their two bounds, each (places, horizon). An error may be NaN."""
    series, steps, horizon = windows.series[places], windows.steps[places] + 1, windows.horizon

    def highest(merits: Floats, count: int) -> list[Example]:
        merits, chosen = np.nan_to_num(merits, nan=-np.inf), list[Example]()
        while len(chosen) < count and merits[best := int(merits.argmax())] > -np.inf:
            values, low, high = (each[best].tolist() for each in said)
            chosen.append(Example(readings.labels[series[best]], int(steps[best]), values, low, high))
            # Each series' places are in order, and a horizon of empty ones lies between two series.
            merits[slice(*places.searchsorted([places[best] - horizon + 1, places[best] + horizon]))] = -np.inf
        return chosen

    # A forecast that runs past the end of its series was judged on fewer values, perhaps on one.
    first, last = steps[series.searchsorted(series)], steps[series.searchsorted(series, "right") - 1]
    is_whole = steps <= np.maximum(first, last - horizon + 1)
    is_recent = is_whole & (series == np.bincount(series).argmax())
    is_recent &= steps > steps[is_recent].max() - _LATEST_STEPS
    latest = highest(np.where(is_recent, steps, np.nan), _LATEST_STEPS)
    return Examples(highest(np.where(is_whole, errors, np.nan), _WORST), latest[::-1])
