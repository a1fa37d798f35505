"""Scores a classifier's or a regressor's answers, by the metric that the user named."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.assessment.answers import Classified, Estimated, Floats
from ranvier.assessment.metrics import METRICS, Metric
from ranvier.data.tasks import Task
from ranvier.estimators import labelled, targets
from ranvier.estimators.labelled import Classes
from ranvier.tuning.problems.cases import Cases


class Judge(NamedTuple):
    task: Task
    name: str
    classes: Classes | None = None
    positive: int | None = None

    @staticmethod
    def of(task: Task, name: str) -> Judge:
        return Judge(task, checks.one_of(f"{task} metric", name, [each.name for each in METRICS[task]]))

    @property
    def metric(self) -> Metric:
        """Looked up each time, since a metric cannot be pickled."""
        return next(each for each in METRICS[self.task] if each.name == self.name)

    @property
    def sign(self) -> int:
        return 1 if self.metric.is_error else -1

    def knowing(self, classes: Classes, y: NDArray[Any]) -> Judge:
        """Of two classes, the rarer is the one looked for."""
        return self._replace(classes=classes, positive=int(y.mean() <= 0.5) if len(classes.labels) == 2 else None)

    def of_guesses(self, truth: NDArray[Any], guesses: Floats, weights: Floats) -> float:
        """NaN where these rows leave the metric undefined."""
        if self.classes is None:
            score = self.metric(Estimated(truth.reshape(len(truth), -1), guesses.reshape(len(truth), -1)), weights)
        else:
            score = self.metric(Classified(truth, guesses, guesses.argmax(axis=1), self.positive), weights)
        return np.nan if score is None else score

    def require_defined(self, score: float) -> float:
        if np.isnan(score):
            lack = "one value of the target" if self.classes is None else "too few rows of some class"
            raise ValueError(f"A fold has {lack}, so it has no {self.name}. Choose another metric.")
        return score

    def of_model(self, model: Any, cases: Cases) -> float:
        """Rows weigh as they do in training."""
        if self.classes is None:
            truth, missing = targets.as_quantities(cases.y)
            weights = targets.row_weights(cases.sample_weight, missing, len(truth))
            return self.of_guesses(truth, model.predict(cases.x), weights)
        labels, rows = self.classes.labels, len(cases.y)
        used = labelled.for_validation(self.classes, rows, cases.y, cases.sample_weight)
        chances = np.zeros((rows, len(labels)))
        if hasattr(model, "predict_proba"):  # its training rows may have lacked a class
            chances[:, targets.class_numbers(model.classes_, labels)] = model.predict_proba(cases.x)
        else:
            chances[np.arange(rows), targets.class_numbers(model.predict(cases.x), labels)] = 1
        return self.of_guesses(used.y, chances[used.rows], used.weights)
