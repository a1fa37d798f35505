"""A forecast between its bounds, after the values that led up to it."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from ranvier import checks
from ranvier.data.series.frames import table_of, wall_clocks, with_time_index
from ranvier.data.series.readings import Label, Readings
from ranvier.data.tables.levels import Levels
from ranvier.data.wording import listed
from ranvier.estimators import Forecaster
from ranvier.estimators.forecasting.intervals import COVERAGE
from ranvier.plot import style
from ranvier.plot.text import shortened

Course = tuple[ArrayLike, ArrayLike]  # times and values
_MOST_SERIES = 6
_HORIZONS_SHOWN, _FEWEST_STEPS_SHOWN = 4, 48
_FEW_STEPS = 24  # are each marked


def forecast_band(
    times: ArrayLike,
    values: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    past: Course | None = None,
    truth: Course | None = None,
    coverage: float = COVERAGE,
    name: str = "Value",
    time: str = "Time",
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """A forecast that has already been made. `past` and `truth` are each (times, values)."""
    times, values, low, high = map(np.asarray, (times, values, low, high))
    if times.ndim != 1 or not len(times) or not times.shape == values.shape == low.shape == high.shape:
        shapes = listed([each.shape for each in (times, values, low, high)])
        raise ValueError(f"times, values, low and high must each have one entry a step, but have shapes {shapes}.")
    figure, ax = style.canvas(ax, 7.5, 3.6)
    dot = "o" if len(times) <= _FEW_STEPS else ""
    entries: list[tuple[Artist, object]] = []
    if past is not None:
        entries.append((ax.plot(*past, color=style.BLACK, linewidth=1.1, marker=".", markersize=2)[0], "History"))
    entries.append((ax.plot(times, values, color=style.BLUE, linewidth=1.8, marker=dot, markersize=3.5)[0], "Forecast"))
    band: Artist = (
        ax.fill_between(times, low, high, color=style.SKY, alpha=0.35, linewidth=0)
        if len(times) > 1
        else ax.vlines(times, low, high, color=style.SKY, alpha=0.5, linewidth=6)
    )
    entries.append((band, f"{100 * coverage:g}% bounds"))
    if truth is not None:
        [line] = ax.plot(*truth, color=style.RED, linestyle="--", linewidth=1.2, marker=dot and "x", markersize=4)
        entries.append((line, "What happened"))
    style.label(ax, shortened(time), shortened(name, 28), shortened(title, 60))
    style.plain_numbers(ax.yaxis)
    style.scale_for(ax.xaxis, times)
    ax.set_ymargin(0.05)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + 0.14 * (top - bottom))  # room for the legend
    style.legend(ax, entries, loc="upper left", ncols=len(entries), columnspacing=1.2)
    return figure


def forecast(
    model: Forecaster,
    history: Any,
    future: Any = None,
    *,
    truth: Any = None,
    series: Any = None,
    target: str | None = None,
    coverage: float = COVERAGE,
    steps: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """What `model.predict(history, future)` gives, with a panel for each of the first six series.

    truth: a frame of the rows that followed.
    series: the one to show, or a list. Where several columns tell them apart, each is a tuple.
    target: which to show, where there are several. By default, the first.
    steps: of history to show. By default four horizons, and at least 48.
    """
    if not isinstance(model, Forecaster):
        raise TypeError(f"forecast takes a Forecaster, not {type(model).__name__}. For arrays, use forecast_band.")
    table = table_of(model.predict(history, future, coverage=coverage), model.local_)
    layout, horizon = model.layout_, model.model_.horizon
    target = layout.targets[0] if target is None else checks.one_of("target", target, layout.targets)
    steps = max(_HORIZONS_SHOWN * horizon, _FEWEST_STEPS_SHOWN) if steps is None else checks.whole("steps", steps)
    levels = [Levels.of(layout.cells(table, layout.series), name) for name in layout.series]
    cells = [[each.names[code] for code in each.codes()[::horizon]] for each in levels]
    labels: list[Label] = [*zip(*cells, strict=True)] or [()]
    shown = _chosen(labels, series, _MOST_SERIES if ax is None else 1)
    names = layout.unused(layout.clock.name), target, layout.unused(f"{target}_low"), layout.unused(f"{target}_high")
    columns: Any = table.columns
    ahead = [columns[name].values.reshape(-1, horizon) for name in names]
    before, after = _read(model, history), None if truth is None else _read(model, truth)

    def course(readings: Readings, label: Label, are_past: bool) -> tuple[NDArray[Any], NDArray[Any]]:
        """With no clock, steps are counted from the last of the history."""
        own = readings.series == (readings.labels.index(label) if label in readings.labels else -1)
        times = model.timeline_.values(readings.times[own])
        if not layout.clock.hands and own.any():
            times = times - (int(readings.times[readings.observed].max()) if are_past else times[0] - 1)
        first, last = ahead[0][0, [0, -1]]
        kept = np.flatnonzero(times < first)[-steps:] if are_past else (times >= first) & (times <= last)
        return times[kept], readings.targets[own, layout.targets.index(target)][kept]

    is_in_utc = layout.clock.name in wall_clocks(with_time_index(history)) and layout.clock.name not in model.local_
    across = 1 + (len(shown) > 3)
    figure, axes = style.canvases(ax, len(shown), across, (8.5 - across, 3.2))
    for label, ax in zip(shown, axes, strict=True):
        forecast_band(
            *(each[labels.index(label)] for each in ahead),
            past=course(before, label, True),
            truth=None if after is None else course(after, label, False),
            coverage=coverage,
            name=target,
            time=layout.clock.name + " (UTC)" * is_in_utc,
            title=", ".join(map("{} = {}".format, layout.series, label)),
            ax=ax,
        )
    if series is None and len(axes) > 1 and len(shown) < len(labels):
        style.headline(figure, f"The first {len(shown)} of {len(labels):,} series")
    return figure


def _read(model: Forecaster, frame: Any) -> Readings:
    return Readings.of(table_of(with_time_index(frame), model.local_), model.layout_, model.timeline_)


def _chosen(labels: list[Label], series: Any, most: int) -> list[Label]:
    if series is None:
        return labels[:most]
    wanted = series if isinstance(series, list) else [series]
    chosen = [tuple(map(str, each if isinstance(each, tuple) else [each])) for each in wanted]
    if not chosen:
        raise ValueError("series is empty. Name at least one, or leave it out.")
    for label in chosen:
        if label not in labels:
            known = listed([each[0] if len(each) == 1 else each for each in labels])
            raise ValueError(f"There is no forecast for the series {listed(label)}. Choose from: {known}.")
    return chosen
