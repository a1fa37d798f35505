"""Puts pieces of one file together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ranvier.data.tables.parsing import Spellings
from ranvier.data.tables.reading.decimals import decimals_of
from ranvier.data.tables.table import NULL, Column, Decimals, Table, Text, Typed
from ranvier.data.tables.values import text_of, unpacked, with_gaps


def joined(pieces: Sequence[Table]) -> Table:
    """It keeps nothing of rows that were left out of them, as a table from `take` does."""
    columns = {name: _column([piece.columns[name] for piece in pieces]) for name in pieces[0].columns}
    return replace(pieces[0], columns=columns, row_numbers=np.concatenate([piece.row_numbers for piece in pieces]))


def _column(parts: Sequence[Column]) -> Column:
    """A reader chooses each piece's kind of column from that piece alone."""
    if all(isinstance(part, Decimals) for part in parts):
        values = np.concatenate([part.values for part in parts if isinstance(part, Decimals)])
        return Decimals(values, packed=[*map(_packed, parts)])
    if any(isinstance(part, Decimals) for part in parts):
        packed = [*map(_packed, parts)]
        return decimals_of(packed) or unpacked(packed)
    typed = [part for part in parts if isinstance(part, Typed)]
    if len(typed) == len(parts):
        absent = [np.zeros(len(part.values), np.bool_) if part.absent is None else part.absent for part in typed]
        return with_gaps(np.concatenate([part.values for part in typed]), np.concatenate(absent))
    found = [Spellings.of(part) for part in parts]
    union = text_of([text for each in found for text in each.texts])
    codes = np.split(union.codes, np.cumsum([len(each.texts) for each in found])[:-1])
    return Text(
        union.spellings, np.concatenate([each.by_row(own, NULL) for each, own in zip(found, codes, strict=True)])
    )


def _packed(column: Column) -> str:
    if isinstance(column, Decimals):
        cells = "\0".join(column.packed)
        return cells if column.rows is None else "\0".join(map(cells.split("\0").__getitem__, column.rows.tolist()))
    text = Spellings.of(column).column
    return "\0".join(map([*text.spellings, ""].__getitem__, text.codes.tolist()))
