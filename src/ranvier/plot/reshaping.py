"""The data as each layer of a network reshapes it."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from ranvier import checks
from ranvier.data.wording import counted
from ranvier.estimators.targets import as_quantities
from ranvier.layers import Augment, Columns, Dropout, Flatten, Rescale
from ranvier.network import Network
from ranvier.plot import style
from ranvier.plot.answers import Floats, classes_of, numbered, predicts_amounts, true_labels
from ranvier.plot.points import MOST_DOTS, Dots, chance, sample, spaced
from ranvier.plot.subjects import network_of, rows_for, stages
from ranvier.plot.text import shortened
from ranvier.ragged import Rows, Sequences

_INPUT = "input"
_MOST_PANELS = 12
_MOST_VALUES, _FEWEST_ROWS = 1 << 25, 50  # of all layers' outputs
_MOST_COMPONENTS = 32  # that the linear model is given
_MOST_WHOLE_LABELS = 10  # of a network with a loss for amounts, whose targets are then taken for classes


def hidden_layers(
    model: Any,
    X: Any,
    y: Any,
    *,
    layers: str | Sequence[str] | None = None,
    classes: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """A panel for the input and for each layer, with a dot for each of up to 2,000 rows.

    A layer of up to three units is drawn as it is, and a wider one along its two principal components. Under each
    title is the share of rows that a linear model classifies rightly there, when it has learned from the others.

    layers: the names of those to show, with "input" for the rows themselves. With `ax`, one.
    classes: for a Network, the name of each class number.
    """
    network, rows = network_of(model), rows_for(model, X)
    names = _chosen(network, layers, ax)
    dots, known = _dots(model, y, classes)
    if len(dots.values) != len(rows) or not len(known):
        raise ValueError(f"X has {counted(len(rows), 'row')}, but y has a value for {len(known):,}.")
    steps = rows.longest if isinstance(rows, Sequences) else 1
    size = steps * sum(math.prod(each.output.shape) for each in network.model.scope.layers.values())
    shown = known[sample(len(known), min(MOST_DOTS, max(_MOST_VALUES // max(size, 1), _FEWEST_ROWS)))]
    dots, outputs = dots.take(shown), {_INPUT: rows[shown]} | network.activations(rows[shown])

    columns = style.even_columns(len(names), 4)
    lines, room = -(-len(names) // columns), 0.8 + 0.07 * max(map(len, map(shortened, dots.names)), default=3)
    room *= 1 + (len(dots.names) > 15)
    figure = style.blank(3.3 * columns + room, 3.4 * lines) if ax is None else style.canvas(ax)[0]
    axes = []
    for number, name in enumerate(names, 1):
        points = _as_points(outputs[name])
        axes.append(ax or figure.add_subplot(lines, columns, number, projection="3d" if points.shape[1] == 3 else None))
        _draw(axes[-1], name, points, dots)
    if dots.names:
        where = {} if ax else {"loc": "outside right center"}
        style.legend(ax or figure, dots.key(), handletextpad=0.1, columnspacing=0.5, **where)
    else:
        style.colour_bar(dots.shades(), axes, shortened(getattr(y, "name", None) or "True value"))
    return figure


def _chosen(network: Network, layers: str | Sequence[str] | None, ax: Axes | None) -> list[str]:
    if layers is not None:
        names = [layers] if isinstance(layers, str) else [*layers]
        names = [checks.one_of("layer", name, [_INPUT, *network.layers]) for name in names]
    else:
        idle = Augment | Dropout | Flatten | Rescale  # in prediction, these leave the cloud's shape as it is
        names = [name for name in stages(network) if not isinstance(network.layers[name], idle)]
        is_coded = network.model.scope.most_id is not None or any(
            isinstance(x, Columns) for x in network.layers.values()
        )
        names = names if is_coded else [_INPUT, *names]
        names = [names[each] for each in spaced(len(names), _MOST_PANELS)]
    if not names or (ax is not None and len(names) > 1):
        raise ValueError(f"layers must name at least one layer, and with ax= just one, not {layers!r}.")
    return names


def _dots(model: Any, y: Any, classes: Any) -> tuple[Dots, Any]:
    """And the rows that have a value."""
    if isinstance(model, Network):
        values = np.asarray(y)
        are_amounts = model.loss.link == "linear" and values.dtype.kind in "fiu"
        are_amounts = are_amounts and (len(np.unique(values)) > _MOST_WHOLE_LABELS or bool((values % 1).any()))
    else:
        are_amounts = predicts_amounts(model)
    if are_amounts:
        amounts, missing = as_quantities(y)
        return Dots(amounts.reshape(len(amounts), -1)[:, 0], []), np.flatnonzero(~missing)
    labels, missing = true_labels(y)
    places = np.zeros(len(labels), int)
    names, places[~missing] = numbered(labels[~missing].tolist(), classes_of(model, classes))
    return Dots(places, names), np.flatnonzero(~missing)


def _as_points(outputs: Rows) -> Floats:
    """Sequences of any length are each taken as the mean of their steps."""
    if isinstance(outputs, Sequences):
        return np.array([np.atleast_1d(each.sum(axis=0, dtype=float)) / max(len(each), 1) for each in outputs])
    return np.asarray(np.nan_to_num(outputs.reshape(len(outputs), -1).astype(float)))


def _draw(ax: Any, name: str, points: Floats, dots: Dots) -> None:
    width, word = points.shape[1], "Column" if name == _INPUT else "Unit"
    names, room = [f"{word} {number}" for number in range(min(width, 3))], 3 if ax.name == "3d" else 2
    if width > room:
        points, shares = _components(points)
        names = [f"Component {number} ({share:.0%})" for number, share in enumerate(shares[:room], 1)]
    title, normal = f"{name}: {counted(width, word.lower())}", None
    if dots.names and (found := _linear_model(points, dots.values)):
        title, normal = f"{title}\nA linear model gets {found[0]:.0%} right", found[1]
    while points.shape[1] < room:
        points = np.column_stack([points, chance().uniform(-1, 1, len(points))])
        names.append("Spread at random")
    dots.draw(ax, points[:, :room])
    if room == 2:
        style.label(ax, names[0], names[1], title)
        style.plain_numbers(ax.xaxis)
        style.plain_numbers(ax.yaxis)
        return
    style.title(ax, title)
    for axis, text in zip((ax.xaxis, ax.yaxis, ax.zaxis), names, strict=True):
        axis.set_label_text(text, fontsize=9)
        axis.labelpad = -2
        axis.set_major_locator(MaxNLocator(2))
    ax.tick_params(labelsize=8, pad=-2)
    ax.set_proj_type("ortho")
    ax.set_box_aspect((1, 1, 1), zoom=0.85)
    if normal is not None and len(normal) == 3:
        ax.view_init(*_edge_on(normal * np.ptp(points, axis=0)))


def _components(points: Floats) -> tuple[Floats, Floats]:
    """The rows along the principal components, and each one's share of the variance."""
    if not np.ptp(points, axis=0).any():
        return np.zeros((len(points), 3)), np.zeros(3)
    analysis = PCA(min(*points.shape, _MOST_COMPONENTS), random_state=0)
    return analysis.fit_transform(points), analysis.explained_variance_ratio_


def _linear_model(points: Floats, labels: Any) -> tuple[float, Floats] | None:
    """Its accuracy, and its first plane's normal. Rows are set aside, since a wide layer could fit any labels."""
    held = chance().permutation(len(points)) < len(points) // 3
    if held.sum() < _FEWEST_ROWS // 3 or not 1 < len(np.unique(labels[~held])) < (~held).sum() / 2:
        return None
    scaled = (points - points.mean(axis=0)) / (points.std(axis=0).max() or 1)
    with warnings.catch_warnings(), threadpool_limits(1):  # threads only slow so small a fit
        warnings.simplefilter("ignore", ConvergenceWarning)  # where classes separate, the weights never stop growing
        line = LogisticRegression(C=100).fit(scaled[~held], labels[~held])
    return line.score(scaled[held], labels[held]), line.coef_[0]


def _edge_on(normal: Floats) -> tuple[float, float]:
    """The elevation and azimuth, in degrees, that look most nearly along a plane and along no axis."""
    elevation, azimuth = np.meshgrid(np.arange(12, 41), [each for each in range(-180, 180) if 15 <= each % 90 <= 75])
    up, around = np.radians(elevation.ravel()), np.radians(azimuth.ravel())
    sights = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    best = abs(sights @ normal).argmin()
    return float(elevation.flat[best]), float(azimuth.flat[best])
