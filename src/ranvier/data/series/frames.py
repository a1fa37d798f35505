"""Time zones on the way in, and on the way out a frame of the kind, and with the types, that the history had."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals
import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.series.timeline import DAY
from ranvier.data.tables.cells import find_column
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.parsing import DATES, Cells
from ranvier.data.tables.table import Column, Table, Text, Typed
from ranvier.data.tables.words import name_key

_ZONED = re.compile(r"(\s*\d{4}-\d\d-\d\d[T ][\d:.]+) ?(?:Z|[-+]\d\d(?::?\d\d)?)\s*")


def with_time_index(frame: Any) -> Any:
    """pandas keeps a series' dates in its index, which is otherwise not read."""
    native = narwhals.from_native(frame, pass_through=True)
    if not isinstance(native, narwhals.DataFrame) or (index := narwhals.maybe_get_index(native)) is None:
        return frame
    levels = getattr(index, "levels", [index])
    has_dates = any(type(level).__name__ in ("DatetimeIndex", "PeriodIndex") for level in levels)
    return frame.reset_index() if has_dates and frame.columns.intersection(index.names).empty else frame


def wall_clocks(frame: Any) -> dict[str, Column]:
    """The columns whose times have a zone, as a local clock showed them."""
    table, clocks = as_table(frame), dict[str, Column]()
    for name, column in table.columns.items():
        if isinstance(column, Text) and any(map(_ZONED.fullmatch, column.spellings[:3])):
            clocks[name] = Text([_ZONED.sub(r"\1", text) for text in column.spellings], column.codes)
    for name, series in _own_columns(frame, table).items():
        if getattr(series.dtype, "time_zone", None):
            clocks[name] = Typed(series.dt.replace_time_zone(None).to_numpy().astype("datetime64[us]"))
    return clocks


def daily_columns(frame: Any) -> tuple[str, ...]:
    """Those with a zone and only one time of day. In UTC, their steps would be uneven and their dates might differ."""
    cells = Cells(replace(as_table(frame), columns=wall_clocks(frame)))
    return tuple(name for name in cells.table.columns if len(np.unique(cells.readable(name, DATES) % DAY)) == 1)


def table_of(frame: Any, local: Sequence[str]) -> Table:
    """Times with a zone are in UTC, except in the `local` columns."""
    table, keys = as_table(frame), set(map(name_key, local))
    clocks = {name: each for name, each in wall_clocks(frame).items() if name_key(name) in keys} if local else {}
    return replace(table, columns={**table.columns, **clocks})


def like(frame: Any, series: Sequence[str], rows: Indices, columns: Mapping[str, NDArray[Any]], is_local: bool) -> Any:
    """The `series` columns of these rows, and then `columns`, times first. Anything but a frame gives a dict."""
    table = as_table(frame)
    sources = {name: find_column(table, name, "the model") for name in series}
    if not (own := _own_columns(frame, table)):
        taken = table.take(table.row_numbers.searchsorted(rows))
        return {name: _cells(taken.columns[source]) for name, source in sources.items()} | {**columns}
    backend, time = next(iter(own.values())).implementation, next(iter(columns))
    made = {name: narwhals.maybe_reset_index(own[source][rows]) for name, source in sources.items()}
    made |= {name: narwhals.new_series(name, values, backend=backend) for name, values in columns.items()}
    if time in own and own[time].dtype.is_temporal():
        if zone := getattr(own[time].dtype, "time_zone", None):
            made[time] = made[time].dt.replace_time_zone(zone if is_local else "UTC").dt.convert_time_zone(zone)
        made[time] = made[time].cast(own[time].dtype)
    return narwhals.from_dict({name: each.to_native() for name, each in made.items()}, backend=backend).to_native()


def _own_columns(frame: Any, table: Table) -> dict[str, Any]:
    """As narwhals series, if it is a frame."""
    native = narwhals.from_native(frame, pass_through=True)
    return (
        dict(zip(table.columns, native.iter_columns(), strict=True)) if isinstance(native, narwhals.DataFrame) else {}
    )


def _cells(column: Column) -> NDArray[Any]:
    return np.array(column.spellings, object)[column.codes] if isinstance(column, Text) else column.values
