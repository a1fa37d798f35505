"""Forecasts one or several time series from a table's raw columns."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from time import monotonic
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from ranvier import checks
from ranvier.data.series.coding import Coding
from ranvier.data.series.frames import like, local_columns, table_of, with_time_index
from ranvier.data.series.layout import Layout, Names
from ranvier.data.series.readings import Readings
from ranvier.data.series.timeline import Timeline
from ranvier.data.tables.rebuilding import rebuilt
from ranvier.data.wording import counted
from ranvier.estimators.base import Estimator, Networks, Record, cores_for
from ranvier.estimators.fitting import Training, deadline_for
from ranvier.estimators.forecasting import intervals
from ranvier.estimators.forecasting.backtest import NETWORK, Backtest, Period, compare
from ranvier.estimators.forecasting.course import Course
from ranvier.estimators.forecasting.model import Model
from ranvier.estimators.forecasting.outlook import outlook
from ranvier.estimators.forecasting.recipe import MOST_STEPS, Recipe
from ranvier.layers import Layer
from ranvier.network import Network
from ranvier.optimizers import Optimizer


class Forecaster(Estimator):
    """A line and a small network, which read the last `lookback` steps and forecast the next `horizon`.

    target: the column to forecast, or several.
    time: the column of times, or several such as year, month and day. It is looked for; False takes rows in order.
    series: the column, or columns, that tell several series apart.
    known: columns whose values are known in advance. Of any other, only the past is read.
    hidden: sizes of dense layers, or layers. Recurrent and convolutional ones get (lookback, features) sequences.
    roles: as for tables; "ignore" leaves a column out.
    device: "cpu", "gpu" or "jax", as in `Network.fit`. It is not saved with the model.
    """

    layout_: Layout
    timeline_: Timeline
    training_: Training
    backtest_: Backtest  # not saved

    def __init__(
        self,
        target: Names = (),
        horizon: int = 1,
        time: Names | None = None,
        series: Names | None = None,
        known: Names = (),
        *,
        lookback: int | None = None,
        hidden: int | Sequence[int | Layer] | None = None,
        optimizer: str | Optimizer | None = None,
        epochs: int | None = None,
        time_limit: float | None = None,
        roles: Mapping[str | int, str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.target, self.horizon, self.time, self.series, self.known = target, horizon, time, series, known
        self.lookback, self.hidden, self.optimizer, self.epochs = lookback, hidden, optimizer, epochs
        self.time_limit, self.roles, self.random_state, self.n_jobs = time_limit, roles, random_state, n_jobs
        self.device = device

    def fit(self, frame: Any, y: None = None, *, progress: bool = False) -> Self:
        """Backtest on the last fifth of the period, and then learn from every row. If this raises, nothing changes."""
        if y is not None:
            raise TypeError("A Forecaster takes no y. Leave the target in the frame, and name it with target=.")
        started, deadline = monotonic(), deadline_for(self.time_limit)
        recipe = Recipe(self.horizon, self.lookback, self.hidden, self.optimizer, self.epochs)
        # On one thread, NumPy's sums have one order.
        with self._all_or_nothing(afresh=True), threadpool_limits(1, "blas"):
            self.local_ = local_columns(frame := with_time_index(frame))
            table, threads = table_of(frame, self.local_), cores_for(self.n_jobs)
            self.layout_ = Layout.fit(table, self.target, self.time, self.series, self.known, self.roles)
            readings = Readings.of(table, self.layout_)
            readings.check(self.layout_)
            outcome = Course(
                readings, self.layout_, recipe, self._seed(), threads, self.device, deadline, progress
            ).run()
            self.model_, self.quantiles_, self.backtest_, training = outcome
            self.timeline_, self.end_ = readings.timeline, int(readings.steps[readings.observed].max())
            self.training_ = training.ended(started)
        return self

    @property
    def network_(self) -> Network:
        return self.model_.network

    @property
    def lookback_(self) -> int:
        return self.model_.lookback

    def predict(self, history: Any, future: Any = None, *, coverage: float = intervals.COVERAGE) -> Any:
        """The `horizon` rows after `history` for each series, in a frame of the same kind, or else a dict of arrays.

        The columns are the series, the time, and for each target its forecast, TARGET_low and TARGET_high.
        `future` has the series, the time and the `known` columns for those rows.
        """
        intervals.check_coverage(coverage)
        readings, model, layout = self._read(history := with_time_index(history)), self.model_, self.layout_
        ahead = outlook(
            model, layout, readings, None if future is None else table_of(with_time_index(future), self.local_)
        )
        scaled = model.forecast(ahead.windows, ahead.places, cores_for(self.n_jobs), self.device)
        low, high = intervals.bounds(self.quantiles_, coverage, ahead.windows, ahead.places, scaled)
        parts = {"": ahead.windows.restored(ahead.places, scaled), "_low": low, "_high": high}
        times = ahead.times.ravel() - (0 if layout.clock.hands else ahead.times[0, 0] - 1)
        columns = {layout.unused(layout.clock.name): self.timeline_.values(times)}
        for number, target in enumerate(layout.targets):
            for ending, values in parts.items():
                columns[layout.unused(target + ending) if ending else target] = values[:, :, number].ravel()
        return like(history, layout.series, ahead.rows.repeat(model.horizon), columns, layout.clock.name in self.local_)

    def backtest(self, frame: Any) -> Backtest:
        """Score forecasts from every step after those of training. Earlier rows serve as history."""
        readings = self._read(with_time_index(frame))
        period = Period.starting(self.model_.windows(readings), self.end_ + 1)
        if not len(period.places):
            raise ValueError(
                f"There is nothing to score: the model has learned up to {self.timeline_.spell(self.end_)}. "
                f"Give later values, with the {counted(self.lookback_, 'step')} before them."
            )
        forecasts = self.model_.forecast(*period, cores_for(self.n_jobs), self.device)
        return compare(readings, self.layout_.targets, period, forecasts, self.quantiles_, None)

    def score(self, frame: Any, y: None = None) -> float:
        """Minus the scaled mean absolute error in `backtest`, so that higher is better."""
        return -float(np.mean([each.scaled_mae[NETWORK] for each in self.backtest(frame).scores.values()]))

    def _read(self, frame: Any) -> Readings:
        check_is_fitted(self, "model_")
        return Readings.of(table_of(frame, self.local_), self.layout_, self.timeline_)

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        record = {"layout": asdict(self.layout_), "timeline": asdict(self.timeline_), "end": self.end_}
        record |= {"coding": self.model_.coding.to_record(), "lookback": self.lookback_, "local": self.local_}
        record |= {"training": self.training_.to_record()}
        return json.loads(json.dumps(record)) | {"quantiles": self.quantiles_}, {"model": self.network_}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.layout_, self.timeline_ = rebuilt(Layout, fitted["layout"]), rebuilt(Timeline, fitted["timeline"])
        self.end_, self.training_ = rebuilt(int, fitted["end"]), Training(**fitted["training"])
        self.local_ = rebuilt(tuple[str, ...], fitted["local"])
        self.quantiles_ = fitted["quantiles"]
        coding, network, targets = Coding.from_record(fitted["coding"]), networks["model"], len(self.layout_.targets)
        lookback = checks.whole("lookback", fitted["lookback"], most=MOST_STEPS)
        horizon, spare = divmod(network.output_shape[0], len(coding.is_signed))
        is_whole = (
            self.quantiles_.shape == (len(intervals.LEVELS), *network.output_shape)
            and np.isfinite(self.quantiles_).all()
        )
        if spare or not is_whole or not targets == len(coding.is_signed) == len(self.layout_.styles):
            raise ValueError("its targets do not match its network")
        self.model_ = Model(coding, network, lookback, horizon)
