"""Every window of every series, as a view of one matrix that has a row for each step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.series.coding import Coding
from ranvier.data.series.readings import Readings
from ranvier.data.tables.parsing import Floats
from ranvier.machine import require_memory

ABSENT = 1e30  # a missing target, since a network takes no NaN
FARTHEST = 1e9
_VALUES_AT_ONCE = 1 << 20


class Channels(NamedTuple):
    """The columns of the matrix. Nothing in a row comes from a later step, unless it is known in advance."""

    targets: Indices  # scaled, with the last value carried over a gap
    gaps: Indices  # 1 where a target is missing
    past: Indices
    known: Indices
    ahead: Indices  # the known columns, one horizon later
    calendar: Indices


class Windows:
    """Place p is one step of one series. `x[p]` is the lookback that ends there, and `y[p]` the horizon that follows.

    The series lie end to end, each followed by a horizon of empty steps, so that no `y` reaches into the next.
    """

    def __init__(
        self,
        readings: Readings,
        coding: Coding,
        scales: Floats,
        lookback: int,
        horizon: int,
        extents: tuple[Indices, Indices],
        future: Readings | None = None,
    ) -> None:
        """`extents` are each series' first and last step. The `future` must lie within them."""
        self.lookback, self.horizon, self.scales, self.is_signed = lookback, horizon, scales, coding.is_signed
        self.levels = coding.levels
        first, last = extents
        lengths = np.where(last < first, 0, last - first + 1 + horizon)
        self._shifts = lengths.cumsum() - lengths - first
        width = 2 * len(scales.T) + len(coding.past.channels) + 2 * len(coding.known.channels)
        require_memory(int(lengths.sum()) * (12 * width + 200), "Laying out every step", "Use fewer rows or columns.")
        self.series = np.repeat(np.arange(len(lengths)), lengths)
        self.steps = np.arange(len(self.series)) - self._shifts[self.series]
        starts = self.places(self.series, first[self.series])

        readings = readings.take((readings.steps >= first[readings.series]) & (readings.steps <= last[readings.series]))
        rows = self.places(readings.series, readings.steps)

        def spread(values: NDArray[Any]) -> NDArray[np.float32]:
            laid_out = np.full((len(self.series), values.shape[1]), np.nan, np.float32)
            laid_out[rows] = values
            return laid_out

        centres, changes = scales[readings.series].swapaxes(0, 1)
        targets = spread(((readings.targets - centres) / changes).clip(-FARTHEST, FARTHEST))
        known = spread(coding.known.encode(readings.table))
        if future:
            known[self.places(future.series, future.steps)] = coding.known.encode(future.table)
        known = np.nan_to_num(known)
        latest = _latest(targets)
        parts = [
            np.nan_to_num(np.take_along_axis(targets, np.where(latest < starts[:, None], _next(targets), latest), 0)),
            np.isnan(targets),
            _carried(spread(coding.past.encode(readings.table)), starts),
            known,
            np.roll(known, -horizon, axis=0),
            coding.calendar(readings.timeline, self.steps),
        ]
        ends = np.cumsum([part.shape[1] for part in parts])
        self.channels, self.width = Channels(*np.split(np.arange(ends[-1]), ends[:-1])), int(ends[-1])
        self._filled, self._gaps = parts[:2]
        self._are_negative = spread(np.sign(readings.targets)) < 0
        self.x = _sliding(np.pad(np.hstack(parts, dtype=np.float32), [(lookback - 1, 0), (0, 0)]), lookback)
        self.y = _sliding(
            np.pad(np.nan_to_num(targets[1:], nan=ABSENT), [(0, horizon), (0, 0)], constant_values=ABSENT), horizon
        )

        # A window is whole once every target has begun, and stale when none has had a value for a horizon.
        places, has_value = np.arange(len(self.series)), ~np.isnan(targets).all(axis=1)
        values_so_far = has_value.cumsum()
        is_whole = latest.min(axis=1)[(places - lookback + 1).clip(0)] >= starts
        is_whole &= places - lookback + 1 >= starts
        has_answer = values_so_far[(places + horizon).clip(max=len(places) - 1)] > values_so_far
        is_inside = self.steps < last[self.series]
        self.origins = np.flatnonzero(is_whole & (places - latest.max(axis=1) <= horizon) & has_answer & is_inside)

    def places(self, series: Indices, steps: Indices | int) -> Indices:
        return np.asarray(self._shifts[series] + steps)

    def pieces(self, places: Indices) -> Iterator[Indices]:
        """So few at a time that copying their windows takes little memory."""
        size = max(_VALUES_AT_ONCE // (self.x.shape[1] + self.y.shape[1]), 64)
        return (places[start : start + size] for start in range(0, len(places), size))

    def truth(self, places: Indices) -> Floats:
        """(places, horizon x targets), scaled, with NaN where it is missing."""
        y = self.y[places]
        return np.where(y == np.float32(ABSENT), np.nan, y.astype(np.float64))

    def means(self, places: Indices) -> Floats:
        """(places, targets): of each lookback."""
        lookbacks = sliding_window_view(self._filled, self.lookback, axis=0)
        return np.asarray(lookbacks[places - self.lookback + 1].mean(axis=2, dtype=np.float64))

    def excess(self, places: Indices) -> Floats:
        """(places, targets): how far each lookback lies beyond those of training. Models read it without that."""
        means = self.means(places)
        return means - means.clip(*np.transpose(self.levels)) if self.levels else np.zeros_like(means)

    def unrest(self, places: Indices) -> Floats:
        """(places, targets): the mean size of a change within each lookback. It is about 1 in training."""
        totals = abs(np.diff(self._filled, axis=0, prepend=0)).cumsum(axis=0, dtype=np.float64)
        changes = (self.values_in(places) - 1).clip(1)
        return np.asarray((totals[places] - totals[places - self.lookback + 1]) / changes)

    def values_in(self, places: Indices) -> Indices:
        """(places, targets): how many each lookback has."""
        return self._count(self._gaps == 0, places)

    def _count(self, flags: NDArray[np.bool_], places: Indices) -> Indices:
        counts = np.pad(flags.cumsum(axis=0), [(1, 0), (0, 0)])
        return np.asarray(counts[places + 1] - counts[places + 1 - self.lookback])

    def restored(self, places: Indices, scaled: Floats) -> Floats:
        """(places, horizon, targets), in the targets' units. One that has never been negative does not become so."""
        centres, changes = self.scales[self.series[places], :, None].swapaxes(0, 1)
        values = scaled.reshape(len(places), self.horizon, -1) * changes + centres
        has_turned = self._count(self._are_negative, places)[:, None] > 0
        return np.asarray(np.where(has_turned | self.is_signed, values, values.clip(0)))


def _latest(values: NDArray[np.float32]) -> Indices:
    """For each cell, the last row up to it that has a value, or -1."""
    return np.maximum.accumulate(np.where(np.isnan(values), -1, np.arange(len(values), dtype=np.int32)[:, None]))


def _next(values: NDArray[np.float32]) -> Indices:
    """A short series is led in with its first value."""
    return (len(values) - 1 - _latest(values[::-1])[::-1]).clip(max=len(values) - 1)


def _carried(values: NDArray[np.float32], starts: Indices) -> NDArray[np.float32]:
    latest = _latest(values)
    return np.where(latest < starts[:, None], np.float32(0), np.take_along_axis(values, latest, 0))


def _sliding(matrix: NDArray[np.float32], steps: int) -> NDArray[np.float32]:
    width = matrix.shape[1]
    return sliding_window_view(matrix.ravel(), steps * width)[::width]
