"""Which of a table's columns matter, and how."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier import checks
from ranvier.data.wording import counted
from ranvier.explaining import Dependence, Explanation, Importance, wording
from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.text import shortened, subject

_LONGEST_NAME = 40
_MOST_CATEGORIES, _MOST_WITH_BANDS = 30, 3
_BAND_OPACITY = 0.2
_PARTS = {"text": "word", "characters": "character", "picture": "part", "sound": "pitch", "sequence": "feature"}


def importance(
    result: Importance | Explanation | Mapping[Any, float],
    *,
    top: int = 15,
    measure: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A bar for each of the `top` columns or words that matter most.

    result: from `permutation_importance` or `explain`, or a dict of names and importances.
    measure: what the bars are called.
    """
    part, own, is_share = "column", "Importance", False
    if isinstance(result, Importance):
        names, values, own = [*result.names], result.values, f"{result.metric} is worse by this when it is shuffled"
    elif isinstance(result, Explanation | Mapping):
        sizes = result.importance() if isinstance(result, Explanation) else result
        names, values = [*sizes], np.array([*sizes.values()], float)
    else:
        raise TypeError(f"importance takes an Importance, an Explanation or a dict, not {type(result).__name__}.")
    if isinstance(result, Explanation):
        part, own = _PARTS.get(result.kind, part), f"Mean size of its effect on the {result.quantity}"
        is_share = result.quantity == "probability"
    order = np.argsort(-values, kind="stable")[: checks.whole("top", top)]
    figure, ax = bars([names[each] for each in order], values[order], style.BLUE, ax)
    if isinstance(result, Importance) and (spread := result.deviations[order]).any():
        low, high = values[order] - spread, values[order] + spread
        whiskers = ax.hlines(range(len(order)), low, high, color=style.BLACK, linewidth=1.2)
        style.legend(ax, [(whiskers, "Deviation among repeats")], loc="lower right")
    if is_share:
        ax.xaxis.set_major_formatter(style.percentages())
    title = f"The {len(order)} of {len(names):,} that matter most" if len(order) < len(names) else ""
    style.label(ax, measure or own, part.capitalize(), title, grid="x")
    return figure


def bars(names: Sequence[object], values: Floats, colours: Any, ax: Axes | None) -> tuple[Figure, Axes]:
    """From the top down."""
    figure, ax = _rows(names, ax)
    ax.barh(range(len(names)), values, 0.7, color=colours)
    ax.axvline(0, color=style.BLACK, linewidth=0.8)
    return figure, ax


def _rows(names: Sequence[object], ax: Axes | None) -> tuple[Figure, Axes]:
    if not len(names):
        raise ValueError("There is nothing to plot: the result has no columns or words.")
    longest = max(len(shortened(name, _LONGEST_NAME)) for name in names)
    figure, ax = style.canvas(ax, 5.4 + 0.07 * longest, max(1.3 + 0.27 * len(names), 2.2))
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.name_ticks(ax.yaxis, names, _LONGEST_NAME)
    style.plain_numbers(ax.xaxis)
    return figure, ax


def partial_dependence(result: Dependence | Sequence[Dependence], *, ax: Axes | None = None) -> Figure:
    """The mean output as a column varies, within the middle 80% of the rows. A list gives a panel for each.

    Of many classes or outputs, the seven that vary most are shown; of many categories, the first 30.
    """
    results: list[Any] = [*result] if isinstance(result, list | tuple) else [result]
    if not results or not all(isinstance(each, Dependence) for each in results):
        raise TypeError("partial_dependence takes what rv.partial_dependence gives, or a list of those.")
    if len(results) == 1:
        return _draw(results[0], ax)
    figure, axes = style.canvases(ax, len(results), style.even_columns(len(results), 3), (5.2, 3.8))
    for each, own in zip(results, axes, strict=True):
        _draw(each, own)
    return figure


def _draw(result: Dependence, ax: Axes | None) -> Figure:
    shown = np.sort(np.argsort(-np.ptp(result.values, axis=0), kind="stable")[: len(style.COLOURS)])
    grid = result.grid[: _MOST_CATEGORIES if result.is_categorical else None]
    figure, ax = _rows([*map(wording.cell, grid)], ax) if result.is_categorical else style.canvas(ax)
    entries: list[tuple[Artist, object]] = []
    for number, target in enumerate(shown):
        means, low, high = (each[: len(grid), target] for each in (result.values, result.low, result.high))
        tint, has_band = style.colour(number), len(shown) <= _MOST_WITH_BANDS
        if result.is_categorical:
            places = np.arange(len(grid)) + 0.6 * ((number + 0.5) / len(shown) - 0.5)
            [line] = ax.plot(means, places, style.marker(number), color=tint)
            if has_band:
                ax.hlines(places, low, high, color=tint, alpha=_BAND_OPACITY, linewidth=5)
        else:
            order, look = grid.argsort(), style.marker(number) + style.dashes(number)
            [line] = ax.plot(grid[order], means[order], look, color=tint, markersize=4)
            if has_band:
                ax.fill_between(grid[order], low[order], high[order], color=tint, alpha=_BAND_OPACITY, linewidth=0)
        entries.append((line, result.targets[target]))
    if len(result.targets) > 1:
        style.legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    notes = [f"Mean of {counted(result.rows, 'row')}" + ", and their middle 80%" * has_band]
    notes += [f"The {len(shown)} of {len(result.targets):,} that vary most"] * (len(shown) < len(result.targets))
    notes += [f"The first {len(grid)} of {len(result.grid):,} values"] * (len(grid) < len(result.grid))
    shown_quantity = subject(result.quantity.capitalize(), result.targets[0] if len(result.targets) == 1 else None)
    names = shortened(result.column), shown_quantity
    style.label(ax, *(names[::-1] if result.is_categorical else names), title="\n".join(notes))
    style.plain_numbers(axis := ax.xaxis if result.is_categorical else ax.yaxis)
    if result.quantity == "probability":
        axis.set_major_formatter(style.percentages())
    if not result.is_categorical:
        style.scale_for(ax.xaxis, grid)
    return figure
