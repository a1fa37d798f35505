"""Checks what was passed as sequences: numbers, or the paths of sounds."""

import os
from collections.abc import Mapping, Sequence, Set, Sized
from typing import Any

import narwhals
import numpy as np
from numpy.typing import NDArray

from ranvier.data.wording import listed

_EXPECTED = "an array of (sequences, time, features), a list of arrays of (time, features), or a list of WAV files"
_LARGEST = float(np.finfo(np.float32).max)


def as_sources(given: Any) -> list[Any]:
    """One item for each sequence. Nothing is copied."""
    if isinstance(given, str | os.PathLike):
        raise TypeError(f"Expected {_EXPECTED}, not the single {given!r}. Put it in a list.")
    if hasattr(given, "__array__"):
        given = np.asanyarray(given)
        if given.dtype.kind in "OUT" and given.shape[1:] == (1,):  # a frame's column of paths or of arrays
            given = given[:, 0]
    if not isinstance(given, Sized) or isinstance(given, Mapping | Set | bytes) or hasattr(given, "toarray"):
        raise TypeError(f"Expected {_EXPECTED}, not a {type(given).__name__}.")
    sources: list[Any] = list(given)  # type: ignore[call-overload]
    if len({isinstance(each, str | os.PathLike) for each in sources}) > 1:
        raise TypeError(f"Expected {_EXPECTED}, not a mixture of paths and other things.")
    return sources


def are_paths(sources: Sequence[Any]) -> bool:
    return isinstance(sources[0], str | os.PathLike)


def columns_of(source: Any) -> list[str]:
    """The names of a data frame's features; none for an array."""
    return [*map(str, getattr(source, "column_names", getattr(source, "columns", ())))]


def as_steps(source: Any, row: int, columns: Sequence[str] = ()) -> NDArray[Any]:
    """(time, features), with NaN for what is missing. Steps at the end with no value at all are padding."""
    steps = _numbers(_by_name(source, row, columns) if columns and columns_of(source) else source, row)
    if steps.ndim not in (1, 2) or 0 in steps.shape[1:]:
        found = f"has the shape {steps.shape}" if steps.ndim else f"is the single value {source!r:.40}"
        raise ValueError(f"Sequence {row} {found}. Expected {_EXPECTED}.")
    steps = steps[:, None] if steps.ndim == 1 else steps
    if steps.dtype.kind != "f" or (np.abs(steps) <= np.float64(_LARGEST)).all():
        return steps
    if (too_large := np.argwhere(np.abs(steps) >= np.float64(_LARGEST))).size:
        step, feature = too_large[0]
        raise ValueError(f"Sequence {row} holds {steps[step, feature]} at step {step}. Use NaN for a missing value.")
    return steps[: np.flatnonzero(~np.isnan(steps).all(axis=1)).max(initial=-1) + 1]


def _by_name(source: Any, row: int, columns: Sequence[str]) -> Any:
    names = columns_of(source)
    if lacking := [name for name in columns if name not in names]:
        raise ValueError(f"Sequence {row} lacks the columns {listed(lacking)}. It has {listed(names)}.")
    frame = narwhals.from_native(source, eager_only=True)[:, [names.index(name) for name in columns]]
    # As a number, a time would let the model tell the classes by when they were recorded.
    if times := [name for name, kind in frame.schema.items() if kind.is_temporal()]:
        raise TypeError(f"Sequence {row} has times in {listed(times)}. Leave them out: the rows give the order.")
    return frame.to_native()


def _numbers(source: Any, row: int) -> NDArray[Any]:
    if np.ma.isMaskedArray(source):
        return np.where(np.ma.getmaskarray(source), np.nan, np.asarray(source))
    try:
        steps = np.asarray(source)
        if steps.dtype.kind == "O":  # pandas has a missing value of its own, which float() refuses
            steps = source.to_numpy(np.float64, na_value=np.nan) if hasattr(source, "isna") else steps.astype(float)
    except (ValueError, TypeError) as error:
        raise ValueError(f"Sequence {row} is not an array of numbers: {error}") from None
    if steps.dtype.kind not in "biuf":
        raise TypeError(f"Sequence {row} holds {steps.dtype}, not real numbers. For text, use TextClassifier.")
    return steps
