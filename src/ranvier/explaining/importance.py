"""Permutation importance (Breiman, 2001)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier import checks
from ranvier.assessment import metrics
from ranvier.assessment.answers import Answers, Classified, Estimated
from ranvier.data.rows import Indices
from ranvier.data.tasks import Task
from ranvier.estimators import targets
from ranvier.explaining.results import Importance
from ranvier.explaining.tabular import OfNetwork, OfPerceptron, Tabular, tabular, thinned


class _Judge(NamedTuple):
    title: str
    is_error: bool
    score: Callable[[NDArray[Any]], float | None]  # of encoded rows


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: ArrayLike | None = None,
    *,
    metric: str | None = None,
    repeats: int = 5,
    max_rows: int | None = 5000,
    random_state: int = 0,
) -> Importance:
    """How much worse a model of tables scores with each column shuffled. Use rows that it did not learn from.

    metric: one that `ranvier evaluate` reports. By default "log_loss" or "rmse"; "accuracy" for a Perceptron; and a
        Network's own loss.
    max_rows: of more rows than this, a random sample is used.
    """
    reader, repeats = tabular(model, X), checks.whole("repeats", repeats, most=1000)
    generator = np.random.default_rng(checks.whole("random_state", random_state, least=0))
    x = reader.read(X).x
    is_labelled = reader.classes is not None and not (isinstance(reader, OfNetwork) and np.ndim(y) == 2)
    truth, missing = targets.as_labels(y) if is_labelled else targets.as_quantities(y)
    weights = targets.row_weights(sample_weight, missing, len(x))
    rows = thinned(np.flatnonzero(weights), max_rows, generator)
    if len(rows) < 2:
        raise ValueError("Shuffling needs at least two rows with a target.")
    x, judge = x[rows], _judge(reader, metric, truth[rows], weights[rows])
    if (score := judge.score(x)) is None:
        raise ValueError(f"{judge.title} is undefined on these rows. Choose another metric, or give more varied rows.")
    orders: list[Indices] = [generator.permutation(len(x)) for _ in range(repeats)]
    scores, owners = np.full((len(reader.names), repeats), score), reader.owners
    for column in np.unique(owners):
        kept = x[:, (own := np.flatnonzero(owners == column))]
        for repeat, order in enumerate(orders):
            x[:, own] = kept[order]
            scores[column, repeat] = judge.score(x)
        x[:, own] = kept
    losses = scores - score if judge.is_error else score - scores
    return Importance(reader.names, losses.mean(axis=1), losses.std(axis=1), judge.title, score, len(x))


def _judge(reader: Tabular, name: str | None, truth: NDArray[Any], weights: NDArray[np.float64]) -> _Judge:
    if isinstance(reader, OfNetwork) and name is None:
        return _Judge("Loss", True, lambda x: reader.network.evaluate(x, truth, weights).loss)
    classes = reader.classes
    known = metrics.METRICS[Task.REGRESSION if classes is None else Task.CLASSIFICATION]
    usual = metrics.RMSE if classes is None else metrics.LOG_LOSS
    if isinstance(reader, OfPerceptron):  # which has no probabilities
        known, usual = tuple(each for each in known if each is not metrics.LOG_LOSS), metrics.ACCURACY
    metric = usual if name is None else checks.named("metric", name, {each.name: each for each in known})
    if classes is None:
        if (truth := truth.reshape(len(truth), -1)).shape[1] != len(reader.outputs):
            raise ValueError(f"y has {truth.shape[1]} columns, but the model predicts {len(reader.outputs)}.")
    else:
        truth = truth.argmax(axis=1) if truth.ndim == 2 else targets.class_numbers(truth, classes)

    def answers(predicted: NDArray[np.float64]) -> Answers:
        if classes is None:
            return Estimated(np.asarray(truth, np.float64), predicted)
        rarer = int(np.bincount(truth, minlength=2).argmin()) if len(classes) == 2 else None
        return Classified(truth, predicted, reader.answers(predicted), rarer)

    return _Judge(metric.title, metric.is_error, lambda x: metric(answers(reader.predict(x)), weights))
