"""A table that the page sends as bytes."""

import gzip
import os
import tempfile
import warnings
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ranvier.data.notes import DataNote
from ranvier.data.tables.reading import is_streamed, read_table
from ranvier.playground.points import OwnTable

MOST_UNPACKED_BYTES = 100_000_000


def uploaded(name: str, content: bytes) -> OwnTable:
    if name in ("", "..") or Path(name).name != name:
        raise ValueError(f"{name!r} is not the name of a file.")
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(record=True, action="always", category=DataNote) as heard,
    ):

        def by_name(message: object) -> str:
            return str(message).replace(folder + os.sep, "")

        try:
            (path := Path(folder, name)).write_bytes(content)
            if is_streamed(path) or _unpacked_bytes(path) > MOST_UNPACKED_BYTES:
                raise ValueError(f"{name} is too large once unpacked. Give it to the command: ranvier playground FILE")
            table = replace(read_table(path), path=name)
        except (ValueError, OSError, MemoryError) as error:
            raise ValueError(by_name(error)) from None
    return OwnTable(table, {}, notes=[by_name(each.message) for each in heard])


def _unpacked_bytes(path: Path) -> int:
    """Of a gzipped file or a workbook, which may be a thousand times its size. The reader names any damage."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        return file.seek(MOST_UNPACKED_BYTES + 1)
    with suppress(zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(path) as book:
        return sum(part.file_size for part in book.infolist())
    return 0
