"""Rows within a table that add up the rows above them."""

import re
from warnings import warn

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.tables.parsing import NUMBERS, Cells, Floats
from ranvier.data.tables.table import Table, Text
from ranvier.data.wording import counted, listed

_LABEL = re.compile(r"\b(?:sub)?totals?\b", re.IGNORECASE)
_LABEL_COLUMNS = 3
_ROUNDING = 1e-5


def without_subtotals(table: Table) -> Table:
    """The label is not enough, since 'Total' is also a brand and a kind of operation. The sums must be right too."""
    labelled = np.zeros(len(table), np.bool_)
    for column in list(table.columns.values())[:_LABEL_COLUMNS]:
        if isinstance(column, Text) and "total" in "\0".join(column.spellings).lower():
            labelled |= np.array([*(bool(_LABEL.search(text)) for text in column.spellings), False])[column.codes]
    if not labelled.any():
        return table
    cells, rows = Cells(table), np.flatnonzero(labelled)
    for name in table.columns:
        if _are_sums(cells.readable(name, NUMBERS), labelled).mean() > 0.5:
            where = listed(table.row_numbers[rows].tolist())
            warn(f"Passed over {counted(len(rows), 'subtotal')} in {table.path}: row {where}.", DataNote, stacklevel=3)
            return table.take(np.flatnonzero(~labelled))
    return table


def _are_sums(values: Floats, labelled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each labelled row, whether it adds up several rows since the last such row, or since the top."""
    parts = np.where(labelled | ~np.isfinite(values), 0, values)
    found = np.zeros(np.count_nonzero(labelled), np.bool_)
    with np.errstate(over="ignore", invalid="ignore"):
        totals, counts = np.cumsum(parts)[labelled], np.cumsum(parts != 0)[labelled]
        for total, count in (totals, counts), (np.diff(totals, prepend=0), np.diff(counts, prepend=0)):
            found |= (count > 1) & (total != 0) & np.isclose(values[labelled], total, rtol=_ROUNDING)
    return found
