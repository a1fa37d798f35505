"""Loss and accuracy, epoch by epoch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ranvier import checks
from ranvier.network import Epoch, History, Network
from ranvier.plot import style

Run = Sequence[Epoch]
_METRICS = ("loss", "accuracy", "learning_rate")
_FEW_EPOCHS = 12  # are each marked
_WIDE_RANGE = 50  # of losses, from which the scale is logarithmic


def histories(source: Any) -> list[Run]:
    """The epochs of each network that a model trained. There are none if it keeps no record of them."""
    if isinstance(source, History):
        runs = [source.epochs]
    elif isinstance(source, tuple | list) and all(isinstance(each, Epoch) for each in source):
        runs = [tuple(source)]
    elif isinstance(network := getattr(source, "network_", source), Network):
        runs = getattr(source, "histories_", [network.history])
    else:
        losses = enumerate(getattr(source, "loss_curve_", None) or getattr(source, "mistakes_", ()), 1)
        runs = [tuple(Epoch(number, 0, loss, None, None, None, np.nan) for number, loss in losses)]
    return [run for run in runs if run]


def learning_curves(
    source: Any, metric: str | None = None, *, log: bool | None = None, ax: Axes | None = None
) -> Figure:
    """Training and validation figures for each epoch. An ensemble has a pair of lines for each member.

    source: a Network, the History from its `fit`, an estimator, or a dict of these by name, to compare them.
    metric: "loss", "accuracy" or "learning_rate". By default the loss and, unless `ax` is given, any accuracy.
    log: whether the loss has a logarithmic scale. By default it does if it spans a factor of 50.
    """
    named = {name: _runs(each) for name, each in (source if isinstance(source, Mapping) else {None: source}).items()}
    if not named:
        raise ValueError("There are no runs to compare: the dict is empty.")
    has_accuracy = any(run[-1].accuracy is not None for runs in named.values() for run in runs)
    if metric is not None and checks.one_of("metric", metric, _METRICS) == "accuracy" and not has_accuracy:
        raise ValueError("There is an accuracy only under a cross-entropy loss. Use metric='loss'.")
    if metric is None and ax is None and has_accuracy:
        metrics, (figure, axes) = ["loss", "accuracy"], style.panels(2, size=(4.6, 3.6))
    else:
        figure, ax = style.canvas(ax)
        metrics, axes = [metric or "loss"], [ax]
    for name, ax in zip(metrics, axes, strict=True):
        entries = _draw(ax, named, name)
        if ax is axes[0]:
            style.legend(ax, entries)
        style.label(ax, "Epoch", name.replace("_", " ").capitalize())
        style.whole_ticks(ax.xaxis)
        if name == "accuracy":
            ax.yaxis.set_major_formatter(style.percentages())
        elif _spans_widely(ax) and name == "loss" if log is None else log:
            style.logarithmic(ax)
    return figure


def _runs(source: Any) -> list[Run]:
    if not (runs := histories(source)):
        raise ValueError(
            f"This {type(source).__name__} has no record of a finished epoch. Give a fitted Network, its History, or "
            "an estimator that trains one. A table model keeps its record until it is saved. To compare, give a dict."
        )
    return runs


def _draw(ax: Axes, named: Mapping[Any, list[Run]], metric: str) -> list[tuple[Artist, object]]:
    """One source has a colour for training and one for validation. Several have a colour each."""
    entries: dict[object, Artist] = {}
    for number, (name, runs) in enumerate(named.items()):
        for run in runs:
            look: dict[str, Any] = {"linewidth": 1.8 if len(runs) == 1 else 1.1, "markersize": 4}
            look |= {"marker": style.marker(number), "markevery": 1 if len(run) <= _FEW_EPOCHS else 0.12}
            look |= {"marker": ""} if len(named) == 1 and len(run) > _FEW_EPOCHS else {}
            epochs, tint = [epoch.number for epoch in run], style.colour(number)
            [line] = ax.plot(epochs, _values(run, metric), color=tint, **look)
            entries["Training" if name is None else name] = line
            if np.isfinite(checked := _values(run, f"validation_{metric}")).any():
                tint = style.RED if name is None else tint
                [line] = ax.plot(epochs, checked, color=tint, linestyle="--", **look)
                best = np.nanargmin(_values(run, "validation_loss"))
                [ring] = ax.plot(epochs[best], checked[best], "o", color="black", fillstyle="none", markersize=8)
                key = line if name is None else Line2D([], [], color=style.GREY, linestyle="--")
                entries |= {_Key("Validation"): key, _Key("Lowest validation loss"): ring}
    return [(entries[name], name) for name in sorted(entries, key=lambda name: isinstance(name, _Key))]


class _Key(str):
    """An entry of the legend that is not a source's name, and comes after those."""


def _values(run: Run, field: str) -> Any:
    return np.array([getattr(epoch, field, None) for epoch in run], float)


def _spans_widely(ax: Axes) -> bool:
    low, high = ax.dataLim.intervaly
    return bool(low > 0 and high > _WIDE_RANGE * low)
