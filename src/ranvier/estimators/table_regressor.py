"""Predicts one or several amounts from a table's raw columns."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from ranvier import checks
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.table import Table
from ranvier.estimators import targets
from ranvier.estimators.base import Networks, Record, finite_from
from ranvier.estimators.calibration import LEVELS, Errors, Floats
from ranvier.estimators.samples import Sample
from ranvier.estimators.table import OutOfFold, TableEstimator

_PILE_SHARE, _FEWEST_IN_A_PILE = 0.01, 10
_FEWEST_ERRORS = 20  # the range of fewer would not hold a new one nine times in ten


class Units(NamedTuple):
    """Networks answer in standard deviations, within bounds. Each field has the shape of one row of y."""

    mean: Floats
    deviation: Floats
    least: Floats
    greatest: Floats

    def restore(self, outputs: Floats) -> Floats:
        values = outputs.reshape(-1, *self.mean.shape) * self.deviation + self.mean
        return np.minimum(np.maximum(values, self.least), self.greatest)


class TableRegressor(MultiOutputMixin, RegressorMixin, TableEstimator):  # type: ignore[misc]
    """An ensemble of small networks, with prediction intervals. y may have several columns.

    The arguments are those of `TableClassifier`, without `class_weight`.
    """

    _classifies = False
    units_: Units

    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Take one pass over these rows. The first call fixes the columns' roles and scales."""
        with self._all_or_nothing(afresh=False):
            sample = self._sample(as_table(X), y, sample_weight)
            if not hasattr(self, "units_"):
                self._fit_target(sample)
            self._partial_fit(sample, y)
            mean, deviation, least, greatest = self.units_
            seen = sample.y.reshape(-1, *mean.shape)
            least, greatest = np.minimum(least, seen.min(0)), np.maximum(greatest, seen.max(0))
            self.units_ = Units(mean, _nonzero(deviation), least, greatest)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """In the shape and units of y."""
        outputs = self._outputs(X)
        return self.units_.restore(outputs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Lower and upper bounds that hold the truth for about this share of rows like those of training."""
        return self.predict_with_interval(X, coverage)[1:]

    def predict_with_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats, Floats]:
        """What `predict` gives, and then the two bounds, from one pass through the networks."""
        if not checks.fraction("coverage", coverage) > 0:
            raise ValueError("coverage must be above 0, such as 0.9 for 90%.")
        outputs = self._outputs(X)
        if not self.errors_:
            raise ValueError(
                f"Intervals need a `fit` with at least {_FEWEST_ERRORS} out-of-fold or validation rows. "
                "Each member of the ensemble holds out up to a fifth of the rows."
            )
        low, high = (
            outputs
            + np.stack([each.at(column, level) for each, column in zip(self.errors_, outputs.T, strict=True)], 1)
            for level in (0.5 - coverage / 2, 0.5 + coverage / 2)
        )
        restore = self.units_.restore
        return restore(outputs), restore(np.minimum(low, outputs)), restore(np.maximum(high, outputs))

    def _sample(self, table: Table, y: Any, sample_weight: ArrayLike | None) -> Sample:
        values, missing = targets.as_quantities(y)
        return Sample.of(table, values, targets.row_weights(sample_weight, missing, len(table)))

    def _fit_target(self, sample: Sample) -> None:
        y = sample.y.reshape(len(sample.y), -1)
        statistics = *targets.mean_and_deviation(y), _floor(y), -_floor(-y)
        self.units_ = Units(*(each.reshape(sample.y.shape[1:]) for each in statistics))

    def _encode_target(self, y: NDArray[Any]) -> NDArray[Any]:
        y, mean = y.reshape(len(y), -1), self.units_.mean
        if y.shape[1] != mean.size:
            raise ValueError(f"y has {y.shape[1]} columns, but the model predicts {mean.size}.")
        return np.asarray((y - mean) / _nonzero(self.units_.deviation), np.float32)

    def _describe_target(self, encoded: NDArray[Any]) -> tuple[int, NDArray[Any]]:
        return encoded.shape[1], encoded[:, :8].astype(np.float64)

    def _calibrate(self, held: OutOfFold | None) -> float:
        self.errors_, self.out_of_fold_, self.validation_loss_ = [], None, None
        if held and len(held.y) >= _FEWEST_ERRORS:
            self.errors_ = [Errors.of(*pair, held.weights) for pair in zip(held.outputs.T, held.y.T, strict=True)]
        if held:
            predictions = self.units_.restore(held.outputs)
            # Not by `restore`, since the user's validation targets may lie outside the bounds.
            truth = held.y.reshape(predictions.shape) * _nonzero(self.units_.deviation) + self.units_.mean
            self.out_of_fold_ = OutOfFold(predictions, truth, held.weights)
            shares = np.sqrt(held.weights / held.weights.sum() / self.units_.mean.size)
            self.validation_loss_ = float(np.hypot.reduce(((predictions - truth).T * shares).ravel()))
        return 1.0

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        record, networks = super()._fitted(training_state)
        return record | {"units": self.units_._asdict(), "errors": [each._asdict() for each in self.errors_]}, networks

    def _restore(self, fitted: Record, networks: Networks) -> None:
        super()._restore(fitted, networks)
        self.units_ = Units(**_arrays(fitted["units"]))
        self.errors_ = [Errors(**_arrays(record)) for record in fitted["errors"]]
        (width,) = self.network_.output_shape
        are_whole = all(
            each.centres.size and each.quantiles.shape == (*each.centres.shape, len(LEVELS)) for each in self.errors_
        )
        shapes = {each.shape for each in self.units_}
        is_as_wide = shapes == {(width,)} or (shapes == {()} and width == 1)
        if not is_as_wide or len(self.errors_) not in (0, width) or not are_whole:
            raise ValueError("its targets do not match its network")


def _floor(y: Floats) -> Floats:
    """The least value if rows pile up on it, as on a cap; or else 0 if none is negative, so that no price is."""
    least = y.min(axis=0)
    is_piled = (y == least).sum(axis=0) >= max(_PILE_SHARE * len(y), _FEWEST_IN_A_PILE)
    return np.where(is_piled, least, np.where(least >= 0, 0, -np.finfo(float).max))


def _nonzero(values: Floats) -> Floats:
    return np.where(values > 0, values, 1)


def _arrays(record: Record) -> dict[str, Floats]:
    return {name: finite_from(values) for name, values in record.items()}
