"""The columns that say when each row was taken."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from ranvier.data.series.timeline import DAY, HOUR, MINUTE, SECOND, month_starts
from ranvier.data.tables.levels import Levels
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Floats, Style
from ranvier.data.tables.roles import ColumnDecision, Role
from ranvier.data.tables.survey import survey
from ranvier.data.tables.words import name_key
from ranvier.data.wording import listed


class Part(StrEnum):
    NUMBER = "number"  # a time with no calendar
    DATE = "date"
    YEAR_AND_MONTH = "year and month"  # 202401
    YEAR = "year"
    QUARTER = "quarter"
    MONTH = "month"
    WEEK = "week"
    DAY = "day"
    HOUR = "hour"
    MINUTE = "minute"
    SECOND = "second"
    TIME_OF_DAY = "time"


_LARGEST_FIRST = (Part.YEAR, Part.MONTH, Part.DAY, Part.HOUR, Part.MINUTE, Part.SECOND)
_RANGES = {Part.YEAR: (1, 9999), Part.QUARTER: (1, 4), Part.MONTH: (1, 12), Part.WEEK: (1, 53), Part.DAY: (1, 31)}
_RANGES |= {Part.HOUR: (0, 24), Part.MINUTE: (0, 59), Part.SECOND: (0, 60), Part.TIME_OF_DAY: (0, 86_400)}
_LENGTHS = {Part.HOUR: HOUR, Part.MINUTE: MINUTE, Part.SECOND: SECOND, Part.TIME_OF_DAY: SECOND}
_NAMED = {part.value: part for part in _RANGES} | {"yr": Part.YEAR, "qtr": Part.QUARTER, "hr": Part.HOUR}
_COUNTS_TIME = re.compile("t|time|timestamp|date|step|period|year|month|yearmonth|week|day|hour")


@dataclass(frozen=True)
class Hand:
    column: str
    part: Part
    style: Style


@dataclass(frozen=True)
class Clock:
    """With no hands, rows are taken in their order."""

    hands: tuple[Hand, ...]

    @classmethod
    def fit(cls, cells: Cells, names: Sequence[str], decisions: Mapping[str, ColumnDecision]) -> Self:
        parts: list[Part] = []
        for name in names:
            parts.append(_part(cells, name, decisions[name], parts, is_alone=len(names) == 1))
        if len(names) > 1 and (len(set(parts)) < len(parts) or (Part.DATE in parts) == (Part.YEAR in parts)):
            raise ValueError(
                f"{listed(names)} do not make one time. Give a date and a time of day, or columns such as "
                "year, month, day and hour."
            )
        hands = (
            Hand(name, part, survey(cells, name, DATES if part is Part.DATE else NUMBERS).style)
            for name, part in zip(names, parts, strict=True)
        )
        return cls(tuple(hands))

    @property
    def columns(self) -> list[str]:
        return [hand.column for hand in self.hands]

    @property
    def name(self) -> str:
        """For the times of a forecast."""
        return self.hands[0].column if len(self.hands) == 1 else "time" if self.hands else "step"

    @property
    def gives_dates(self) -> bool:
        return any(hand.part is not Part.NUMBER for hand in self.hands)

    def read(self, cells: Cells) -> Floats:
        """Numbers, or microseconds since 1970. NaN where any part is missing."""
        parts = {hand.part: _values(cells, hand) for hand in self.hands}
        if Part.NUMBER in parts:
            return parts[Part.NUMBER]
        is_missing = ~np.isfinite(sum(parts.values()))
        parts = {part: np.where(is_missing, 1, values) for part, values in parts.items()}
        if Part.YEAR_AND_MONTH in parts:
            parts[Part.YEAR], parts[Part.MONTH] = np.divmod(parts[Part.YEAR_AND_MONTH], 100)
        days = parts[Part.DATE] if Part.DATE in parts else _days(parts)
        if parts.keys() >= {Part.MONTH, Part.DAY, Part.YEAR}:
            ends = _days({Part.YEAR: parts[Part.YEAR], Part.MONTH: parts[Part.MONTH] + 1})
            if len(wrong := cells.table.row_numbers[days >= ends]):
                raise ValueError(
                    f"Row {wrong[0]} has a day that its month lacks, in {listed(self.columns)}. Correct it."
                )
        return np.where(is_missing, np.nan, days + sum(parts.get(part, 0) * size for part, size in _LENGTHS.items()))


def find_time(cells: Cells, decisions: Mapping[str, ColumnDecision], series: Sequence[str]) -> list[str]:
    """The columns that seem to hold it, if any."""
    named = {_NAMED[key]: name for name in decisions if (key := name_key(name)) in _NAMED}
    if dates := [name for name, decision in decisions.items() if decision.role is Role.DATE]:
        times = [cells.values(name, DATES, decisions[name].style) for name in dates]
        finest = max(range(len(dates)), key=lambda number: len(np.unique(times[number])))
        hours = [named[part] for part in _LENGTHS if part in named and named[part] not in dates]
        keys = np.column_stack((times[finest], *(Levels.of(cells, name).codes().astype(float) for name in series)))
        has_repeats = hours and len(np.unique(keys, axis=0)) < len(cells.table)
        return [dates[finest], *(hours if has_repeats and not np.nansum(times[finest] % DAY) else [])]
    if Part.YEAR in named:
        for middle in ([Part.MONTH, Part.DAY], [Part.WEEK], [Part.MONTH], [Part.QUARTER]):
            if named.keys() >= {*middle}:
                return [
                    named[part]
                    for part in (Part.YEAR, *middle, *(_LENGTHS if Part.DAY in middle else ()))
                    if part in named
                ]
    counters = [name for name in decisions if _COUNTS_TIME.fullmatch(name_key(name))]
    return [name for name in counters if survey(cells, name, NUMBERS).holds][:1]


def _part(cells: Cells, name: str, decision: ColumnDecision, earlier: Sequence[Part], is_alone: bool) -> Part:
    if decision.role is Role.DATE or survey(cells, name, DATES).holds:
        return Part.DATE
    if is_alone:
        if not survey(cells, name, NUMBERS).holds:
            return Part.DATE  # reading it then names a cell that is not one
        years, months = np.divmod(np.unique(cells.readable(name, NUMBERS)), 100)
        are_months = ((years >= 1900) & (years < 2100) & (months >= 1) & (months <= 12)) | np.isnan(years)
        return Part.YEAR_AND_MONTH if are_months.all() else Part.NUMBER
    if Part.DATE in earlier and name_key(name) not in ("minute", "second"):
        return Part.TIME_OF_DAY if np.nanmax(cells.readable(name, NUMBERS), initial=0) > 24 else Part.HOUR
    return _NAMED.get(name_key(name)) or _LARGEST_FIRST[min(len(earlier), len(_LARGEST_FIRST) - 1)]


def _values(cells: Cells, hand: Hand) -> Floats:
    name, part = hand.column, hand.part
    if part in (Part.MONTH, Part.QUARTER) and not survey(cells, name, NUMBERS).holds:  # 'March' or 'Q1'
        spellings = cells.spellings(name)
        moments = np.array([DATES.read(f"{text} 1970", DATES.conventions[0]) for text in spellings.texts], float)
        if not np.isnan(moments).any():
            return spellings.by_row(np.round(moments / DAY / (30.4 if part is Part.MONTH else 91.3)) + 1, np.nan)
    values = cells.values(name, DATES if part is Part.DATE else NUMBERS, hand.style)
    low, high = _RANGES.get(part, (-np.inf, np.inf))
    if len(wrong := np.flatnonzero((values < low) | (values > high))):
        raise ValueError(
            f"Column {name!r} is read as the {part}, from {low} to {high}, but row "
            f"{cells.table.row_numbers[wrong[0]]} has {values[wrong[0]]:g}. Correct it, or name other columns of time."
        )
    return values


def _days(parts: Mapping[Part, Floats]) -> Floats:
    years = 12 * (parts[Part.YEAR] - 1970)
    if Part.WEEK in parts:  # the first week holds 4 January, and starts on a Monday
        fourth = month_starts(years) / DAY + 3
        return (fourth - (fourth + 3) % 7 + 7 * (parts[Part.WEEK] - 1) + parts.get(Part.DAY, 1) - 1) * DAY
    months = parts[Part.MONTH] - 1 if Part.MONTH in parts else 3 * (parts.get(Part.QUARTER, 1) - 1)
    return month_starts(years + months) + (parts.get(Part.DAY, 1) - 1) * DAY
