"""What a reader would see in a figure."""

import warnings
from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.transforms import Bbox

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
    for (first, one), (second, other) in combinations(square, 2):
        assert not one.overlaps(other), f"{first!r} lies over {second!r}"
    return [text for text, *_ in reader.seen]


def tick_names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]
