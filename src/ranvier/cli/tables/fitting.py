"""Fits an estimator to a set of rows, as the user asked."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ranvier.assessment.trial import Cases, Estimator, Roles
from ranvier.cli.choices import Choices
from ranvier.cli.tables.large import LargeFile
from ranvier.cli.tables.study import Study
from ranvier.data.splits import ranks
from ranvier.estimators import TableClassifier, TableRegressor
from ranvier.estimators.recipe import usual_optimizer
from ranvier.estimators.stock import Stock
from ranvier.optimizers import Optimizer


@dataclass(frozen=True)
class Learner:
    study: Study
    choices: Choices
    large: LargeFile | None = None  # of which the study has only a sample

    def fit(self, cases: Cases, roles: Roles, seconds: float | None) -> Estimator:
        with self.large.stock(cases) if self.large else nullcontext() as stock:
            return self._fit(cases, roles, seconds, stock)

    def _fit(self, cases: Cases, roles: Roles, seconds: float | None, stock: Stock | None) -> Estimator:
        sample, examiner, threshold = cases.sample, self.study.examiner, self.study.threshold
        classes, positive, settings = examiner.target.classes, examiner.positive, self._settings(roles, seconds)
        # Given no groups, the estimator would look for its own.
        alone = np.arange(len(cases)) if sample.times is None else ranks(sample.times)
        rows: dict[str, Any] = {
            "sample_weight": None if (sample.weights == 1).all() else sample.weights,
            "groups": alone if sample.groups is None else sample.groups,
            "time": sample.times,
            "progress": True,
            "stock": stock,
        }
        if not classes:
            y = cases.y if cases.y.shape[1] > 1 else cases.y[:, 0]
            return self.choices.fit(TableRegressor(**settings), cases.inputs, y, **rows)
        model = TableClassifier(**settings, class_weight="balanced" if self.study.request.balanced else None)
        self.choices.fit(model, cases.inputs, np.array(classes)[cases.y], **rows)
        if isinstance(threshold, str):
            if model.out_of_fold_ is None:
                raise ValueError(f"There are too few rows to choose a threshold by {threshold}. Give it as a number.")
            model.choose_threshold(threshold, classes[positive or 0])
        elif threshold is not None:
            model.threshold_ = threshold if positive else 1 - threshold
        return model

    def _settings(self, roles: Roles, seconds: float | None) -> dict[str, Any]:
        choices, ensemble = self.choices, self.study.request.ensemble
        return {
            "hidden": choices.hidden,
            "activation": choices.activation,
            "dropout": choices.dropout,
            "optimizer": self._optimizer(),
            "l1": choices.l1,
            "l2": choices.l2,
            "epochs": choices.epochs,
            "batch_size": choices.batch_size,
            "time_limit": seconds,
            "roles": roles,
            "random_state": choices.seed,
            "n_jobs": choices.threads,
            "device": choices.device,
            **({"ensemble": ensemble} if ensemble else {}),
        }

    def _optimizer(self) -> Optimizer | str | None:
        name, rate = self.choices.optimizer, self.choices.learning_rate
        return name if rate is None else usual_optimizer(name, rate)
