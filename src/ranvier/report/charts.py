"""Figures and pixels, as media that a page can hold."""

import io
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from ranvier import plot
from ranvier.report.page import Exhibit, Gallery, Media

_WIDEST_MEDIUM = 6.2  # inches. The text of a wider figure could not be read at a phone's width
_THUMBNAIL = 224
# The browser sets the text, so it has fonts for every script. The salt makes the same figure the same bytes.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "ranvier"}


def axes(height: float = 3.6) -> Axes:
    """For a figure that stays readable on a phone."""
    return plot.panels(1, size=(4.8, height))[1][0]


def charts(*captioned: tuple[Figure, str]) -> list[Gallery]:
    """Narrow ones go side by side."""
    sizes: dict[str, list[Exhibit]] = {}
    for figure, caption in captioned:
        size = "large" if figure.get_figwidth() > _WIDEST_MEDIUM else "medium"
        sizes.setdefault(size, []).append(Exhibit([_drawn(figure, caption)], caption))
    return [Gallery(exhibits, size) for size, exhibits in sizes.items()]


def _drawn(figure: Figure, description: str) -> Media:
    with rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return Media("image/svg+xml", buffer.getvalue(), description)


def thumbnail(pixels: NDArray[np.uint8], description: str) -> Media:
    """Of (height, width[, channels])."""
    image = Image.fromarray(pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels)
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    image.save(buffer := io.BytesIO(), "PNG")
    return Media("image/png", buffer.getvalue(), description)
