"""Turns one picture of any size and mode into upright 8-bit pixels of a given shape."""

import os
import threading
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ranvier.data.images.formats import opened
from ranvier.data.images.levels import Levels
from ranvier.data.images.plain_png import plain_png
from ranvier.data.images.sources import Source

Shape = tuple[int, int, int]
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_LARGE = 1 << 21  # pixels; a smaller file is decoded whole, so it gives exactly what its array would
_BULKY = 1 << 23


class Header(NamedTuple):
    height: int
    width: int
    is_colour: bool


def header(source: Source) -> Header:
    """Of the picture once it is upright."""
    if isinstance(source, np.ndarray):
        return Header(source.shape[0], source.shape[1], source.shape[2] >= 3)
    if isinstance(source, Image.Image):
        return _header(source)
    path = os.fspath(source)
    if png := plain_png(path):
        return Header(png.size[1], png.size[0], png.mode == "RGB")
    with opened(path) as image:
        return _header(image)


class Decoder:
    """Shared by the threads of one call. Pictures that take much memory to decode are handed to `bulky`."""

    def __init__(self, shape: Shape, bulky: Executor) -> None:
        height, width, channels = shape
        self._size, self._mode = (width, height), "L" if channels == 1 else "RGB"
        self.levels = Levels()
        self._bulky = bulky
        self._loading = threading.Lock()

    def pixels(self, source: Source, row: int) -> bytes:
        if isinstance(source, np.ndarray):
            return self._of_array(source, row)
        if isinstance(source, Image.Image):
            with self._loading:  # a list may hold one unread image twice
                source.load()
            return self._of_image(source, row)
        path = os.fspath(source)
        if png := plain_png(path):
            return self._fitted(png.decoded())
        return self._of_file(path, row)

    def _of_file(self, path: str, row: int, has_room: bool = False) -> bytes:
        with opened(path) as image:
            whole = image.width * image.height
            if whole > _LARGE:
                image.draft(None, (2 * max(self._size),) * 2)
            # A progressive JPEG keeps all of its coefficients, whatever size it is decoded at.
            if has_room or (whole if image.info.get("progressive") else image.width * image.height) <= _BULKY:
                return self._of_image(image, row)
        return self._bulky.submit(self._of_file, path, row, True).result()

    def _of_array(self, values: NDArray[Any], row: int) -> bytes:
        values = self.levels.as_uint8(values, row)
        if values.shape == (*self._size[::-1], len(self._mode)):
            return values.tobytes()
        return self._fitted(_opaque(Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)))

    def _of_image(self, image: Image.Image, row: int) -> bytes:
        image.load()
        turn = _UPRIGHT.get(_orientation(image))
        if image.mode.startswith(("I", "F")):  # Pillow's conversion would clip these at 255
            image = Image.fromarray(self.levels.as_uint8(_deep_values(image), row))
        image = _opaque(image)
        return self._fitted(image if turn is None else image.transpose(turn))

    def _fitted(self, image: Image.Image) -> bytes:
        if image.mode not in ("L", "RGB"):
            image = image.convert("L" if image.mode == "1" else "RGB")
        if image.size != self._size:
            image = image.resize(self._size, Image.Resampling.BILINEAR, reducing_gap=3)
        return (image if image.mode == self._mode else image.convert(self._mode)).tobytes()


def _header(image: Image.Image) -> Header:
    if image.mode in ("P", "PA") and image.palette:
        entries = np.frombuffer(bytes(image.palette.palette), np.uint8)
        layout = image.palette.rawmode or image.palette.mode
        colours = entries.reshape(3, -1).T if layout == "RGB;L" else entries.reshape(-1, len(layout))[:, :3]
        is_colour = bool((colours != colours[:, :1]).any())
    else:
        is_colour = Image.getmodebase(image.mode) != "L"
    is_on_its_side = image.format != "TIFF" and _orientation(image) >= 5  # Pillow gives a TIFF's size as upright
    return Header(*(image.size if is_on_its_side else image.size[::-1]), is_colour)


def _orientation(image: Image.Image) -> int:
    try:
        # The PNG reader's own method would decode the whole picture first.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # viewers show a picture with damaged EXIF data as it is stored
        return 1
    return int(orientation) if orientation in _UPRIGHT else 1


def _deep_values(image: Image.Image) -> NDArray[Any]:
    values = np.asarray(image)
    if image.format == "PPM" and image.mode == "I":  # which Pillow has scaled to 16 bits
        return values.astype(np.uint16)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample) == (12,):
        return np.asarray(values << 4)
    return values


def _opaque(image: Image.Image) -> Image.Image:
    """Over white, as viewers show it, or over black if it is a white drawing that would vanish."""
    if not image.has_transparency_data:
        return image
    if image.mode not in ("LA", "RGBA"):
        image = image.convert("LA" if image.mode in ("1", "L", "La") else "RGBA")
    result = Image.new(image.mode[:-1], image.size, "white")
    result.paste(image, mask=image)
    if _is_uniform(result) and result.getpixel((0, 0)) in (255, (255,) * 3) and not _is_uniform(image.getchannel("A")):
        return image.getchannel("A")
    return result


def _is_uniform(image: Image.Image) -> bool:
    return image.getcolors(1) is not None
