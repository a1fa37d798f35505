"""Rows as dots. Each class has a colour and a shape, so that neither is needed to tell two classes apart."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from ranvier.data.rows import Indices
from ranvier.plot import style
from ranvier.plot.answers import Floats

MOST_DOTS = 2000
_MOST_IN_A_LEGEND = 30


def chance() -> np.random.Generator:
    """Not seeded with 0, which may have made the user's data, so that its numbers would follow the rows'."""
    return np.random.default_rng([*b"dots"])


def sample(count: int, most: int) -> Indices:
    """At most so many of `count` rows, in order, and the same every time."""
    return np.arange(count) if count <= most else np.sort(chance().choice(count, most, replace=False))


def spaced(count: int, most: int) -> Indices:
    """At most so many of `count` positions, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _outline(shape: str) -> Path:
    marker = MarkerStyle(shape)
    return marker.get_path().transformed(marker.get_transform())


class Dots(NamedTuple):
    """`values` are positions among `names`, or amounts if there are no names."""

    values: Any
    names: list[str]

    def take(self, rows: Indices) -> "Dots":
        return Dots(self.values[rows], self.names)

    def draw(self, ax: Any, points: Floats) -> None:
        """`points` has two columns, or three for axes with three dimensions."""
        look: dict[str, Any] = {"s": np.clip(400 / len(points) ** 0.5, 10, 60), "edgecolors": "white", "zorder": 3}
        look |= {"linewidths": 0.4} | ({"depthshade": False} if points.shape[1] == 3 else {})
        if not self.names:
            ax.scatter(*points.T, c=self.values, cmap=style.AMOUNTS, norm=self.shades().norm, **look)
            return
        shapes = np.array([*map(style.marker, self.values)])
        outlines = {shape: _outline(shape) for shape in np.unique(shapes).tolist()}
        # In a random order, or the last class would hide the others. In depth, matplotlib sorts dots but not shapes.
        groups = (
            [shapes == shape for shape in outlines] if points.shape[1] == 3 else [chance().permutation(len(points))]
        )
        for rows in groups:
            dots = ax.scatter(*points[rows].T, c=[*map(style.colour, self.values[rows])], **look)
            dots.set_paths([outlines[shape] for shape in shapes[rows]])

    def shades(self) -> ScalarMappable:
        return ScalarMappable(Normalize(self.values.min(), self.values.max()), style.AMOUNTS)

    def key(self) -> list[tuple[Artist, object]]:
        """For a legend."""
        shown = self.names if len(self.names) <= _MOST_IN_A_LEGEND else self.names[: _MOST_IN_A_LEGEND - 1]
        entries: list[tuple[Artist, object]] = [
            (Line2D([], [], color=style.colour(number), marker=style.marker(number), linestyle=""), name)
            for number, name in enumerate(shown)
        ]
        hidden = len(self.names) - len(shown)
        return [*entries, (Line2D([], [], linestyle=""), f"and {hidden:,} more")] if hidden else entries
