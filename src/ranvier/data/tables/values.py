"""Columns made of NumPy arrays and of Python's own values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count
from numbers import Real
from types import NoneType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ranvier.data.tables.table import NULL, Column, Text, Typed

Cell = bool | int | float | str | datetime | None

_PLAIN = frozenset({bool, int, float, str, NoneType})
_COMPLEX = "Complex data not supported. Give the real and imaginary parts as two columns."
_PANDAS_MISSING = ("NAType", "NaTType")  # by name, since pandas may be absent


def plain(value: Any) -> Cell:
    """Missing values become None or NaN, lengths of time become seconds, and moments with a zone go to UTC."""
    if type(value) in _PLAIN:
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.generic):
        kind = value.dtype.kind
        return plain(float(value) if kind == "f" else _in_usual_units(value).item())
    if type(value).__name__ in _PANDAS_MISSING:
        return None
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time()) - (value.utcoffset() or timedelta())
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, int) or (isinstance(value, Decimal) and value.as_tuple().exponent == 0):
        return int(value)
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, complex):
        raise ValueError(_COMPLEX)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Collection) and not isinstance(value, str):
        raise TypeError(
            f"A cell holds a {type(value).__name__}, but each cell of the argument must be a string, a date or a "
            "real number. Spread its parts over several columns, or leave the column out."
        )
    return str(value)


def column_of_array(array: NDArray[Any]) -> Column:
    if array.dtype.kind == "c":
        raise ValueError(_COMPLEX)
    if array.dtype.kind not in "biufmM":
        return column_of_values(array.tolist())
    absent = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    return Typed(_in_usual_units(np.asarray(array)), absent)


def column_of_values(values: Sequence[Any]) -> Column:
    """Typed if the values are all of one kind, and otherwise text."""
    kinds = set(map(type, values))
    if not kinds <= _PLAIN:
        values = list(map(plain, values))
        kinds = set(map(type, values))
    if float in kinds and not kinds <= {float, NoneType}:  # NaN stands for a missing value of any kind
        values = [None if value != value else value for value in values]
        kinds = set(map(type, values))
    present = kinds - {NoneType}
    if present == {datetime}:
        return Typed(np.array(values, "datetime64[us]"))
    if present == {bool} or (present <= {int, bool} and present and _fit_int64(values)):
        absent = np.array([value is None for value in values]) if NoneType in kinds else None
        return Typed(np.array([value or 0 for value in values], np.int64 if int in present else np.bool_), absent)
    if present <= {float} or (float in present and present <= {bool, int, float} and _fit_int64(values)):
        return Typed(np.array(values, np.float64))
    return text_of(values if present == {str} else [None if value is None else spelled(value) for value in values])


def text_of(cells: Sequence[Any], missing: str | None = None) -> Text:
    code_of = defaultdict(count().__next__, {missing: NULL})
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return Text(cast(list[str], list(code_of)[1:]), codes)


def unpacked(pieces: Sequence[str]) -> Text:
    """Of cells joined by NUL."""
    return text_of("\0".join(pieces).split("\0"), missing="")


def spelled(value: Cell) -> str:
    """As a spreadsheet shows it: a whole number with no decimals, and a day with no time."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def expanded(distinct: Column, codes: NDArray[Any]) -> Column:
    """The column whose rows are the positions `codes` in `distinct`, or missing where those are NULL."""
    if isinstance(distinct, Text):
        return Text(distinct.spellings, np.append(distinct.codes, NULL)[codes].astype(np.int32))
    absent = np.zeros(len(distinct.values), np.bool_) if distinct.absent is None else distinct.absent
    values = np.append(distinct.values, np.zeros(1, distinct.values.dtype))[codes]
    return with_gaps(values, np.append(absent, True)[codes])


def with_gaps(values: NDArray[Any], absent: NDArray[np.bool_]) -> Typed:
    return Typed(values, absent if absent.any() else None)


def _fit_int64(values: Sequence[Any]) -> bool:
    return all(-(2**63) <= value < 2**63 for value in values if type(value) is int)


def _in_usual_units(values: Any) -> Any:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype("datetime64[us]", copy=False) if values.dtype.kind == "M" else values
