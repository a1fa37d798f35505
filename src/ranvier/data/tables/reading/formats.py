"""Reads a table from a file of any kind that people keep one in. The content decides the format, not the name."""

from __future__ import annotations

import gzip
import io
import zlib
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from ranvier.data.idx import GZIP_MAGIC
from ranvier.data.numpy_files import NPY_MAGIC, NPZ_MAGIC
from ranvier.data.tables.reading.delimited import read_delimited
from ranvier.data.tables.reading.parquet import read_parquet
from ranvier.data.tables.reading.records import read_records
from ranvier.data.tables.reading.subtotals import without_subtotals
from ranvier.data.tables.reading.workbooks import read_workbook
from ranvier.data.tables.table import Conventions, Table
from ranvier.data.text_files import text_lines
from ranvier.files import PathLike
from ranvier.machine import require_memory

_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
_ARRAY_ENDINGS = {".npy", ".npz"}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves it to the file to show, except that the encoding is then UTF-8."""

    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None  # its name, or its position from 1
    conventions: Conventions = field(default_factory=Conventions)


_DEFAULTS = ReadOptions()


def read_table(path: Path, options: ReadOptions = _DEFAULTS) -> Table:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name the file that holds the table.")
    with path.open("rb") as file:
        start = file.peek()
        if start.startswith(_WORKBOOKS):
            table = read_workbook(io.BytesIO(file.read()), options.sheet, options.header, str(path))
        elif start.startswith(_PARQUET):
            if not file.seekable():
                raise ValueError(f"{path} is a pipe, and Parquet can be read only from a file.")
            table = read_parquet(path)
        else:
            require_memory(3 * path.stat().st_size, f"Reading {path}", "Use fewer rows or columns.")
            table = _read_text(file, path, options)
    return without_subtotals(replace(table, conventions=options.conventions))


def is_table_file(path: PathLike) -> bool:
    """Whether this is for `read_table`, as anything is that is neither a folder nor a NumPy or IDX array."""
    path = Path(path)
    if path.is_dir() or _ARRAY_ENDINGS & set(path.suffixes) or "ubyte" in path.name:
        return False
    if not path.is_file():
        return path.exists()  # a pipe, which looking into would empty
    with path.open("rb") as file:
        try:
            start = (gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_MAGIC) else file).read(64)
        except (OSError, EOFError, zlib.error):
            return True  # `read_table` says what is wrong
    return not start.startswith((b"\0\0", NPY_MAGIC)) and not (start.startswith(NPZ_MAGIC) and b".npy" in start)


def _read_text(file: io.BufferedReader, path: Path, options: ReadOptions) -> Table:
    lines = text_lines(file, path, options.encoding, "a table")
    first = next(lines, "").removeprefix("\ufeff")
    lines = chain([first], lines)
    if _JSON_ENDINGS & set(path.suffixes) or first.lstrip().startswith(('{"', '[{"')):
        return read_records(lines, str(path))
    return read_delimited(lines, options.separator, options.header, str(path))
