"""A network as a box for each outermost layer, with the shape of what passes between them."""

import math
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from ranvier.data.wording import counted
from ranvier.graph import sizes_text
from ranvier.layers import Average, Bidirectional, Residual
from ranvier.layers.spatial import Sliding
from ranvier.network import Network
from ranvier.network.summary import count_parameters, layer_rows
from ranvier.plot import style
from ranvier.plot.subjects import children

_LINE, _PADDING, _ARROW, _GAP, _LETTER = 0.18, 0.06, 0.3, 0.5, 0.068  # inches
_TALLEST = 8.0
_MOST_LINES = 14  # in a box
_PEN: dict[str, Any] = {"color": style.GREY, "linewidth": 1}


class _Box(NamedTuple):
    lines: list[tuple[str, str]]  # what a layer is, and its parameters
    shape: str  # of its output
    is_skipped: bool = False

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + 2 * _PADDING


def draw_blocks(network: Network, ax: Axes | None) -> tuple[Figure, Axes]:
    """One unit of the axes is an inch. A deep network goes on at the top of another column."""
    boxes = _boxes(network)
    width = max(_LETTER * max(len(left) + len(right) for box in boxes for left, right in box.lines) + 0.5, 2.4)
    total = sum(box.height + _ARROW for box in boxes)
    tallest = total / math.ceil(total / max(_TALLEST, math.sqrt(total * width)))
    places, x, y = [], 0.0, 0.0
    for box in boxes:
        if y > tallest - 1e-6:
            x, y = x + width + _GAP, 0.0
        places.append((x, y))
        y += box.height + _ARROW
    bottom = max(y + box.height + _ARROW for (_, y), box in zip(places, boxes, strict=True))
    figure, ax = style.canvas(ax, x + width + 0.8, bottom + 0.8)
    for box, place, following in zip(boxes, places, [*places[1:], None], strict=True):
        _draw_box(ax, box, *place, width)
        middle, end = place[0] + width / 2, place[1] + box.height
        ax.text(middle + 0.08, end + _ARROW / 2, box.shape, va="center", size=style.SMALL, color=style.GREY)
        if following and following[0] != place[0]:
            side, across, low = following[0] - _GAP / 3, following[0] + width / 2, end + _ARROW
            ax.plot([middle, middle, side, side, across], [end, low, low, -0.2, -0.2], **_PEN)
            _arrow(ax, (across, -0.2), (across, 0))
        else:
            _arrow(ax, (middle, end), (middle, end + _ARROW))
    ax.set(xlim=(-0.3, x + width + 0.3), ylim=(bottom + 0.05, -0.25))
    return figure, ax


def _draw_box(ax: Axes, box: _Box, x: float, y: float, width: float) -> None:
    tint = style.SKY if any(count for _, count in box.lines) else style.GREY
    look: dict[str, Any] = {"facecolor": to_rgba(tint, 0.18), "edgecolor": tint}
    ax.add_patch(FancyBboxPatch((x, y), width, box.height, "round,pad=0,rounding_size=0.06", **look))
    for number, (name, count) in enumerate(box.lines):
        level = y + _PADDING + (number + 0.5) * _LINE
        ax.text(x + 0.1, level, name, va="center", size=9)
        ax.text(x + width - 0.1, level, count, va="center", ha="right", size=style.SMALL, color=style.GREY)
    if box.is_skipped:
        top, low, side = y + _PADDING, y + box.height - _LINE / 2 - _PADDING, x + width + 0.17
        ax.plot([x + width, side, side], [top, top, low], **_PEN)
        _arrow(ax, (side, low), (x + width, low))


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0} | _PEN)


def _boxes(network: Network) -> list[_Box]:
    _, first, *rows = layer_rows(network.model)
    table, layers = dict(zip(network.layers, rows, strict=True)), network.layers

    def lines(name: str, indent: str = "") -> list[tuple[str, str]]:
        layer, inner = layers[name], children(network, name)
        details = [_size(layer), table[name][1]]
        count = count_parameters(network.model, name)
        found = [(f"{indent}{name}: {', '.join(filter(None, details))}".rstrip(": "), f"{count:,}" * bool(count))]
        own = len(layer.layers) if isinstance(layer, Residual) else len(inner)
        found += [line for each in inner[:own] for line in lines(each, f"{indent}    ")]
        if isinstance(layer, Residual):
            found.append((f"{indent}    + its input{', through' * (own < len(inner))}", ""))
        return found + [line for each in inner[own:] for line in lines(each, f"{indent}        ")]

    boxes = [_Box([("input", "")], first[2])]
    for name in children(network, None):
        if len(shown := lines(name)) > _MOST_LINES:
            shown = [*shown[: _MOST_LINES - 2], (f"    and {len(shown) - _MOST_LINES + 1} more", ""), shown[-1]]
        boxes.append(_Box(shown, table[name][2], isinstance(layers[name], Residual)))
    return boxes


def _size(layer: Any) -> str:
    if isinstance(layer, Average):
        return counted(len(layer.members), "member") + ", such as" * (len(layer.members) > 1)
    if isinstance(layer, Bidirectional):
        return "forward and backward, joined"
    if isinstance(layer, Sliding):
        window = sizes_text((layer.size,) * layer.rank if isinstance(layer.size, int) else tuple(layer.size))
        return f"{counted(layer.filters, 'filter')} of {window}" if hasattr(layer, "filters") else window
    return counted(layer.units, "unit") if hasattr(layer, "units") else ""
