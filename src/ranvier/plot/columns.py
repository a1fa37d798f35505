"""Which of a table's columns matter, and how."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier import checks
from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.text import shortened

_LONGEST_NAME = 36


def importance(
    result: Mapping[Any, float], *, top: int = 15, measure: str = "Importance", ax: Axes | None = None
) -> Figure:
    """A bar for each of the `top` columns that matter most, from a dict of their names and importances."""
    names, values = list(result), np.array(list(result.values()), float)
    order = np.argsort(-values, kind="stable")[: checks.whole("top", top)]
    figure, ax = bars([names[each] for each in order], values[order], style.BLUE, ax)
    title = f"The {len(order)} of {len(names):,} columns that matter most" if len(order) < len(names) else ""
    style.label(ax, measure, "Column", title, grid="x")
    return figure


def bars(names: Sequence[object], values: Floats, colours: Any, ax: Axes | None) -> tuple[Figure, Axes]:
    """From the top down."""
    if not len(names):
        raise ValueError("There is nothing to plot: the result has no columns.")
    longest = max(len(shortened(name, _LONGEST_NAME)) for name in names)
    figure, ax = style.canvas(ax, 5.2 + 0.07 * longest, max(1.1 + 0.27 * len(names), 2))
    ax.barh(range(len(names)), values, 0.7, color=colours)
    ax.axvline(0, color=style.BLACK, linewidth=0.8)
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.name_ticks(ax.yaxis, names, _LONGEST_NAME)
    style.plain_numbers(ax.xaxis)
    return figure, ax
