"""From a table's raw columns to a label, or to amounts with their intervals."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from ranvier import checks
from ranvier.backends.onnx import Export, Tensor
from ranvier.backends.onnx.tensors import stack
from ranvier.data.tables.frames import as_table
from ranvier.estimators import TableClassifier, TableRegressor
from ranvier.estimators.calibration import Errors
from ranvier.estimators.exporting.columns import column_inputs, features
from ranvier.estimators.exporting.names import Names
from ranvier.estimators.table import TableEstimator
from ranvier.network.exporting import LABEL, PREDICTION, PROBABILITIES, Inputs, add_classes, predicted

AMOUNTS = PREDICTION, "low", "high"
_USUAL_COVERAGE = 0.9


def _names(model: TableEstimator) -> Names:
    return Names(model.encoder_.decisions, (LABEL, PROBABILITIES) if isinstance(model, TableClassifier) else AMOUNTS)


def _outputs(export: Export, model: TableEstimator) -> Tensor:
    return predicted(model.network_, features(export, model.encoder_, _names(model)))


def table_inputs(model: TableEstimator, X: Any) -> Inputs:
    return column_inputs(model.encoder_, as_table(X), _names(model))


def write_classifier(export: Export, model: TableClassifier) -> None:
    add_classes(export, model.classes_, _outputs(export, model), model._threshold())


def write_regressor(export: Export, model: TableRegressor, *, coverage: float | None = None) -> None:
    outputs, units = _outputs(export, model).astype(np.float64), model.units_
    parts = [outputs]
    if coverage is not None and not model.errors_:
        raise ValueError("This model has no intervals, since it had too few rows to measure its errors on.")
    if model.errors_:
        coverage = _USUAL_COVERAGE if coverage is None else checks.positive("coverage", coverage)
        low, high = (
            stack([_error(each, outputs.take(at, axis=1), level) for at, each in enumerate(model.errors_)], 1)
            for level in 0.5 + np.array([-0.5, 0.5]) * checks.fraction("coverage", coverage)
        )
        parts += [outputs + low.at_most(0), outputs + high.at_least(0)]
    values = [(part * units.deviation + units.mean).clip(units.least, units.greatest) for part in parts]
    add_amounts(export, [each if units.mean.shape else each.squeeze(1) for each in values], units.mean.shape, coverage)
    export.details["targets"] = model.target_names_


def add_amounts(export: Export, values: list[Tensor], shape: tuple[int, ...], coverage: float | None) -> None:
    """The prediction and, with a `coverage`, its two bounds."""
    export.output(PREDICTION, values[0], shape, "in the target's own units")
    if coverage is not None:
        for name, side, bound in zip(AMOUNTS[1:], ("lower", "upper"), values[1:], strict=True):
            export.output(name, bound, shape, f"the {side} end of the {100 * coverage:g}% interval")


def _error(errors: Errors, predictions: Tensor, level: float) -> Tensor:
    """`errors.at`, as a sum of ramps from each band's centre to the next."""
    by_band = [Errors(errors.centres[:1], band[None]).at(np.zeros(1), level)[0] for band in errors.quantiles]
    total: Tensor = predictions * 0 + by_band[0]
    for (start, end), (before, after) in zip(pairwise(errors.centres), pairwise(by_band), strict=True):
        ramp = ((predictions - start) / (end - start)).clip(0, 1) if end > start else predictions >= end
        total += ramp.astype(np.float64) * (after - before)
    return total
