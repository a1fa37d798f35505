"""One column of a table, found by its name and read as numbers, dates or categories."""

import re

import numpy as np
from numpy.typing import NDArray

from ranvier.data.tables import advice
from ranvier.data.tables.levels import Levels
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Floats, Style
from ranvier.data.tables.survey import are_booleans, survey
from ranvier.data.tables.table import Table
from ranvier.data.tables.words import name_key
from ranvier.data.wording import counted, listed


def numbers(table: Table, name: str, style: Style | None = None) -> Floats:
    """NaN where a cell is missing. A stray word is an error, unless the style in the column's decision forgives it."""
    cells = Cells(table)
    return cells.values(name, NUMBERS, style or survey(cells, name, NUMBERS).style)


def moments(table: Table, name: str, style: Style | None = None) -> NDArray[np.datetime64]:
    """NaT where a cell is missing. Times with a zone are given in UTC."""
    cells = Cells(table)
    values = cells.values(name, DATES, style or survey(cells, name, DATES).style)
    return np.nan_to_num(values, nan=np.iinfo(np.int64).min).astype(np.int64).view("datetime64[us]")


def categories(table: Table, name: str) -> tuple[NDArray[np.int32], list[str]]:
    """Each row's position among the levels, or -1 where it is missing, and the levels."""
    levels = Levels.of(Cells(table), name)
    return levels.codes(), levels.names


def holds_numbers(table: Table, name: str) -> bool:
    """True despite a stray word, which `numbers` then names. Booleans, codes and scales such as '4+' do not count."""
    cells = Cells(table)
    return survey(cells, name, NUMBERS).holds and not are_booleans(cells, name)


def find_column(table: Table, name_or_position: str, what: str) -> str:
    """`what` says what the column is wanted for, as in 'the target'."""
    if name_or_position in table.columns:
        return name_or_position
    names, wanted = list(table.columns), name_key(name_or_position)
    alike = [name for name in names if name_key(name) == wanted]
    if len(alike) > 1:
        raise ValueError(f"{name_or_position!r}, given for {what}, could be any of {listed(alike)}. Spell it exactly.")
    if alike:
        return alike[0]
    where = table.path or "The table"
    if re.fullmatch(r"-?\d{1,9}", position := {"first": "1", "last": "-1"}.get(wanted, wanted)):
        if 1 <= abs(index := int(position)) <= len(names):
            return names[index - 1 if index > 0 else index]
        raise ValueError(
            f"{where} has {counted(len(names), 'column')}, counted from 1, so {what} cannot be {position}."
        )
    hint = advice.nearest(name_or_position, names, otherwise=names)
    if not table.has_names:
        hint = f"Its columns have no names: give a position from 1 to {len(names)}, or 'last'."
    raise ValueError(f"{where} has no column {name_or_position!r} for {what}. {hint}")
