"""All that is learned from the training rows in order to turn readings into numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.series.covariates import Covariates
from ranvier.data.series.layout import Layout
from ranvier.data.series.readings import Label, Readings
from ranvier.data.series.timeline import DAY, WEEK, YEAR, Timeline
from ranvier.data.tables.parsing import Floats
from ranvier.data.tables.rebuilding import rebuilt
from ranvier.data.tables.words import level_key

_HARMONICS = {DAY: 4, WEEK: 3, YEAR: 4}
FLAT_CHANGE = 0.05  # of its level: what to expect of a series that has not changed yet
_FEWEST_CYCLES = 1.5  # a cycle must come round again to be told from a trend


@dataclass(frozen=True)
class Coding:
    past: Covariates
    known: Covariates
    labels: tuple[Label, ...]
    scales: Floats  # (series, 2, targets): the mean, and the mean size of a change from one value to the next
    is_signed: tuple[bool, ...]  # whether each target was ever negative
    span: float  # of the times that decide which cycles can be learned
    levels: tuple[tuple[float, float], ...] = ()  # each target's lowest and highest mean of a lookback, scaled

    @classmethod
    def fit(cls, readings: Readings, layout: Layout, span: float) -> Self:
        scales = scales_of(readings)
        seen = np.flatnonzero(~np.isnan(scales).any(axis=(1, 2)))
        return cls(
            Covariates.fit(readings.table, layout.past, flags_missing=False),
            Covariates.fit(readings.table, layout.known, flags_missing=True),
            tuple(readings.labels[number] for number in seen),
            scales[seen],
            tuple(bool((values < 0).any()) for values in readings.targets.T),
            span,
        )

    @cached_property
    def _numbers(self) -> dict[Label, int]:
        return {key_of(label): number for number, label in enumerate(self.labels)}

    def scales_for(self, readings: Readings) -> Floats:
        """A series that is new since training is scaled by these readings."""
        scales = np.nan_to_num(scales_of(readings), nan=1)
        numbers = np.array([self._numbers.get(key_of(label), -1) for label in readings.labels])
        scales[numbers >= 0] = self.scales[numbers[numbers >= 0]]
        return scales

    def waves(self, timeline: Timeline) -> tuple[Floats, NDArray[np.bool_]]:
        """The calendar's periods, and for each sine and then each cosine whether training could learn it."""
        periods = [period / n for period, most in _HARMONICS.items() for n in range(1, most + 1)]
        cycles = np.repeat([*_HARMONICS], [*_HARMONICS.values()])
        are_used = np.array(periods) >= 2 * (timeline.duration or np.inf)
        are_learned = np.tile(_FEWEST_CYCLES * cycles[are_used] <= self.span + timeline.duration, 2)
        return np.compress(are_used, periods), are_learned

    def calendar(self, timeline: Timeline, steps: Indices) -> NDArray[np.float32]:
        """Sines and cosines of the time of day, of the week and of the year."""
        periods, are_learned = self.waves(timeline)
        distinct, places = np.unique(steps, return_inverse=True)
        angles = 2 * np.pi * (timeline.times(distinct)[:, None] / periods % 1)
        return np.asarray(np.hstack([np.sin(angles), np.cos(angles)]) * are_learned, np.float32)[places]

    def to_record(self) -> dict[str, Any]:
        return {
            **{each.name: getattr(self, each.name) for each in fields(self)},
            "past": self.past.to_record(),
            "known": self.known.to_record(),
            "scales": self.scales.tolist(),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        labels, is_signed = rebuilt(tuple[Label, ...], record["labels"]), rebuilt(tuple[bool, ...], record["is_signed"])
        scales = np.array(record["scales"], np.float64).reshape(len(labels), 2, len(is_signed))
        if not np.isfinite(scales).all() or (scales[:, 1] <= 0).any():
            raise ValueError("it holds a scale that is not finite and above 0")
        past, known = (Covariates.from_record(record[name]) for name in ("past", "known"))
        levels = rebuilt(tuple[tuple[float, float], ...], record["levels"])
        if len(levels) != len(is_signed) or not np.isfinite(levels).all():
            raise ValueError("its levels do not match its targets")
        return cls(past, known, labels, scales, is_signed, rebuilt(float, record["span"]), levels)


def key_of(label: Label) -> Label:
    return tuple(cell.strip() if len(cell.strip()) == 1 else level_key(cell) for cell in label)


def scales_of(readings: Readings) -> Floats:
    """NaN for a series with no value."""
    count, scales = len(readings.labels), []
    for values in readings.targets.T:
        series, values = readings.series[~np.isnan(values)], values[~np.isnan(values)]
        rows = np.bincount(series, minlength=count)
        means = np.bincount(series, values, count) / np.where(rows, rows, np.nan)
        changes = np.bincount(series[1:], abs(np.diff(values)) * (np.diff(series) == 0), count) / (rows - 1).clip(1)
        scales.append([means, np.where(changes > 0, changes, np.where(means == 0, 1, FLAT_CHANGE * abs(means)))])
    return np.transpose(scales, (2, 1, 0))
