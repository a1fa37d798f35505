"""The IDX format of MNIST: two zero bytes, an element type, a count of axes, their sizes, then the elements."""

import gzip
import math
import struct
import zlib
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.machine import require_memory

_ELEMENTS = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
GZIP_MAGIC = b"\x1f\x8b"
_MOST_AXES = 32
_MOST_COMPRESSION = 1032  # the limit of gzip's method
_CHUNK_BYTES = 1 << 20


def read_idx(path: Path) -> NDArray[Any]:
    """Gzipped or not, whatever its name. A plain file of single bytes stays on disk, as a memory map."""
    with path.open("rb") as file:
        is_gzipped = file.read(2) == GZIP_MAGIC
    array = _unpack(path) if is_gzipped else _map(path)
    if array.dtype.isnative:
        return array
    return array.byteswap(inplace=True).view(array.dtype.newbyteorder())


def _map(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        element, shape = _header(path, file)
        start = file.tell()
    _require_size(path, element, shape, path.stat().st_size - start)
    # Copy-on-write, so that swapping bytes leaves the file alone.
    return np.memmap(path, element, "r" if element.isnative else "c", start, shape)


def _unpack(path: Path) -> NDArray[Any]:
    try:
        with gzip.open(path) as file:
            element, shape = _header(path, file)
            size = math.prod(shape) * element.itemsize
            if size > _MOST_COMPRESSION * path.stat().st_size:
                raise ValueError(f"{path} is cut short or damaged: it is far too small for its header's shape {shape}.")
            require_memory(size, f"Unpacking {path}", "Decompress it first: a plain file is read from disk.")
            content, filled = np.empty(size, np.uint8), 0
            # In pieces, since gzip would otherwise make a second copy of it all.
            while count := file.readinto(content[filled : filled + _CHUNK_BYTES].data):
                filled += count
            _require_size(path, element, shape, filled + len(file.read(1)))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from None
    return content.view(element).reshape(shape)


def _header(path: Path, file: BufferedIOBase) -> tuple[np.dtype[Any], tuple[int, ...]]:
    magic = file.read(4)
    if not magic:
        raise ValueError(f"{path} is empty.")
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _ELEMENTS or not 1 <= magic[3] <= _MOST_AXES:
        raise ValueError(f"{path} is not an IDX or NumPy file: it starts with {magic!r}.")
    sizes = file.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise ValueError(f"{path} is cut short inside its header. Copy or download it again.")
    shape = struct.unpack(f">{magic[3]}I", sizes)
    if 0 in shape:
        raise ValueError(f"{path} holds nothing: its header gives the shape {shape}.")
    return np.dtype(_ELEMENTS[magic[2]]), shape


def _require_size(path: Path, element: np.dtype[Any], shape: tuple[int, ...], found: int) -> None:
    size = math.prod(shape) * element.itemsize
    promise = f"its header's shape {shape} takes {size:,} bytes"
    if found < size:
        raise ValueError(f"{path} is cut short: {promise}, and it has {found:,}. Copy or download it again.")
    if found > size:
        raise ValueError(f"{path} is damaged: {promise}, and it has more.")
