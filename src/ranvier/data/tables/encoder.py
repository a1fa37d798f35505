"""From a user's columns to the float32 matrix that a network reads."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from heapq import nsmallest
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.tables import advice, frames
from ranvier.data.tables.features import (
    CategoryColumn,
    DateColumn,
    Feature,
    NumberColumn,
    TextColumn,
    text_in,
    texts_in,
)
from ranvier.data.tables.parsing import Cells
from ranvier.data.tables.rebuilding import rebuilt
from ranvier.data.tables.roles import USED, ColumnDecision, Overrides, Role, decide_from, note_set_aside
from ranvier.data.tables.table import Table
from ranvier.data.tables.values import spelled
from ranvier.data.tables.words import level_key, name_key
from ranvier.data.text.scorer import Scorer
from ranvier.data.wording import counted, listed

__all__ = ["ColumnEncoder", "Feature"]

Used = NumberColumn | CategoryColumn | DateColumn | TextColumn
_MOST_LINES = 40


@dataclass(frozen=True)
class ColumnEncoder:
    """Each column's role, with the centres and vocabularies learned from the training rows."""

    decisions: dict[str, ColumnDecision]
    used: tuple[Used, ...]
    has_names: bool
    missing: tuple[str, ...]  # the user's own words for a missing value
    scorers: dict[str, Scorer] = field(default_factory=dict)  # of the text columns, once an estimator has learned them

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
        note_set_aside(table, decisions)
        return cls(decisions, used, table.has_names, tuple(sorted(cells.missing)))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.decisions)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        scores = (
            Feature(f"{name}: score {number}", name)
            for name, scorer in self.scorers.items()
            for number in range(1, scorer.outputs + 1)
        )
        return *(feature for column in self.used for feature in column.features), *scores

    @property
    def text_columns(self) -> list[str]:
        return [column.name for column in self.used if isinstance(column, TextColumn)]

    def texts(self, table: Table, name: str) -> list[str]:
        return texts_in(self.matched(table), name)

    def transform(self, x: Any) -> NDArray[np.float32]:
        """(rows, features). A number is NaN where it is missing; a category is its id."""
        if (row := self._single_row(x)) is not None and (encoded := self._encode_row(row)) is not None:
            return np.array([encoded], np.float32)
        cells = self.matched(frames.as_table(x))
        matrix = np.empty((len(cells.table), len(self.features)), np.float32)
        own = (values for column in self.used for values in column.encode(cells))
        scores = (values for name, scorer in self.scorers.items() for values in scorer.scores(texts_in(cells, name)).T)
        for position, values in enumerate(chain(own, scores)):
            matrix[:, position] = values
        _note_unseen(
            ((each, each.unseen(cells)) for each in self.used if isinstance(each, CategoryColumn)), len(matrix)
        )
        return matrix

    def drift(self, table: Table) -> list[str]:
        """A sentence for each missing rate or range that has moved since training by more than chance."""
        cells = self.matched(table)
        return [sentence for column in self.used for sentence in column.drift(cells)]

    def to_record(self) -> dict[str, Any]:
        """Without the scorers, which are saved as tensors."""
        record: dict[str, Any] = json.loads(json.dumps(asdict(replace(self, scorers={}))))
        del record["scorers"]
        # As lists, since JSON does not promise to keep the order of keys.
        record["decisions"] = [[name, decision] for name, decision in record["decisions"].items()]
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> ColumnEncoder:
        decisions, used = dict(record["decisions"]), {column["name"] for column in record["used"]}
        for name, decision in decisions.items():
            if decision["role"] == Role.TEXT and name not in used:  # as in files of versions that set text aside
                decisions[name] = {**decision, "role": Role.IGNORE}
        encoder: ColumnEncoder = rebuilt(cls, {**record, "decisions": decisions, "scorers": {}})
        return encoder

    def __str__(self) -> str:
        return _described(self.decisions)

    def _single_row(self, x: Any) -> Mapping[str, object] | None:
        if type(x) is np.ndarray:
            is_row = x.shape == (1, len(self.columns)) and x.dtype.kind in "biufUO"
            return dict(zip(self.columns, x[0].tolist(), strict=True)) if is_row else None
        return frames.single_row(x) if self.has_names else None

    def _encode_row(self, row: Mapping[str, Any]) -> list[float] | None:
        if self.missing:
            row = {name: None if level_key(spelled(cell)) in self.missing else cell for name, cell in row.items()}
        encoded: list[float] = []
        unseen = []
        for column in self.used:
            cell = row.get(column.name, ...)
            if (features := column.encode_cell(cell)) is not None:
                encoded += features
            elif isinstance(column, CategoryColumn) and type(cell) is str:
                encoded.append(0)
                unseen.append((column, {cell: 1}))
            else:
                return None
        if unseen:
            _note_unseen(unseen, rows=1)
        for name, scorer in self.scorers.items():
            encoded += scorer.scores([text_in(row[name])])[0].tolist()
        return encoded

    def matched(self, table: Table) -> Cells:
        """The used columns, under the names that they had in training."""
        if self.has_names and table.has_names:
            sources = self._by_name(table)
        elif len(table.columns) == len(self.columns):
            sources = dict(zip(self.columns, table.columns, strict=True))
        else:
            raise ValueError(
                f"X has {len(table.columns)} features, but Ranvier is expecting {len(self.columns)} features as "
                "input. Without names on both sides, columns are matched by position."
            )
        columns = {column.name: table.columns[sources[column.name]] for column in self.used}
        return Cells(replace(table, columns=columns), self.missing)

    def _by_name(self, table: Table) -> dict[str, str]:
        spare = [name for name in table.columns if name not in self.decisions]
        alike: dict[str, list[str]] = {}
        for name in spare:
            alike.setdefault(name_key(name), []).append(name)
        sources, absent = {}, []
        for name in (column.name for column in self.used):
            candidates = [name] if name in table.columns else alike.get(name_key(name), [])
            if len(candidates) == 1:
                sources[name] = candidates[0]
            else:
                absent.append(name)
        if absent:
            what = "column" if len(absent) == 1 else "columns"
            hint = advice.nearest(absent[0], spare, otherwise=list(table.columns))
            raise ValueError(f"{table.path or 'X'} lacks the {what} {listed(absent)}, which the model needs. {hint}")
        return sources


def _fitted(cells: Cells, name: str, decision: ColumnDecision) -> Used:
    if decision.role is Role.TEXT:
        return TextColumn.fit(cells, name)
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
    roles = " or ".join(advice.give_role(table, name, role) for role in ("category", "text")) if name else ""
    remedy = f"\nTo use one anyway, give it a role, as in {roles}." if roles else ""
    return f"No column is left to learn from:\n{_described(decisions)}{remedy}"


def _note_unseen(found: Iterable[tuple[CategoryColumn, dict[str, int]]], rows: int) -> None:
    parts = []
    for column, unseen in found:
        if count := sum(unseen.values()):
            examples = [advice.shortened(text) for text in nsmallest(3, unseen, key=lambda text: (-unseen[text], text))]
            part = f"{counted(count, 'row')} of {column.name!r} ({listed(examples)})"
            if count == rows:
                known = list(islice(filter(None, column.levels), 3))
                part += (
                    f", {'which is every row, ' if rows > 1 else ''}where training had values such as {listed(known)}"
                )
            parts.append(part)
    if parts:
        note = f"Categories that were unseen or rare in training are treated as unknown: {'; '.join(parts)}."
        warnings.warn(note, DataNote, stacklevel=3)
