"""Explains models of tables, by their original columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.tables.table import Column, Text, Typed
from ranvier.estimators import Perceptron, TableClassifier, TableRegressor
from ranvier.explaining import aims
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import attribute, summed_by
from ranvier.explaining.path import Readout
from ranvier.explaining.results import Explanation
from ranvier.explaining.tabular import Encoded, OfEnsemble, OfPerceptron


def explain_table(model: TableClassifier | TableRegressor, X: Any, request: Request) -> Explanation:
    reader = OfEnsemble(model)
    rows, network = reader.read(X), model.network_
    baseline = (
        None if request.baseline is None else aims.for_every_row(reader.read(aims.as_rows(request.baseline)).x, rows.x)
    )
    (width,), count = network.output_shape, len(rows.x)
    if isinstance(model, TableClassifier):
        chances = reader.predict(rows.x)
        numbers, answers = aims.chosen_class(request.target, model.classes_, chances), reader.answers(chances)
        readout, scale, shift = Readout(aims.one_hot(numbers, width)), np.ones(count), np.zeros(count)
    else:
        numbers, answers = aims.chosen(request.target, reader.outputs, 0, count), None
        shift, scale, *bounds = (np.ravel(each)[numbers] for each in model.units_)
        with np.errstate(over="ignore"):
            readout = Readout(
                aims.one_hot(numbers, width), *((each - shift) / np.where(scale, scale, 1) for each in bounds)
            )
    found = attribute(network, rows.x, baseline, readout, request.effort).in_units(scale, shift)
    return found.explanation(
        "table",
        summed_by(np.asarray(found.values), reader.owners, len(reader.names)),
        _cells(rows, reader.names),
        np.array(reader.outputs, object)[numbers],
        reader.quantity,
        request.baseline_or("an average row of training"),
        reader.names,
        answers=None if answers is None else model.classes_[answers],
    )


def explain_perceptron(model: Perceptron, X: Any, request: Request) -> Explanation:
    """Its totals are linear, so the attributions are exact."""
    reader = OfPerceptron(model)
    x, baseline = reader.read(X).x, model.mean_
    if request.baseline is not None:
        baseline = np.asarray(aims.for_every_row(reader.read(aims.as_rows(request.baseline)).x, x))
    totals = reader.predict(x)
    numbers = aims.chosen_class(request.target, model.classes_, totals)
    values = reader.slopes[numbers] * (x - baseline)
    output = totals[np.arange(len(x)), numbers]
    return Explanation(
        "table",
        values,
        x,
        reader.names,
        output,
        (reader.slopes[numbers] * baseline).sum(axis=1) + reader.levels[numbers],
        model.classes_[numbers],
        reader.quantity,
        request.baseline_or("the mean row of training" if model.mean_.any() else "zeros"),
        np.zeros(len(x), np.intp),
        model.classes_[reader.answers(totals)],
    )


def _cells(rows: Encoded, names: tuple[str, ...]) -> NDArray[Any]:
    """Floats if that is all there is. Otherwise objects, with None for a column that is unused and absent."""
    columns = [rows.columns.get(name) for name in names]
    floats = [each.values for each in columns if isinstance(each, Typed) and each.absent is None]
    if len(floats) == len(names) and all(each.dtype.kind == "f" for each in floats):
        return np.column_stack(floats)
    cells = np.full((len(rows.x), len(names)), None)
    for number, column in enumerate(columns):
        if column:
            cells[:, number] = _objects(column)
    return cells


def _objects(column: Column) -> NDArray[Any]:
    if isinstance(column, Text):
        return np.array([*column.spellings, None], object)[column.codes]
    values = column.values.astype(object)
    if column.absent is not None:
        values[column.absent] = None
    return values
