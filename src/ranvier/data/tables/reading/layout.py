"""Finds the table among the rows of a text file or a sheet, and accounts for every row that it leaves out."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any
from warnings import warn

import numpy as np

from ranvier.data.notes import DataNote
from ranvier.data.tables.reading.headers import Line, commonest, find_start, gives_units, is_value
from ranvier.data.tables.table import Column, Table, refuse_too_wide
from ranvier.data.tables.values import plain, spelled
from ranvier.data.wording import counted, listed

Row = tuple[int, list[Any]]  # its number in the file, and its cells, of which an empty one is ""
Gather = Callable[[Iterable[list[list[Any]]]], list[Column]]  # makes columns of batches of rows

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_BATCH_CELLS = 4_000  # few enough to be still in the cache when they are gathered
_CELL_BYTES = 12  # besides its text
_MOST_FOOTERS = 10
_TOTAL = re.compile(r"((grand|overall) )?(totals?|sum) ?:?", re.IGNORECASE)


def table_of_rows(rows: Iterator[Row], gather: Gather, header: bool | None, path: str) -> Table:
    (table,) = pieces_of_rows(rows, gather, header, path, math.inf)
    return table


def pieces_of_rows(rows: Iterator[Row], gather: Gather, header: bool | None, path: str, size: float) -> Iterator[Table]:
    """Consecutive tables of about `size` bytes, which all have the columns of the first."""
    opening: list[Row] = []
    sample: list[Line] = []
    for row in rows:
        opening.append(row)
        if line := _line(row):
            sample.append(line)
            refuse_too_wide(line.reach, path)
            if len(sample) >= min(_SAMPLE_ROWS, max(20, _SAMPLE_CELLS // len(line.cells))):
                break
    if not sample:
        raise ValueError(f"{path} is empty.")
    top, header = find_start(sample, header, path)
    body = _Body(sample[top:], header, path)
    units = [line for line in sample[top + 1 : top + 2] if header and gives_units(line, sample[top + 2 :])]
    start = sample[top + len(units)].number + header
    batches = body.batches(chain((row for row in opening if row[0] >= start), rows))
    columns = gather(_up_to(size, batches))
    if not body.numbers:
        raise ValueError(f"{path} has a header but no rows: {listed(sample[top].filled)}.")
    kept = body.columns_in_use()
    if top or units:
        _note_passed_over(sample[:top] + units, "above", path)
    if not header:
        warn(f"{path} has no header, so its columns are named 1 to {len(kept):,}.", DataNote, stacklevel=3)
    names = distinct_names({at: body.first.cells[at] for at in kept}, path) if header else [f"{at + 1}" for at in kept]
    while body.numbers:
        if late := sorted({*body.columns_in_use()} - {*kept}):
            raise ValueError(
                f"Column {late[0] + 1:,} of {path} has no name, and no value before row {body.numbers[0]:,}. "
                "Name it in a header, or pass --no-stream."
            )
        named = {name: columns[position] for name, position in zip(names, kept, strict=True)}
        numbers, body.numbers = np.array(body.numbers, np.intp), []
        yield Table(named, numbers, header, path, blank_at_end=0 if header else body.width - len(kept))
        columns = gather(_up_to(size, batches))
    body.note_passed_over()


def _up_to(size: float, batches: Iterator[list[list[Any]]]) -> Iterator[list[list[Any]]]:
    """A batch's first row stands for the others."""
    for batch in filter(None, batches):
        yield batch
        if (size := size - len(batch) * sum(len(str(cell)) + _CELL_BYTES for cell in batch[0])) <= 0:
            return


def distinct_names(typed: dict[int, str], path: str) -> list[str]:
    """A name for the column at each position, though the file leaves it blank or uses it twice."""
    taken = set(typed.values())
    uses: dict[str, int] = {}
    names, renamed = [], []
    for position, given in typed.items():
        name = stem = given or f"column {position + 1}"
        if not given or given in uses:
            while name in taken:
                uses[stem] = uses.get(stem, 1) + 1
                name = f"{stem} ({uses[stem]})"
            taken.add(name)
            renamed.append(name)
        uses.setdefault(stem, 1)
        names.append(name)
    if renamed:
        warn(f"Columns of {path} with a blank or repeated name are called {listed(renamed)}.", DataNote, stacklevel=4)
    return names


class _Body:
    """The rows below the header, brought to one width."""

    def __init__(self, sample: Sequence[Line], header: bool, path: str) -> None:
        self.first, self.below, self.header, self.path = sample[0], sample[1:], header, path
        self.width = len(self.first.cells)
        self.needed = self.first.reach if header else min(self.width, commonest(len(line.cells) for line in sample))
        self.unused = {position for position, cell in enumerate(self.first.cells) if not cell}
        self.numbers: list[int] = []
        self.repeats: list[Line] = []
        self.footers: list[Line] = []

    def batches(self, rows: Iterator[Row]) -> Iterator[list[list[Any]]]:
        rows = self._rows_with_data(rows)
        held: list[Row] = []  # in case they are the last
        while batch := list(islice(rows, max(64, _BATCH_CELLS // self.width))):
            held += batch
            yield self._accepted(held[:-_MOST_FOOTERS])
            held = held[-_MOST_FOOTERS:]
        yield self._accepted(self._without_footers(held))

    def columns_in_use(self) -> list[int]:
        """Those with a name or a value. With no header, an empty column still counts towards later positions."""
        used = [position for position in range(self.width) if position not in self.unused]
        return used if self.header else list(range(used[-1] + 1))

    def note_passed_over(self) -> None:
        if self.repeats:
            where = listed([line.number for line in self.repeats])
            warn(f"Passed over the repeated header in {self.path}: row {where}.", DataNote, stacklevel=4)
        if self.footers:
            _note_passed_over(self.footers, "below", self.path)

    def _rows_with_data(self, rows: Iterator[Row]) -> Iterator[Row]:
        last = self.first.reach - 1
        last_name = self.first.cells[last].casefold() if self.header else None
        empty = waiting = 0  # empty rows are worth a note only between others
        for row in rows:
            cells = row[1]
            is_blank = not (cells and str(cells[0]).strip()) and not "".join(map(str, cells)).strip()
            if is_blank and not (self.width == 1 and cells == [""]):  # which is a lone column's missing value
                waiting += 1
                continue
            if waiting:
                empty, waiting = empty + waiting, 0
            suspect = len(cells) > last and str(cells[last]).strip().casefold() == last_name
            if suspect and (line := _line(row)) and _folded(line) == _folded(self.first):
                self.repeats.append(line)
            else:
                yield row
        if empty:
            warn(f"Passed over {counted(empty, 'empty row')} in {self.path}.", DataNote, stacklevel=2)

    def _accepted(self, rows: list[Row]) -> list[list[Any]]:
        self.numbers += [number for number, _ in rows]
        batch = [row[1] if len(row[1]) == self.width else self._evened(row) for row in rows]
        self.unused = {at for at in self.unused if not any(str(cells[at]).strip() for cells in batch)}
        return batch

    def _evened(self, row: Row) -> list[Any]:
        number, cells = row
        if len(cells) >= self.needed and not any(cell.strip() for cell in cells[self.width :]):
            return cells[: self.width] + [""] * (self.width - len(cells))
        advice = (
            "Put quotes round any cell that holds the separator, or name another with --separator."
            if len(cells) > self.width
            else "Give the row a cell for each column, even if it is empty."
        )
        model = "the header" if self.header else f"row {self.first.number:,}"
        raise ValueError(
            f"Row {number:,} of {self.path} has {counted(len(cells), 'cell')}, but {model} has {self.needed:,}: "
            f"{_quoted(cells)}. {advice}"
        )

    def _without_footers(self, rows: list[Row]) -> list[Row]:
        lines = [line for row in rows if (line := _line(row))]
        end = len(lines)
        for index in range(len(lines) - 1, 0, -1):
            line, follows_gap = lines[index], lines[index].number > lines[index - 1].number + 1
            label, remark = line.filled[0], self.needed > 1 and len(line.filled) == 1
            above = [each.cells[0] for each in self.below if each.number < line.number]
            if _TOTAL.fullmatch(label) and not any(label in each.cells for each in self.below if each != line):
                end = index
            elif not remark or is_value(label) or label != line.cells[0]:
                break
            elif follows_gap or len(line.cells) < self.needed or (above and is_value(above[0])):
                end = index
        self.footers = lines[end:]
        return [row for row in rows if not self.footers or row[0] < self.footers[0].number]


def _line(row: Row) -> Line | None:
    cells = [" ".join(spelled(plain(cell)).replace("\ufeff", "").split()) for cell in row[1]]
    return Line(row[0], cells) if any(cells) else None


def _folded(line: Line) -> list[str]:
    return [cell.casefold() for cell in line.cells[: line.reach]]


def _quoted(cells: Sequence[str]) -> str:
    return listed([cell if len(cell) <= 40 else f"{cell[:37]}..." for cell in cells])


def _note_passed_over(lines: Sequence[Line], side: str, path: str) -> None:
    start = f"row {lines[0].number:,} ({_quoted(lines[0].filled)})"
    warn(f"Passed over {counted(len(lines), 'row')} {side} the data in {path}, from {start}.", DataNote, stacklevel=4)
