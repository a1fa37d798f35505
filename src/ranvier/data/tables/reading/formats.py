"""Reads a table from a file of any kind that people keep one in. The content decides the format, not the name."""

from __future__ import annotations

import gzip
import io
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from ranvier.data.idx import GZIP_MAGIC
from ranvier.data.numpy_files import NPY_MAGIC, NPZ_MAGIC
from ranvier.data.tables.reading.conventions import in_one_convention
from ranvier.data.tables.reading.delimited import read_delimited
from ranvier.data.tables.reading.parquet import extent_of, read_parquet
from ranvier.data.tables.reading.records import read_records
from ranvier.data.tables.reading.subtotals import without_subtotals
from ranvier.data.tables.reading.workbooks import read_workbook
from ranvier.data.tables.table import Conventions, Table
from ranvier.data.text_files import text_lines
from ranvier.files import PathLike
from ranvier.machine import require_memory
from ranvier.network.feeds import ahead

_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
_ARRAY_ENDINGS = {".npy", ".npz"}
PIECE_BYTES = 32 << 20
_MANY_ROWS, _MANY_CELLS, _MANY_BYTES = 2_000_000, 50_000_000, 400_000_000
_GZIP_RATIO = 4


@dataclass(frozen=True)
class ReadOptions:
    """None leaves it to the file to show, except that the encoding is then UTF-8."""

    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None  # its name, or its position from 1
    conventions: Conventions = field(default_factory=Conventions)
    stream: bool | None = None  # for those who ask `is_streamed`


_DEFAULTS = ReadOptions()


def read_table(path: Path, options: ReadOptions = _DEFAULTS) -> Table:
    (table,) = _read(path, options, math.inf)
    return table


def read_pieces(path: Path, options: ReadOptions = _DEFAULTS) -> Iterator[Table]:
    """A table's rows in order, a few tens of megabytes at a time. Only Parquet and delimited text can be divided."""
    read = partial(_read, path, options, PIECE_BYTES)
    return in_one_convention(read, options.conventions) if path.is_file() else read()


def is_streamed(path: Path, options: ReadOptions = _DEFAULTS) -> bool:
    """Whether to read it in pieces. The file alone decides, so that it gives the same model on any machine."""
    if options.stream is not None or not path.is_file():
        return bool(options.stream)
    with path.open("rb") as file:
        start = file.peek()
    if start.startswith(_PARQUET):
        rows, columns, stored_bytes = extent_of(path)
        return rows >= _MANY_ROWS or rows * columns >= _MANY_CELLS or stored_bytes >= _MANY_BYTES
    if start.startswith(_WORKBOOKS) or _is_json(path, start.decode(errors="ignore").removeprefix("\ufeff")):
        return False
    return path.stat().st_size * (_GZIP_RATIO if start.startswith(GZIP_MAGIC) else 1) >= _MANY_BYTES


def _read(path: Path, options: ReadOptions, size: float) -> Iterator[Table]:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name the file that holds the table.")
    with path.open("rb") as file:
        start = file.peek()
        pieces: Iterable[Table]
        if start.startswith(_WORKBOOKS):
            _require_whole(path, "a workbook", size)
            pieces = [read_workbook(io.BytesIO(file.read()), options.sheet, options.header, str(path))]
        elif start.startswith(_PARQUET):
            if not file.seekable():
                raise ValueError(f"{path} is a pipe, and Parquet can be read only from a file.")
            pieces = read_parquet(path, size) if size == math.inf else ahead(read_parquet(path, size))
        else:
            require_memory(int(3 * min(path.stat().st_size, size)), f"Reading {path}", "Use fewer rows or columns.")
            pieces = _read_text(file, path, options, size)
        for piece in pieces:
            yield without_subtotals(replace(piece, conventions=options.conventions))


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


def _read_text(file: io.BufferedReader, path: Path, options: ReadOptions, size: float) -> Iterable[Table]:
    lines = text_lines(file, path, options.encoding, "a table")
    first = next(lines, "").removeprefix("\ufeff")
    lines = chain([first], lines)
    if _is_json(path, first):
        _require_whole(path, "JSON", size)
        return [read_records(lines, str(path))]
    return read_delimited(lines, options.separator, options.header, str(path), size)


def _is_json(path: Path, start: str) -> bool:
    return bool(_JSON_ENDINGS & set(path.suffixes)) or start.lstrip().startswith(('{"', '[{"'))


def _require_whole(path: Path, what: str, size: float) -> None:
    if size < math.inf:
        raise ValueError(f"{path} is {what}, which cannot be streamed. Save it as Parquet or CSV, or pass --no-stream.")
