"""A `ColumnEncoder` in ONNX: an input for each column that it uses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.onnx import Export, Tensor
from ranvier.backends.onnx.tensors import TEXT, concat, mapped, op, stack, where
from ranvier.data.series.timeline import SECOND
from ranvier.data.tables.drift import Range
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.features import (
    DATE_PARTS,
    LARGEST,
    NO_TEXT,
    CategoryColumn,
    DateColumn,
    NumberColumn,
    TextColumn,
    texts_in,
)
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Notation
from ranvier.data.tables.table import Table
from ranvier.data.tables.words import ALWAYS_MISSING, OFTEN_MISSING, folded, level_key
from ranvier.data.wording import listed
from ranvier.estimators.exporting import words
from ranvier.estimators.exporting.names import Names
from ranvier.network.exporting import Inputs

NUMBER = "a number; NaN if missing"
SPELLING = (
    "Spell each category as in the metadata's levels, with any number written as text, such as '3'. It is also "
    "recognised in lower, upper or title case, with a space at either end or a '.' after it, or as a number with zeros "
    "added up to six decimals. Any other spelling counts as unseen, whereas predict ignores all differences of case, "
    "spacing and Unicode form."
)
NUMERALS = (
    "Read any number that is written as text as predict does: 12% is 0.12, $1,200 is 1200, true is 1, false is 0, and "
    "a time is in seconds, so 1:30 is 5400."
)
ZONES = "Convert a time with a zone to UTC; take any other as if it were in UTC."
_DATES = f"Parse each date into seconds since 1970-01-01 00:00. {ZONES}"
_DECIMAL = re.compile(r"(-?\d+)(?:\.(\d+))?")
_MOST_DECIMALS = 6  # as printf's %f writes


def features(export: Export, encoder: ColumnEncoder, names: Names, shape: tuple[str, ...] = ()) -> Tensor:
    """As `encoder.transform` gives them, along a last axis. `shape` is that of each column, after the batch."""
    numbers: dict[NumberColumn, Tensor] = {}
    others, scores = [], []
    for column in encoder.used:
        if isinstance(column, NumberColumn):
            export.leave(NUMERALS)
            numbers[column] = names.input(export, column.name, _meaning_of(column), shape=shape)
        elif isinstance(column, CategoryColumn):
            others.append(_category(export, column, names, shape, encoder.missing))
        elif isinstance(column, DateColumn):
            others += _date_parts(export, column, names, encoder.missing)
        else:
            points, log_length = _text(export, column, names, encoder.missing)
            others.append(log_length)
            scores.append(words.scores(encoder.scorers[column.name], points))
    # Numbers are centred all at once, and then put in their places.
    parts = [_centred(numbers, encoder.missing)] if numbers else []
    parts += [each.astype(np.float32).unsqueeze(-1) for each in others] + scores
    is_number = {column.name: isinstance(column, NumberColumn) for column in encoder.used}
    order = np.argsort([not is_number[feature.column] for feature in encoder.features], kind="stable")
    return concat(parts, -1).take(np.argsort(order), axis=-1)


def _meaning_of(column: NumberColumn) -> str:
    """Its usual values show its scale, such as whether a rate is a fraction or a percentage."""
    unit = f" in {column.style.unit}" if column.style.unit else ""
    ends = dict.fromkeys(f"{each:g}" for each in (column.range.low, column.range.high)) if column.range else ()
    return f"a number{unit}{', mostly ' * bool(ends)}{' to '.join(ends)}; NaN if missing"


def _centred(numbers: dict[NumberColumn, Tensor], missing: Iterable[str]) -> Tensor:
    """In float64, which keeps the detail of a column such as a time stamp."""
    values = without_codes(stack([*numbers.values()], -1), missing, [column.range for column in numbers])
    centred = (values - [column.centre for column in numbers]) * [column.scale for column in numbers]
    return centred.clip(-LARGEST, LARGEST).astype(np.float32)


def without_codes(values: Tensor, missing: Iterable[str], ranges: Sequence[Range | None] = (None,)) -> Tensor:
    """NaN for the user's own numbers for a missing value, such as -999.

    A column that held one in training wrote it another way, as 'false' or '0%' for 0, and so keeps it.
    """
    for code in _codes(missing, NUMBERS):
        kept = [each is not None and code in (each.least, each.low, each.high, each.most) for each in ranges]
        values = where(values.equals(np.where(kept, np.nan, code)), np.nan, values)
    return values


def _codes(missing: Iterable[str], notation: Notation, convention: str | None = None) -> list[float]:
    return [
        code for word in missing if (code := notation.read(word, convention or notation.conventions[0])) is not None
    ]


def spellings(text: str) -> Iterator[str]:
    """Those that SPELLING promises. ONNX can only look text up whole."""
    key = level_key(text)
    for each in dict.fromkeys([text, key, text.lower(), text.upper(), text.title(), text.capitalize()]):
        yield from (each, f" {each}", f"{each} ", f" {each} ", f"{each}.")
    if number := _DECIMAL.fullmatch(key):
        whole, fraction = number.groups("")
        yield from (f"{whole}{mark}{fraction:0<{size}}" for mark in ".," for size in range(1, _MOST_DECIMALS + 1))


def _category(
    export: Export, column: CategoryColumn, names: Names, shape: tuple[str, ...], missing: tuple[str, ...]
) -> Tensor:
    levels = [level for level in column.levels if level is not None]
    export.details.setdefault("levels", {})[names.of(column.name)] = levels
    export.leave(SPELLING)
    blanks = sorted({*ALWAYS_MISSING, *OFTEN_MISSING, *missing})
    unpadded = (level.lstrip("0") or "0" for level in levels if level.isdecimal())
    # The encoder says what each one is, so the two cannot disagree.
    ids = {
        text: int(found[0])
        for word in (*levels, *unpadded, *blanks)
        for text in spellings(word)
        if (found := column.encode_cell(None if missing and level_key(text) in missing else text)) and found[0]
    }
    meaning = f"a category, such as {listed(levels[:2])}; empty if missing"
    return mapped(names.input(export, column.name, meaning, TEXT, shape), ids)


def _date_parts(export: Export, column: DateColumn, names: Names, missing: Iterable[str]) -> list[Tensor]:
    export.leave(_DATES)
    moment = op("Round", names.input(export, column.name, "a date, in seconds since 1970; NaN if missing") * SECOND)
    for code in _codes(missing, DATES, column.style.convention):  # such as 1900-01-01
        moment = where(moment.equals(code), np.nan, moment)
    return [part.of(moment) - column.centres[label] for label, part in DATE_PARTS.items() if label in column.centres]


def _text(export: Export, column: TextColumn, names: Names, missing: Iterable[str]) -> tuple[Tensor, Tensor]:
    """Its code points, and the logarithm of its length."""
    export.leave(words.STEP)
    export.details["missing_texts"] = sorted({*NO_TEXT, *missing})
    export.leave(
        "Give a missing text as an empty one. So too a text that is just one of the metadata's missing_texts, such as "
        "'n/a', in any case. Its length counts code points after NFKC and case folding, with white space trimmed from "
        "both ends and each run of it counted as one."
    )
    name = names.of(column.name)
    points = names.input(export, column.name, words.MEANING, words.POINT, (f"characters_of_{name}",))
    length = export.input(_length_of(column, names), np.int64, (), f"the length of {name}").astype(np.float32)
    return points, where(length > 0, op("Log", length), np.nan)


def _length_of(column: TextColumn, names: Names) -> str:
    return names.spare(f"{column.name}_length")


def column_inputs(encoder: ColumnEncoder, table: Table, names: Names) -> Inputs:
    cells = encoder.matched(table)
    feed: Inputs = {}
    for column in encoder.used:
        name = names.of(column.name)
        if isinstance(column, NumberColumn):
            feed[name] = cells.values(column.name, NUMBERS, column.style)
        elif isinstance(column, CategoryColumn):
            feed[name] = _as_levels(column, cells)
        elif isinstance(column, DateColumn):
            feed[name] = cells.values(column.name, DATES, column.style) / SECOND
        else:
            texts = texts_in(cells, column.name)
            feed[name] = words.code_points(texts)
            feed[_length_of(column, names)] = np.array([len(folded(text)) for text in texts], np.int64)
    return feed


def _as_levels(column: CategoryColumn, cells: Cells) -> NDArray[np.object_]:
    """Spelled as the model knows them. An unseen one stays as it is."""
    (ids,), found = column.encode(cells), cells.spellings(column.name)
    levels = np.array(["", *(level or "" for level in column.levels)], TEXT)[ids.astype(np.intp)]
    as_given = found.by_row(
        np.array(["" if level_key(each) in cells.missing else each for each in found.texts], TEXT), ""
    )
    return np.where(ids > 0, levels, as_given)
