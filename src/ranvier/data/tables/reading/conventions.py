"""Has every piece of a file read its numbers and dates as the whole file would."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from ranvier.data.notes import DataNote
from ranvier.data.tables.dates import DAY_FIRST
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Notation
from ranvier.data.tables.table import Conventions, Table, Text

_GLANCE = 10  # spellings


def in_one_convention(read: Callable[[], Iterator[Table]], known: Conventions) -> Iterator[Table]:
    """A piece may hold only days up to the 12th, say. The file is then searched, once, for a cell that settles it."""
    unsearched = [notation for notation in (NUMBERS, DATES) if notation.stated(known) is None]
    for piece in read():
        for notation in [each for each in unsearched if _leaves_open(piece, each)]:
            unsearched.remove(notation)
            with warnings.catch_warnings(action="ignore", category=DataNote):
                shown = next(filter(None, (Cells(each).shown(notation) for each in chain([piece], read()))), None)
            if shown and notation is DATES:
                known = replace(known, day_first=shown == DAY_FIRST)
            elif shown:
                known = replace(known, decimal="." if shown == "." else ",")
        yield replace(piece, conventions=known)


def _leaves_open(piece: Table, notation: Notation) -> bool:
    return any(
        notation.share_of(texts[:: len(texts) // _GLANCE + 1])
        and notation.shown_by(texts) is None
        and any(map(notation.is_ambiguous, texts))
        for texts in (column.spellings for column in piece.columns.values() if isinstance(column, Text))
    )
