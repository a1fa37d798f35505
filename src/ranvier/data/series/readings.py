"""A table's rows, each placed in its series and at its step."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.series.layout import Layout, option
from ranvier.data.series.timeline import DAY, HOUR, Timeline, Unit, as_moments
from ranvier.data.tables.levels import Levels
from ranvier.data.tables.parsing import NUMBERS, Cells, Floats
from ranvier.data.tables.roles import Role
from ranvier.data.tables.table import NULL, Table
from ranvier.data.tables.values import plain, spelled
from ranvier.data.wording import counted, listed

Label = tuple[str, ...]  # a cell of each column that tells series apart
_MOST_CROWDED = 0.1  # of the rows
_MOST_STEPS_A_ROW, _FEW_STEPS = 30, 2000
LARGEST, _NEVER = 1e100, 2**62


@dataclass(frozen=True)
class Readings:
    """Sorted by series and then by step, with one row at most for each step."""

    table: Table
    timeline: Timeline
    labels: list[Label]
    series: Indices  # positions in `labels`
    times: Floats
    steps: Indices
    targets: Floats  # (rows, targets), NaN where missing

    @classmethod
    def of(cls, table: Table, layout: Layout, timeline: Timeline | None = None, *, is_future: bool = False) -> Self:
        """With no timeline, one is found. Rows of the future need only the columns that are known in advance."""
        targets, past = ((), ()) if is_future else (layout.targets, layout.past)
        cells = layout.cells(table, [*layout.series, *layout.clock.columns, *targets, *past, *layout.known])
        series, labels = _series(cells, layout.series)
        times = layout.clock.read(cells) if layout.clock.hands else np.zeros(len(table))
        rows = _placed(layout, series, times)
        series, times = series[rows], times[rows]
        if not layout.clock.hands:
            times, timeline = _counted(series, ends_together=not is_future), Timeline(Unit.NUMBER, 1.0, 0.0)
        _refuse_duplicates(cells, layout, rows, series, times)
        timeline = timeline or _timeline(layout, series, times)
        values = np.empty((len(rows), len(targets)))
        for number, name in enumerate(targets):
            values[:, number] = cells.values(name, NUMBERS, layout.styles[number])[rows]
        values[~(abs(values) < LARGEST)] = np.nan
        readings = cls(cells.table.take(rows), timeline, labels, series, times, timeline.steps(times), values)
        readings._refuse_sparse()
        return readings._one_a_step()

    def take(self, chosen: NDArray[np.bool_]) -> Self:
        rows = np.flatnonzero(chosen)
        arrays = {name: getattr(self, name)[rows] for name in ("series", "times", "steps", "targets")}
        return replace(self, table=self.table.take(rows), **arrays)

    @property
    def observed(self) -> NDArray[np.bool_]:
        """The rows that have some target."""
        return np.asarray(~np.isnan(self.targets).all(axis=1))

    def extents(self, chosen: NDArray[np.bool_] | None = None) -> tuple[Indices, Indices]:
        """Each series' first and last step among these rows. With none, they are 0 and -1."""
        rows = slice(None) if chosen is None else chosen
        first, last = np.full(len(self.labels), _NEVER), np.full(len(self.labels), -_NEVER)
        np.minimum.at(first, self.series[rows], self.steps[rows])
        np.maximum.at(last, self.series[rows], self.steps[rows])
        return np.where(last < first, 0, first), np.where(last < first, -1, last)

    def named(self, chosen: NDArray[np.bool_]) -> str:
        """Some of the series, for a message."""
        names = [", ".join(self.labels[number]) for number in np.flatnonzero(chosen)]
        return f"series {listed(names, 5)}" if self.labels != [()] else "the series"

    def check(self, layout: Layout) -> None:
        """Before training: refuse an empty target, and tell of gaps."""
        for name, values in zip(layout.targets, self.targets.T, strict=True):
            if np.isnan(values).all():
                raise ValueError(f"{name!r} is empty in every row, so there is nothing to learn.")
        first, last = self.extents(self.observed)
        if missing := (last - first + 1).sum() - self.observed.sum():
            note = f"With no {listed(layout.targets)}, {counted(missing, 'step')} will be neither learned nor scored."
            warnings.warn(note, DataNote, stacklevel=3)

    def _refuse_sparse(self) -> None:
        leaps = np.where(np.diff(self.series), 0, np.diff(self.steps))
        if leaps.sum() > max(_MOST_STEPS_A_ROW * len(self.steps), _FEW_STEPS):
            row = int(leaps.argmax())
            first, second = (self.timeline.spell(step) for step in self.steps[row : row + 2])
            raise ValueError(
                f"The rows come in {self.timeline}, but nearly all of those steps have no row: there is none between "
                f"{first} (row {self.table.row_numbers[row]}) and {second} (row {self.table.row_numbers[row + 1]}). "
                "Correct the time if it is a slip, or add the rows up by day, week or month."
            )

    def _one_a_step(self) -> Self:
        is_crowded = np.append((np.diff(self.series) == 0) & (np.diff(self.steps) == 0), False)
        if not is_crowded.any():
            return self
        row = int(is_crowded.argmax())
        first, second = self.table.row_numbers[row : row + 2]
        found = (
            f"The rows come in {self.timeline}, but {counted(is_crowded.sum(), 'row')} fell on the same step as "
            f"another, such as rows {first} and {second} at {self.timeline.spell(self.steps[row])}."
        )
        if is_crowded.mean() > _MOST_CROWDED:
            raise ValueError(f"{found} Add up or average the rows of each step first.")
        warnings.warn(f"{found} The nearest to it is used.", DataNote, stacklevel=2)
        order = np.lexsort((-abs(self.times - self.timeline.times(self.steps)), self.steps, self.series))
        return self.take(~np.isin(np.arange(len(order)), order[is_crowded]))


def _series(cells: Cells, names: tuple[str, ...]) -> tuple[Indices, list[Label]]:
    """Each row's, or NULL, and the labels."""
    series, columns = np.zeros(len(cells.table), np.intp), []
    for name in names:
        levels = Levels.of(cells, name)
        columns.append((levels.names, codes := levels.codes()))
        joined = np.where((series == NULL) | (codes == NULL), NULL, series * len(levels.names) + codes)
        series = np.unique(np.append(joined, NULL), return_inverse=True)[1][:-1] + NULL
    numbers, rows = np.unique(series, return_index=True)
    return series, [tuple(levels[codes[row]] for levels, codes in columns) for row in rows[numbers != NULL]]


def _placed(layout: Layout, series: Indices, times: Floats) -> Indices:
    """The rows that have a series and a time, in order."""
    rows = np.flatnonzero((series != NULL) & np.isfinite(times))
    lacking = " or ".join(map(repr, [*layout.series, *layout.clock.columns]))
    if not len(rows):
        raise ValueError(f"Every row lacks {lacking}.")
    if len(rows) < len(series):
        warnings.warn(f"Skipped {counted(len(series) - len(rows), 'row')} with no {lacking}.", DataNote, stacklevel=2)
    return rows[np.lexsort((times[rows], series[rows]))]


def _counted(series: Indices, ends_together: bool) -> Floats:
    """Times for rows that have none, from 0."""
    lengths = np.bincount(series)
    times = np.arange(len(series)) - series.searchsorted(series) + ends_together * (lengths.max() - lengths[series])
    return np.asarray(times, np.float64)


def _timeline(layout: Layout, series: Indices, times: Floats) -> Timeline:
    intervals = np.diff(times)[(np.diff(series) == 0) & (np.diff(times) > 0)]
    if not len(intervals):
        raise ValueError(f"No series has two different times in {listed(layout.clock.columns)}, so it is too short.")
    return Timeline.fit(times, intervals, layout.clock.gives_dates)


def _refuse_duplicates(cells: Cells, layout: Layout, rows: Indices, series: Indices, times: Floats) -> None:
    repeats = np.flatnonzero((np.diff(series) == 0) & (np.diff(times) == 0))
    if layout.clock.gives_dates and len(repeats) <= len(times) * _MOST_CROWDED and (times % DAY).any():
        repeats = repeats[~_may_be_clocks_going_back(times[repeats])]
    if not len(repeats):
        return
    table, (first, second), time = cells.table, rows[repeats[0] : repeats[0] + 2], times[repeats[:1]]
    shown = spelled(plain((as_moments(time) if layout.clock.gives_dates else time)[0]))
    places = {
        name: len(np.unique(np.column_stack([series, times, Levels.of(cells, name).codes()[rows]]), axis=0))
        for name in sorted(layout.past, key=lambda name: layout.past[name] is not Role.CATEGORY)[:8]
        if name in table.columns and 2 * len(cells.spellings(name).texts) <= len(rows)
    }
    splitter = next((name for name, count in places.items() if count == len(rows)), None)
    raise ValueError(
        f"Rows {table.row_numbers[first]} and {table.row_numbers[second]} have the same time, {shown}, in "
        f"{listed(layout.clock.columns)} ({counted(len(repeats), 'duplicate')} in all). If they belong to different "
        f"series, name the column that tells them apart{f', probably {splitter!r},' if splitter else ''} with "
        f"{option(table, 'series')}. Otherwise add up such rows, or give a finer {option(table, 'time')}."
    )


def _may_be_clocks_going_back(times: Floats) -> NDArray[np.bool_]:
    """The small hours of a Sunday in autumn, north or south, come twice in local time."""
    months = as_moments(times).astype("datetime64[M]").astype(np.int64) % 12 + 1
    are_small_hours = (times % DAY >= HOUR) & (times % DAY < 4 * HOUR)
    return np.asarray(are_small_hours & (times // DAY % 7 == 3) & np.isin(months, (3, 4, 9, 10, 11)))
