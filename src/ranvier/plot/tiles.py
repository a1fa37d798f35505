"""Pictures and maps of numbers, a pixel for each."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ranvier import checks
from ranvier.graph import Shape
from ranvier.plot import style


def picture_shape(own: Shape, given: Any) -> Shape:
    """(height, width, channels), for rows of shape `own` that the user may say are pictures of shape `given`."""
    if None in own:
        raise ValueError("This model reads sequences, not pictures. See step_dependence and explanation.")
    if given is None and len(own) != 3:
        raise ValueError(f"Rows of shape {own} are not pictures. If they were flattened, give shape=(height, width).")
    sizes = own if given is None else tuple(checks.whole("shape", size) for size in np.ravel(given).tolist())
    if len(sizes) not in (2, 3) or math.prod(sizes) != math.prod(own):
        raise ValueError(f"shape must be a picture's that has {math.prod(own):,} values, not {given!r}.")
    return (*sizes, 1)[:3]


def draw_picture(ax: Axes, picture: NDArray[Any]) -> None:
    """Bytes are shown as they are. Other numbers are stretched from black to white."""
    low, high = (0, 255) if picture.dtype == np.uint8 and picture.max() > 16 else (picture.min(), picture.max())
    levels = (picture.astype(float) - float(low)) / (float(high) - float(low) or 1)
    ax.imshow(levels if levels.shape[2] == 3 else levels.mean(axis=2), "gray", vmin=0, vmax=1)
    style.whole_ticks(ax.xaxis)
    style.whole_ticks(ax.yaxis)


def draw_tile(ax: Axes, values: NDArray[Any], shades: Any, *, ticks: bool = False) -> None:
    ax.imshow(values, shades.cmap, shades.norm, aspect="equal" if _is_squarish(values) else "auto")
    for axis in (ax.xaxis, ax.yaxis):
        style.whole_ticks(axis) if ticks else axis.set_ticks([])
    ax.spines[:].set_color(style.FAINT)


def _is_squarish(values: NDArray[Any]) -> bool:
    return bool(max(values.shape[:2]) <= 5 * min(values.shape[:2]))
