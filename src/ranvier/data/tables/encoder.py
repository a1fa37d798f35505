"""From a user's columns to the float32 matrix that a network reads."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.tables import advice, frames
from ranvier.data.tables.features import CategoryColumn, DateColumn, Feature, NumberColumn
from ranvier.data.tables.parsing import NUMBERS, Cells, declared_values
from ranvier.data.tables.rebuilding import rebuilt
from ranvier.data.tables.roles import USED, ColumnDecision, Overrides, Role, decide_from, note_text_set_aside
from ranvier.data.tables.table import Table
from ranvier.data.tables.words import folded, level_key
from ranvier.data.wording import counted, listed

__all__ = ["ColumnEncoder", "Feature"]

_MOST_LINES = 40


@dataclass(frozen=True)
class ColumnEncoder:
    """Each column's role, with the centres and vocabularies learned from the training rows."""

    decisions: dict[str, ColumnDecision]
    used: tuple[NumberColumn | CategoryColumn | DateColumn, ...]
    has_names: bool
    missing: tuple[str, ...]  # the user's own words for a missing value

    def __post_init__(self) -> None:
        names = [name for name, decision in self.decisions.items() if decision.role in USED]
        if not names or names != [column.name for column in self.used]:
            raise ValueError("The encoded columns do not match the columns' roles.")

    @classmethod
    def fit(cls, table: Table, roles: Overrides | None = None) -> ColumnEncoder:
        cells = Cells(table)
        decisions = decide_from(cells, roles)
        used = tuple(_fitted(cells, name, decision) for name, decision in decisions.items() if decision.role in USED)
        if not used:
            raise ValueError(_nothing_to_use(table, decisions))
        note_text_set_aside(table, decisions)
        return cls(decisions, used, table.has_names, tuple(table.conventions.missing))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.decisions)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for column in self.used for feature in column.features)

    def transform(self, x: Any) -> NDArray[np.float32]:
        """(rows, features). A number is NaN where it is missing; a category is its id."""
        if (row := self._single_row(x)) is not None and (encoded := self._encode_row(row)) is not None:
            return np.array([encoded], np.float32)
        cells = self._matched(frames.as_table(x))
        matrix = np.empty((len(cells.table), len(self.features)), np.float32)
        for position, values in enumerate(values for column in self.used for values in column.encode(cells)):
            matrix[:, position] = values
        _note_unseen(cells, (column for column in self.used if isinstance(column, CategoryColumn)))
        return matrix

    def drift(self, table: Table) -> list[str]:
        """A sentence for each missing rate or range that has moved since training by more than chance."""
        cells = self._matched(table)
        return [sentence for column in self.used for sentence in column.drift(cells)]

    def to_record(self) -> dict[str, Any]:
        record: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        # As lists, since JSON does not promise to keep the order of keys.
        record["decisions"] = [[name, decision] for name, decision in record["decisions"].items()]
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> ColumnEncoder:
        encoder: ColumnEncoder = rebuilt(cls, {**record, "decisions": dict(record["decisions"])})
        return encoder

    def __str__(self) -> str:
        return _described(self.decisions)

    def _single_row(self, x: Any) -> Mapping[str, object] | None:
        if type(x) is np.ndarray:
            is_row = x.shape == (1, len(self.columns)) and x.dtype.kind in "biufUO"
            return dict(zip(self.columns, x[0].tolist(), strict=True)) if is_row else None
        return frames.single_row(x) if self.has_names else None

    @cached_property
    def _declared_missing(self) -> tuple[frozenset[str], frozenset[object]]:
        keys = frozenset(map(level_key, self.missing))
        return keys, frozenset(declared_values(keys, NUMBERS))

    def _encode_row(self, row: Mapping[str, object]) -> list[float] | None:
        encoded: list[float] = []
        keys, values = self._declared_missing
        for column in self.used:
            cell = row.get(column.name, ...)
            if keys and not isinstance(cell, str | int | float | None):
                return None
            if keys and (level_key(cell) in keys if isinstance(cell, str) else cell in values):
                cell = None
            if (features := column.encode_cell(cell)) is None:
                return None
            encoded += features
        return encoded

    def _matched(self, table: Table) -> Cells:
        """The used columns, under the names that they had in training."""
        if self.has_names and table.has_names:
            sources = self._by_name(table)
        elif len(table.columns) == len(self.columns):
            sources = dict(zip(self.columns, table.columns, strict=True))
        else:
            raise ValueError(
                f"X has {len(table.columns)} features, but the model is expecting {len(self.columns)} features as "
                "input. Without names on both sides, columns are matched by position."
            )
        columns = {column.name: table.columns[sources[column.name]] for column in self.used}
        return Cells(replace(table, columns=columns), self.missing)

    def _by_name(self, table: Table) -> dict[str, str]:
        spare = [name for name in table.columns if name not in self.decisions]
        alike: dict[str, list[str]] = {}
        for name in spare:
            alike.setdefault(folded(name), []).append(name)
        sources, absent = {}, []
        for name in (column.name for column in self.used):
            candidates = [name] if name in table.columns else alike.get(folded(name), [])
            if len(candidates) == 1:
                sources[name] = candidates[0]
            else:
                absent.append(name)
        if absent:
            what = "column" if len(absent) == 1 else "columns"
            hint = advice.nearest(absent[0], spare, otherwise=list(table.columns))
            raise ValueError(f"{table.path or 'X'} lacks the {what} {listed(absent)}, which the model needs. {hint}")
        return sources


def _fitted(cells: Cells, name: str, decision: ColumnDecision) -> NumberColumn | CategoryColumn | DateColumn:
    if decision.role is Role.CATEGORY:
        return CategoryColumn.fit(cells, name)
    return (NumberColumn if decision.role is Role.NUMBER else DateColumn).fit(cells, name, decision.style)


def _described(decisions: Mapping[str, ColumnDecision]) -> str:
    """Of a wide table, the columns that were set aside come first, since they are the surprises."""
    names = list(decisions)
    if len(names) > _MOST_LINES:
        names = sorted(names, key=lambda name: (decisions[name].role in USED, decisions[name].role is Role.NUMBER))
    shown, hidden = names[:_MOST_LINES], names[_MOST_LINES:]
    width = max(map(len, shown), default=0)
    lines = [f"{name:{width}}  {decisions[name].role:10}  {decisions[name].reason}" for name in shown]
    if hidden:
        roles = [decisions[name].role for name in hidden]
        tally = ", ".join(f"{roles.count(role):,} {role}" for role in Role if role in roles)
        lines.append(f"and {counted(len(hidden), 'more column')}: {tally}")
    return "\n".join(lines)


def _nothing_to_use(table: Table, decisions: Mapping[str, ColumnDecision]) -> str:
    if not decisions:
        return "There are no columns to learn from."
    if len(table) < 2:
        return f"Nothing can be learned from {counted(len(table), 'sample')}: at least two rows are needed."
    name = next((name for name, decision in decisions.items() if decision.role is not Role.CONSTANT), None)
    remedy = f"\nTo use one anyway, give it a role, as in {advice.give_role(table, name, 'category')}." if name else ""
    return f"No column is left to learn from:\n{_described(decisions)}{remedy}"


def _note_unseen(cells: Cells, columns: Iterable[CategoryColumn]) -> None:
    parts = []
    for column in columns:
        if unseen := column.unseen(cells):
            count, rows = sum(unseen.values()), len(cells.table)
            examples = [advice.shortened(text) for text in sorted(unseen, key=lambda text: (-unseen[text], text))[:3]]
            part = f"{counted(count, 'row')} of {column.name!r} ({listed(examples)})"
            if count == rows and (known := [level for level in column.levels if level is not None]):
                part += f", which is all of them: training had values such as {listed(known[:3])}"
            parts.append(part)
    if parts:
        note = f"Categories that were unseen or rare in training are treated as unknown: {'; '.join(parts)}."
        warnings.warn(note, DataNote, stacklevel=3)
