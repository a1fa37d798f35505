"""Reads a large file's targets, weights and times in every piece just as they were read in its sample."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.cli.output import note
from ranvier.data.rows import Indices
from ranvier.data.tables import cells
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Floats, Spellings, Style
from ranvier.data.tables.roles import NOTATIONS, ColumnDecision
from ranvier.data.tables.sampling import Drawn, Sampler
from ranvier.data.tables.survey import survey
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target, Truth, checked_weights

_SECONDS_BETWEEN_NOTES = 10
_PARTICULARS = re.compile(r" \(.*?\)|\d[\d,]* (?:row|cell)s?| with .*")  # of a note: its counts and examples
_NO_LABEL = -2  # apart from UNKNOWN, which is a label


def refuse_pipe(path: Path) -> None:
    if path.exists() and not path.is_file() and not path.is_dir():
        raise ValueError(f"{path} is a pipe, and --stream would read it twice. Save it as a file, or leave that out.")


def draw(
    pieces: Iterator[Table], seed: int, target: Callable[[Table], str] | None, wanted: Sequence[int] = ()
) -> Drawn:
    """`target` finds that column in a piece. With none, the sample is uniform, but for the `wanted` row numbers."""
    first = next(pieces)
    sampler = Sampler(seed, target(first)) if target else Sampler(seed, rare=False, wanted=wanted)
    for piece in with_progress(chain([first], pieces), "Read"):
        sampler.add(piece)
    return sampler.drawn()


def with_progress(pieces: Iterable[Table], verb: str) -> Iterator[Table]:
    due, rows = monotonic() + _SECONDS_BETWEEN_NOTES, 0
    for piece in pieces:
        yield piece
        rows += len(piece)
        if monotonic() > due:
            note(f"{verb} {rows:,} rows so far")
            due = monotonic() + _SECONDS_BETWEEN_NOTES


class FirstNotes:
    """Passes on each kind of note about the data once, and not again for every piece."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    @contextmanager
    def about(self, piece: Table) -> Iterator[None]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
        for each in caught:
            if (kind := _PARTICULARS.sub("", str(each.message))) not in self._seen:
                self._seen.add(kind)
                first, last = piece.row_numbers[[0, -1]]
                warnings.warn(f"Rows {first:,} to {last:,}: {each.message}", each.category, stacklevel=3)


class Precedent:
    """One piece is a poor guide to what a column holds: it may have a single class, or no value at all."""

    def __init__(self, sample: Table, target: Target, rows: Indices, y: NDArray[Any]) -> None:
        """`rows` are those of the sample that have a target, and `y` is theirs."""
        self._cells, self._target = Cells(sample), target
        if target.classes:
            column = Spellings.of(sample.columns[target.names[0]]).column
            codes, firsts = np.unique(column.codes[rows], return_index=True)
            self._numbers = {column.spellings[code]: y[first] for code, first in zip(codes, firsts, strict=True)}
        self._styles: dict[str, Style] = {}

    def truth(self, piece: Table) -> Truth:
        if self._target.classes:
            spellings = Spellings.of(piece.columns[self._target.names[0]])
            numbers = np.array([self._numbers.get(text, _NO_LABEL) for text in spellings.texts], np.intp)
            y = spellings.by_row(numbers, _NO_LABEL)
            rows = np.flatnonzero(y != _NO_LABEL)
        else:
            y = np.column_stack([self.numbers(piece, name) for name in self._target.names])
            rows = np.flatnonzero(np.isfinite(y).all(axis=1))
        return Truth(rows, y[rows], [])

    def weights(self, piece: Table, name: str | None) -> Floats:
        return np.ones(len(piece)) if name is None else checked_weights(piece, name, self.numbers(piece, name))

    def numbers(self, piece: Table, name: str) -> Floats:
        if name not in self._styles:
            self._styles[name] = survey(self._cells, name, NUMBERS).style
        return cells.numbers(piece, name, self._styles[name])

    def times(self, piece: Table, name: str, like: NDArray[Any], decision: ColumnDecision | None) -> NDArray[Any]:
        """Of the same kind as `like`."""
        are_dates = like.dtype.kind == "M"
        if name not in self._styles:
            is_decided = decision is not None and decision.role in NOTATIONS
            found = decision if decision and is_decided else survey(self._cells, name, DATES if are_dates else NUMBERS)
            self._styles[name] = found.style
        return cells.moments(piece, name, self._styles[name]) if are_dates else self.numbers(piece, name)
