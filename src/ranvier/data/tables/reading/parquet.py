"""Parquet files, through DuckDB."""

from __future__ import annotations

import glob
import re
from pathlib import Path
from typing import Any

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


def read_parquet(path: Path) -> Table:
    import duckdb

    # Absolute, so that it is no URL, and escaped, so that it is no pattern.
    pattern = [glob.escape(str(path.resolve()))]
    source = "FROM read_parquet(?, hive_partitioning = false)"
    try:
        with duckdb.connect(config={**_NO_DOWNLOADS, "threads": usable_cores(), "temp_directory": ""}) as database:
            database.execute("SET enable_progress_bar = false")
            described = database.execute(f"DESCRIBE SELECT * {source}", pattern).fetchall()
            refuse_too_wide(len(described), str(path))
            ((rows,),) = database.execute(f"SELECT count(*) {source}", pattern).fetchall()
            require_memory(16 * rows * len(described), f"Reading {path}", "Use fewer rows or columns.")
            attached = dict(database.execute("SELECT key, value FROM parquet_kv_metadata(?)", pattern).fetchall())
            ticks = ticks_per_second(attached.get(b"ARROW:schema") or b"")
            selected = {
                name: f"{_expression(position, kind, ticks.get(position))} AS c{position}"
                for position, (name, kind, *_) in enumerate(described, 1)
                if not _PANDAS_INDEX.fullmatch(name)
            }
            if not rows or not selected:
                raise ValueError(f"{path} is empty.")
            arrays = database.execute(f"SELECT {', '.join(selected.values())} {source}", pattern).fetchnumpy()
    except duckdb.Error as error:
        raise ValueError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
    columns = {name: _column(array) for name, array in zip(selected, arrays.values(), strict=True)}
    return Table(columns, np.arange(1, rows + 1), path=str(path))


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
