"""Parquet files, through DuckDB."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ranvier.data.tables.reading.durations import ticks_per_second
from ranvier.data.tables.table import Column, Table, refuse_too_wide
from ranvier.data.tables.values import column_of_values, with_gaps
from ranvier.machine import require_memory, usable_cores

_NO_DOWNLOADS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_AS_STORED = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE")
_CONVERSIONS = {
    r"DECIMAL\(\d+,[1-9]\d*\)": "{}::DOUBLE",
    r"DATE|TIMESTAMP(_\w+)?": "{}::TIMESTAMP",
    r"TIMESTAMP WITH TIME ZONE": "make_timestamp(epoch_us({}))",  # in UTC, whatever this machine's zone
    r"INTERVAL": "epoch({})",
}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_SOURCE = "FROM read_parquet(?, hive_partitioning = false)"
_BY_OFFSET = _SOURCE + " LIMIT {step} OFFSET {start}"
_BY_NUMBER = (
    "FROM read_parquet(?, hive_partitioning = false, file_row_number = true) "
    "WHERE file_row_number >= {start} AND file_row_number < {stop}"
)
_CELL_BYTES = 16


class Extent(NamedTuple):
    rows: int
    columns: int
    stored_bytes: int  # before compression


def extent_of(path: Path) -> Extent:
    with _opened(path) as ask:
        return _extent(ask)


def read_parquet(path: Path, size: float) -> Iterator[Table]:
    """In pieces of about `size` bytes."""
    with _opened(path) as ask:
        rows, width, stored = _extent(ask)
        refuse_too_wide(width, str(path))
        step = int(min(max(size * rows / max(_CELL_BYTES * rows * width + stored, 1), 1), rows) if rows else 0)
        require_memory(_CELL_BYTES * step * width, f"Reading {path}", "Use fewer rows or columns.")
        attached = dict(ask("SELECT key, value FROM parquet_kv_metadata(?)").fetchall())
        ticks = ticks_per_second(attached.get(b"ARROW:schema") or b"")
        described = ask(f"DESCRIBE SELECT * {_SOURCE}").fetchall()
        selected = {
            name: f"{_expression(position, kind, ticks.get(position))} AS c{position}"
            for position, (name, kind, *_) in enumerate(described, 1)
            if not _PANDAS_INDEX.fullmatch(name)
        }
        if not rows or not selected:
            raise ValueError(f"{path} is empty.")
        # OFFSET is slower, and older DuckDBs read every row before it. But a column may hide the row's number.
        span = _BY_OFFSET if any(name.lower() == "file_row_number" for name, *_ in described) else _BY_NUMBER
        for start in range(0, rows, step):
            # A query for each piece, since DuckDB hands out parts of one result only through pandas or PyArrow.
            source = span.format(start=start, step=step, stop=start + step) if step < rows else _SOURCE
            arrays = ask(f"SELECT {', '.join(selected.values())} {source}").fetchnumpy()
            columns = {name: _column(array) for name, array in zip(selected, arrays.values(), strict=True)}
            yield Table(columns, np.arange(start, min(start + step, rows)) + 1, path=str(path))


@contextmanager
def _opened(path: Path) -> Iterator[Callable[[str], Any]]:
    """Runs a query whose one parameter is the file."""
    import duckdb

    # Absolute, so that it is no URL, and escaped, so that it is no pattern.
    pattern = [glob.escape(str(path.resolve()))]
    try:
        with duckdb.connect(config={**_NO_DOWNLOADS, "threads": usable_cores(), "temp_directory": ""}) as database:
            database.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
            yield lambda query: database.execute(query, pattern)
    except duckdb.Error as error:
        raise ValueError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None


def _extent(ask: Callable[[str], Any]) -> Extent:
    columns = len(ask(f"DESCRIBE SELECT * {_SOURCE}").fetchall())
    ((rows,),) = ask(f"SELECT count(*) {_SOURCE}").fetchall()
    ((stored,),) = ask("SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)").fetchall()
    return Extent(rows, columns, stored or 0)


def _expression(position: int, kind: str, ticks: int | None) -> str:
    """Columns go by position, so that no name reaches the query."""
    if ticks and kind == "BIGINT":
        return f"#{position} / {ticks}"
    if _AS_STORED.fullmatch(kind):
        return f"#{position}"
    conversion = next((sql for kinds, sql in _CONVERSIONS.items() if re.fullmatch(kinds, kind)), "{}::VARCHAR")
    return conversion.format(f"#{position}")


def _column(array: Any) -> Column:
    if array.dtype == object:
        return column_of_values(array.tolist())
    return with_gaps(np.ma.getdata(array), np.ma.getmaskarray(array))
