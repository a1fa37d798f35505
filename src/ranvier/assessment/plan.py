"""Decides which groups and which order of time govern the splits of a table."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ranvier.assessment.holdout import Split, is_ample, splits
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.tables import grouping
from ranvier.data.tables.grouping import Grouping
from ranvier.data.tables.roles import ColumnDecision
from ranvier.data.tables.table import Table


class Plan(NamedTuple):
    splits: list[Split]
    grouping: Grouping | None
    time: str | None
    times: NDArray[Any] | None

    @property
    def groups(self) -> Indices | None:
        return None if self.grouping is None else self.grouping.groups


def plan(
    table: Table,
    decisions: Mapping[str, ColumnDecision],
    y: NDArray[Any],
    group: str | bool,
    time: str | bool,
    seed: int,
) -> Plan:
    """`group` and `time` are each a column's name, True to look for one, or False. What was only found may give way."""
    strata = y if y.ndim == 1 else None

    def planned(together: Grouping | None, clock: str | None) -> Plan:
        bare = Plan([], together, clock, grouping.times(table, clock, decisions[clock]) if clock else None)
        return bare._replace(splits=splits(len(table), strata, bare.groups, bare.times, seed))

    if isinstance(group, str):
        together: Grouping | None = grouping.named_groups(table, group)
    else:
        together = grouping.natural_groups(table, decisions, y) if group else None
    clock = time if isinstance(time, str) else grouping.natural_time(table, decisions) if time else None
    both = planned(together, clock)
    if clock is None or (both.splits and is_ample(both.splits[0], len(table), strata, both.groups)):
        return both
    if time is True:
        message = f"A split by {clock!r} would leave too little on one side, so none is made. To insist, use --time."
        warnings.warn(message, DataNote, stacklevel=2)
        return planned(together, None)
    return both if both.splits or group is not True else planned(None, clock)
