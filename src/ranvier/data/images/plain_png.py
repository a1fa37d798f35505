"""A short cut for small PNG files with nothing but pixels in them, of which data sets hold tens of thousands.

Opening such a file as a Pillow image takes longer than decoding it. Any other file is left to Pillow's reader.
"""

import os
import struct
import zlib
from typing import NamedTuple

from PIL import Image

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_MODES = {b"\x08\0\0\0\0": "L", b"\x08\x02\0\0\0": "RGB"}  # by depth, colour type, compression, filter and interlacing
_WITHOUT_EFFECT = (b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"bKGD", b"tIME")
_MOST_BYTES = 1 << 14
_MOST_SIDE = 1024
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class PlainPng(NamedTuple):
    mode: str
    size: tuple[int, int]
    compressed: bytes

    def decoded(self) -> Image.Image:
        return Image.frombytes(self.mode, self.size, self.compressed, "zip", self.mode)


def plain_png(path: str) -> PlainPng | None:
    descriptor = os.open(path, _READ_ONLY)
    try:
        content = os.read(descriptor, _MOST_BYTES)
    finally:
        os.close(descriptor)
    if not content.startswith(_START) or not (mode := _MODES.get(content[24:29])):
        return None
    width, height = struct.unpack_from(">II", content, 16)
    is_intact = zlib.crc32(content[12:29]).to_bytes(4) == content[29:33]
    if not (is_intact and 0 < width <= _MOST_SIDE and 0 < height <= _MOST_SIDE):
        return None
    at, compressed = 33, b""
    while at + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, at)
        if kind == b"IDAT":
            compressed += content[at + 8 : at + 8 + length]
        elif kind == b"IEND":
            return PlainPng(mode, (width, height), compressed)
        elif kind not in _WITHOUT_EFFECT:
            break
        at += length + 12
    return None
