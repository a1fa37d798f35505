"""Where a table starts in a file, and whether its first row names the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ranvier.data.tables.words import ALWAYS_MISSING, OFTEN_MISSING
from ranvier.data.wording import listed

_VALUE = re.compile(r"\W*\d(?:[\d\W]|[eET][-+]?\d|Z$)*")  # a number, an amount, a date or a time, however written
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DATE = re.compile(r"\d{4}[-/]\d\d?([-/]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}")
_NO_VALUE = ALWAYS_MISSING | OFTEN_MISSING | {"inf", "-inf"}
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_MOST_TITLES = 50


class Line(NamedTuple):
    """A row that is not empty, as text with no stray spaces."""

    number: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def reach(self) -> int:
        """How many cells there are, less the blank ones at the end."""
        return max(position for position, cell in enumerate(self.cells, 1) if cell)


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def commonest(counts: Iterable[int]) -> int:
    return max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]


def find_start(lines: Sequence[Line], header: bool | None, path: str) -> tuple[int, bool]:
    """How many of a file's first lines are titles, and whether a header follows them."""
    later = lines[len(lines) // 2 :]
    width = min(commonest(len(line.cells) for line in later), max(line.reach for line in lines))
    top = next((index for index, line in enumerate(lines[:_MOST_TITLES]) if not _is_title(line, width)), 0)
    while header is not False and _introduces_header(lines[top:], width):
        top += 1
    if header is None:
        header = _is_header(lines[top], lines[top + 1 :], path)
    while not header and top and _may_belong(lines[top - 1], lines[top], width):
        top -= 1
    return top, header


def gives_units(line: Line, rest: Sequence[Line]) -> bool:
    """Whether this line, the one below a header, has only dashes, or the likes of 'kg' and '(years)' above numbers."""
    if not "".join(line.cells).strip("-"):
        return len(line.cells) > 1
    words = _words_above_values(line, rest)
    labels = [cell for cell in line.cells if cell.lower() not in _NO_VALUE]
    if not words or len(rest) < 2:
        return False
    return all(map(_BRACKETED.fullmatch, labels)) or (words == labels and len(set(words)) < len(line.cells))


def _is_title(line: Line, width: int) -> bool:
    filled = line.filled
    if len(line.cells) < width:
        return True
    sparse = line.reach <= width // 2 or (len(filled) == 1 and width > 2)
    return sparse and not is_value(filled[0])


def _introduces_header(lines: Sequence[Line], width: int) -> bool:
    """Whether the first line, though as wide as the table, is a remark above its header."""
    if len(lines) < 3:
        return False
    first, second = lines[:2]
    words = _words_above_values(second, lines[2:])
    if not words or first.cells == second.cells or gives_units(second, lines[2:]):
        return False
    if second.number > first.number + 1 or _is_comment(first) or first.reach > width:
        return True
    return len(words) > 1 and len(set(second.filled)) == width and not any(map(is_value, first.cells))


def _is_comment(line: Line) -> bool:
    return line.cells[0].startswith("#") and line.cells[0].lower() not in ALWAYS_MISSING


def _words_above_values(line: Line, rest: Sequence[Line]) -> list[str]:
    """None at all if the line has anything in common with the rows below it."""
    pairs = list(_columns(line, rest))
    if any(is_value(cell) or cell in column for cell, column in pairs):
        return []
    return [cell for cell, column in pairs if _holds_values(column)]


def _may_belong(above: Line, first: Line, width: int) -> bool:
    """With no header in between, a sparse line may be a row with gaps, and a short one a ragged row or header."""
    if above.number + 1 != first.number or _is_comment(above):
        return False
    if len(above.cells) < width:
        return 2 * len(above.cells) >= width or any(map(is_value, above.cells))
    return all(is_value(cell) == is_value(below) for cell, below in zip(above.cells, first.cells, strict=False) if cell)


def _is_header(first: Line, rest: Sequence[Line], path: str) -> bool:
    rest = [line for line in rest if line.cells != first.cells]
    if not rest:
        return not any(map(is_value, first.cells))
    words = recurring = novel = 0
    values = []
    for cell, column in _columns(first, rest):
        if _holds_values(column):
            if is_value(cell):
                values.append((cell, column))
            else:
                words += 1
        elif cell in column:
            recurring += 1
        else:
            novel += 5 * len(set(column)) <= len(column)
    if _are_labels([cell for cell, _ in values]) and not recurring:
        if words or 2 * sum(_stands_out(cell, column) for cell, column in values) > len(values):
            return True
    elif words:
        if words + novel >= len(values) + recurring:
            return True
    elif values or recurring > novel:
        return False
    elif not recurring or novel > 2 * recurring:
        return True
    raise ValueError(
        f"Row {first.number:,} of {path} could be the names of the columns or a row of data: {listed(first.cells)}. "
        "Pass --header or --no-header."
    )


def _columns(first: Line, rest: Sequence[Line]) -> Iterable[tuple[str, list[str]]]:
    """Each cell of the first line with those below it, all without missing values."""
    for position, cell in enumerate(first.cells):
        below = [line.cells[position] for line in rest if position < len(line.cells)]
        column = [each for each in below if each.lower() not in _NO_VALUE]
        if column and cell.lower() not in _NO_VALUE:
            yield cell, column


def _holds_values(column: Sequence[str]) -> bool:
    return 2 * sum(map(is_value, column)) > len(column)


def _are_labels(cells: Sequence[str]) -> bool:
    """Whether these rise as years, days, positions or wavelengths do along a header."""
    if len(cells) > 2 and all(map(_DATE.fullmatch, cells)):
        return len(set(cells)) == len(cells)
    if not cells or not all(map(_NUMBER.fullmatch, cells)):
        return False
    numbers = list(map(float, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    if all(number.is_integer() and 1800 <= number <= 2100 for number in numbers):
        return 0 not in steps
    counting = steps == {1} and (len(cells) > 2 or cells[0] == "0") and all(map(str.isdecimal, cells))
    return counting or (len(cells) >= 10 and min(steps) > 0)


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    if _DATE.fullmatch(cell):
        return not any(map(_DATE.fullmatch, column))
    if cell.isdecimal() and not any(each.lstrip("-").isdecimal() for each in column):
        return True
    numbers = [float(each) for each in column if _NUMBER.fullmatch(each)]
    return len(numbers) > 4 and abs(float(cell) - min(numbers)) > 3 * (max(numbers) - min(numbers)) + 1
