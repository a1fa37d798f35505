"""What each column of a table of readings is for."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ranvier.data.notes import DataNote
from ranvier.data.series.clock import Clock, find_time
from ranvier.data.tables.cells import find_column, holds_numbers
from ranvier.data.tables.parsing import NUMBERS, Cells, Style
from ranvier.data.tables.roles import Overrides, Role, decide_from
from ranvier.data.tables.survey import survey
from ranvier.data.tables.table import Table
from ranvier.data.wording import listed

Names = str | int | Sequence[str | int]
_INPUTS = (Role.NUMBER, Role.CATEGORY)


@dataclass(frozen=True)
class Layout:
    targets: tuple[str, ...]
    styles: tuple[Style, ...]  # of the targets
    clock: Clock
    series: tuple[str, ...]
    past: dict[str, Role]  # columns that are known only once their step has come
    known: dict[str, Role]
    missing: tuple[str, ...]  # the user's own words for a missing value

    @classmethod
    def fit(
        cls,
        table: Table,
        target: Names,
        time: Names | None,
        series: Names | None,
        known: Names,
        roles: Overrides | None,
    ) -> Self:
        """`time` is None to look for one, and False to take the rows in their order."""
        given = {"target": target, "time": () if time is False else time, "series": series, "known": known}
        named = {what: _columns(table, names, what) for what, names in given.items()}
        if not named["target"]:
            raise ValueError(f"Name the column to forecast with {option(table, 'target')}: {listed([*table.columns])}.")
        if twice := [name for name, count in Counter(sum(named.values(), ())).items() if count > 1]:
            uses = " and ".join(option(table, what) for what, names in named.items() if twice[0] in names)
            raise ValueError(f"{twice[0]!r} is given for {uses}, but a column can have only one use.")
        cells = Cells(table)
        styles = tuple(_style_of_target(cells, name) for name in named["target"])
        decisions = decide_from(cells, roles)
        taken = {*named["target"], *named["series"], *named["known"]}
        free = {name: each for name, each in decisions.items() if name not in taken and each.role is not Role.IGNORE}
        clock = Clock.fit(cells, find_time(cells, free, named["series"]) if time is None else named["time"], decisions)
        if time is None and not clock.hands:
            note = "No column seems to hold times, so the first row is taken as the oldest."
            warnings.warn(f"{note} If one does, name it with {option(table, 'time')}.", DataNote, stacklevel=3)
        past = {name: each.role for name, each in free.items() if each.role in _INPUTS and name not in clock.columns}
        ahead = {name: _role_of_known(table, name, decisions[name].role) for name in named["known"]}
        return cls(named["target"], styles, clock, named["series"], past, ahead, tuple(sorted(cells.missing)))

    def unused(self, name: str) -> str:
        """Changed, if need be, so that it is not that of a target or of the series."""
        return self.unused(f"{name}_") if name in (*self.targets, *self.series) else name

    def cells(self, table: Table, needed: Iterable[str]) -> Cells:
        """Those columns, under the names that they had in training."""
        columns = {name: table.columns[find_column(table, name, "the model")] for name in needed}
        return Cells(replace(table, columns=columns, has_names=True), self.missing)


def option(table: Table, name: str) -> str:
    """As the user would write it: for the command if the table is a file, and otherwise for Python."""
    return f"--{name}" if table.path else f"{name}="


def _columns(table: Table, names: Names | None, what: str) -> tuple[str, ...]:
    each = () if names is None else names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(dict.fromkeys(find_column(table, str(name), option(table, what)) for name in each))


def _style_of_target(cells: Cells, name: str) -> Style:
    if not (found := survey(cells, name, NUMBERS)).holds:
        held = listed(cells.spellings(name).texts[:3]) or "nothing"
        raise ValueError(f"{name!r} holds {held}, but only numbers can be forecast.")
    return found.style


def _role_of_known(table: Table, name: str, found: Role) -> Role:
    """It is used even if it looks constant, or like a row number."""
    return found if found in _INPUTS else Role.NUMBER if holds_numbers(table, name) else Role.CATEGORY
