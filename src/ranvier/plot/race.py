"""Optimizers racing over a surface."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from ranvier import checks
from ranvier.files import PathLike, check_writable, write_atomically
from ranvier.formula import Formula, FormulaError, Number, Scalar, trace
from ranvier.optimizers import SGD, AdaDelta, AdaGrad, Adam, Optimizer, RMSProp, name_of, resolve
from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.descent import beale, descend
from ranvier.plot.formulas import span
from ranvier.plot.text import rounded

Limits = tuple[tuple[float, float], tuple[float, float]]
_RIVALS = {
    "SGD": SGD(0.005),
    "Momentum": SGD(0.002, momentum=0.9),
    "Nesterov": SGD(0.002, momentum=0.9, nesterov=True),
    "AdaGrad": AdaGrad(0.5),
    "RMSProp": RMSProp(0.02),
    "AdaDelta": AdaDelta(3.0),
    "Adam": Adam(0.1),
}
_BEALE_LIMITS, _BEALE_START, _BEALE_GOAL = ((-1.0, 4.0), (-1.8, 2.0)), (1.0, 1.5), (3.0, 0.5)
_REACH = 2.0  # of the view on each side of the start, over the user's own surface
_MILLISECONDS = 80
_GROUND = LinearSegmentedColormap.from_list("ground", ["white", "#CCCCCC"])


class Race:
    """An animation, which plays in a notebook. `figure` shows its end, and `paths` has each place at each step."""

    def __init__(self, ax: Axes, paths: dict[str, Floats], lines: list[Line2D], frames: int) -> None:
        self.figure: Figure = ax.figure.figure
        self.paths, self._ax, self._lines, self._title = paths, ax, lines, ax.get_title()
        last = len(next(iter(paths.values()))) - 1
        # Most happens in the first few steps, so the clock starts slowly.
        self._steps = np.unique(np.ceil(last * np.linspace(0, 1, frames) ** 2).astype(int))
        self._show_step(last)

    def _show_step(self, step: int) -> Sequence[Artist]:
        for line, path in zip(self._lines, self.paths.values(), strict=True):
            line.set_data(*path[: step + 1].T)
            line.set_markevery([step])
        self._ax.title.set_text(f"{self._title} at step {step:,}")
        return self._lines

    def animation(self) -> FuncAnimation:
        return FuncAnimation(self.figure, self._show_step, self._steps, lambda: self._lines, interval=_MILLISECONDS)

    def save(self, path: PathLike, **options: Any) -> None:
        """As a GIF, or with FFmpeg installed as a video. `options` are those of matplotlib's `Animation.save`."""
        check_writable(path)
        with tempfile.TemporaryDirectory() as folder, self._laid_out():
            made = Path(folder, Path(path).name)
            options = ({"writer": "pillow"} if made.suffix.lower() == ".gif" else {}) | options
            self.animation().save(made, **options)
            write_atomically(path, made.read_bytes())

    def _repr_html_(self) -> str:
        with self._laid_out():
            return self.animation().to_jshtml()

    @contextmanager
    def _laid_out(self) -> Iterator[None]:
        """Once for all the frames, since that takes longer than drawing one."""
        engine = self.figure.get_layout_engine()
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine(None)  # "none" would still go through each frame twice
        try:
            yield
        finally:
            self.figure.set_layout_engine(engine)


def optimizer_race(
    optimizers: Mapping[str, str | Optimizer] | Iterable[str | Optimizer] | None = None,
    *,
    surface: Callable[[Scalar, Scalar], Number] = beale,
    start: tuple[float, float] = _BEALE_START,
    steps: int = 300,
    limits: Limits | None = None,
    frames: int = 50,
    ax: Axes | None = None,
) -> Race:
    """Each optimizer's path down from `start`, by the formula with which it trains networks.

    optimizers: a list, or a dict by name. By default, one of each kind at a rate that suits Beale's function.
    surface: a formula of two numbers, such as `lambda x, y: x**2 - y**2`.
    limits: ((left, right), (bottom, top)). For your own surface, by default 2 on each side of the start.
    frames: the most that the animation has.
    """
    rivals = _named(_RIVALS if optimizers is None else optimizers)
    steps, frames = checks.whole("steps", steps, most=100_000), checks.whole("frames", frames, 2, 1000)
    if np.shape(start) != (2,) or not np.isfinite(start).all():
        raise ValueError(f"start must be two numbers, not {start!r}.")
    if len((formula := trace(surface, 2, "the surface, a function of (x, y)")).results) != 1:
        raise FormulaError(f"The surface must return one number, not {len(formula.results)}.")
    if limits is None:
        around = np.add.outer(start, [-_REACH, _REACH])
        is_inside = all(low < each < high for each, (low, high) in zip(start, _BEALE_LIMITS, strict=True))
        limits = _BEALE_LIMITS if surface is beale and is_inside else (tuple(around[0]), tuple(around[1]))
    view = np.array([span("Each of limits", each) for each in limits])
    paths = {name: descend(formula, optimizer, start, steps) for name, optimizer in rivals.items()}

    _, ax = style.canvas(ax, 7.6, 4.6)
    _draw_ground(ax, formula, view)
    lines: list[Line2D] = []
    entries: list[tuple[Artist, object]] = []
    for number, (name, path) in enumerate(paths.items()):
        look: dict[str, Any] = {"color": style.colour(number), "linestyle": style.dashes(number)}
        lines += ax.plot([], [], marker=style.marker(number), markersize=8, markeredgecolor="white", **look)
        entries.append((lines[-1], f"{name} (diverges)" if np.isnan(path).any() else name))
    entries.append((ax.plot(*start, "o", color=style.BLACK, fillstyle="none", markersize=9)[0], "Start"))
    if surface is beale:
        entries.append((ax.plot(*_BEALE_GOAL, "+", color=style.BLACK, markersize=14, zorder=1.5)[0], "Lowest point"))
    style.label(ax, "x", "y", "Beale's function" if surface is beale else "The race", grid=None)
    style.legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), handlelength=3)
    ax.set(xlim=view[0], ylim=view[1])
    return Race(ax, paths, lines, frames)


def _named(given: Any) -> dict[str, Optimizer]:
    if not isinstance(given, Mapping):
        each = [*map(resolve, [given] if isinstance(given, str | Optimizer) else given)]
        kinds, given = Counter(map(name_of, each)), {}
        for one in each:
            name, rate = name_of(one), one.learning_rate
            name += f", rate {rate:g}" if kinds[name] > 1 and isinstance(rate, float) else ""
            given[f"{name} ({len(given) + 1})" if name in given else name] = one
    if not given:
        raise ValueError("optimizers is empty. Give at least one, such as [rv.Adam(0.1)].")
    return {name: resolve(one) for name, one in given.items()}


def _draw_ground(ax: Axes, surface: Formula, view: Floats) -> None:
    """Contours go by rank, closer together lower down, so that they suit a surface of any range."""
    x, y = np.meshgrid(*(np.linspace(low, high, 200) for low, high in view))
    heights = np.ma.masked_invalid(np.broadcast_to(surface.evaluate(x, y), x.shape))
    if len(np.unique(heights.compressed())) < 2:
        raise ValueError("The surface is flat, or not finite, within the limits. Give limits= where it has a slope.")
    levels = np.unique(np.quantile(heights.compressed(), np.linspace(0, 1, 13) ** 2))
    bands = ax.contourf(x, y, heights, levels, cmap=_GROUND, norm=BoundaryNorm(levels, _GROUND.N))
    ax.contour(bands, colors="#A0A0A0", linewidths=0.4, linestyles="solid")
    style.colour_bar(
        bands, [ax], "Height", format=FuncFormatter(lambda height, _: rounded(height, 2)), location="bottom", aspect=45
    )
