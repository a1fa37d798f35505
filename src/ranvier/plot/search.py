"""The course of a search for settings."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier.plot import style

_MARKS: dict[str, dict[str, Any]] = {
    "complete": {"marker": "o", "color": style.BLUE},
    "pruned": {"marker": "o", "color": style.GREY, "fillstyle": "none"},
    "unfinished": {"marker": "s", "color": style.GREY, "fillstyle": "none"},
}
_OUTLIER = 6  # in distances from the best score to the median


def search(result: Any, *, ax: Axes | None = None) -> Figure:
    """Each trial's score on validation rows, and the best so far, from what `tune` gave.

    Trials that failed, or that would flatten the scale, are marked along its worse edge.
    """
    found = getattr(result, "findings", result)
    if not hasattr(found, "trials"):
        raise TypeError(f"Give the result of rv.tune, not a {type(result).__name__}.")
    if found.best is None:
        raise ValueError("This search has no complete trial to show.")
    (figure, ax), sign = style.canvas(ax), 1 if found.is_error else -1
    numbers, states = np.array([each.number for each in found.trials]), np.array([each.state for each in found.trials])
    scores = np.array([each.score for each in found.trials], float)
    behind = sign * (scores - found.best.score)
    is_far = (behind > _OUTLIER * np.nanmedian(behind)) & (np.nanmedian(behind) > 0) & (numbers > 0)
    entries: list[tuple[Artist, object]] = []
    for state, mark in _MARKS.items():
        if (shown := (states == state) & ~is_far & np.isfinite(scores)).any():
            entries.append((ax.plot(numbers[shown], scores[shown], linestyle="", ms=5, **mark)[0], state.capitalize()))
    best = sign * np.fmin.accumulate(np.where((states == "complete") & ~is_far, sign * scores, np.nan))
    entries.append((ax.step(numbers, best, where="post", color=style.GREEN)[0], "Best so far"))
    if numbers[0] == 0 and np.isfinite(scores[0]):
        entries.append((ax.axhline(scores[0], color=style.BLACK, linestyle="--", linewidth=1), "Default"))
    edge: dict[str, Any] = {
        "transform": ax.get_xaxis_transform(),
        "clip_on": False,
        "linestyle": "",
        "color": style.RED,
    }
    for name, marker, marked in (("Off the scale", "^v"[sign < 0], is_far), ("Failed", "x", states == "failed")):
        if marked.any():
            entries.append((ax.plot(numbers[marked], [sign > 0] * marked.sum(), marker=marker, **edge)[0], name))
    style.legend(ax, entries)
    style.label(ax, "Trial", f"Validation {found.metric} ({'lower' if found.is_error else 'higher'} is better)")
    style.whole_ticks(ax.xaxis)
    style.plain_numbers(ax.yaxis)
    return figure
