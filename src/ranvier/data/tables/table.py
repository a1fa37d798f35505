"""Named columns of cells as the user has them, before anything has been decided about their meaning."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices

NULL = -1
MOST_COLUMNS = 10_000


@dataclass(frozen=True)
class Typed:
    """Booleans, integers, floats or datetime64 values. NaN and NaT are missing, as is whatever `absent` marks."""

    values: NDArray[Any]
    absent: NDArray[np.bool_] | None = None

    def take(self, rows: Indices) -> Typed:
        return Typed(self.values[rows], None if self.absent is None else self.absent[rows])


@dataclass(frozen=True)
class Decimals(Typed):
    """Floats from a text file, with the cells as typed in case those are wanted."""

    packed: Sequence[str] = ()  # the file's cells in pieces, each joined by NUL
    rows: Indices | None = None  # among those cells, if not all

    def take(self, rows: Indices) -> Decimals:
        return Decimals(self.values[rows], packed=self.packed, rows=rows if self.rows is None else self.rows[rows])


@dataclass(frozen=True)
class Text:
    """Each different spelling once, exactly as typed, so that it is parsed once. Some may belong to no row."""

    spellings: Sequence[str]
    codes: NDArray[np.int32]  # each row's position in `spellings`, or NULL

    def take(self, rows: Indices) -> Text:
        return Text(self.spellings, self.codes[rows])


Column = Typed | Text


@dataclass(frozen=True)
class Conventions:
    """What is known about how the cells are written. None leaves it to the cells to show."""

    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()  # besides the usual words


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    row_numbers: Indices  # as the user would look each row up: from 1 at the top of a file, from 0 in a frame
    has_names: bool = True  # otherwise columns are named by position: from "1" in a file, from "0" in an array
    path: str | None = None  # of the file. With one, messages advise options of the command
    conventions: Conventions = Conventions()
    blank_at_end: int = 0  # columns left out of a file with no header: either empty ones or stray separators
    thinning: float = 1  # of a sample: the file has this many rows for each one here

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Indices) -> Table:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def without(self, names: Collection[str]) -> Table:
        return replace(self, columns={name: column for name, column in self.columns.items() if name not in names})


def refuse_too_wide(columns: int, what: str) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(
            f"{what} has {columns:,} columns, and a table may have {MOST_COLUMNS:,}. "
            "Select or combine columns first, or train a Network on an array of numbers."
        )
