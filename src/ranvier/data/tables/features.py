"""What was learned about each used column, and how it turns cells into features.

Each kind encodes a whole column, and also one plain Python value, to the same bits. The second way gives None for any
cell that needs a message or the rest of the table, and the row is then encoded as a table.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.checks import positive
from ranvier.data.tables.dates import microseconds
from ranvier.data.tables.drift import Range, Share, missing_drift
from ranvier.data.tables.levels import Levels
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Floats, Notation, Style, is_blank, without_unit
from ranvier.data.tables.values import spelled
from ranvier.data.tables.words import ALWAYS_MISSING, folded, level_key

LARGEST = 1e30
MOST_LEVELS = 10_000
_MANY_LEVELS = 16  # with more, a level that was seen once is not kept
_SAFE_EXPONENT = 50  # of two: sizes within it need no rescaling to survive float32
_DAY = 86_400e6
_PLAIN = (str, float, int, bool)
NO_TEXT = ALWAYS_MISSING | {"na", "none"}  # pandas reads these as missing, and a file must give the same model
_LONGEST_BLANK = 100


class Feature(NamedTuple):
    name: str
    column: str
    levels: int = 0  # the number of ids, for a category


def _share_missing(values: Floats) -> Share:
    return Share(int(np.isnan(values).sum()), len(values))


def _read_cell(cell: object, notation: Notation, style: Style) -> float | None:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return math.nan
    if type(cell) not in _PLAIN:
        return None
    text = without_unit(str(cell), style.unit) if style.unit else str(cell)
    if notation.is_ambiguous(text):
        return None
    for convention in notation.conventions:
        if (value := notation.read(text, convention)) is not None:
            return value
    return math.nan if is_blank(key := folded(text)) or key in style.blanks else None


def _scale_for(ordered: Floats, centre: float) -> float:
    """Up if nearly all distances from the centre are tiny, and down if most are huge."""
    sample = ordered[np.linspace(0, len(ordered) - 1, 33).astype(np.intp)].tolist()
    exponents = sorted(math.frexp(value / 2 - centre / 2)[1] for value in sample if value != centre) or [0]
    usual, large = exponents[(len(exponents) - 1) // 2], exponents[len(exponents) * 9 // 10]
    exponent = usual if usual > _SAFE_EXPONENT else large if large < -_SAFE_EXPONENT else 0
    return math.ldexp(1, -max(exponent, -1000))


@dataclass(frozen=True)
class NumberColumn:
    """(value - centre) * scale, within ±LARGEST."""

    name: str
    style: Style
    centre: float
    scale: float  # a power of two, and 1 unless float32 could not hold the values
    missing: Share
    range: Range | None

    def __post_init__(self) -> None:
        NUMBERS.check(self.style)
        positive("scale", self.scale)

    @classmethod
    def fit(cls, cells: Cells, name: str, style: Style) -> NumberColumn:
        values = cells.values(name, NUMBERS, style)
        ordered = np.sort(values[np.isfinite(values)])
        if not len(ordered):
            return cls(name, style, 0.0, 1.0, _share_missing(values), None)
        centre = float(ordered[len(ordered) // 2])
        scale = _scale_for(ordered, centre)
        reach = LARGEST / scale
        held = ordered[ordered.searchsorted(centre - reach) : ordered.searchsorted(centre + reach, "right")]
        return cls(name, style, centre, scale, _share_missing(values), Range.of(held))

    @property
    def features(self) -> list[Feature]:
        return [Feature(self.name, self.name)]

    def encode(self, cells: Cells) -> list[Floats]:
        with np.errstate(over="ignore"):
            return [((cells.values(self.name, NUMBERS, self.style) - self.centre) * self.scale).clip(-LARGEST, LARGEST)]

    def encode_cell(self, cell: Any) -> list[float] | None:
        kind = type(cell)
        is_number = kind is float or kind is bool or (kind is int and abs(cell) < 2**63)
        if (value := cell if is_number else _read_cell(cell, NUMBERS, self.style)) is None:
            return None
        value = (value - self.centre) * self.scale
        return [LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value]

    def drift(self, cells: Cells) -> Iterator[str]:
        values = cells.values(self.name, NUMBERS, self.style)
        yield from missing_drift(self.name, self.missing, _share_missing(values))
        if self.range:
            yield from self.range.drift(self.name, values)


def _day_of_month(moment: Any) -> Any:
    """From 0, by arithmetic on years that start in March, so that the leap day comes last."""
    day = (moment // _DAY + 719_468) % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day_of_year = day - (365 * year + year // 4 - year // 100)
    return day_of_year - (153 * ((5 * day_of_year + 2) // 153) + 2) // 5


class DatePart(NamedTuple):
    of: Callable[[Any], Any]  # microseconds, as a float or an array of them
    least_span: float  # in days: a cycle must come round more than once to be told from a trend
    longest_step: float  # in monthly data, say, the weekday varies only by accident
    least_values: int


DATE_PARTS = {
    "elapsed days": DatePart(lambda moment: moment / _DAY, 0, math.inf, 1),
    "day of year": DatePart(lambda moment: moment // _DAY % 365.2425, 540, 300, 2),
    "day of month": DatePart(_day_of_month, 90, 25, 10),
    "weekday": DatePart(lambda moment: (moment // _DAY + 3) % 7, 14, 6, 2),
    "hour": DatePart(lambda moment: moment % _DAY / 3600e6, 2, 0.9, 2),
}


@dataclass(frozen=True)
class DateColumn:
    """Some of DATE_PARTS, each less its centre."""

    name: str
    style: Style
    centres: dict[str, float]
    missing: Share

    def __post_init__(self) -> None:
        DATES.check(self.style)
        if not self.centres or not self.centres.keys() <= DATE_PARTS.keys():
            raise ValueError(f"{list(self.centres)} are not parts of a date.")

    @classmethod
    def fit(cls, cells: Cells, name: str, style: Style) -> DateColumn:
        values = cells.values(name, DATES, style)
        moments = np.unique(values[~np.isnan(values)]) if np.isfinite(values).any() else np.zeros(1)
        span, step = np.ptp(moments) / _DAY, np.diff(moments).min(initial=np.inf) / _DAY
        centres = {}
        for label, part in DATE_PARTS.items():
            if span >= part.least_span and step <= part.longest_step:
                distinct = np.unique(part.of(moments))
                if len(distinct) >= part.least_values:
                    centres[label] = float(distinct[len(distinct) // 2])
        return cls(name, style, centres, _share_missing(values))

    @property
    def features(self) -> list[Feature]:
        return [Feature(f"{self.name}: {label}", self.name) for label in DATE_PARTS if label in self.centres]

    def _parts(self, moment: Any) -> list[Any]:
        return [part.of(moment) - self.centres[label] for label, part in DATE_PARTS.items() if label in self.centres]

    def encode(self, cells: Cells) -> list[Floats]:
        moments, rows = np.unique(cells.values(self.name, DATES, self.style), return_inverse=True)
        return [part[rows] for part in self._parts(moments)]

    def encode_cell(self, cell: Any) -> list[float] | None:
        is_plain = type(cell) is datetime and cell.tzinfo is None
        moment = microseconds(cell) if is_plain else _read_cell(cell, DATES, self.style)
        return None if moment is None else self._parts(moment)

    def drift(self, cells: Cells) -> Iterator[str]:
        return missing_drift(self.name, self.missing, _share_missing(cells.values(self.name, DATES, self.style)))


@dataclass(frozen=True)
class CategoryColumn:
    """Ids from 1 follow `levels`, where None is the missing value. Id 0 is for anything else."""

    name: str
    levels: tuple[str | None, ...]
    missing: Share
    rare: Share  # training rows that got id 0

    @classmethod
    def fit(cls, cells: Cells, name: str) -> CategoryColumn:
        found, rows = Levels.of(cells, name), len(cells.table)
        counts: dict[str | None, int] = dict(zip(found.names, found.counts.tolist(), strict=True))
        missing = rows - sum(counts.values())
        # pandas reads these words as missing. Where nothing else is missing, doing the same joins no two levels.
        for key in ("none", "na"):
            if not missing and key in found.keys:
                missing = counts.pop(found.names[found.keys.index(key)])
        if len(counts) > _MANY_LEVELS:
            frequent = sorted(counts, key=counts.__getitem__, reverse=True)[: MOST_LEVELS - 2]
            counts = {level: counts[level] for level in frequent if counts[level] > 1}
        if missing:
            counts[None] = missing
        levels = tuple(sorted(counts, key=counts.__getitem__, reverse=True))
        return cls(name, levels, Share(missing, rows), Share(rows - sum(counts.values()), rows))

    @property
    def features(self) -> list[Feature]:
        return [Feature(self.name, self.name, len(self.levels) + 1)]

    @cached_property
    def _ids(self) -> dict[str | None, int]:
        ids = {level: number for number, level in enumerate(self.levels, 1)}
        keys = [(level_key(level), number) for level, number in ids.items() if level is not None]
        # Spreadsheets and pandas drop leading zeros.
        unpadded = [(key.lstrip("0") or "0", number) for key, number in keys if key.isdecimal()]
        for alias, number in [*keys, *unpadded, (None, 0)]:
            ids.setdefault(alias, number)
        return ids

    def _id(self, text: str) -> int | None:
        """None if it is neither a known level nor missing."""
        ids = self._ids
        if (text := text.strip()) in ids:
            return ids[text]
        key = level_key(text)
        if key in ids:
            return ids[key]
        return ids[None] if is_blank(key) else ids.get(key.lstrip("0") or "0") if key.isdecimal() else None

    def _ids_of_spellings(self, cells: Cells) -> list[int | None]:
        texts, declared = cells.spellings(self.name).texts, cells.missing
        return [self._ids[None] if declared and level_key(text) in declared else self._id(text) for text in texts]

    def encode(self, cells: Cells) -> list[NDArray[np.float32]]:
        ids = np.array([number or 0 for number in self._ids_of_spellings(cells)], np.float32)
        return [cells.spellings(self.name).by_row(ids, self._ids[None])]

    def encode_cell(self, cell: Any) -> list[float] | None:
        if cell is None:
            return [self._ids[None]]
        number = self._id(cell if type(cell) is str else spelled(cell)) if type(cell) in _PLAIN else None
        return None if number is None else [number]

    def unseen(self, cells: Cells) -> dict[str, int]:
        """Rows by spelling, unless they are no more than the rare levels of training explain."""
        spellings = cells.spellings(self.name)
        found = zip(spellings.texts, spellings.counts.tolist(), self._ids_of_spellings(cells), strict=True)
        counts = {text: count for text, count, number in found if number is None}
        expected = min(2 * self.rare.fraction, (1 + self.rare.fraction) / 2) * len(cells.table)
        return counts if sum(counts.values()) > expected else {}

    def drift(self, cells: Cells) -> Iterator[str]:
        (ids,), rows = self.encode(cells), len(cells.table)
        if self._ids[None]:
            missing = int((ids == self._ids[None]).sum())
        else:
            missing = rows - int(Levels.of(cells, self.name).counts.sum())
        return missing_drift(self.name, self.missing, Share(missing, rows))


@dataclass(frozen=True)
class TextColumn:
    """The logarithm of the length. What the text says is scored apart, since learning that takes a target."""

    name: str
    missing: Share

    @classmethod
    def fit(cls, cells: Cells, name: str) -> TextColumn:
        return cls(name, Share(texts_in(cells, name).count(""), len(cells.table)))

    @property
    def features(self) -> list[Feature]:
        return [Feature(f"{self.name}: length", self.name)]

    def encode(self, cells: Cells) -> list[Floats]:
        return [np.array(list(map(_log_length, texts_in(cells, self.name))))]

    def encode_cell(self, cell: Any) -> list[float] | None:
        return [_log_length(text_in(cell))] if cell is None or type(cell) is str else None

    def drift(self, cells: Cells) -> Iterator[str]:
        return missing_drift(self.name, self.missing, self.fit(cells, self.name).missing)


def texts_in(cells: Cells, name: str) -> list[str]:
    """For each row."""
    spellings = cells.spellings(name)
    return list(spellings.by_row(np.array([text_in(each, cells.missing) for each in spellings.texts], object), ""))


def text_in(cell: str | None, missing: Collection[str] = ()) -> str:
    """Empty if it is missing."""
    if cell is None or (len(cell) <= _LONGEST_BLANK and ((key := level_key(cell)) in NO_TEXT or key in missing)):
        return ""
    return cell


def _log_length(text: str) -> float:
    return math.log(length) if (length := len(folded(text))) else math.nan
