"""Text files whose cells are divided by commas or the like.

Python's own parser reads them, since it accounts for every line. DuckDB's passes over empty lines uncounted, and either
refuses mixed line ends or loses cells to them.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ranvier.data.tables.reading.decimals import decimals_of
from ranvier.data.tables.reading.headers import commonest, is_value
from ranvier.data.tables.reading.layout import Row, pieces_of_rows
from ranvier.data.tables.table import Column, Table
from ranvier.data.tables.values import unpacked

_SEPARATORS = "\t;,|"  # the first wins a tie, since commas also stand in numbers and names
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_DECLARATION = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)  # Excel's
_SAMPLE_LINES = 200
_FEWEST_ROWS_TO_TELL, _EVEN_SHARE = 5, 0.9
_LONGEST_CELL = 10_000_000

Dialect = dict[str, Any]  # arguments of csv.reader


def read_delimited(
    lines: Iterator[str], separator: str | None, header: bool | None, path: str, size: float
) -> Iterator[Table]:
    """In pieces of about `size` bytes."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    sample = list(islice(lines, _SAMPLE_LINES))
    if sample and (declared := _DECLARATION.fullmatch(sample[0])):
        separator, sample[0] = separator or declared[1], "\n"
    separator = _find_separator(sample) if separator is None else _SEPARATOR_NAMES.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator must be one character, 'tab' or 'space', and no quote, not {separator!r}.")
    rows = _rows(chain(sample, lines), _find_dialect(sample, separator), path)
    return pieces_of_rows(rows, _gather, header, path, size)


def is_delimited(lines: Iterator[str]) -> bool:
    """Whether nearly all of the first lines have the same number of cells, and more than one."""
    sample = list(islice(lines, _SAMPLE_LINES))
    widths = [len(cells) for cells in _split(sample, _find_separator(sample))]
    if len(widths) < _FEWEST_ROWS_TO_TELL:
        return False
    return (usual := commonest(widths)) > 1 and widths.count(usual) >= _EVEN_SHARE * len(widths)


def _split(sample: Sequence[str], separator: str, trim: bool = True) -> list[list[str]]:
    try:
        return [cells for cells in csv.reader(sample, delimiter=separator, skipinitialspace=trim) if any(cells)]
    except csv.Error:
        return []


def _find_separator(sample: Sequence[str]) -> str:
    """The one that divides the most rows into the same number of cells."""

    def agreement(separator: str) -> float:
        widths = [len(cells) for cells in _split(sample, separator)]
        divided = [width for width in widths if width > 1]
        plausible = divided and (2 * len(divided) >= len(widths) or widths[-2] == widths[-1] > 1)
        return divided.count(commonest(divided)) / len(widths) if plausible else 0

    best = max(_SEPARATORS, key=agreement)
    if agreement(best):
        return best
    # Spaces also divide the words of a single column, so they count only between numbers.
    words = [line.split() for line in sample if line.strip()]
    aligned = len({len(each) for each in words}) == 1 and sum(map(is_value, words[-1])) > 1
    return " " if aligned else ","


def _find_dialect(sample: Sequence[str], separator: str) -> Dialect:
    later_cells = [cell for cells in _split(sample, separator, trim=False) for cell in cells[1:] if cell]
    padded = 2 * sum(cell[0] == " " for cell in later_cells) > len(later_cells)
    trim = separator == " " or padded or any(cell.startswith(' "') for cell in later_cells)
    usual: Dialect = {"delimiter": separator, "skipinitialspace": trim, "strict": True}
    others: list[Dialect] = [{"escapechar": "\\"}]
    if separator == "\t":
        others.append({"quoting": csv.QUOTE_NONE})
    return next((each for each in (usual, *(usual | other for other in others)) if _parses(sample, each)), usual)


def _parses(sample: Sequence[str], dialect: Dialect) -> bool:
    try:
        list(csv.reader(sample, **dialect))
    except csv.Error as error:
        return len(sample) == _SAMPLE_LINES and "end of data" in str(error)  # the sample may end inside a cell
    return True


def _rows(lines: Iterable[str], dialect: Dialect, path: str) -> Iterator[Row]:
    reader = csv.reader(lines, **dialect)
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and _swallows_rows(cells, dialect["delimiter"]):
                raise csv.Error(f"it runs on to row {reader.line_num:,}")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"Row {number:,} of {path} has a quote that is not closed at the end of its cell ({error}). "
            'Close it, and write any quote inside a quoted cell twice, as "".'
        ) from None


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    """Whether each line of this row is a whole row itself, as when two ditto marks are taken for a pair of quotes."""
    shapes = {tuple(map(is_value, line.split(separator))) for line in separator.join(cells).split("\n") if line}
    shape = shapes.pop() if len(shapes) == 1 else ()
    return len(shape) == len(cells) and any(shape) and any(separator in cell and "\n" in cell for cell in cells)


def _gather(batches: Iterable[list[list[str]]]) -> list[Column]:
    """Cells wait joined by NUL, which no line holds: as separate strings they would take ten times the memory."""
    joined = [["\0".join(column) for column in zip(*batch, strict=True)] for batch in batches if batch]
    return [decimals_of(pieces) or unpacked(pieces) for pieces in zip(*joined, strict=True)]
