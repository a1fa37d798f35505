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
_FEWER_TIMES = 0.97  # of day: an hour less in 24


def with_time_index(frame: Any) -> Any:
    """pandas keeps a series' dates in its index, which is otherwise not read."""
    native = narwhals.from_native(frame, pass_through=True, allow_series=True)
    if isinstance(native, narwhals.Series):
        return with_time_index(native.to_frame().to_native())
    if not isinstance(native, narwhals.DataFrame) or (index := narwhals.maybe_get_index(native)) is None:
        return frame
    levels = getattr(index, "levels", [index])
    has_dates = any(type(level).__name__ in ("DatetimeIndex", "PeriodIndex") for level in levels)
    return frame.reset_index() if has_dates and frame.columns.intersection(index.names).empty else frame


def wall_clocks(frame: Any) -> dict[str, Column]:
    """The columns whose times have a zone, as a local clock showed them."""
    return _wall_clocks(frame, as_table(frame))


def _wall_clocks(frame: Any, table: Table) -> dict[str, Column]:
    clocks: dict[str, Column] = {}
    for name, column in table.columns.items():
        if isinstance(column, Text) and any(map(_ZONED.fullmatch, column.spellings[:3])):
            clocks[name] = Text([_ZONED.sub(r"\1", text) for text in column.spellings], column.codes)
    for name, series in _own_columns(frame, table).items():
        if getattr(series.dtype, "time_zone", None):
            clocks[name] = Typed(series.dt.replace_time_zone(None).to_numpy().astype("datetime64[us]"))
    return clocks


def local_columns(frame: Any) -> tuple[str, ...]:
    """Those with a zone that keep to the local clock, as days and opening hours do. In UTC they would be uneven."""
    table = as_table(frame)
    clocks, names = _wall_clocks(frame, table), []
    for name in clocks:
        views = Cells(replace(table, columns=clocks)), Cells(table)
        local, universal = (len(np.unique(cells.readable(name, DATES) % DAY)) for cells in views)
        if local == 1 or local < _FEWER_TIMES * universal:
            names.append(name)
    return tuple(names)


def table_of(frame: Any, local: Sequence[str]) -> Table:
    """Times with a zone are in UTC, except in the `local` columns."""
    table, keys = as_table(frame), set(map(name_key, local))
    zoned = _wall_clocks(frame, table) if local else {}
    clocks = {name: each for name, each in zoned.items() if name_key(name) in keys}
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
            made[time] = _zoned(_in_utc(columns[time], zone, backend) if is_local else columns[time], zone, backend)
        made[time] = made[time].cast(own[time].dtype)
    return narwhals.from_dict({name: each.to_native() for name, each in made.items()}, backend=backend).to_native()


def _zoned(in_utc: NDArray[Any], zone: str, backend: Any) -> Any:
    return narwhals.new_series("", in_utc, backend=backend).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def _in_utc(local: NDArray[Any], zone: str, backend: Any) -> NDArray[Any]:
    """Frames refuse a time that the clocks skip or repeat. Here it has the offset from before they changed."""

    def offsets(in_utc: NDArray[Any]) -> Any:
        return _zoned(in_utc, zone, backend).dt.replace_time_zone(None).to_numpy() - in_utc

    before, after = (offsets(local + np.timedelta64(days, "D")) for days in (-1, 1))
    has_changed = (offsets(local - before) != before) & (offsets(local - after) == after)
    return np.asarray(local - np.where(has_changed, after, before))


def _own_columns(frame: Any, table: Table) -> dict[str, Any]:
    """As narwhals series, if it is a frame."""
    native = narwhals.from_native(frame, pass_through=True)
    return (
        dict(zip(table.columns, native.iter_columns(), strict=True)) if isinstance(native, narwhals.DataFrame) else {}
    )


def _cells(column: Column) -> NDArray[Any]:
    return np.array(column.spellings, object)[column.codes] if isinstance(column, Text) else column.values
