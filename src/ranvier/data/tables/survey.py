"""Whether a column is one of numbers, or of dates, when not every cell need be."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ranvier.data.tables.advice import shortened
from ranvier.data.tables.numerals import BOOLEANS, BOUND
from ranvier.data.tables.parsing import NUMBERS, WITH_UNIT, Cells, Notation, Parsed, Style
from ranvier.data.tables.table import Decimals, Typed
from ranvier.data.tables.words import folded
from ranvier.data.wording import listed

FEW = 20  # different values: so few can be categories at no loss
_MANY_CODES = 10
_ALWAYS_COMMON = 30  # rows with one word: nobody makes the same slip so often
_PADDED = re.compile(r"\s*0\d\d+\s*")  # two digits are more often a month or an hour
_DIGIT, _BOUND_MARK = re.compile(r"\d"), re.compile("[<>≤≥+a-zA-Z]")


@dataclass(frozen=True)
class Survey:
    """Rare words do not stop a column from holding numbers: reading it then names them."""

    holds: bool
    remark: str = ""
    style: Style = Style()  # noqa: RUF009


def survey(cells: Cells, name: str, notation: Notation) -> Survey:
    if cells.is_typed(name, notation):
        return Survey(True, style=Style("." if isinstance(cells.table.columns[name], Decimals) else None))
    if isinstance(cells.table.columns[name], Typed):
        return Survey(False)
    style = Style(unit=cells.unit(name) if notation is NUMBERS else "")
    if not style.unit and not notation.share_of(cells.spellings(name).texts):
        return Survey(False)
    parsed = cells.parse(name, notation, style)
    style = replace(style, convention=parsed.convention)
    read = ~np.isnan(parsed.values)
    texts = [parsed.spellings.texts[position] for position in np.flatnonzero(read).tolist()]
    if not texts:
        return Survey(False)
    few = len(np.unique(parsed.values[read])) <= FEW
    bounds = [text for text in filter(_BOUND_MARK.search, texts) if BOUND.fullmatch(folded(text))]
    if bounds and few:
        return Survey(False, f"a scale that includes {min(bounds)!r}")
    if notation is NUMBERS and _are_padded(texts):
        return Survey(False, "digits with leading zeros")
    if parsed.words.any():
        if few and any(folded(text) in BOOLEANS for text in texts):
            return Survey(False)
        return _with_words(parsed, notation, style, few)
    remark = (
        f"in {style.unit}" if style.unit else f"with limits such as {min(bounds)!r} at face value" if bounds else ""
    )
    return Survey(True, remark, style)


def are_booleans(cells: Cells, name: str) -> bool:
    """Of a column that holds numbers."""
    column = cells.table.columns[name]
    if isinstance(column, Typed):
        return column.values.dtype.kind == "b"
    texts = cells.spellings(name).texts
    return len(texts) <= FEW and any(folded(text) in BOOLEANS for text in texts)


def _are_padded(texts: list[str]) -> bool:
    if not all(text.strip().isdecimal() for text in texts):
        return False
    padded = _count(_PADDED.fullmatch, texts)
    return padded > (0 if len({len(text.strip()) for text in texts}) == 1 else max(1, len(texts) // 100))


def _with_words(parsed: Parsed, notation: Notation, style: Style, few: bool) -> Survey:
    spellings = parsed.spellings
    words: Counter[str] = Counter()
    for position in np.flatnonzero(parsed.words).tolist():
        words[folded(spellings.texts[position])] += int(spellings.counts[position])
    read_rows = int(spellings.counts[~np.isnan(parsed.values)].sum())
    filled = read_rows + words.total()
    mostly = 2 * read_rows > filled
    in_other_convention = notation.share_of(list(words)) > 0.5
    if in_other_convention or (mostly and not few and 2 * _count(WITH_UNIT.fullmatch, words) > len(words)):
        return Survey(True, style=style)  # however many, these are slips to be named, not codes
    common = sorted(word for word, count in words.items() if count >= max(2, min(0.05 * filled, _ALWAYS_COMMON)))
    rare_rows = words.total() - sum(words[word] for word in common)
    example = shortened(min(words, key=lambda word: (-words[word], word)))
    are_codes = notation is NUMBERS and _count(_DIGIT.search, words) >= max(_MANY_CODES, len(words) / 2)
    if are_codes or rare_rows > max(2, 0.1 * filled) or rare_rows >= read_rows or len(common) > 3:
        return Survey(False, f"{notation.noun} mixed with many others such as {example!r}" if mostly else "")
    if few and (common or style.unit):
        return Survey(False, f"a few {notation.noun} and {example!r}" if mostly else "")
    remark = f"with the common {listed(common)} as missing" if common else ""
    return Survey(True, remark, replace(style, blanks=tuple(common)))


def _count(test: Callable[[str], object], texts: Iterable[str]) -> int:
    return sum(1 for _ in filter(test, texts))
