"""A table's columns read as numbers, dates or categories, each different spelling once."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.tables import advice
from ranvier.data.tables.dates import DAY_FIRST, MONTH_FIRST, read_moment
from ranvier.data.tables.numerals import read_number
from ranvier.data.tables.table import NULL, Column, Conventions, Decimals, Table, Text, Typed
from ranvier.data.tables.values import spelled, unpacked
from ranvier.data.tables.words import ALWAYS_MISSING, OFTEN_MISSING, folded, level_key
from ranvier.data.wording import counted, listed

Floats = NDArray[np.float64]

_VOTES = 25  # spellings that settle a column's convention. Any that disagree are then reported as words
_SAMPLE = 200
WITH_UNIT = re.compile(r"[-+]?[\d.,' ]*\d(?: ([^\W\d_][\w/]{0,11}|°[cf]?)|([^\W\d_]{1,3}|°[cf]?))")
_NOT_UNITS = frozenset({"st", "nd", "rd", "th", "am", "pm"})


@dataclass(frozen=True)
class Notation:
    """Numbers or dates. Each can be written in two conventions, which some spellings do not tell apart."""

    noun: str
    read: Callable[[str, str], float | None]
    conventions: tuple[str, str]
    may_depend: Callable[[str], object]  # rules out, cheaply, most spellings that read alike in both
    stated: Callable[[Conventions], str | None]
    kinds: str  # of NumPy dtype, that need no parsing
    option: str

    def check(self, style: Style) -> None:
        if style.convention not in (None, *self.conventions):
            raise ValueError(f"{style.convention!r} is not a way to write {self.noun}.")

    def shown_by(self, spellings: Iterable[str]) -> str | None:
        votes = Counter(islice(filter(None, map(self._only_convention, filter(self.may_depend, spellings))), _VOTES))
        return max(self.conventions, key=votes.__getitem__) if votes else None

    def _only_convention(self, text: str) -> str | None:
        fitting = [convention for convention in self.conventions if self.read(text, convention) is not None]
        return fitting[0] if len(fitting) == 1 else None

    def is_ambiguous(self, text: str) -> bool:
        return bool(self.may_depend(text)) and len({self.read(text, each) for each in self.conventions} - {None}) > 1

    def share_of(self, spellings: Sequence[str]) -> float:
        """Roughly how many of them are written in this notation."""
        sample = spellings[:: len(spellings) // _SAMPLE + 1]
        readable = sum(any(self.read(text, each) is not None for each in self.conventions) for text in sample)
        return readable / max(len(sample), 1)


NUMBERS = Notation(
    "numbers", read_number, (".", ","), re.compile("[.,]").search, lambda given: given.decimal, "biuf", "--decimal"
)
DATES = Notation(
    "dates",
    read_moment,
    (DAY_FIRST, MONTH_FIRST),
    re.compile(r"\D*\d\d?[-/.]").match,
    lambda given: None if given.day_first is None else DAY_FIRST if given.day_first else MONTH_FIRST,
    "M",
    "--dates",
)


@dataclass(frozen=True)
class Style:
    """How a column of numbers or dates was written in training."""

    convention: str | None = None
    unit: str = ""  # typed after the numbers
    blanks: tuple[str, ...] = ()  # words that stand for a missing value in this column
    forgiving: bool = False  # any other word is missing too, rather than an error


@dataclass(frozen=True)
class Spellings:
    """The spellings that some row has, with the number of rows that have each."""

    texts: list[str]
    counts: Indices
    column: Text
    positions: Indices  # among the column's own

    @classmethod
    def of(cls, column: Column) -> Spellings:
        text = _as_text(column) if isinstance(column, Typed) else column
        counts = np.bincount(text.codes - NULL, minlength=1)[1:]
        positions = np.flatnonzero(counts)
        return cls([text.spellings[position] for position in positions.tolist()], counts[positions], text, positions)

    def by_row(self, values: NDArray[Any], if_null: object) -> NDArray[Any]:
        lookup = np.full(len(self.column.spellings) + 1, if_null, values.dtype)  # NULL indexes the last
        lookup[self.positions] = values
        return lookup.take(self.column.codes)

    def first_row(self, chosen: NDArray[np.bool_]) -> tuple[int, str]:
        row = int(self.by_row(chosen, False).argmax())
        return row, self.column.spellings[self.column.codes[row]]


def _as_text(column: Typed) -> Text:
    if isinstance(column, Decimals):
        text = unpacked(column.packed)
        return text if column.rows is None else text.take(column.rows)
    present = column.values == column.values
    if column.absent is not None:
        present &= ~column.absent
    distinct, inverse = np.unique(column.values[present], return_inverse=True)
    codes = np.full(len(present), NULL, np.int32)
    codes[present] = inverse
    if distinct.dtype.kind == "M":
        distinct = distinct.astype("datetime64[us]")  # finer ones would come out as integers
    return Text([spelled(value) for value in distinct.tolist()], codes)


@dataclass(frozen=True)
class Parsed:
    spellings: Spellings
    values: Floats  # one a spelling: NaN if it is missing or a word
    words: NDArray[np.bool_]
    convention: str | None
    ambiguous: NDArray[np.bool_] | None  # if nothing settles the convention, and it matters


class Cells:
    """Keeps what has been parsed of one table, and what its columns show about each other."""

    def __init__(self, table: Table, missing: Iterable[str] = ()) -> None:
        self.table = table
        self.missing = frozenset(map(level_key, (*missing, *table.conventions.missing)))
        self._spellings: dict[str, Spellings] = {}
        self._parsed: dict[tuple[str, str, str], Parsed] = {}
        self._shown: dict[str, str | None] = {}

    def is_typed(self, name: str, notation: Notation) -> bool:
        column = self.table.columns[name]
        return isinstance(column, Typed) and column.values.dtype.kind in notation.kinds

    def spellings(self, name: str) -> Spellings:
        if name not in self._spellings:
            self._spellings[name] = Spellings.of(self.table.columns[name])
        return self._spellings[name]

    def unit(self, name: str) -> str:
        """What most of a column's spellings have after a number, as in '12 kg'."""
        texts = self.spellings(name).texts
        sample = [key for text in texts[:: len(texts) // _SAMPLE + 1] if not is_blank(key := folded(text[:40]))]
        units = Counter(match[1] or match[2] for match in map(WITH_UNIT.fullmatch, sample) if match)
        return next((unit for unit, n in units.items() if n > max(0.8 * len(sample), 2) and unit not in _NOT_UNITS), "")

    def parse(self, name: str, notation: Notation, style: Style) -> Parsed:
        if (key := (name, notation.noun, style.unit)) not in self._parsed:
            self._parsed[key] = self._parse(self.spellings(name), notation, style)
        return self._parsed[key]

    def _parse(self, spellings: Spellings, notation: Notation, style: Style) -> Parsed:
        texts = spellings.texts
        if style.unit:
            texts = [without_unit(text, style.unit) for text in texts]
        convention, ambiguous = notation.shown_by(texts), None
        if convention is None and any(map(notation.is_ambiguous, texts)):
            convention = notation.stated(self.table.conventions) or self.shown(notation) or style.convention
            if convention is None and not self._is_pythons_way(texts, notation):
                ambiguous = np.array([notation.is_ambiguous(text) for text in texts])
        read, assumed = notation.read, convention or notation.conventions[0]
        readings = [read(text, assumed) for text in texts]
        values = np.array(readings, np.float64)
        words = np.zeros(len(texts), np.bool_)
        for position in np.flatnonzero(np.isnan(values)).tolist():
            words[position] = readings[position] is None and not is_blank(folded(texts[position]))
        if self.missing:
            declared = np.array([level_key(text) in self.missing for text in spellings.texts], np.bool_)
            values[declared], words[declared] = np.nan, False
        return Parsed(spellings, values, words, convention, ambiguous)

    def _is_pythons_way(self, texts: list[str], notation: Notation) -> bool:
        """In a program, '1.234' is what str() makes of a float."""
        return notation is NUMBERS and self.table.path is None and not any("," in text for text in texts)

    def shown(self, notation: Notation) -> str | None:
        """The convention of the columns that show one, if they agree."""
        if notation.noun not in self._shown:
            names = [name for name, column in self.table.columns.items() if isinstance(column, Text)]
            columns = (self.spellings(name).texts for name in names)
            shown = {notation.shown_by(texts) for texts in columns if notation.share_of(texts) > 0.5} - {None}
            if notation is NUMBERS and any(isinstance(column, Decimals) for column in self.table.columns.values()):
                shown.add(".")
            self._shown[notation.noun] = shown.pop() if len(shown) == 1 else None
        return self._shown[notation.noun]

    def readable(self, name: str, notation: Notation) -> Floats:
        """As `values`, but NaN for any word, and with no error or note."""
        if self.is_typed(name, notation):
            return self.values(name, notation, Style())
        spellings = self.spellings(name)
        if not notation.share_of(spellings.texts):
            return np.full(len(self.table), np.nan)
        values = self._parse(spellings, notation, Style()).values
        return spellings.by_row(values, np.nan)

    def values(self, name: str, notation: Notation, style: Style) -> Floats:
        """Each row's number, or its moment in microseconds. NaN if it is missing."""
        column = self.table.columns[name]
        if isinstance(column, Typed) and self.is_typed(name, notation):
            return self._typed_values(column, notation)
        parsed = self.parse(name, notation, style)
        spellings, strays = parsed.spellings, parsed.words.copy()
        for position in np.flatnonzero(strays).tolist() if style.blanks else ():
            strays[position] = folded(spellings.texts[position]) not in style.blanks
        if strays.any():
            words = [spellings.texts[position] for position in np.flatnonzero(strays)]
            count = int(spellings.counts[strays].sum())
            if not style.forgiving:
                row, word = spellings.first_row(strays)
                raise ValueError(advice.stray_word(self.table, name, notation.noun, row, word, count))
            note = f"Column {name!r} holds {notation.noun}, so {counted(count, 'cell')} with {listed(words)}"
            warnings.warn(f"{note} counted as missing.", DataNote, stacklevel=2)
        if parsed.ambiguous is not None:
            row, text = spellings.first_row(parsed.ambiguous)
            choices = [f"{notation.option} {convention}" for convention in notation.conventions]
            raise ValueError(advice.ambiguous(self.table, name, notation.noun, row, text, choices))
        return spellings.by_row(parsed.values, np.nan)

    def _typed_values(self, column: Typed, notation: Notation) -> Floats:
        if notation is DATES:
            values = column.values.astype("datetime64[us]").astype(np.float64)
            values[np.isnat(column.values)] = np.nan
        else:
            values = column.values.astype(np.float64)
        if column.absent is not None:
            values[column.absent] = np.nan
        for word in self.missing:  # such as -999
            if (value := notation.read(word, notation.conventions[0])) is not None:
                values[values == value] = np.nan
        return values


def is_blank(key: str) -> bool:
    return key in ALWAYS_MISSING or key in OFTEN_MISSING


def without_unit(text: str, unit: str) -> str:
    key = folded(text)
    bare = key.removesuffix(unit if key.endswith(unit) else unit.removesuffix("s"))  # '1 day' among '2 days'
    return text if is_blank(key) or not bare else bare
