"""Tunes a forecaster on the first four fifths of its period, so that its own backtest stays untouched."""

from __future__ import annotations

from typing import Any

import numpy as np

from ranvier.data.rows import Indices
from ranvier.data.series.frames import local_columns, table_of, with_time_index
from ranvier.data.series.layout import Layout
from ranvier.data.series.readings import Readings
from ranvier.estimators.forecasting import course, recipe
from ranvier.estimators.forecasting.backtest import NETWORK
from ranvier.estimators.recipe import usual_optimizer
from ranvier.optimizers import Optimizer
from ranvier.tuning import shorthands
from ranvier.tuning.problems.base import Usual
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.problems.estimator import EstimatorProblem, epoch_range, epochs_taken
from ranvier.tuning.space import Params
from ranvier.tuning.trials import Job, Outcome


class SeriesProblem(EstimatorProblem):
    metric, short_names = "scaled_mae", (*shorthands.OF_OPTIMIZER, *shorthands.OF_HIDDEN)
    short_run = ()  # much of a fit is lines, which fewer epochs would not shorten

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        """Fold 0 is the period of the backtest."""
        if any(each is not None for each in given[1:]):
            raise TypeError("A Forecaster is tuned on a frame alone. Name its target, time and series as arguments.")
        model, frame = self.estimator, with_time_index(given.x)
        table = table_of(frame, local_columns(frame))
        layout = Layout.fit(table, model.target, model.time, model.series, model.known, model.roles)
        readings = Readings.of(table, layout)
        readings.check(layout)
        is_early = readings.steps < course.usual_cuts(readings)[-1]
        self._lookbacks = _lookbacks(readings.take(is_early), model.horizon, bool(layout.known))
        return Cases(readings.table), is_early * 1

    def divide(self, given: Cases, holds_out: bool, folds: int | None, seed: int) -> None:
        cases, self.fold = self.read(given, 2, seed)
        self.cases = cases.take(np.flatnonzero(self.fold))

    def attempt(self, job: Job) -> Outcome:
        model = self.fit(self.trial_model(job), self.cases)
        return Outcome(self.score(model, self.cases), epochs_taken(model))

    def score(self, model: Any, cases: Cases) -> float:
        """A fit has scored itself on the last fifth of its rows."""
        return float(np.mean([each.scaled_mae[NETWORK] for each in model.backtest_.scores.values()]))

    def _usual_optimizer(self, name: str | None) -> Optimizer:
        return usual_optimizer(name) if name else recipe.OPTIMIZER

    def arguments(self, params: Params) -> Params:
        return shorthands.with_hidden(super().arguments(params), self.estimator.hidden or recipe.HIDDEN)

    def _whole_space(self, epochs: int) -> Usual:
        sizes = {"lookback": self._lookbacks, "width": [16, 32, 64, 128, 256], "depth": [1, 2]}
        return Usual(sizes | self._optimizer_space() | {"epochs": epoch_range(epochs)})


def _lookbacks(readings: Readings, horizon: int, has_known: bool) -> list[int]:
    """None so long that the period of a trial's backtest would have to start later."""
    usual = recipe.Recipe(horizon, None, None, None, None).lookback_for(readings, has_known)
    first, last = readings.extents(readings.observed)
    least, most = horizon if has_known else 1, max(min(int(np.median(last - first)) // 3, recipe.MOST_STEPS), usual)
    return sorted({min(max(int(usual * factor), least), most) for factor in (0.25, 0.5, 1, 2, 4)})
