"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

NPY_MAGIC, NPZ_MAGIC = b"\x93NUMPY", b"PK"


@contextmanager
def _blaming(name: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, OverflowError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        if "Python objects" in str(error) or "allow_pickle" in str(error):
            raise ValueError(
                f"{name} holds pickled Python objects, which could run code if opened. "
                "Save it again as array.astype(float), or array.astype(str) for text labels."
            ) from None
        raise ValueError(f"{name} is cut short, damaged or too large to read ({error}).") from None


def read_npy(path: Path) -> NDArray[Any]:
    """The array stays on disk, as a memory map."""
    with _blaming(path):
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    return array


def list_npz(path: Path) -> list[str]:
    with _blaming(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def read_npz(path: Path, key: str) -> NDArray[Any]:
    with _blaming(f"{key} in {path}"), zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as member:
        return npy.read_array(member, allow_pickle=False)
