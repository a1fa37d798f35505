"""One row's attributions, drawn in its own terms: columns, words, pixels or time steps."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier import checks
from ranvier.explaining import Explanation, wording
from ranvier.plot import style
from ranvier.plot.columns import bars
from ranvier.plot.text import quoted, shortened, subject
from ranvier.plot.tiles import draw_picture, draw_tile, picture_shape
from ranvier.plot.timelines import draw_steps
from ranvier.plot.words import draw_words

_SHORT_SUBJECT = 28  # characters


def explanation(
    result: Explanation, row: int = 0, *, top: int = 12, shape: Any = None, ax: Axes | None = None
) -> Figure:
    """What moved one row's output away from the baseline's: red raises it, and blue lowers it.

    result: from `rv.explain`. With `ax`, a picture or sequence is left out, and only its attributions are drawn.
    top: the most columns, or features of a sequence, to show.
    shape: (height, width) or (height, width, channels), where a Network's rows are pictures with fewer axes.
    """
    if not isinstance(result, Explanation):
        raise TypeError(f"explanation takes what rv.explain(model, X) gives, not {type(result).__name__}.")
    row, top = checks.whole("row", row, -len(result), len(result) - 1) % len(result), checks.whole("top", top)
    values, effect = np.asarray(result.values[row], float), f"Effect on the {result.quantity}"
    is_whole_figure, numbers = ax is None, style.percentages() if result.quantity == "probability" else None
    if result.kind in ("text", "characters"):
        figure, ax = draw_words(result.inputs[row], values, result.kind == "text", effect, numbers, ax)
    elif result.kind == "picture" or values.ndim == 3 or shape is not None:
        figure, ax = _draw_pixels(result.inputs[row], values, shape, effect, numbers, ax)
    elif values.ndim == 2:
        figure, ax = draw_steps(result, row, top, effect, numbers, ax)
    else:
        figure, ax = _draw_columns(result, row, top, effect, ax)
        ax.xaxis.set_major_formatter(numbers or ax.xaxis.get_major_formatter())
    if is_whole_figure:
        style.headline(figure, _title(result, row))
    else:
        style.title(ax, _title(result, row))
    return figure


def _title(result: Explanation, row: int) -> str:
    name = f"Row {row}" if result.labels is None else shortened(result.labels[row], 40)
    answer = "" if result.answers is None else f" is predicted {quoted(result.answers[row])}"
    output, base = (wording.amount(each[row], result.quantity) for each in (result.output, result.base))
    what = subject(result.quantity, result.target[row])
    gap = "\n" if len(what) > _SHORT_SUBJECT else " "
    return f"{name}{answer}\nThe {what} is {output},{gap}from a baseline of {base}"


def _draw_columns(result: Explanation, row: int, top: int, effect: str, ax: Axes | None) -> tuple[Figure, Axes]:
    parts = sorted(result.parts(row), key=lambda part: -abs(part.value))
    count = top if len(parts) > top + 1 else len(parts)
    names = [f"{shortened(name, 37 - min(len(held), 14))} = {shortened(held, 14)}" for name, held, _ in parts[:count]]
    values = [part.value for part in parts[:count]]
    if rest := parts[count:]:
        names.append(f"({len(rest):,} others together)")
        values.append(sum(part.value for part in rest))
    figure, ax = bars(names, np.array(values), [style.RED if each > 0 else style.BLUE for each in values], ax)
    texts = [wording.amount(each, result.quantity, "+").replace("-", "\N{MINUS SIGN}") for each in values]
    ax.bar_label(ax.containers[-1], texts, padding=3, fontsize=style.SMALL)  # type: ignore[arg-type]
    low, high = min(*values, 0), max(*values, 0)
    room = 0.22 * (high - low) or 1
    ax.set_xlim(low - room * (1 if low else 0.1), high + room)
    style.label(ax, effect, "Column and its value", grid="x")
    return figure, ax


def _draw_pixels(held: Any, values: Any, shape: Any, effect: str, numbers: Any, ax: Axes | None) -> tuple[Figure, Axes]:
    picture = np.reshape(held, picture_shape(np.shape(held), shape))
    values = values.reshape(*picture.shape[:2], -1).sum(axis=2)
    if ax is None:
        height = np.clip(2.8 * picture.shape[0] / picture.shape[1], 1.8, 4)
        left, ax = style.blank(7.6, height + 1.4, of_images=True).subplots(1, 2)
        draw_picture(left, picture)
        style.label(left, "Pixel across", "Pixel down", "The picture", grid=None)
    figure, ax = style.canvas(ax)
    # A few pixels may be far stronger than the rest, which would leave the others white.
    reach = np.quantile(abs(values), 0.995) if math.prod(values.shape) > 1000 else None
    draw_tile(ax, values, shades := style.signed(values, reach), ticks=True)
    style.label(ax, "Pixel across", "Pixel down", "Each pixel's effect", grid=None)
    style.colour_bar(shades, [ax], effect, format=numbers, extend="neither" if reach is None else "both")
    return figure, ax
