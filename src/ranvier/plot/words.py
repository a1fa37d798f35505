"""A text with each word on a colour that shows its effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.text import as_typed, shortened

_MOST_WORDS = 300
_WIDTH, _POINTS_AN_INCH = 7.0, 72
_SIZE, _LINE, _SPACE, _PADDING = 10, 19, 7, 2  # points
_VISIBLE = {" ": "\N{OPEN BOX}", "\n": "\N{RETURN SYMBOL}", "\t": "\N{RIGHTWARDS ARROW TO BAR}"}


def draw_words(
    words: Sequence[str], values: Floats, are_words: bool, effect: str, numbers: Any, ax: Axes | None
) -> tuple[Figure, Axes]:
    """Of a long text, the stretch that matters most."""
    start = 0
    if is_long := len(words) > _MOST_WORDS:
        start = int(np.convolve(abs(values), np.ones(_MOST_WORDS), "valid").argmax())
    shown = slice(start, start + _MOST_WORDS)
    texts = [shortened(_VISIBLE.get(word, word), 30) for word in words[shown]] or ["(no words)"]
    look = as_typed(*texts)
    look.update(size=_SIZE, textcoords="offset points", annotation_clip=False)
    room = _POINTS_AN_INCH * (_WIDTH - 0.3 if ax is None else ax.bbox.width / ax.figure.dpi)
    places = _flowed(
        texts, FontProperties(family=look["fontfamily"], size=_SIZE), room, _SPACE if are_words else 2 * _PADDING
    )
    figure, ax = style.canvas(ax, _WIDTH, 1.7 + 0.2 * is_long - places[-1][1] / _POINTS_AN_INCH)
    shades = style.signed(values)
    for text, place, value in zip(texts, places, values[shown] if len(words) else [0.0], strict=True):
        box = {"facecolor": shades.to_rgba(np.array(value)), "edgecolor": "none", "pad": _PADDING}
        ink = "white" if abs(shades.norm(value) - 0.5) > 0.32 else "black"
        ax.annotate(text, (0, 1), place, xycoords="axes fraction", color=ink, bbox=box, in_layout=False, **look)
    note = f"{'Words' if are_words else 'Characters'} {start + 1:,} to {shown.stop:,} of {len(words):,}" * is_long
    style.label(ax, note, grid=None)
    ax.set(xticks=[], yticks=[], frame_on=False)
    thickness = 0.14 / ax.bbox.height * figure.dpi  # as a share of the axes, so that the bar is the same on any
    style.colour_bar(shades, [ax], effect, format=numbers, location="bottom", shrink=0.6, aspect=30, fraction=thickness)
    return figure, ax


def _flowed(texts: list[str], font: FontProperties, room: float, space: float) -> list[tuple[float, float]]:
    """Where each starts, in points from the top left."""
    places, x, y = [], float(_PADDING), -float(_LINE)
    for text in texts:
        width = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        if x + width > room and x > _PADDING:
            x, y = _PADDING, y - _LINE
        places.append((x, y))
        x += width + space
    return places
