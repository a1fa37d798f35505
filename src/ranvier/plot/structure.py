"""A network's diagram: its neurons and weights where they can be drawn, and otherwise its layers."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.wording import counted
from ranvier.layers import Dense
from ranvier.network import Network
from ranvier.plot import style
from ranvier.plot.blocks import draw_blocks
from ranvier.plot.subjects import network_of
from ranvier.plot.text import as_typed, rounded, shortened

_MOST_NEURONS, _MOST_COLUMNS = 10, 10
_MOST_NUMBERED = 12  # weights, up to which each is written out, with the biases


def diagram(
    model: Any, *, kind: str | None = None, inputs: Any = None, outputs: Any = None, ax: Axes | None = None
) -> Figure:
    """kind: "neurons", the default for up to ten Dense layers and nothing else; or "layers", a box for each.

    inputs, outputs: names to write beside the first and last neurons.
    """
    network = network_of(model)
    is_plain = len(network.input_shape) == 1 and all(type(layer) is Dense for layer in network.layers.values())
    if kind is None:
        kind = "neurons" if is_plain and len(network.layers) <= _MOST_COLUMNS else "layers"
    if checks.one_of("kind of diagram", kind, ["neurons", "layers"]) == "layers":
        if inputs is not None or outputs is not None:
            raise ValueError("inputs and outputs name neurons, and this diagram shows layers. Leave them out.")
        figure, ax = draw_blocks(network, ax)
    elif is_plain:
        figure, ax = _draw_neurons(network, inputs, outputs, ax)
    else:
        raise ValueError("Neurons can be drawn only for Dense layers on flat rows. Use kind='layers'.")
    ax.set_title(counted(network.n_parameters, "parameter"), fontsize=11)
    ax.set_axis_off()
    return figure


def _draw_neurons(network: Network, inputs: Any, outputs: Any, ax: Axes | None) -> tuple[Figure, Axes]:
    weights = network.weights
    matrices = [weights[f"{name}.weight"] for name in network.layers]
    sizes = [network.input_shape[0], *(matrix.shape[1] for matrix in matrices)]
    ends = {0: _names("inputs", inputs, sizes[0]), len(matrices): _names("outputs", outputs, sizes[-1])}
    units, heights = zip(*map(_column, sizes), strict=True)
    room = sum(0.08 * max(map(len, names), default=0) for names in ends.values())
    tallest = max(max(map(np.ptp, heights)), 1)
    is_small = sum(matrix.size for matrix in matrices) <= _MOST_NUMBERED and max(sizes) <= _MOST_NEURONS
    line = max(0.45 if is_small else 0.3, 1.5 / tallest)  # inches from one neuron to the next
    figure, ax = style.canvas(ax, max(1.35 * len(sizes), 4.6) + room, 1.7 + line * tallest)
    for place, (before, after) in enumerate(pairwise(units)):
        shown = matrices[place][np.ix_(before, after)].ravel()
        strength = abs(shown) / (abs(shown).max() or 1)
        edges = [[(place, start), (place + 1, end)] for start in heights[place] for end in heights[place + 1]]
        colours = np.where(shown < 0, style.BLUE, style.RED)
        ax.add_collection(LineCollection(edges, colors=colours, linewidths=0.2 + 2 * strength, alpha=0.6, zorder=1))
        for (start, end), value in zip(np.array(edges), shown, strict=True) if is_small else ():
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            x, y = 0.75 * start + 0.25 * end
            ax.text(x, y, rounded(value, 2), ha="center", va="center", size=style.SMALL, bbox=box)
        biases = weights.get(f"{[*network.layers][place]}.bias", ()) if is_small else ()
        for height, bias in zip(heights[place + 1], biases, strict=False):
            _write_bias(ax, bias, place + 1, height)
    captions = [counted(sizes[0], "input"), *(_caption(*each) for each in network.layers.items())]
    for place, (size, caption) in enumerate(zip(sizes, captions, strict=True)):
        ax.scatter(np.full(len(units[place]), place), heights[place], 210, "white", edgecolors=style.BLACK, zorder=2)
        ax.text(place, -tallest / 2 - (0.22 + 0.2 * is_small) / line, caption, ha="center", va="top", size=9)
        if size > _MOST_NEURONS:
            ax.text(place, 0, "\N{VERTICAL ELLIPSIS}", ha="center", va="center", size=13)
        for unit, height in zip(units[place], heights[place], strict=True) if ends.get(place) else ():
            look = as_typed(name := ends[place][unit])
            look.update(ha="left" if place else "right", va="center", size=9)
            offset = (12 if place else -12, 0)
            ax.annotate(name, (place, height), offset, textcoords="offset points", **look)
    ax.set(
        xlim=(-0.3, len(matrices) + 0.3), ylim=(-tallest / 2 - (0.7 + 0.2 * is_small) / line, tallest / 2 + 0.35 / line)
    )
    key = [(Line2D([], [], color=style.RED), "Positive weight"), (Line2D([], [], color=style.BLUE), "Negative weight")]
    style.legend(ax, key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
    return figure, ax


def _write_bias(ax: Axes, bias: float, x: float, y: float) -> None:
    """On the side away from the middle, where fewest lines run."""
    look: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center", "size": style.SMALL}
    ax.annotate(f"bias {rounded(bias, 2)}", (x, y), (0, -14 if y < 0 else 13), **look)


def _column(size: int) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The neurons to draw, and their heights. Of many, the first and last few, around a gap."""
    if size <= _MOST_NEURONS:
        return np.arange(size), (size - 1) / 2 - np.arange(size)
    half = np.arange(_MOST_NEURONS // 2)
    return np.append(half, size - len(half) + half), np.append(len(half) - half, -1.0 - half)


def _caption(name: str, layer: Any) -> str:
    activation = layer.activation if isinstance(layer.activation, str) else "custom"
    return f"{name}\n{counted(layer.units, 'unit')}\n{activation}"


def _names(what: str, given: Any, count: int) -> list[str]:
    names = [] if given is None else [shortened(name, 24) for name in ([given] if isinstance(given, str) else given)]
    if given is not None and len(names) != count:
        raise ValueError(f"The network has {count:,} {what}, but {counted(len(names), 'name')} for them.")
    return names
