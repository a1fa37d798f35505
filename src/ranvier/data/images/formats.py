"""Opens a picture file by its content, reading no more than its header."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import Image, ImageFile

from ranvier.data.images.settings import MOST_PIXELS, pillow_settings

# Pillow knows more, but some have no signature to tell them from other files, and EPS would run Ghostscript.
FORMATS = {
    "JPEG": ("Jpeg", ".jpg .jpeg .jpe .jfif .mpo"),
    "PNG": ("Png", ".png .apng"),
    "BMP": ("Bmp", ".bmp"),
    "GIF": ("Gif", ".gif"),
    "TIFF": ("Tiff", ".tif .tiff"),
    "PPM": ("Ppm", ".pbm .pgm .ppm .pnm .pfm"),
    "WEBP": ("WebP", ".webp"),
    "JPEG2000": ("Jpeg2K", ".jp2 .j2k"),
    "AVIF": ("Avif", ".avif"),
}
_EXTENSIONS = (".heic", ".heif", ".hif", *(each for _, extensions in FORMATS.values() for each in extensions.split()))
_RAW_EXTENSIONS = (".arw", ".cr2", ".dng", ".nef", ".nrw", ".pef", ".srw")  # TIFF outside, with only a preview readable
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1")

for _plugin, _ in FORMATS.values():
    importlib.import_module(f"PIL.{_plugin}ImagePlugin")


class MissingDecoderError(ValueError):
    """The file may be sound, so it is never skipped as unreadable."""


class TooLargeError(ValueError):
    """The picture is past the limit."""


@contextmanager
def opened(path: str) -> Iterator[ImageFile.ImageFile]:
    with pillow_settings(), open(path, "rb") as file:  # noqa: PTH123 (making a Path is slow beside a small picture)
        try:
            image = _identified(file, path)
        except Image.DecompressionBombError as error:  # some readers stop by themselves, at twice the limit
            count = int(re.findall(r"\d+", str(error))[0])
            raise TooLargeError(f"it has {count:,} pixels, and the limit is {MOST_PIXELS:,}") from None
        try:
            if image.width * image.height > MOST_PIXELS:
                raise TooLargeError(
                    f"it is {image.width:,} x {image.height:,} pixels, and the limit is {MOST_PIXELS:,} in all"
                )
            yield image
        finally:
            image.close()


def is_picture(path: str) -> bool:
    """Whether a file is meant as a picture: by its name, so that a damaged one is reported, or else by its header."""
    name = path.lower()
    if name.endswith(_EXTENSIONS):
        return True
    if name.endswith(_RAW_EXTENSIONS) or not os.path.isfile(path):  # noqa: PTH113
        return False
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            if file.read(1) == b"P":  # PNM's header is text, which a table such as "P1 45 120" would pass for
                return False
        with opened(path):
            return True
    except (MissingDecoderError, TooLargeError):
        return True
    except Exception:  # Pillow's readers raise many kinds
        return False


def _identified(file: BinaryIO, path: str) -> ImageFile.ImageFile:
    """As `Image.open`, but reading HEIC without registering it, and saying why a file fails."""
    start = file.read(32)
    file.seek(0)
    if not start:
        raise ValueError("the file is empty")
    if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and b"avif" not in start:
        return _heif(file, path)
    for name in FORMATS:
        reader, accepts = Image.OPEN[name]
        if accepts and accepts(start) is True:
            return reader(file, "")
    raise ValueError(f"it starts with {start[:12]!r}, which is none of {', '.join(FORMATS)} or HEIC")


def _heif(file: BinaryIO, path: str) -> ImageFile.ImageFile:
    try:
        from pillow_heif.as_plugin import HeifImageFile
    except ImportError:
        raise MissingDecoderError(f"{path!r} is a HEIC picture. To read it, run: pip install 'ranvier[heic]'") from None
    image: ImageFile.ImageFile = HeifImageFile(file)  # type: ignore[no-untyped-call]
    return image
