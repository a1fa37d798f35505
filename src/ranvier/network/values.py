"""The caller's values as numbers, and messages that say where a bad one lies."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import READABLE
from ranvier.ragged import Rows, Sequences, values_of

_FLOAT_MAX = float(np.finfo(np.float32).max)
_SCAN_ELEMENTS = 1 << 20
_TEXT_HINT = "Fill in what is missing, and number any text with np.unique(column, return_inverse=True)."


def as_numbers(name: str, values: Any) -> NDArray[Any]:
    if type(values) is not np.ndarray:
        if hasattr(values, "toarray"):
            raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
        if hasattr(values, "filled") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked values. Fill them in, or drop their rows.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype in READABLE:
        return array
    if array.dtype.kind in "iufO" and array.ndim:
        try:
            with np.errstate(over="ignore"):
                return array.astype(np.float32)
        except (TypeError, ValueError, OverflowError):
            wrong = ~np.vectorize(lambda cell: isinstance(cell, Real | np.bool_), [bool])(array)
            refuse(name, array, wrong, f"Every value must be a number. {_TEXT_HINT}")
    found = f"{array.dtype.name} values such as {array.flat[0]}" if array.ndim and array.size else repr(values)
    hint = f" {_TEXT_HINT}" if array.dtype.kind in "US" else ""
    raise TypeError(f"{name} must be an array of real numbers, not {found}.{hint}")


def is_listed(given: Any) -> bool:
    """Whether each row is an object of its own, as in a list or a column of arrays."""
    return isinstance(given, list | tuple) or (getattr(given, "ndim", 0) == 1 and getattr(given, "dtype", None) == "O")


def as_sequences(name: str, given: Any) -> Sequences:
    """With values of shape (steps, features). An array's are not copied if its rows are whole steps apart."""
    if is_listed(given) and len(given):
        rows = [as_numbers(f"{name}[{number}]", row) for number, row in enumerate(given)]
        filled = [row for row in rows if row.ndim and len(row)] or rows[:1]
        for number, row in enumerate(rows):
            if row.ndim not in (1, 2) or (len(row) and row.shape[1:] != filled[0].shape[1:]):
                raise ValueError(
                    f"{name}[{number}] has shape {row.shape}, but each row must be a sequence of shape "
                    "(steps, features), with the same features. For a single sequence, pass [x]."
                )
        given = Sequences(np.concatenate(filled), [len(row) for row in rows])
    if isinstance(given, Sequences):
        used = given.compacted()  # so that checking a few rows does not cost as much as checking all
        values = as_numbers(name, used.values)
        return used.with_values(values if values.ndim == 2 else values[:, None])
    array = as_numbers(name, given)
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3:
        raise ValueError(f"{name} has shape {array.shape}, but sequences have the shape (rows, steps, features).")
    (count, steps, width), (between, within, _) = array.shape, array.strides
    if not array.size or between < 0 or within <= 0 or between % within:
        return Sequences(array.reshape(count * steps, width), np.full(count, steps))
    shape = (count - 1) * (between // within) + steps, width
    values = np.lib.stride_tricks.as_strided(array, shape, array.strides[1:], writeable=False)
    return Sequences(values, np.full(count, steps), np.arange(count) * (between // within))


def refuse(name: str, rows: Rows, wrong: NDArray[np.bool_], rule: str, first_row: int = 0) -> None:
    """Raise for the first of the values that are `wrong`. Those that no sequence takes in do not count."""
    if not wrong.any():
        return
    if isinstance(rows, Sequences):
        steps = np.asarray(wrong.reshape(len(wrong), -1).any(axis=1))
        for row in np.flatnonzero(rows.reaching(steps))[:1]:
            refuse(f"{name}[{row}]", rows[row], rows.with_values(wrong)[row], rule)
        return
    row, *columns = index = np.unravel_index(wrong.argmax(), wrong.shape)
    place = ", ".join(map(str, (first_row + row, *columns)))
    raise ValueError(f"{name}[{place}] is {rows[index]}. {rule}") from None


def refuse_unless_below(name: str, rows: Rows, count: int, rule: str) -> None:
    """Each value must be a whole number from 0."""
    values = values_of(rows)
    # Seen as unsigned, a negative number is a huge one, so one pass finds both.
    largest = int(values.view(f"u{values.itemsize}").max(initial=0))
    if values.dtype.kind == "f" or largest >= min(count, 1 << 8 * values.itemsize - 1):
        refuse(name, rows, ~((values >= 0) & (values < count) & (values == np.floor(values))), rule)


def refuse_not_finite(arrays: Mapping[str, Rows], label: str = "") -> None:
    """Name the first value that float32 cannot hold."""
    rule = "Values must be finite and within float32's range: fill them in, or drop their rows."
    for name, rows in arrays.items():
        if values_of(rows).dtype.kind != "f":
            continue
        size = len(rows) if isinstance(rows, Sequences) else max(1, _SCAN_ELEMENTS // rows[0].size)
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            refuse(label + name, some, ~(abs(values_of(some)) <= _FLOAT_MAX), rule, start)
