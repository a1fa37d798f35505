"""Where predicted amounts miss."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier import checks
from ranvier.plot import style
from ranvier.plot.answers import Floats, amounts
from ranvier.plot.text import rounded, shortened

_MOST_DOTS = 3000
_ROWS_A_BIN, _MOST_BINS = 30, 12


def residuals(*given: Any, target: int = 0, name: str | None = None, ax: Axes | None = None) -> Figure:
    """The truth against the prediction, and beside it their difference. With `ax`, only the difference.

    given: `model, X, y`, or `y, predictions`.
    target: which column of y, where there are several.
    name: of what is predicted. By default, that of y if it has one.
    """
    truths, predictions = amounts(given)
    target = checks.whole("target", target, least=0, most=truths.shape[1] - 1)
    known = ~np.isnan(truths[:, target] - predictions[:, target])
    if not known.any():
        raise ValueError("There is no row with both a true value and a prediction, so there is nothing to plot.")
    truth, values = truths[known, target], predictions[known, target]
    y = given[-1] if len(given) == 3 else given[0]
    own = [*y.columns][target] if hasattr(y, "columns") else getattr(y, "name", None)
    name = shortened(name or own or "value", 28)
    if ax is None:
        figure, [left, ax] = style.panels(2, size=(4.6, 3.9))
        _cloud(left, values, truth)
        ends = [values.min(), values.max()]
        [ideal] = left.plot(ends, ends, color=style.BLACK, linestyle="--", linewidth=1)
        style.label(left, f"Predicted {name}", f"True {name}", "Truth against prediction")
        style.legend(left, [(ideal, "Perfect")], loc="upper left")
    figure, ax = style.canvas(ax)
    misses = truth - values
    _cloud(ax, values, misses)
    ax.axhline(0, color=style.BLACK, linestyle="--", linewidth=1)
    if (count := min(len(values) // _ROWS_A_BIN, _MOST_BINS)) > 1:
        groups = np.array_split(values.argsort(), count)
        means = [[each[rows].mean() for rows in groups] for each in (values, misses)]
        [trend] = ax.plot(*means, color=style.RED, marker="o", markersize=3)
        style.legend(ax, [(trend, "Mean of similar predictions")], loc="upper left")
    typical = rounded(abs(misses).mean())
    style.label(ax, f"Predicted {name}", "True \N{MINUS SIGN} predicted", f"Off by {typical} on average")
    return figure


def _cloud(ax: Axes, x: Floats, y: Floats) -> None:
    """Many rows are counted in cells, which unlike a sample keeps every outlier."""
    if len(x) > _MOST_DOTS:
        cells = ax.hexbin(x, y, gridsize=50, bins="log", mincnt=1, cmap="viridis_r", linewidths=0.1, rasterized=True)
        style.colour_bar(cells, [ax], "Rows", format="{x:,.0f}").minorticks_off()
    else:
        ax.scatter(x, y, 14, style.BLUE, alpha=float(np.clip(12 / len(x) ** 0.5, 0.25, 0.9)), linewidths=0)
    style.plain_numbers(ax.xaxis)
    style.plain_numbers(ax.yaxis)
