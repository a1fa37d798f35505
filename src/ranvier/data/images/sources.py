"""Checks what was passed as pictures: one array of them all, or a sequence of paths, Pillow images and arrays."""

import os
from collections.abc import Collection, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ranvier.data.images.formats import FORMATS

Source = str | os.PathLike[str] | Image.Image | NDArray[Any]
_MOST_CHANNELS = 4  # grey, grey and alpha, RGB, RGBA
_EXPECTED = "an array of (pictures, height, width[, channels]), or a list of paths, Pillow images or arrays"


def as_sources(images: Any) -> Sequence[Source] | NDArray[Any]:
    """A list, or an array of (pictures, height, width, channels)."""
    if isinstance(images, str | os.PathLike) and Path(images).is_dir():
        raise TypeError(
            f"Expected {_EXPECTED}, not the folder {os.fspath(images)!r}. "
            "List its pictures, as in sorted(Path(folder).glob('*/*.jpg'))."
        )
    if isinstance(images, str | os.PathLike | Image.Image):
        raise TypeError(f"Expected {_EXPECTED}, not the single {images!r}. Put it in a list.")
    if hasattr(images, "__array__"):
        array = np.asarray(images)
        if array.dtype.kind not in "OUT":
            if array.ndim not in (3, 4):
                raise ValueError(
                    f"Expected {_EXPECTED}, not an array of shape {array.shape}. "
                    "Reshape flattened pictures, and put a single picture in a list."
                )
            if array.ndim == 3 and array.shape[2] in (1, 3, 4) and min(array.shape[:2]) > 2 * _MOST_CHANNELS:
                raise ValueError(f"An array of shape {array.shape} looks like one picture. Put it in a list.")
            return _channels_last(array, array.ndim == 4)
        images = array[:, 0] if array.shape[1:] == (1,) else array
    if not isinstance(images, Collection) or isinstance(images, Mapping | Set | bytes):
        raise TypeError(f"Expected {_EXPECTED}, not a {type(images).__name__}.")
    return [_source(image, row) for row, image in enumerate(images)]


def path_of(source: Source) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def _source(image: Any, row: int) -> Source:
    if isinstance(image, str | os.PathLike):
        return image
    if isinstance(image, Image.Image):
        return _unread(image, row) if getattr(image, "tile", None) else image
    array = np.asarray(image.tolist() if getattr(image, "dtype", None) == np.object_ else image)
    if array.ndim not in (2, 3):
        found = f"has the shape {array.shape}" if array.ndim else f"is {image!r:.60}"
        raise ValueError(f"Picture {row} {found}. Expected a path, a Pillow image or (height, width[, channels]).")
    return _channels_last(array, array.ndim == 3)


def _unread(image: Image.Image, row: int) -> Source:
    """An image that was only opened is read from its file: loading a list of photos would keep them at full size."""
    if image.format == "EPS":
        raise ValueError(f"Picture {row} is PostScript, which is a program. Call its load() first, if you trust it.")
    name = getattr(image, "filename", "")
    is_on_disk = image.format in (*FORMATS, "MPO") and image.tell() == 0 and os.path.isfile(name)  # noqa: PTH113
    return os.fsdecode(name) if is_on_disk else image


def _channels_last(array: NDArray[Any], has_channels: bool) -> NDArray[Any]:
    if array.dtype.kind not in "buif":
        raise TypeError(f"Pixels must be numbers, not {array.dtype}.")
    shaped = array if has_channels else array[..., None]
    height, _, channels = picture = shaped.shape[-3:]
    if 0 in picture:
        raise ValueError(f"An array of shape {array.shape} has no pixels.")
    if channels > _MOST_CHANNELS:
        advice = "Pictures are grey, RGB or RGBA; Network takes any number of channels."
        if height <= _MOST_CHANNELS:
            advice = "If its channels come first, as in PyTorch, pass numpy.moveaxis(array, -3, -1)."
        raise ValueError(f"Channels come last, so an array of shape {array.shape} has {channels} of them. {advice}")
    return shaped
