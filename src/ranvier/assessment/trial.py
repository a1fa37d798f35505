"""Puts an estimator and its baselines to the same rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment import baselines
from ranvier.assessment.answers import COVERAGE, Answers, Classified, Estimated, Floats
from ranvier.assessment.holdout import FOLDS
from ranvier.assessment.leaks import telltale_inputs
from ranvier.assessment.uncertainty import Sample
from ranvier.data.rows import Indices
from ranvier.data.splits import folds
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.roles import Role
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target
from ranvier.estimators import TableClassifier, TableRegressor
from ranvier.estimators.texts.columns import with_text_scores
from ranvier.estimators.texts.pooled import Pace

Estimator = TableClassifier | TableRegressor
Roles = dict[str | int, str]
_TRAINING_ROWS_SCORED = 5000


@dataclass(frozen=True)
class Cases:
    inputs: Table
    y: NDArray[Any]  # class numbers, or (rows, targets) of quantities
    sample: Sample

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> Cases:
        return Cases(self.inputs.take(rows), self.y[rows], self.sample.take(rows))


class Round(NamedTuple):
    training: Cases
    test: Cases


class Marks(NamedTuple):
    model: Answers
    trivial: Answers
    linear: Answers
    sample: Sample


@dataclass(frozen=True)
class Examiner:
    target: Target
    positive: int | None = None

    def answers(self, model: Estimator, cases: Cases) -> Answers:
        if isinstance(model, TableRegressor):
            if not model.errors_:  # there were too few rows for intervals
                return Estimated(cases.y, np.reshape(model.predict(cases.inputs), cases.y.shape))
            values, low, high = np.reshape(model.predict_with_interval(cases.inputs, COVERAGE), (3, *cases.y.shape))
            return Estimated(cases.y, values, (low <= cases.y) & (cases.y <= high))
        # A class that only later rows have is unknown to a model of the earlier ones.
        probabilities = np.zeros((len(cases), len(self.target.classes)))
        known = [self.target.classes.index(label) for label in model.classes_.tolist()]
        probabilities[:, known] = model.predict_proba(cases.inputs)
        return self.marked(probabilities, cases, threshold_of(model))

    def marked(self, guesses: Floats, cases: Cases, threshold: float | None = None) -> Answers:
        if not self.target.classes:
            return Estimated(cases.y, guesses)
        return Classified(cases.y, guesses, choose(guesses, threshold), self.positive)

    def trivial(self, training: Cases, rows: int) -> Floats:
        return baselines.trivial(training.y, training.sample.weights, len(self.target.classes), rows)


@dataclass(frozen=True)
class Trial:
    examiner: Examiner
    rounds: Sequence[Round]
    linear: list[Floats]  # the linear model's guesses in each round
    telltales: list[str]  # the columns that give the answer away

    @classmethod
    def prepare(cls, examiner: Examiner, rounds: Sequence[Round], roles: Roles, balanced: bool) -> Trial:
        """This reads every cell, so it finds a bad one before a network has cost any time."""
        linear: list[Floats] = []
        telltales: list[str] = []
        for training, test in rounds:
            encoder = ColumnEncoder.fit(training.inputs, roles)
            x = encoder.transform(training.inputs)
            if not linear:
                telltales = _telltale_columns(encoder, x, training)
            if encoder.text_columns:
                encoder, x = _with_text(encoder, x, training)
            is_category = [each.levels > 0 for each in encoder.features]
            weights, classes = (
                _balanced(training) if balanced else training.sample.weights,
                len(examiner.target.classes),
            )
            linear.append(
                baselines.linear(x, training.y, weights, classes, is_category, encoder.transform(test.inputs))
            )
        return cls(examiner, rounds, linear, telltales)

    def marks(self, models: Sequence[Estimator]) -> Marks:
        """Pooled over the rounds that have a model."""
        examiner, parts = self.examiner, []
        for model, (training, test), guesses in zip(models, self.rounds, self.linear, strict=False):
            trivial = examiner.marked(examiner.trivial(training, len(test)), test)
            linear = examiner.marked(guesses, test, threshold_of(model))
            parts.append(Marks(examiner.answers(model, test), trivial, linear, test.sample))
        return Marks(*map(_pooled, zip(*parts, strict=True)))

    def on_training(self, model: Estimator) -> tuple[Answers, Sample]:
        """The first round's answers for some of the rows that it learned from."""
        training = self.rounds[0].training
        some = training.take(np.random.default_rng(0).permutation(len(training))[:_TRAINING_ROWS_SCORED])
        return self.examiner.answers(model, some), some.sample


def threshold_of(model: Estimator) -> float | None:
    return getattr(model, "threshold_", None)


def choose(probabilities: Floats, threshold: float | None) -> Indices:
    chosen: Indices = probabilities.argmax(axis=1)
    return chosen if threshold is None or probabilities.shape[1] != 2 else (probabilities[:, 1] > threshold) * 1


def _telltale_columns(encoder: ColumnEncoder, x: NDArray[np.float32], cases: Cases) -> list[str]:
    names = dict.fromkeys(encoder.features[each].column for each in telltale_inputs(x, cases.y, cases.sample.groups))
    return [name for name in names if encoder.decisions[name].role is not Role.DATE]  # neighbours in time are alike


def _with_text(
    encoder: ColumnEncoder, x: NDArray[np.float32], cases: Cases
) -> tuple[ColumnEncoder, NDArray[np.float32]]:
    """The linear model reads text as the networks do."""
    strata, sample = cases.y if cases.y.ndim == 1 else None, cases.sample
    fold = folds(FOLDS, len(cases), strata, sample.groups, sample.times, np.random.default_rng(0))
    weights = np.asarray(sample.weights, np.float64)
    return with_text_scores(encoder, cases.inputs, x, cases.y, weights, fold, Pace(1, math.inf))


def _balanced(cases: Cases) -> Floats:
    totals = np.bincount(cases.y, cases.sample.weights)[cases.y]
    weights: Floats = cases.sample.weights / np.where(totals > 0, totals, 1)
    return weights


def _pooled(records: Sequence[Any]) -> Any:
    """One record with the rows of them all."""
    names = [name for name, value in vars(records[0]).items() if isinstance(value, np.ndarray)]
    return replace(records[0], **{name: np.concatenate([getattr(each, name) for each in records]) for name in names})
