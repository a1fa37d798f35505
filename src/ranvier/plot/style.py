"""The look that every plot shares. Each setting is made on the figure itself, so matplotlib's own stay as they are."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from ranvier import checks
from ranvier.plot.text import as_typed, rounded, shortened

# Okabe and Ito's palette, whose colours stay apart under each common kind of colour blindness. Its yellow is left
# out, being faint on white.
COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)
GREY, FAINT = "#666666", "#E6E6E6"
AMOUNTS, SIGNED = "viridis", "RdBu_r"  # colour maps; the second has red above zero and blue below
# No count shares a factor with that of the colours, so pairs repeat as late as they can.
_MARKERS, _DASHES = "o^sDvPX<>ph", ("-", "--", "-.", ":")
SMALL = 8.5  # points
_LEGEND_ROWS = 15
_PAST_ANY_YEAR = 10_000  # smaller numbers are written without commas
_FEW_DECADES = 1000  # as a ratio


class Picture(Figure):
    """A figure that pyplot does not hold, so it needs no display and is freed like any other object."""

    def _repr_png_(self) -> bytes:
        """A notebook knows how to show a plain figure only once pyplot has made one."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()

    def show(self, warn: bool = True) -> None:
        """Open a window, and wait until it is closed."""
        from matplotlib import pyplot

        adopt: Any = lambda **_: self  # noqa: E731
        pyplot.figure(FigureClass=adopt)
        try:
            pyplot.show(block=True)
        finally:
            pyplot.close(self)


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def dashes(number: int) -> str:
    return _DASHES[number % len(_DASHES)]


def blank(width: float, height: float, *, of_images: bool = False) -> Figure:
    """In inches. Images keep their proportions, which needs another layout."""
    return Picture((width, height), layout="compressed" if of_images else "constrained")


def panels(
    count: int, columns: int | None = None, size: tuple[float, float] = (4.0, 3.6), **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and `count` axes to give as `ax=`, in rows of `columns`. `size` is each one's, in inches.

    `options` go to each `Figure.add_subplot`, as projection="3d" does.
    """
    count = checks.whole("count", count, most=1024)
    columns = even_columns(count, 4) if columns is None else min(checks.whole("columns", columns), count)
    rows = -(-count // columns)
    figure = blank(columns * size[0], rows * size[1])
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[number], **options) for number in range(count)]


def even_columns(count: int, most: int) -> int:
    """The fewest that need no more rows than `most` would."""
    return -(-count // -(-count // most))


def canvas(ax: Axes | None, width: float = 6.0, height: float = 4.0, *, of_images: bool = False) -> tuple[Figure, Axes]:
    """The user's axes with their figure, or else new ones."""
    if ax is None:
        ax = blank(width, height, of_images=of_images).add_subplot()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, such as one from rv.plot.panels, not {type(ax).__name__}.")
    return ax.figure.figure, ax


def canvases(ax: Axes | None, count: int, columns: int | None, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """As `canvas`, for a plot that may have several panels."""
    if ax is not None and count > 1:
        raise ValueError(f"ax= has room for one panel, and this would take {count:,}. Ask for one, or leave out ax=.")
    return panels(count, columns, size) if ax is None else (canvas(ax)[0], [ax])


def label(ax: Axes, x: str = "", y: str = "", title: str = "", *, grid: str | None = "both") -> None:
    """Name the axes and tidy their frame. `grid` is "x", "y", "both" or None."""
    ax.set_xlabel(x, **as_typed(x))
    ax.set_ylabel(y, **as_typed(y))
    ax.set_title(title, fontsize=11, **as_typed(title))
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    ax.set_axisbelow(True)
    ax.grid(False)
    if grid:
        ax.grid(True, axis=grid, color=FAINT, linewidth=0.7)  # type: ignore[arg-type]


def title(ax: Axes, text: str, size: float = 11) -> None:
    ax.set_title(text, fontsize=size, **as_typed(text))


def headline(figure: Figure, text: str) -> None:
    figure.suptitle(text, fontsize=11, **as_typed(text))


def name_ticks(axis: Axis, names: Sequence[object], most: int = 36, **options: Any) -> None:
    """One tick for each name, at 0, 1, 2 and so on."""
    texts = [shortened(name, most) for name in names]
    axis.set_ticks(range(len(texts)), texts, **as_typed(*texts), **options)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def plain_numbers(axis: Axis) -> None:
    """1,500,000 in full, with no factor or offset to be missed in a corner."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: rounded(value, 10)))
    axis.set_major_locator(_Roomy(steps=[1, 2, 2.5, 5, 10]))


class _Roomy(MaxNLocator):
    """As many ticks as their labels have room for. matplotlib allows each three times its height."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        axis: Any = self.axis
        letters = max(len(rounded(each, 2)) for each in (vmin, vmax, (vmax - vmin) / 5))
        room = axis.get_tick_space() * (3 / (0.6 * letters + 1) if axis.axis_name == "x" else 1)
        self.set_params(nbins=int(min(max(room, 2), 7)))
        return super().tick_values(vmin, vmax)


def percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{rounded(100 * share, 8)}%")


def scale_for(axis: Axis, values: NDArray[Any]) -> None:
    """Ticks that suit dates, whole numbers or others, once they have been plotted."""
    if isinstance(locator := axis.get_major_locator(), AutoDateLocator):
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif values.dtype.kind in "iu":
        whole_ticks(axis)
        axis.set_major_formatter("{x:.0f}")
    elif values.dtype.kind == "f" and abs(values).max() >= _PAST_ANY_YEAR:
        plain_numbers(axis)


def logarithmic(ax: Axes) -> None:
    """Along y."""
    ax.set_yscale("log", nonpositive="mask")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    bottom, top = ax.get_ylim()
    if top < _FEW_DECADES * bottom:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def legend(owner: Axes | Figure, entries: Sequence[tuple[Artist, object]], **options: Any) -> None:
    """The names are set afterwards, since matplotlib drops an entry whose name starts with an underscore."""
    look: dict[str, Any] = {"fontsize": SMALL, "ncols": -(-len(entries) // _LEGEND_ROWS), "edgecolor": FAINT}
    box = owner.legend([artist for artist, _ in entries], ["-"] * len(entries), **look | options)
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=shortened(name), **as_typed(shortened(name)))


def signed(values: NDArray[Any], reach: float | None = None) -> Any:
    """Red above zero and blue below, out to `reach` or else to the largest of the values."""
    reach = float(reach or abs(values).max(initial=0) or 1)
    return ScalarMappable(Normalize(-reach, reach), SIGNED)


def colour_bar(shades: ScalarMappable, axes: Sequence[Axes], name: str, **options: Any) -> Colorbar:
    look: dict[str, Any] = {"aspect": 25, "pad": 0.02}
    bar = axes[0].figure.colorbar(shades, ax=list(axes), **look | options)
    bar.set_label(name, fontsize=9, **as_typed(name))
    bar.ax.tick_params(labelsize=SMALL)
    bar.outline.set_visible(False)
    return bar
