"""Attributions over the steps of a sequence, a sound or a forecast's past."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier.explaining import Explanation
from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.text import as_typed, shortened

_MOST_CELLS = 250  # along time, so that each is wider than a pixel
_MOST_LINES, _PITCHES_NAMED = 3, 5
_LETTERS_ACROSS = 56  # of all the times that are named


def draw_steps(
    result: Explanation, row: int, top: int, effect: str, numbers: Any, ax: Axes | None
) -> tuple[Figure, Axes]:
    """Unless `ax` is given, under the inputs themselves."""
    values, held = np.asarray(result.values[row], float), np.asarray(result.inputs[row], float)
    if not (steps := len(values)):
        raise ValueError(f"Row {row} has no steps, so there is nothing to plot.")
    names = result.names or tuple(f"feature {number}" for number in range(values.shape[1]))
    is_sound, ranked = result.kind == "sound", np.argsort(-abs(values).sum(axis=0), kind="stable")
    shown = np.arange(len(names))[::-1] if is_sound else np.sort(ranked[:top])
    axes = [] if ax is None else [ax]
    if ax is None:
        heights = 1.8, 1.8 if is_sound else 0.6 + 0.24 * len(shown)
        axes = [*style.blank(8.2, sum(heights) + 1.4).subplots(2, sharex=True, height_ratios=heights)]
        if is_sound:
            loudness = axes[0].imshow(held.T[::-1], cmap="gray_r", aspect="auto")
            style.colour_bar(loudness, axes[:1], "Loudness", aspect=12)
            style.label(axes[0], y="Pitch", grid=None)
        else:
            _draw_inputs(axes[0], held, names, [each for each in ranked if not np.isnan(held[:, each]).all()])
    figure, ax = style.canvas(axes[-1])
    size = -(-steps // _MOST_CELLS)
    cells = np.add.reduceat(values[:, shown], range(0, steps, size)).T
    shades, extent = style.signed(cells), (-0.5, cells.shape[1] * size - 0.5, len(shown) - 0.5, -0.5)
    ax.imshow(cells, shades.cmap, shades.norm, aspect="auto", interpolation="nearest", extent=extent)
    ax.set_xlim(-0.5, steps - 0.5)
    style.colour_bar(shades, [ax], effect.replace(" the ", " the\n"), format=numbers, aspect=12)
    what = "Pitch" if is_sound else "Column" if result.kind == "forecast" else "Feature"
    what += f" ({len(shown)} of {len(names):,})" * (len(shown) < len(names))
    when = ("Time" if result.times else "Step") + f", with effects added up over {size:,} steps" * (size > 1)
    style.label(ax, when, what, grid=None)
    if is_sound:
        for each in axes:
            _some_ticks(each.yaxis, names[::-1], _PITCHES_NAMED)
    else:
        style.name_ticks(ax.yaxis, [names[each] for each in shown], 24)
    if result.times:
        times = result.times[row][:steps]
        _some_ticks(ax.xaxis, times, _LETTERS_ACROSS // (max(map(len, times)) + 2))
    else:
        style.whole_ticks(ax.xaxis)
    return figure, ax


def _draw_inputs(ax: Axes, held: Floats, names: tuple[str, ...], ranked: list[int]) -> None:
    entries: list[tuple[Artist, object]] = [
        (ax.plot(held[:, each], style.dashes(number), color=style.colour(number), linewidth=1.2)[0], names[each])
        for number, each in enumerate(ranked[:_MOST_LINES])
    ]
    style.label(ax, y=shortened(entries[0][1], 20) if len(entries) == 1 else "Value")
    style.plain_numbers(ax.yaxis)
    if len(entries) > 1:
        style.legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=len(entries), frameon=False)


def _some_ticks(axis: Any, names: Any, most: int) -> None:
    places = range(0, len(names), -(-len(names) // max(most, 1)))
    axis.set_ticks(places, texts := [names[place] for place in places], **as_typed(*texts))
