"""Tables made of what a program holds in memory: arrays, lists, dicts, and pandas, Polars or Arrow frames."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ranvier.data.tables.table import NULL, Column, Table, Text, Typed, refuse_too_wide
from ranvier.data.tables.values import column_of_array, column_of_values, expanded, plain, with_gaps
from ranvier.data.wording import counted, listed
from ranvier.machine import require_memory


def as_table(x: Any) -> Table:
    """Arrays of numbers are viewed, not copied. Some messages use the words that scikit-learn's checks look for."""
    if isinstance(x, Table):
        return x
    if isinstance(x, np.ndarray):
        return _table_of_array(x)
    if isinstance(x, Mapping):
        one_row = not any(map(_holds_many, x.values()))
        return _table(list(x), ([value] for value in x.values()) if one_row else x.values())
    if isinstance(x, list | tuple):
        return _table_of_rows(x)
    if _is_pandas(x, "DataFrame"):
        return _table(x.columns.tolist(), (series for _, series in x.items()))
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(x):
        return _table_of_array(_densified(x))
    if (frame := _other_frame(x)) is not None:
        return _table(frame.columns, (series.to_native() for series in frame.iter_columns()))
    if not hasattr(x, "__array__"):
        advice = " Read the file first, with pandas for example." if isinstance(x, str | os.PathLike) else ""
        raise TypeError(f"X must be a frame, an array, a list of rows or a dict, not {type(x).__name__}.{advice}")
    return _table_of_array(np.asarray(x))


def as_column(values: Any) -> Column:
    if isinstance(values, Typed | Text):
        return values
    if isinstance(values, list | tuple | range):
        return column_of_values(values)
    if _is_pandas(values, "Series"):
        return _column_of_pandas(values)
    if not isinstance(values, np.ndarray):
        import narwhals

        series = narwhals.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, narwhals.Series):
            return _column_of_series(series)
    array = np.asanyarray(values)
    if array.ndim != 1:
        raise ValueError(f"A column needs one value for each row, but this one has shape {array.shape}.")
    return column_of_array(array)


def single_row(x: Any) -> dict[str, object] | None:
    """The cells of a dict of scalars or a one-row frame, by name. Whatever else is left to `as_table`."""
    names: Collection[Any]
    if isinstance(x, dict):
        names, cells = x, x.values()
    elif isinstance(x, np.ndarray | list | Table):
        return None
    elif _is_pandas(x, "DataFrame"):
        if len(x) != 1:
            return None
        first = x.iloc[0]  # the quickest way, but in a frame of numbers it makes floats of integers
        names, cells = x.columns.tolist(), (first.values if first.dtype == object else x.to_numpy(object)[0]).tolist()
    elif hasattr(x, "shape") and x.shape[:1] == (1,) and (frame := _other_frame(x)) is not None:
        names, cells = frame.columns, frame.row(0)
    else:
        return None
    try:
        row: dict[str, object] = dict(zip(names, map(plain, cells), strict=True))
    except TypeError:
        return None
    return row if len(row) == len(names) and set(map(type, row)) == {str} else None


def _is_pandas(value: object, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _other_frame(x: Any) -> Any:
    import narwhals

    frame = narwhals.from_native(x, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise TypeError(f"X is a {type(x).__name__}, whose rows have not been computed yet. Collect them first.")
    return frame if isinstance(frame, narwhals.DataFrame) else None


def _holds_many(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _table(labels: Sequence[Any], sources: Iterable[Any]) -> Table:
    refuse_too_wide(len(labels), "X")
    names = list(map(str, labels))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"X has more than one column named {listed(repeated)}. Rename or drop the others.")
    columns: dict[str, Column] = {}
    for name, source in zip(names, sources, strict=True):
        try:
            columns[name] = as_column(source)
        except (TypeError, ValueError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"Column {name!r}: {error}") from None
    lengths = {name: len(each.codes if isinstance(each, Text) else each.values) for name, each in columns.items()}
    rows = next(iter(lengths.values()), 0)
    _refuse_empty((rows, len(names)))
    for name, length in lengths.items():
        if length != rows:
            raise ValueError(f"Column {name!r} has {counted(length, 'value')}, but column {names[0]!r} has {rows:,}.")
    return Table(columns, np.arange(rows), has_names=list(labels) != list(range(len(labels))))


def _refuse_empty(shape: tuple[int, ...]) -> None:
    if not all(shape):
        what = "feature" if shape[0] else "sample"
        raise ValueError(f"X is empty: it has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")


def _table_of_array(array: Any) -> Table:
    if array.dtype.names:
        return _table(array.dtype.names, (array[name] for name in array.dtype.names))
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {array.shape}. Reshape your data: "
            "reshape(1, -1) makes one row, reshape(-1, 1) one column, and reshape(len(X), -1) flattens each row."
        )
    _refuse_empty(array.shape)
    return _table(range(array.shape[1]), (array if np.ma.is_masked(array) else np.asarray(array)).T)


def _table_of_rows(rows: Sequence[Any]) -> Table:
    _refuse_empty((len(rows), 1))
    if all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return _table(names, ([row.get(name) for row in rows] for name in names))
    if not all(map(_holds_many, rows)):
        return _table_of_array(np.empty(len(rows)))  # to be refused as any flat array is
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(f"Row {number:,} of X has {counted(len(row), 'value')}, but row 0 has {len(rows[0]):,}.")
    return _table(range(len(rows[0])), zip(*rows, strict=True))


def _densified(matrix: Any) -> Any:
    refuse_too_wide(matrix.shape[-1], "X")
    size = matrix.shape[0] * matrix.shape[-1] * matrix.dtype.itemsize
    require_memory(size, "Filling in the zeros of X", "Use fewer rows, or reduce the columns with TruncatedSVD.")
    return matrix.toarray(order="F")


def _column_of_pandas(series: Any) -> Column:
    """Without narwhals, which takes a column of objects for whatever its first few values are."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return column_of_array(series.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        return with_gaps(
            series.to_numpy(dtype.numpy_dtype, na_value=False if dtype.kind == "b" else 0), series.isna().to_numpy()
        )
    if getattr(dtype, "tz", None):
        return column_of_array(series.dt.tz_convert("UTC").dt.tz_localize(None).to_numpy())
    if dtype.type in (list, dict):
        return column_of_values(series.tolist())
    codes, distinct = series.array.factorize()
    return expanded(column_of_values(distinct.tolist()), codes)


def _column_of_series(series: Any) -> Column:
    import narwhals

    dtype = series.dtype
    if dtype == narwhals.Datetime:
        in_utc = series.dt.convert_time_zone("UTC") if dtype.time_zone else series
        return column_of_array(in_utc.dt.replace_time_zone(None).to_numpy())
    if dtype.is_float() or dtype in (narwhals.Date, narwhals.Duration):
        return column_of_array(series.to_numpy())
    if dtype == narwhals.Boolean or (dtype.is_integer() and dtype not in (narwhals.Int128, narwhals.UInt128)):
        filled = series.fill_null(False if dtype == narwhals.Boolean else 0)
        return with_gaps(filled.to_numpy(), series.is_null().to_numpy())
    if dtype == narwhals.String and (spellings := series.drop_nulls().unique(maintain_order=True).to_list()):
        codes = series.replace_strict(spellings, range(len(spellings)), return_dtype=narwhals.Int32)
        return Text(spellings, codes.fill_null(NULL).to_numpy())
    return column_of_values(series.to_list())
