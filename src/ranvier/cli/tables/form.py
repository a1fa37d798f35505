"""The form of the file that a model was trained on, so that later files can be read the same way."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from ranvier.assessment.trial import Cases, Estimator
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.output import Result, exhibit
from ranvier.data.tables import grouping
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.data.tables.rebuilding import rebuilt
from ranvier.data.tables.table import Table, Typed
from ranvier.data.tables.targets import Truth, row_weights
from ranvier.data.tables.words import name_key
from ranvier.data.wording import counted, listed
from ranvier.estimators import TableClassifier, TableRegressor

_KEY = "command"


@dataclass(frozen=True)
class Memo:
    """What `train` saves in a model's metadata."""

    columns: tuple[str, ...]  # of the file, in order
    targets: tuple[str, ...] = ()
    had_header: bool = True
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    metric: str | None = None
    positive: str | None = None

    def attach(self, model: Estimator) -> None:
        model.metadata[_KEY] = {key: [*each] if isinstance(each, tuple) else each for key, each in asdict(self).items()}


@dataclass(frozen=True)
class Form:
    memo: Memo
    encoder: ColumnEncoder

    @classmethod
    def of(cls, model: object) -> Form:
        if not isinstance(model, TableClassifier | TableRegressor):
            raise TypeError(f"The command cannot run a {type(model).__name__}. Use it from Python, with ranvier.load.")
        # A model saved from Python has no memo. Its metadata is the user's own, and may use this key for another thing.
        with suppress(LookupError, TypeError):
            return cls(rebuilt(Memo, model.metadata[_KEY]), model.encoder_)
        return cls(Memo(model.encoder_.columns, tuple(model.target_names_)), model.encoder_)

    def shown(self) -> Result:
        return exhibit(lambda report: report.roles(self._roles()))

    def _roles(self) -> list[tuple[str, str, str]]:
        """Of every column in the file, with the reason."""
        memo = self.memo
        roles = dict.fromkeys(memo.columns, ("ignore", "left out with --drop"))
        roles |= {name: (str(each.role), each.reason) for name, each in self.encoder.decisions.items()}
        roles |= dict.fromkeys(filter(None, [memo.weight]), ("weight", "how much each row counts"))
        roles |= dict.fromkeys(memo.targets, ("target", "what is predicted"))
        uses = {memo.group: "; equal values stay on one side of the split", memo.time: "; puts the rows in order"}
        return [(name, role, reason + uses.get(name, "")) for name, (role, reason) in roles.items()]

    def read(self, path: Path, options: ReadOptions) -> Table:
        return read_table(path, self.reading(options))

    def reading(self, options: ReadOptions) -> ReadOptions:
        header = False if options.header is None and not self.memo.had_header else options.header
        conventions = replace(options.conventions, missing=(*options.conventions.missing, *self.encoder.missing))
        return replace(options, header=header, conventions=conventions)

    def lined_up(self, table: Table) -> Table:
        """Under the names that the columns had in training. Without names on both sides, position decides."""
        if table.has_names and self.encoder.has_names:
            return table
        every, inputs = self.memo.columns, [name for name in self.memo.columns if name not in self.memo.targets]
        filled, blank = len(table.columns), Typed(np.full(len(table), np.nan))
        fitting = [
            each for each in (every, inputs, self.encoder.columns) if 0 <= len(each) - filled <= table.blank_at_end
        ]
        if table.blank_at_end and len({tuple(names[:filled]) for names in fitting}) > 1:
            raise ValueError(
                f"Every row of {table.path} ends in an empty cell, so it is unclear whether it holds the target. "
                "Remove the target's column, or any separator after the last column."
            )
        if fitting:
            columns = zip(fitting[0], chain(table.columns.values(), repeat(blank)), strict=False)
            return replace(table, columns=dict(columns), has_names=True)
        without = f", or {len(inputs):,} without the target" if len(inputs) < len(every) else ""
        raise ValueError(
            f"{table.path} has {counted(len(table.columns), 'column')}, but training had {len(every):,}{without}. "
            "With no names to go by, columns are matched by position."
        )

    def inputs(self, table: Table) -> Table:
        """Of a table that is lined up. A model with no names takes exactly its own columns."""
        if self.encoder.has_names:
            return table
        return replace(table, columns={name: table.columns[name] for name in self.encoder.columns}, has_names=False)

    def targets(self, table: Table) -> tuple[str, ...]:
        names = tuple(filter(None, (named(table, each) for each in self.memo.targets)))
        if len(names) < len(self.memo.targets):
            raise ValueError(f"{table.path} lacks the target, {listed(self.memo.targets)}, so it cannot be scored.")
        return names

    def cases(self, table: Table, truth: Truth) -> Cases:
        table, memo = table.take(truth.rows), self.memo
        weight, group, time = (named(table, each) for each in (memo.weight, memo.group, memo.time))
        times = grouping.times(table, time, self.encoder.decisions.get(memo.time or time)) if time else None
        groups = grouping.named_groups(table, group).groups if group else None
        return Cases(self.inputs(table), truth.y, Sample(row_weights(table, weight), groups, times))


def named(table: Table, name: str | None) -> str | None:
    """The column that stands for one from training, whatever its letter case and spacing."""
    if name is None or name in table.columns:
        return name
    return next((each for each in table.columns if name_key(each) == name_key(name)), None)
