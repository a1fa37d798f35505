"""The regular steps that times fall on. Consecutive steps have consecutive numbers, even across a closed weekend."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.data.tables.parsing import Floats
from ranvier.data.tables.values import spelled

SECOND = 1e6  # moments are microseconds since 1970
MINUTE, HOUR, DAY, WEEK = (seconds * SECOND for seconds in (60, 3600, 86_400, 604_800))
MONTH, YEAR = 365.2425 / 12 * DAY, 365.2425 * DAY
_MONDAY = 4 * DAY
_LAST_DAY = 31
_UNITS = {"year": YEAR, "month": MONTH, "week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_ROUND = np.outer([1e3, 1e4, 1e5, SECOND, MINUTE, HOUR, DAY], [1, 2, 3, 4, 5, 6, 7, 10, 12, 14, 15, 20, 30]).ravel()
_REGULAR_SHARE = 0.75  # of intervals. Holidays move some of a weekly series' dates
_WEEKS_TO_SEE_CLOSURES = 2
_STRAY_SHARE = 0.05  # of the busiest day's rows: one Saturday does not open them all


class Unit(StrEnum):
    NUMBER = "number"
    MICROSECOND = "microsecond"
    MONTH = "month"


@dataclass(frozen=True)
class Timeline:
    """Ticks lie `size` apart from `origin`. The steps are those ticks that are not closed, as nights may be."""

    unit: Unit
    size: float
    origin: float
    days: tuple[int, ...] = (1,)  # of the month, for ticks of months: each is a step
    weekdays: tuple[int, ...] = ()  # that are open, from 0 for Monday, if a whole number of ticks makes a day
    hours: tuple[int, ...] = ()  # likewise the day's first and last open tick

    def __post_init__(self) -> None:
        checks.positive("the size of a step", self.size)
        for day in self.days or (0,):
            checks.whole("the day of the month", day, most=_LAST_DAY)
        if self.weekdays and not (SECOND <= self.size <= DAY and 0 <= self.hours[0] <= self.hours[1] < DAY / self.size):
            raise ValueError("The open hours do not fit in a day.")

    @classmethod
    def fit(cls, times: Floats, intervals: Floats, are_dates: bool) -> Self:
        """`intervals` are those between consecutive times of one series."""
        if not are_dates:
            size = _commonest(intervals.astype(np.float32).astype(np.float64))
            counts = np.round(intervals / size)  # the mean is not thrown by rounding, as of 1990.083 and 1990.167
            size = size if size.is_integer() else float(intervals.sum() / counts.sum())
            return cls(Unit.NUMBER, size, float(times.min()))
        months = np.round(intervals / MONTH)
        if (
            np.mean((months > 0) & (abs(intervals - months * MONTH) < 5 * DAY))
            >= _REGULAR_SHARE
            > np.mean(intervals % (4 * WEEK) == 0)
        ):
            days = _day_of_month(times)
            day = _LAST_DAY if days.min() >= 26 and np.ptp(days) else int(_commonest(days))
            return cls(Unit.MONTH, _commonest(months[months > 0]), float(_months(times).min()), (day,))
        if days_of_month := _several_a_month(times, intervals):
            return cls(Unit.MONTH, 1.0, float(_months(times).min()), days_of_month)
        size = _usual(intervals)
        origin = _MONDAY + _commonest((times - _MONDAY) % size)
        if size < SECOND or DAY % size or np.ptp(times) < _WEEKS_TO_SEE_CLOSURES * WEEK:
            return cls(Unit.MICROSECOND, size, origin)
        days, ticks = np.divmod(np.floor((times - origin) / size + 0.5).astype(np.intp), int(DAY / size))
        hours = _usually_open(ticks)
        return cls(Unit.MICROSECOND, size, origin, (1,), _usually_open(days % 7), (hours[0], hours[-1]))

    @cached_property
    def _open(self) -> tuple[Indices, int]:
        """The open ticks of a cycle, and its length."""
        if not self.weekdays:
            return np.zeros(1, np.intp), 1
        daily = int(DAY / self.size)
        return np.add.outer(
            daily * np.array(self.weekdays), np.arange(self.hours[0], self.hours[1] + 1)
        ).ravel(), 7 * daily

    def steps(self, times: Floats) -> Indices:
        """The nearest to each time. A time when the series is closed counts as the last step before it."""
        places = _months(times) if self.unit is Unit.MONTH else times
        ticks = np.floor((places - self.origin) / self.size + 0.5).astype(np.intp)
        if self.unit is Unit.MONTH:
            return np.asarray(ticks * len(self.days) + abs(_day_of_month(times)[:, None] - self.days).argmin(axis=1))
        open_ticks, cycle = self._open
        cycles, ticks = np.divmod(ticks, cycle)
        return np.asarray(cycles * len(open_ticks) + open_ticks.searchsorted(ticks, "right") - 1)

    def times(self, steps: Indices) -> Floats:
        if self.unit is Unit.MONTH:
            ticks, ranks = np.divmod(steps, len(self.days))
            months, days = self.origin + self.size * ticks, np.take(self.days, ranks)
            return np.asarray(np.minimum(month_starts(months) + (days - 1) * DAY, month_starts(months + 1) - DAY))
        open_ticks, cycle = self._open
        cycles, ranks = np.divmod(steps, len(open_ticks))
        return np.asarray(self.origin + self.size * (cycles * cycle + open_ticks[ranks]))

    def values(self, times: Floats) -> NDArray[Any]:
        """As dates, whole numbers or fractions."""
        if self.unit is not Unit.NUMBER:
            return as_moments(times)
        return times.astype(np.int64) if not (self.size % 1 or (times % 1).any()) else times.round(10)

    def spell(self, step: int) -> str:
        return spelled(self.values(self.times(np.array([step]))).item())

    @property
    def duration(self) -> float:
        """Of a step, in microseconds; 0 if times are plain numbers."""
        return self.size * {Unit.NUMBER: 0, Unit.MICROSECOND: 1, Unit.MONTH: MONTH / len(self.days)}[self.unit]

    @property
    def season(self) -> int:
        """The steps in the shortest of a day, a week and a year that holds several; or 1."""
        if self.weekdays:
            daily = self.hours[1] - self.hours[0] + 1
            return daily if daily > 1 else len(self.weekdays)
        periods = (period for period in (DAY, WEEK, YEAR) if 0 < 2 * self.duration <= period)
        return next((round(period / self.duration) for period in periods if self.duration >= SECOND), 1)

    def __str__(self) -> str:
        if self.unit is Unit.NUMBER:
            return f"steps of {self.size:g}"
        if len(self.days) > 1:
            return f"{len(self.days)} steps a month"
        units = ((name, round(self.duration / length, 6)) for name, length in _UNITS.items())
        name, count = next((each for each in units if each[1] and not each[1] % 1), ("second", self.size / SECOND))
        week = f", {len(self.weekdays)} days a week" if 0 < len(self.weekdays) < 7 else ""
        return f"steps of {count:g} {name}{'s' * (count != 1)}{week}"


def as_moments(times: Floats) -> NDArray[np.datetime64]:
    return times.astype(np.int64).view("datetime64[us]")


def month_starts(months: Floats) -> Floats:
    """Of months since 1970."""
    return months.astype(np.int64).view("datetime64[M]").astype("datetime64[us]").astype(np.float64)


def _months(times: Floats) -> Floats:
    return as_moments(times).astype("datetime64[M]").astype(np.float64)


def _day_of_month(times: Floats) -> Floats:
    return (times - month_starts(_months(times))) // DAY + 1


def _several_a_month(times: Floats, intervals: Floats) -> tuple[int, ...]:
    """The days, if every row is on one of two or three, such as the 15th and the last."""
    days = np.unique(np.where(_day_of_month(times + DAY) == 1, _LAST_DAY, _day_of_month(times)))
    are_steps = len(days) in (2, 3) and np.ptp(times) > 3 * MONTH and round(MONTH / np.median(intervals)) == len(days)
    return tuple(map(int, days)) if are_steps else ()


def _commonest(values: Floats) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _usually_open(ticks: NDArray[Any]) -> tuple[int, ...]:
    counts = np.bincount(ticks)
    return tuple(np.flatnonzero(counts > _STRAY_SHARE * counts.max()).tolist())


def _usual(intervals: Floats) -> float:
    commonest = _commonest(intervals)
    if np.mean(intervals % commonest == 0) >= _REGULAR_SHARE:
        return commonest
    divisor, median = float(np.gcd.reduce(intervals.astype(np.int64))), float(np.median(intervals))
    if median <= 7 * divisor:  # such as Mondays, Wednesdays and Fridays
        return divisor
    return float(_ROUND[abs(np.log(_ROUND / median)).argmin()])  # a logger's clock wavers
