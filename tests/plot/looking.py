"""What a reader would see in a figure."""

import warnings

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.transforms import Bbox

from ranvier.plot import style

ODD = ["<script>", "$x^2$", "_leading", r"a\$b \frac", "Привет"]


class _Reader(RendererAgg):
    """Notes each piece of text, and where it lies, as it is handed over to be drawn."""

    def draw_text(self, gc, x, y, s, prop, angle, ismath=False, mtext=None):
        assert not ismath, f"{s!r} is drawn as mathematics"
        assert prop.get_size_in_points() >= 8, f"{s!r} is too small to read"
        width, height, _ = self.get_text_width_height_descent(s, prop, ismath=False)
        along, up = np.array([[np.cos(turn := np.radians(angle)), -np.sin(turn)], [-np.sin(turn), -np.cos(turn)]])
        corners = np.array([[x, y] + a * width * along + b * 0.7 * height * up for a in (0, 1) for b in (0, 1)])
        self.seen.append((s, angle, Bbox([corners.min(axis=0), corners.max(axis=0)])))


def read(figure, may_overlap=False):
    """Every line of text, having checked that none is cut off or lies over another, and that nothing warns."""
    width, height = FigureCanvasAgg(figure).get_width_height()
    reader = _Reader(width, height, figure.dpi)
    reader.seen = []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure.draw(reader)
    for text, _, box in reader.seen:
        assert -2 <= box.x0 <= box.x1 <= width + 2, f"{text!r} is cut off"
        assert -2 <= box.y0 <= box.y1 <= height + 2, f"{text!r} is cut off"
    square = [] if may_overlap else [(text, box) for text, angle, box in reader.seen if angle % 90 == 0]
    corners = np.array([box.get_points() for _, box in square]).reshape(-1, 2, 2)
    starts_before_the_end = (corners[:, None, 0] <= corners[None, :, 1]).all(axis=2)
    overlaps = np.argwhere(np.triu(starts_before_the_end & starts_before_the_end.T, 1))
    assert not [(square[one][0], square[other][0]) for one, other in overlaps], "these lie over each other"
    return [text for text, *_ in reader.seen]


def dots_of(ax, number):
    """The places of one class's dots, from left to right."""
    dots = ax.collections[-1]
    return in_order(dots.get_offsets()[(dots.get_facecolors() == to_rgba(style.colour(number))).all(axis=1)])


def in_order(points):
    return np.asarray(points)[np.argsort(points[:, 0])]


def tick_names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]
