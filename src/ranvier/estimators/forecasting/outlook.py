"""The steps that follow a history, for each series that can be forecast."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.series.coding import key_of
from ranvier.data.series.layout import Layout, option
from ranvier.data.series.readings import Readings
from ranvier.data.series.timeline import DAY, Unit
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.data.tables.table import Table
from ranvier.data.wording import counted, listed
from ranvier.estimators.forecasting.model import Model

Mask = NDArray[np.bool_]


class Outlook(NamedTuple):
    windows: Windows
    places: Indices  # one for each series that is forecast
    rows: Indices  # the number of a row of the history that belongs to each
    times: Floats  # (series, horizon)
    future: Readings | None  # its rows that are used


def outlook(model: Model, layout: Layout, history: Readings, future: Table | None) -> Outlook:
    """Every series is forecast for the same steps. One that cannot be is left out with a note, unless all are."""
    lookback, horizon, timeline = model.lookback, model.horizon, history.timeline
    if future is not None and not layout.known:
        raise ValueError(
            f"{option(future, 'future')} was given, but the model has no columns that are known in advance."
        )
    origin = _origin(history, layout, horizon, holds_future=bool(layout.known) and future is None)
    (first, last), at = history.extents(history.observed), timeline.spell(origin)
    is_kept = np.ones(len(history.labels), np.bool_)

    def leave_out(chosen: Mask, reason: str) -> None:
        if (chosen := chosen & is_kept).any():
            is_kept[chosen] = False
            if not is_kept.any():
                raise ValueError(f"Cannot forecast {history.named(chosen)}: {reason}.")
            warnings.warn(f"Left out {history.named(chosen)}: {reason}.", DataNote, stacklevel=4)

    for name, values in zip(layout.targets, history.targets.T, strict=True):
        leave_out(np.bincount(history.series, ~np.isnan(values), len(is_kept)) == 0, f"{name!r} has no value")
    leave_out(origin - last > horizon, f"stale, with no value in the {counted(horizon + 1, 'step')} up to {at}")
    ahead = None if future is None else _ahead(history, layout, future, origin, horizon)
    if layout.known:
        given = ahead or history.take((history.steps > origin) & (history.steps <= origin + horizon))
        period = f"from {timeline.spell(origin + 1)} to {timeline.spell(origin + horizon)}"
        remedy = f"Give those rows in {option(history.table, 'future')}, or end the history with them and no target"
        is_covered = np.isin(np.arange(len(is_kept)), given.series[given.steps == origin + horizon])
        leave_out(~is_covered, f"{listed([*layout.known])} must be known {period}. {remedy}")
        is_filled = ~model.coding.known.unexpected_blanks(given.table)
        _note(
            history,
            is_kept & (np.bincount(given.series, is_filled, len(is_kept)) < horizon),
            f"lacks some values {period}, so {listed([*layout.known])} is taken to be as usual there",
        )
    if (is_short := origin - first + 1 < lookback)[is_kept].all():
        longest = counted((origin - first + 1)[is_kept].max(), "step")
        raise ValueError(f"The history is too short: it has {longest}, but the model looks back {lookback:,}.")
    _note(history, is_kept & is_short, f"is shorter than the lookback of {lookback:,}, so trust its forecast less")
    _note(history, is_kept & (last < origin), f"is stale: it has no value at {at}, so its last one is carried forward")

    kept, start = np.flatnonzero(is_kept), np.minimum(history.extents()[0], origin - lookback + 1)
    extents = start, np.where(is_kept, origin + horizon, start - 1)
    ahead = ahead and ahead.take(is_kept[ahead.series])
    windows = Windows(history, model.coding, model.coding.scales_for(history), lookback, horizon, extents, ahead)
    places, is_sparse = windows.places(kept, origin), np.zeros_like(is_kept)
    is_sparse[kept] = 2 * windows.values_in(places).min(axis=1) < lookback
    _note(history, is_sparse & ~is_short, f"lacks most of its last {lookback:,} values, so trust its forecast less")
    ends = history.series.searchsorted(kept, "right") - 1
    # A series may keep its own weekday or hour.
    latest, earlier = (history.times[rows] - timeline.times(history.steps[rows]) for rows in (ends, ends - 1))
    offsets = np.where(latest == earlier, latest, 0)
    if timeline.unit is Unit.MONTH:  # where a number of days could reach into another month
        offsets %= DAY
    times = timeline.times(origin + 1 + np.arange(horizon)) + offsets[:, None]
    return Outlook(windows, places, history.table.row_numbers[ends], times, ahead)


def _origin(history: Readings, layout: Layout, horizon: int, holds_future: bool) -> int:
    """The last step of the history, unless it ends in rows that were only made ready."""
    if not history.observed.any():
        raise ValueError(f"The history has no value of {listed(layout.targets)}.")
    end, last = int(history.steps.max()), int(history.steps[history.observed].max())
    if not holds_future and end - last >= horizon:
        note = (
            f"No row after {history.timeline.spell(last)} has {listed(layout.targets)}, so the forecast starts there."
        )
        warnings.warn(note, DataNote, stacklevel=4)
    return last if holds_future or end - last >= horizon else end


def _ahead(history: Readings, layout: Layout, future: Table, origin: int, horizon: int) -> Readings:
    """The future's rows within the horizon, with their series numbered as the history's are."""
    rows = Readings.of(future, layout, history.timeline, is_future=True)
    numbers = {key_of(label): number for number, label in enumerate(history.labels)}
    series = np.array([numbers.get(key_of(label), -1) for label in rows.labels])[rows.series]
    steps = rows.steps if layout.clock.hands else rows.steps + origin + 1
    rows = replace(rows, labels=history.labels, series=series, steps=steps)
    return rows.take((series >= 0) & (steps > origin) & (steps <= origin + horizon))


def _note(history: Readings, chosen: Mask, finding: str) -> None:
    if chosen.any():
        subject = history.named(chosen)
        subject = f"Each of {subject}" if chosen.sum() > 1 else subject[0].upper() + subject[1:]
        warnings.warn(f"{subject} {finding}.", DataNote, stacklevel=4)
