"""Scores. Each does its sorting once and is then a function of the rows' weights, which makes resampling cheap."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ranvier.assessment.answers import Answers, Classified, Estimated, Floats
from ranvier.data.splits import ranks
from ranvier.data.tasks import Task

Weighing = Callable[[Floats], Any]
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    prepare: Callable[[Any], Weighing]
    format: str
    is_error: bool = False  # lower is better

    def __call__(self, answers: Answers, weights: Floats | None = None) -> float | None:
        """None where these rows leave it undefined, as a single class does a ROC-AUC."""
        if answers.whole:
            return answers.whole.scores[self.name]
        with np.errstate(invalid="ignore", divide="ignore"):
            value = float(self.prepare(answers)(np.ones(len(answers.truth)) if weights is None else weights))
        return value if math.isfinite(value) else None

    def written(self, value: float | None) -> str:
        if value is None:
            return "-"
        return format(value, ",.0f" if 1e3 <= abs(value) < 1e15 else self.format)


def _mean(values: Any) -> Weighing:
    """Over rows, and over columns if there are any."""
    by_row = np.reshape(values, (len(values), -1)).mean(axis=1)
    return lambda weights: (weights * by_row).sum() / weights.sum()


def _mean_of_defined(values: Any) -> Any:
    is_defined = np.isfinite(values)
    return np.sum(values, where=is_defined) / np.sum(is_defined)


def _balanced_accuracy(answers: Classified) -> Weighing:
    return lambda weights: _mean_of_defined(np.divide(*answers.totals(weights)[:2]))


def _f1(answers: Classified) -> Weighing:
    judged = answers.judged

    def weigh(weights: Floats) -> Any:
        right, actual, given = answers.totals(weights)
        return _mean_of_defined((2 * right / (actual + given))[judged])

    return weigh


def _log_loss(answers: Classified) -> Weighing:
    given = answers.probabilities[np.arange(len(answers.truth)), answers.truth].astype(np.float64)
    mean = _mean(-np.log(np.maximum(given, _LEAST_PROBABILITY)))
    return lambda weights: mean(weights * (answers.truth >= 0))


def _of_ranking(area: Callable[[Any, Any], Any]) -> Callable[[Classified], Weighing]:
    """`area` takes the weight of a class's own rows and of the others at each probability, from the highest down."""

    def prepare(answers: Classified) -> Weighing:
        bins = [2 * ranks(-answers.probabilities[:, each]) + (answers.truth != each) for each in answers.judged]

        def weigh(weights: Floats) -> Any:
            tallies = (np.bincount(each, weights, each.max() // 2 * 2 + 2) for each in bins)
            return _mean_of_defined([area(tally[::2], tally[1::2]) for tally in tallies])

        return weigh

    return prepare


def _roc_area(own: Floats, others: Floats) -> Any:
    return (others * (np.cumsum(own) - own / 2)).sum() / (own.sum() * others.sum())


def _precision_area(own: Floats, others: Floats) -> Any:
    return np.sum(own * np.cumsum(own) / np.cumsum(own + others), where=own > 0) / own.sum()


def _rmse(answers: Estimated) -> Weighing:
    mean = _mean((answers.values - answers.truth) ** 2)
    return lambda weights: np.sqrt(mean(weights))


def _r2(answers: Estimated) -> Weighing:
    misses = (answers.values - answers.truth) ** 2
    truth = answers.truth - answers.truth[0]  # shifted, so that a constant has a variance of exactly 0

    def weigh(weights: Floats) -> Any:
        spread = weights @ (truth - weights @ truth / weights.sum()) ** 2
        return _mean_of_defined(1 - weights @ misses / spread)

    return weigh


def _coverage(answers: Estimated) -> Weighing:
    return _mean(np.full(len(answers.truth), np.nan) if answers.covered is None else answers.covered)


ACCURACY = Metric("accuracy", "Accuracy", lambda answers: _mean(answers.chosen == answers.truth), ".1%")
BALANCED_ACCURACY = Metric("balanced_accuracy", "Balanced accuracy", _balanced_accuracy, ".1%")
F1 = Metric("f1", "F1", _f1, ".3f")
ROC_AUC = Metric("roc_auc", "ROC-AUC", _of_ranking(_roc_area), ".3f")
AVERAGE_PRECISION = Metric("average_precision", "Average precision", _of_ranking(_precision_area), ".3f")
LOG_LOSS = Metric("log_loss", "Log-loss", _log_loss, ".3f", is_error=True)
RMSE = Metric("rmse", "RMSE", _rmse, ",.4g", is_error=True)
MAE = Metric("mae", "MAE", lambda answers: _mean(abs(answers.values - answers.truth)), ",.4g", is_error=True)
R2 = Metric("r2", "R2", _r2, "z.3f")
COVERAGE = Metric("coverage", "Coverage", _coverage, ".1%")
AREAS = {ROC_AUC.name: _roc_area, AVERAGE_PRECISION.name: _precision_area}

METRICS = {
    Task.CLASSIFICATION: (ACCURACY, BALANCED_ACCURACY, F1, ROC_AUC, AVERAGE_PRECISION, LOG_LOSS),
    Task.REGRESSION: (RMSE, MAE, R2),
}
