"""What each column is for, decided from its values and its name, never from the type that a library gave it."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from numbers import Integral

import numpy as np

from ranvier.checks import one_of
from ranvier.data.notes import DataNote
from ranvier.data.tables import advice, identifiers
from ranvier.data.tables.cells import find_column
from ranvier.data.tables.levels import Levels
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells, Floats, Notation, Style
from ranvier.data.tables.survey import FEW, Survey, are_booleans, survey
from ranvier.data.tables.table import Table
from ranvier.data.wording import counted

_WORDS_IN_TEXT = 5
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff]{2}")  # about one word


class Role(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    TEXT = "text"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"
    IGNORE = "ignore"


USED = frozenset({Role.NUMBER, Role.CATEGORY, Role.DATE, Role.TEXT})
NOTATIONS = {Role.NUMBER: NUMBERS, Role.DATE: DATES}
Overrides = Mapping[str | int, str]


@dataclass(frozen=True)
class ColumnDecision:
    role: Role
    reason: str
    style: Style = Style()  # noqa: RUF009


def decide(table: Table, overrides: Overrides | None = None) -> dict[str, ColumnDecision]:
    """`overrides` gives roles by the column's name, or by its position from 0."""
    return decide_from(Cells(table), overrides)


def decide_from(cells: Cells, overrides: Overrides | None) -> dict[str, ColumnDecision]:
    table = cells.table
    given = _checked(table, {} if overrides is None else overrides)
    decisions = {
        name: _given(cells, name, given[name]) if name in given else _found(cells, name) for name in table.columns
    }
    if not any(decision.role in USED for decision in decisions.values()):
        for name, decision in decisions.items():
            if decision.reason == identifiers.COUNTS_ROWS:
                decisions[name] = ColumnDecision(Role.NUMBER, "like a row number, but there is nothing else to use")
    return decisions


def note_set_aside(table: Table, decisions: Mapping[str, ColumnDecision]) -> None:
    for name, decision in decisions.items():
        if decision.reason == identifiers.COUNTS_ROWS and not table.has_names:
            remedy = f"If it is a measurement, pass {advice.give_role(table, name, Role.NUMBER.value)}."
            warnings.warn(
                f"Column {name!r} seems to count the rows, so it is not used. {remedy}", DataNote, stacklevel=3
            )


def _checked(table: Table, overrides: Overrides) -> dict[str, Role]:
    if not isinstance(overrides, Mapping):
        raise TypeError(f"roles must map columns to roles, as in {{'zip': 'category'}}, not {overrides!r}.")
    names, given = list(table.columns), {}
    for key, role in overrides.items():
        if not isinstance(key, Integral) or (table.has_names and str(key) in table.columns):
            name = find_column(table, str(key), f"the role {role!r}")
        elif -len(names) <= int(key) < len(names):
            name = names[int(key)]
        else:
            raise ValueError(f"roles names position {key}, but there are {counted(len(names), 'column')}, from 0.")
        given[name] = Role(one_of("role", role, [each.value for each in Role]))
    return given


def _given(cells: Cells, name: str, role: Role) -> ColumnDecision:
    style = Style()
    if role in NOTATIONS:
        notation = NOTATIONS[role]
        style = replace(survey(cells, name, notation).style, blanks=(), forgiving=True)
        if not cells.is_typed(name, notation):
            parsed = cells.parse(name, notation, style)
            style = replace(style, convention=parsed.convention)
            if parsed.words.any() and np.isnan(parsed.values).all():
                example = advice.shortened(parsed.spellings.first_row(parsed.words)[1])
                raise ValueError(f"Column {name!r} was given the role {role}, but has only cells such as {example!r}.")
    return ColumnDecision(role, "as you asked", style)


def _found(cells: Cells, name: str) -> ColumnDecision:
    numbers = survey(cells, name, NUMBERS)
    if identifiers.names_a_code(name) and cells.table.has_names and not (numbers.holds and _has_fractions(cells, name)):
        return _of_categories(cells, name, "a code, by its name")
    if numbers.holds:
        return _of_numbers(cells, name, numbers)
    dates = survey(cells, name, DATES)
    if dates.holds:
        return _of_dates(cells, name, dates)
    return _of_categories(cells, name, numbers.remark or dates.remark)


def _has_fractions(cells: Cells, name: str) -> bool:
    values = cells.readable(name, NUMBERS)
    return bool((values > np.floor(values)).any())


def _values(cells: Cells, name: str, notation: Notation, style: Style) -> Floats:
    """Those that are not missing."""
    values = cells.values(name, notation, style)
    return values[~np.isnan(values)]


def _constant(different: int, filled: int, rows: int) -> ColumnDecision | None:
    """One value is still informative if some rows lack it."""
    if filled == 0 or (different == 1 and filled == rows):
        return ColumnDecision(Role.CONSTANT, "the same in every row" if filled else "empty in every row")
    return None


def _reason(*parts: str, filled: int, rows: int) -> str:
    return ", ".join(filter(None, (*parts, f"{rows - filled:,} missing" if filled < rows else "")))


def _of_numbers(cells: Cells, name: str, found: Survey) -> ColumnDecision:
    values, rows = _values(cells, name, NUMBERS, found.style), len(cells.table)
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    if constant := _constant(1 + (low != high), len(values), rows):
        return constant
    if np.isfinite([low, high]).all() and (values == np.floor(values)).all():
        if low >= 19000101 and high <= 20991231 and not cells.parse(name, DATES, Style()).words.any():
            return _of_dates(cells, name, Survey(True, "written as year, month and day"))
        if reason := identifiers.among_whole_numbers(cells, name, values):
            return ColumnDecision(Role.IDENTIFIER, reason)
    extent = "true or false" if are_booleans(cells, name) else f"from {low:.7g} to {high:.7g}"
    return ColumnDecision(Role.NUMBER, _reason(extent, found.remark, filled=len(values), rows=rows), found.style)


def _of_dates(cells: Cells, name: str, found: Survey) -> ColumnDecision:
    values, rows = _values(cells, name, DATES, found.style), len(cells.table)
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    if constant := _constant(1 + (low != high), len(values), rows):
        return constant
    first, last = (np.datetime64(int(moment), "us").astype("datetime64[D]") for moment in (low, high))
    parts = f"from {first} to {last}", found.style.convention or "", found.remark
    return ColumnDecision(Role.DATE, _reason(*parts, filled=len(values), rows=rows), found.style)


def _of_categories(cells: Cells, name: str, remark: str) -> ColumnDecision:
    levels, rows = Levels.of(cells, name), len(cells.table)
    different, filled = len(levels.keys), int(levels.counts.sum())
    if constant := _constant(different, filled, rows):
        return constant
    if different > min(FEW, 0.9 * rows) and 2 * different > filled and _words_in(levels.keys) >= _WORDS_IN_TEXT:
        return ColumnDecision(Role.TEXT, f"sentences, {different:,} different in {counted(rows, 'row')}")
    if reason := identifiers.among_levels(name, levels, rows):
        return ColumnDecision(Role.IDENTIFIER, f"{reason}: {different:,} different in {counted(rows, 'row')}")
    return ColumnDecision(Role.CATEGORY, _reason(counted(different, "level"), remark, filled=filled, rows=rows))


def _words_in(keys: list[str]) -> float:
    sample = keys[:: len(keys) // 200 + 1]
    return sum(key.count(" ") + 1 + len(_UNSPACED_SCRIPT.findall(key)) for key in sample) / len(sample)
