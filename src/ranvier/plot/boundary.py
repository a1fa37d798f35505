"""The regions of a plane that a classifier gives to each class."""

import math
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.ndimage import distance_transform_edt

from ranvier import checks
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.wording import counted
from ranvier.network import Network
from ranvier.plot import style
from ranvier.plot.answers import (
    Floats,
    chances_of,
    classes_for,
    classes_of,
    in_order,
    numbered,
    predicts_amounts,
    true_labels,
)
from ranvier.plot.plane import Plane
from ranvier.plot.points import MOST_DOTS, Dots, sample
from ranvier.plot.text import as_typed, shortened

_PALEST, _DEEPEST = 0.06, 0.36  # shares of a class's colour in its region
_ROOM_FOR_A_NAME, _EDGE = 0.025, 0.12  # of the side
_MOST_CHANCES = 1 << 23  # over the whole plane


def decision_boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Any = None,
    classes: Any = None,
    resolution: int = 200,
    title: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Each class's region, paler where the model is less sure, under up to 2,000 of the rows.

    model: a Network or any classifier with scikit-learn's `predict`.
    columns: the two to draw, if X has more. The others are held at their median or commonest value.
    classes: for a Network, the name of each class number.
    resolution: the points along each side at which the model is asked.
    """
    if not hasattr(model, "predict") or predicts_amounts(model):
        raise TypeError(f"decision_boundary takes a Network or a classifier, not {type(model).__name__}.")
    plane = Plane(X, columns)
    labels, missing = (np.zeros(0), np.zeros(0, bool)) if y is None else true_labels(y)
    if y is not None and len(labels) != len(plane.points):
        raise ValueError(f"X has {counted(len(plane.points), 'row')}, but y has {len(labels):,}.")
    count = model.output_shape[-1] if isinstance(model, Network) else len(getattr(model, "classes_", [0]))
    side = min(checks.whole("resolution", resolution, 2, 1000), math.isqrt(_MOST_CHANCES // count))
    across, up = plane.ticks(side)
    rows = plane.rows(*(each.ravel() for each in np.meshgrid(across, up)))
    truth = labels[~missing].tolist()
    own, chosen, chances = _of_network(model, rows, truth) if isinstance(model, Network) else _of_estimator(model, rows)
    known = classes_of(model, classes)
    names, places = numbered([*own, *truth], own if known is None else known)
    regions = places[chosen].reshape(side, side)

    figure, ax = style.canvas(ax, 5.6 + 0.08 * max(map(len, map(shortened, names))) * (1 + (len(names) > 15)), 4.4)
    sureness = 0.7 if chances is None else (chances.max(axis=1) * len(own) - 1).reshape(side, side, 1) / (len(own) - 1)
    tints = np.array([to_rgb(style.colour(number)) for number in range(len(names))])[regions]
    picture = 1 - (1 - tints) * (_PALEST + (_DEEPEST - _PALEST) * np.clip(sureness, 0, 1))
    ax.imshow(picture, origin="lower", extent=(across[0], across[-1], up[0], up[-1]), aspect="auto")
    _outline(ax, across, up, chosen.reshape(side, side), chances)
    if len(names) > len(style.COLOURS):
        _name_regions(ax, across, up, regions, names)
    dots = Dots(np.zeros(len(plane.points), int), names)
    if y is None:
        ax.plot(*plane.points[sample(len(plane.points), MOST_DOTS)].T, ".", color=style.GREY, markersize=3)
    elif len(placed := np.flatnonzero(plane.is_placed & ~missing)):
        dots.values[~missing] = places[len(own) :]
        dots.take(shown := placed[sample(len(placed), MOST_DOTS)]).draw(ax, plane.points[shown])
    held = "Other columns held at typical values" * plane.has_other_columns
    style.label(ax, shortened(plane.names[0]), shortened(plane.names[1]), title or held, grid=None)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    style.scale_for(ax.xaxis, across)
    style.scale_for(ax.yaxis, up)
    if legend:
        outside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(names) > 3 else {}
        style.legend(ax, dots.key(), handletextpad=0.1, columnspacing=0.5, **outside)
    return figure


def _of_network(network: Network, rows: Any, truth: list[Any]) -> tuple[list[Any], Indices, Floats | None]:
    """Its classes, the one that it chooses for each row, and any probabilities."""
    outputs = network.predict(rows).astype(float)
    if outputs.ndim != 2:
        raise ValueError(f"A boundary needs an output for each class, not rows of shape {network.output_shape}.")
    own = classes_for(truth, max(outputs.shape[1], 2))
    if network.loss.link == "linear" and outputs.shape[1] > 1:
        return own, outputs.argmax(axis=1), None
    if network.loss.link == "linear":  # it aims at the two labels themselves, which may be -1 and 1
        low, high = (0, 1) if isinstance(own[0], str) else own
        outputs = ((outputs - low) / (high - low)).clip(0, 1)
    chances = chances_of(outputs)
    return own, chances.argmax(axis=1), chances


def _of_estimator(model: Any, rows: Any) -> tuple[list[Any], Indices, Floats | None]:
    """The regions are those of `predict`, which a threshold may set apart from the likeliest class."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataNote)  # these rows are ours, and reach past the user's on purpose
        said = np.asarray(model.predict(rows)).ravel().tolist()
        chances = chances_of(model.predict_proba(rows)) if hasattr(model, "predict_proba") else None
    own = np.asarray(model.classes_, object).tolist() if hasattr(model, "classes_") else in_order(said)
    places = {label: place for place, label in enumerate(own)}
    return own, np.array([places[label] for label in said]), chances if len(own) > 1 else None


def _name_regions(ax: Axes, across: Floats, up: Floats, regions: Indices, names: list[str]) -> None:
    """Colours repeat, so each region with room has its name, as far from its edges as can be."""
    for number in np.unique(regions):
        room = distance_transform_edt(np.pad(regions == number, 1))[1:-1, 1:-1]
        if room.max() >= _ROOM_FOR_A_NAME * len(up):
            (row, column), name = np.unravel_index(room.argmax(), room.shape), shortened(names[number], 12)
            side = (
                "left" if column < _EDGE * len(across) else "right" if column > (1 - _EDGE) * len(across) else "center"
            )
            look: dict[str, Any] = {"ha": side, "va": "center", "size": style.SMALL, "zorder": 4}
            halo = [withStroke(linewidth=2.5, foreground="white")]
            ax.text(float(across[column]), float(up[row]), name, path_effects=halo, **look | as_typed(name))


def _outline(ax: Axes, across: Floats, up: Floats, chosen: Indices, chances: Floats | None) -> None:
    """Where probabilities decide, a line runs smoothly between the points at which they were asked for."""
    present = np.unique(chosen)
    if chances is not None and (chances.argmax(axis=1) != chosen.ravel()).any():
        chances = None
    for number in present[:-1]:  # the last one's edges are all shared
        lead = (chosen == number) - 0.5
        if chances is not None and len(present) <= len(style.COLOURS):
            lead = (chances[:, number] - np.delete(chances, number, axis=1).max(axis=1)).reshape(chosen.shape)
        ax.contour(across, up, lead, [0], colors=style.GREY, linewidths=0.8)
