"""The columns of a table that hold the answers."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.tables import cells
from ranvier.data.tables.table import Table, Typed
from ranvier.data.tables.words import folded, level_key
from ranvier.data.targets import UNKNOWN, Label
from ranvier.data.tasks import Decision, Task, infer_task, is_ordered_score
from ranvier.data.wording import counted, listed

_PLAIN_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_MOST_CLASSES, _FEW_CLASSES = 1000, 20


class Truth(NamedTuple):
    rows: Indices  # those that have a target
    y: NDArray[Any]  # for those rows: class numbers or UNKNOWN, or (rows, targets) of quantities
    unknown: list[Label]


@dataclass(frozen=True)
class Target:
    names: tuple[str, ...]
    classes: tuple[Label, ...] = ()  # in order; none for regression

    @property
    def task(self) -> Task:
        return Task.CLASSIFICATION if self.classes else Task.REGRESSION

    def read(self, table: Table) -> Truth:
        if self.classes:
            codes, labels = _labels(table, self.names[0])
            numbers = self._class_numbers(labels, table)
            unknown = [label for label, number in zip(labels, numbers, strict=True) if number == UNKNOWN]
            y, is_missing = np.array([*numbers, UNKNOWN], np.intp)[codes], codes < 0
        else:
            y, unknown = np.column_stack([cells.numbers(table, name) for name in self.names]), []
            is_missing = np.count_nonzero(~np.isfinite(y), axis=1) > 0
        names = " or ".join(map(repr, self.names))
        if is_missing.all():
            raise ValueError(f"Every row of {table.path} lacks {names}.")
        if is_missing.any():
            warnings.warn(f"Skipped {counted(is_missing.sum(), 'row')} with no {names}.", DataNote, stacklevel=2)
        return Truth(np.flatnonzero(~is_missing), y[~is_missing], unknown)

    def class_called(self, label: Label) -> int:
        return self._match([label], _bare_meaning)[0]

    def _class_numbers(self, labels: list[Label], table: Table) -> list[int]:
        close, loose = self._match(labels, _meaning), self._match(labels, _bare_meaning)
        numbers = [near if near != UNKNOWN else far for near, far in zip(close, loose, strict=True)]
        if set(numbers) == {UNKNOWN}:
            raise ValueError(
                f"The model knows none of the labels in {table.path}: {listed(labels)}. "
                f"Its classes are {listed(self.classes)}."
            )
        guesses = zip(labels, close, numbers, strict=True)
        if taken := [f"{label!r} as {self.classes[number]!r}" for label, near, number in guesses if near != number]:
            warnings.warn(f"Read the label {', '.join(taken)}.", DataNote, stacklevel=3)
        return numbers

    def _match(self, labels: Iterable[Label], meaning: Callable[[Label], str]) -> list[int]:
        """Each label's own class, or else the only one with its meaning."""
        numbers: dict[str, int] = {}
        for number, each in enumerate(self.classes):
            numbers[meaning(each)] = UNKNOWN if meaning(each) in numbers else number
        exact = {str(each): number for number, each in enumerate(self.classes)}
        return [exact.get(str(label), numbers.get(meaning(label), UNKNOWN)) for label in labels]


def decide_target(table: Table, names: Sequence[str], task: Task | None) -> tuple[Target, Decision]:
    """A given task overrules what the cells suggest."""
    if len(names) > 1 and task is Task.CLASSIFICATION:
        raise ValueError(f"Classification takes one target, not {listed(names)}. Train a model for each.")
    decision = Decision(task, "--task says so") if task else _infer(table, names)
    if decision.task is Task.CLASSIFICATION:
        return Target(tuple(names), _classes(table, names[0])), decision
    for name in names:
        if not cells.holds_numbers(table, name):
            raise ValueError(f"{name!r} holds {listed(_labels(table, name)[1][:3])}, but regression needs numbers.")
        values = cells.numbers(table, name)
        if len(np.unique(values[np.isfinite(values)])) < 2:
            raise ValueError(f"{name!r} is the same in every row, so there is nothing to learn.")
    return Target(tuple(names)), decision


def row_weights(table: Table, name: str | None) -> NDArray[np.float64]:
    if name is None:
        return np.ones(len(table))
    weights = cells.numbers(table, name) if cells.holds_numbers(table, name) else np.full(len(table), np.nan)
    if not checked_weights(table, name, weights).any():
        raise ValueError(f"Every weight in {name!r} is 0.")
    return weights


def checked_weights(table: Table, name: str, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(bad := table.row_numbers[~np.isfinite(weights) | (weights < 0)]):
        raise ValueError(f"The weight in {name!r} must be a number of at least 0, and in row {bad[0]:,} it is not.")
    return weights


def _infer(table: Table, names: Sequence[str]) -> Decision:
    name = names[0]
    if len(names) > 1:
        return Decision(Task.REGRESSION, f"there are {len(names)} targets")
    if not cells.holds_numbers(table, name):
        return Decision(Task.CLASSIFICATION, f"{name!r} holds {counted(len(_labels(table, name)[1]), 'label')}")
    values = cells.numbers(table, name)
    values = values[np.isfinite(values)]
    if is_ordered_score(values):
        return Decision(Task.REGRESSION, f"{name!r} is a score from {values.min():.0f} to {values.max():.0f}")
    if len(distinct := np.unique(values)) <= 2:
        return Decision(Task.CLASSIFICATION, f"{name!r} has {counted(len(distinct), 'value')}")
    task, reason = infer_task(values)
    return Decision(task, reason.replace("the labels", f"the values of {name!r}"))


def _classes(table: Table, name: str) -> tuple[Label, ...]:
    codes, labels = _labels(table, name)
    if not labels:
        raise ValueError(f"{name!r} is empty in every row, so there is nothing to learn.")
    if len(labels) == 1:
        remedy = " If the empty cells are the other, fill them in." if (codes < 0).any() else ""
        raise ValueError(f"{name!r} has only one class, {labels[0]!r}. Classification needs at least two.{remedy}")
    rows = np.count_nonzero(codes >= 0)
    if len(labels) > _MOST_CLASSES or len(labels) > max(_FEW_CLASSES, rows / 2) or len(labels) == rows > 2:
        raise ValueError(
            f"{name!r} has {len(labels):,} different values in {rows:,} rows, such as {listed(labels[:3])}. "
            "That is too many to learn as classes. Is it the right --target?"
        )
    return tuple(sorted(labels))


def _labels(table: Table, name: str) -> tuple[NDArray[np.int32], list[Label]]:
    """Each row's position among the labels. They are integers or booleans where that keeps their spelling."""
    column, (codes, levels) = table.columns[name], cells.categories(table, name)
    if isinstance(column, Typed) and column.values.dtype.kind == "b":
        return codes, [level.lower() == "true" for level in levels]
    return codes, [*map(int, levels)] if all(map(_PLAIN_WHOLE.fullmatch, levels)) else [*levels]


def _meaning(label: Label) -> str:
    return folded(str(label))


def _bare_meaning(label: Label) -> str:
    """Without what may be left of a sentence or a quotation. A sign, as in 'A+', is part of the label."""
    return level_key(str(label).strip().rstrip(".,;").strip("'\""))
