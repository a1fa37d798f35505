"""How far back a network's output still depends on its input."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier import checks
from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.points import sample, spaced
from ranvier.plot.slopes import Slopes
from ranvier.plot.subjects import network_of, rows_for
from ranvier.ragged import Sequences

_MOST_ROWS, _MOST_STEPS, _MOST_OUTPUTS = 256, 1 << 16, 16


def step_dependence(
    model: Any, X: Any, *, output: int | None = None, log: bool = True, ax: Axes | None = None
) -> Figure:
    """The size of the last output's gradient in each earlier step: the median and middle half of up to 256 rows.

    model: a Network of sequences, an estimator with one, or a dict of these by name, to compare them.
    output: the number of the one to follow. By default all, or 16 of them evenly spaced.
    """
    named = model if isinstance(model, Mapping) else {"Median": model}
    if not named:
        raise ValueError("There are no models to compare: the dict is empty.")
    sizes = {name: _sizes(each, X, output) for name, each in named.items()}
    figure, ax = style.canvas(ax)
    entries: list[tuple[Artist, object]] = []
    for number, (name, each) in enumerate(sizes.items()):
        low, middle, high = np.nanquantile(each, [0.25, 0.5, 0.75], axis=0)
        lags, tint = np.arange(len(middle)), style.colour(number)
        look: dict[str, Any] = {"marker": style.marker(number), "markevery": -(-len(lags) // 12), "markersize": 4}
        entries.append((ax.plot(lags, middle, color=tint, linestyle=style.dashes(number), **look)[0], name))
        band = ax.fill_between(lags, low, high, low > 0 if log else None, color=tint, alpha=0.18, linewidth=0)
    entries += [(band, "Middle half of the rows")] * (not isinstance(model, Mapping))
    style.label(
        ax, "Steps before the last", "Size of the output's gradient", "How much the output depends on each step"
    )
    style.whole_ticks(ax.xaxis)
    if log and any((each > 0).any() for each in sizes.values()):
        style.logarithmic(ax)
    ax.xaxis.set_inverted(True)  # so that time runs to the right
    style.legend(ax, entries, handlelength=3)
    return figure


def _sizes(model: Any, X: Any, output: int | None) -> Floats:
    """Shape (rows, steps before the last), with NaN before a row's first."""
    network = network_of(model)
    if len(network.input_shape) != 2:
        raise ValueError(f"step_dependence needs a network of (time, features), not of shape {network.input_shape}.")
    rows, width = rows_for(model, X), network.output_shape[-1]
    lengths = rows.lengths if isinstance(rows, Sequences) else np.full(len(rows), rows.shape[1])
    if not len(used := np.flatnonzero(lengths)):
        raise ValueError("Every sequence in X is empty.")
    used = used[sample(len(used), np.clip(_MOST_STEPS // lengths.max(), 1, _MOST_ROWS))]
    slopes, lengths = Slopes(network, rows[used]), lengths[used]
    squares = np.where(np.arange(lengths.max()) < lengths[:, None], 0.0, np.nan)
    for number in spaced(width, _MOST_OUTPUTS) if output is None else [checks.whole("output", output, 0, width - 1)]:
        for total, gradient in zip(squares, slopes.of(np.full(len(used), number)), strict=True):
            total[: len(gradient)] += np.square(gradient[::-1], dtype=float).sum(axis=1)
    return np.sqrt(squares)
