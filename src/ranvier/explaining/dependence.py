"""Partial dependence (Friedman, 2001)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.series.timeline import as_moments
from ranvier.data.tables import frames
from ranvier.data.tables.features import CategoryColumn, DateColumn, TextColumn
from ranvier.data.tables.parsing import DATES, NUMBERS, Cells
from ranvier.data.tables.table import Table
from ranvier.data.tables.words import name_key
from ranvier.explaining.results import Dependence
from ranvier.explaining.tabular import Encoded, OfEnsemble, tabular, thinned
from ranvier.network.values import as_numbers, refuse_not_finite

_TAIL = 0.02  # of the values at each end, where a model has seen too little to be worth showing
_MOST_POINTS = 1000


def partial_dependence(
    model: Any,
    X: Any,
    column: str | int,
    *,
    grid: int | Sequence[Any] = 20,
    max_rows: int | None = 2000,
    random_state: int = 0,
) -> Dependence:
    """The mean output of a model of tables as one column is varied, and the others stay as they are in X.

    column: its name, or its position from 0.
    grid: the values to try, or the most to choose: quantiles of numbers and dates, and the commonest categories.
    max_rows: of more rows than this, a random sample is used.
    """
    reader = tabular(model, X)
    generator = np.random.default_rng(checks.whole("random_state", random_state, least=0))
    names, rows = reader.names, reader.read(X)
    if isinstance(column, str):
        alike = [name for name in names if name_key(name) == name_key(column)]
        number = names.index(alike[0] if len(alike) == 1 else checks.one_of("column", column, names))
    else:
        number = checks.whole("column", column, 0, len(names) - 1)
    name = names[number]
    points = checks.whole("grid", 2 if np.ndim(grid) else grid, 2, _MOST_POINTS)
    given = np.asarray(grid, None if hasattr(grid, "dtype") else object) if np.ndim(grid) else None
    if given is not None and (given.ndim != 1 or not 1 <= len(given) <= _MOST_POINTS):
        raise ValueError(f"grid must be a list of 1 to {_MOST_POINTS:,} values, not one of shape {given.shape}.")
    if isinstance(reader, OfEnsemble):
        values, encoded = _of_encoder(reader, rows, name, given, points)
    else:
        values = _quantiles(rows.x[:, number], name, points) if given is None else as_numbers("grid", given) * 1.0
        refuse_not_finite({"grid": values})
        encoded = values[:, None]
    x = rows.x[thinned(np.arange(len(rows.x)), max_rows, generator)].astype(encoded.dtype)
    shown = slice(1 if reader.classes is not None and len(reader.classes) == 2 else 0, None)
    found, own = [], reader.owners == number
    for features in encoded:
        x[:, own] = features
        predicted = reader.predict(x)[:, shown]
        found.append([predicted.mean(axis=0), *np.quantile(predicted, [0.1, 0.9], axis=0)])
    mean, low, high = np.swapaxes(found, 0, 1)
    return Dependence(name, values, mean, low, high, tuple(reader.outputs[shown]), reader.quantity, len(x))


def _of_encoder(
    reader: OfEnsemble, rows: Encoded, name: str, given: NDArray[Any] | None, points: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The grid, and the column's features at each of its values."""
    encoder = reader.model.encoder_
    used = next((each for each in encoder.used if each.name == name), None)
    if used is None:
        raise ValueError(f"The model does not use {name!r} ({encoder.decisions[name].reason}), so it has no effect.")
    if isinstance(used, TextColumn):
        raise ValueError(f"{name!r} is free text, which has no range of values to try. Use rv.explain.")
    column = rows.columns[name] if given is None else frames.as_column(given)
    cells = Cells(Table({name: column}, np.arange(len(rows.x if given is None else given))), encoder.missing)
    if isinstance(used, CategoryColumn):
        values = np.array(used.levels[:points] if given is None else given, object)
    else:
        is_date = isinstance(used, DateColumn)
        values = cells.values(name, DATES if is_date else NUMBERS, used.style)
        values = _quantiles(values, name, points) if given is None else values
        values = as_moments(np.nan_to_num(values, nan=np.iinfo(np.int64).min)) if is_date else values
    cells = Cells(Table({name: frames.as_column(values)}, np.arange(len(values))))
    return values, np.transpose(used.encode(cells)).astype(np.float32)


def _quantiles(values: NDArray[Any], name: str, points: int) -> NDArray[np.float64]:
    """Values that occur, so that a whole number stays whole."""
    values = values[np.isfinite(values)].astype(np.float64)
    if not len(values):
        raise ValueError(f"{name!r} has no value in these rows. Give the values to try as grid.")
    distinct = np.unique(values)
    if len(distinct) <= points:
        return distinct
    usual = np.unique(np.quantile(values, np.linspace(_TAIL, 1 - _TAIL, points), method="nearest"))
    return usual if 2 * len(usual) > points else distinct[np.linspace(0, len(distinct) - 1, points, dtype=np.intp)]
