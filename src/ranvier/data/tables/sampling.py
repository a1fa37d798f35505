"""Draws a sample of a table that comes in pieces, from which everything but the weights of a model is settled.

Each row gets a random ticket, and the lowest tickets win: overall, and within each value of any column that has few.
So a rare class or category is there wherever in the file it lies. A row's weight is the inverse of its chance of being
drawn, which keeps weighted scores and totals unbiased.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.tables.features import MOST_LEVELS
from ranvier.data.tables.joining import joined
from ranvier.data.tables.parsing import Floats
from ranvier.data.tables.table import NULL, Column, Decimals, Table, Text

FEWEST_ROWS, MOST_ROWS = 5000, 400_000
_PIECES = 6  # a sample takes about as much memory as these
_ROWS_OF_A_VALUE = 8  # so that two are left when some are set aside
_CLASS_SHARE = 1 / 20  # of an equal share


class Drawn(NamedTuple):
    table: Table  # in the file's order
    weights: Floats  # 1, or less for a row that its rare value helped in
    rows: int  # of the file


class Sampler:
    """Keeps more rows of each value of `target`, so that a rare class can be scored. Without `rare`, it is uniform.

    Rows with a `wanted` number are always drawn.
    """

    def __init__(self, seed: int, target: str | None = None, rare: bool = True, wanted: Sequence[int] = ()) -> None:
        self._generator, self._target, self._rare = np.random.default_rng([seed, *b"sample"]), target, rare
        self._wanted = wanted
        self._pool: list[tuple[Table, Floats]] = []
        self._varied: set[str] = set()  # columns in which only being missing counts as a value
        self._size = self._rows = self._waiting = 0
        self._bar = 1.0  # that any ticket wins below

    def add(self, piece: Table) -> None:
        self._size = self._size or min(max(_PIECES * len(piece), FEWEST_ROWS), MOST_ROWS)
        self._rows += len(piece)
        tickets = self._generator.random(len(piece))
        tickets[np.isin(piece.row_numbers, self._wanted)] = 0
        if len(kept := np.flatnonzero(tickets <= self._bars(piece, tickets)[0])):
            self._pool.append((joined([piece.take(kept)]), tickets[kept]))
            self._waiting += len(kept)
        if self._waiting > self._size:
            self._thin()

    def drawn(self) -> Drawn:
        bars = self._thin()
        ((table, tickets),) = self._pool
        kept = np.flatnonzero(tickets < bars)  # the ticket at a bar only marks it
        return Drawn(replace(joined([table.take(kept)]), thinning=1 / self._bar), self._bar / bars[kept], self._rows)

    def _thin(self) -> Floats:
        """Gives the bars of the rows that stay."""
        table, tickets = joined([each for each, _ in self._pool]), np.concatenate([each for _, each in self._pool])
        self._pool, self._waiting = [], 0
        if len(tickets) > self._size:
            self._bar = float(np.partition(tickets, self._size)[self._size])
        bars, levels = self._bars(table, tickets)
        while len(kept := np.flatnonzero(tickets <= bars)) > 2 * self._size and levels:
            most = max(levels.values())
            self._varied |= {name for name, count in levels.items() if 2 * count > most}
            bars, levels = self._bars(table, tickets)
        self._pool.append((joined([table.take(kept)]), tickets[kept]))
        return bars[kept]

    def _bars(self, table: Table, tickets: Floats) -> tuple[Floats, dict[str, int]]:
        """What each row's ticket has to be below, and the number of values in each input whose values count."""
        bars, levels, order = np.full(len(table), self._bar), {}, np.argsort(tickets)
        for name, column in table.columns.items() if self._rare else ():
            codes = None if name in self._varied else _codes(column)
            if codes is None:
                self._varied.add(name)
                codes = _is_missing(column).astype(np.intp)
            counts, wanted = np.bincount(codes), _ROWS_OF_A_VALUE
            if name not in self._varied and name == self._target:
                wanted = max(wanted, int(_CLASS_SHARE * self._size / np.count_nonzero(counts)))
            elif name not in self._varied:
                levels[name] = int(np.count_nonzero(counts))
            elif len(counts) == 1:
                continue
            ranked = order[np.argsort(codes.astype(np.uint16)[order], kind="stable")]
            marks = ranked[np.minimum(np.cumsum(counts) - counts + wanted, len(ranked) - 1)]
            np.maximum(bars, np.where(counts > wanted, tickets[marks], 1)[codes], out=bars)
        return bars, levels


def _codes(column: Column) -> Indices | None:
    """A small number for each row's value, unless the values are many."""
    if isinstance(column, Text):
        return (column.codes - NULL).astype(np.intp) if len(column.spellings) <= MOST_LEVELS else None
    if isinstance(column, Decimals) or len(distinct := np.unique(column.values)) > MOST_LEVELS:
        return None
    return np.where(_is_missing(column), 0, distinct.searchsorted(column.values) + 1)


def _is_missing(column: Column) -> NDArray[np.bool_]:
    if isinstance(column, Text):
        return np.equal(column.codes, NULL)
    gaps: NDArray[np.bool_] = column.values != column.values
    return gaps if column.absent is None else gaps | column.absent
