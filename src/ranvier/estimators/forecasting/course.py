"""Three fits, on ever more of the past. Each takes its choices and its bounds from how the earlier ones fared.

The first learns from about 64% of the rows, and is tried on the next 16%. The second learns from 80%, and its
forecasts of the rest are the backtest, on which nothing about it was chosen. The third learns from every row.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.series.coding import Coding, scales_of
from ranvier.data.series.layout import Layout
from ranvier.data.series.readings import Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.data.wording import counted
from ranvier.estimators.fitting import Training, fit_until
from ranvier.estimators.forecasting.backtest import Backtest, Period, compare
from ranvier.estimators.forecasting.inputs import Inputs
from ranvier.estimators.forecasting.intervals import Quantiles, quantiles_of
from ranvier.estimators.forecasting.lines import Regression, thinned
from ranvier.estimators.forecasting.model import Model, windows_of
from ranvier.estimators.forecasting.recipe import Recipe
from ranvier.estimators.forecasting.track_record import TrackRecord

_SHARES = (0.64, 0.8)
_FEWEST_ANSWERS = 3  # one for each fit
_MOST_WINDOWS = 1_000_000


class Outcome(NamedTuple):
    model: Model
    quantiles: Quantiles
    backtest: Backtest
    training: Training


@dataclass
class Course:
    readings: Readings
    layout: Layout
    recipe: Recipe
    seed: int
    threads: int
    device: str
    deadline: float
    progress: bool
    _training: Training = field(default=Training(0, 0, "epochs", None), init=False)

    def run(self) -> Outcome:
        readings, horizon = self.readings, self.recipe.horizon
        lookback = self.recipe.lookback_for(readings, bool(self.layout.known))
        first, second = _cuts(readings, lookback, horizon)
        span = float(np.ptp(readings.times[readings.steps < first]))  # for all, so that no fit has untried inputs
        record = TrackRecord(horizon * len(self.layout.targets))

        model, regression, period = self._prepare(lookback, span, first, second)
        record.try_lines(regression, period)
        plain, full = self._train_and_try(model, regression, record, period, share=0.26)
        scales = scales_of(readings.take(readings.steps < second))
        quantiles = quantiles_of(*period, plain + record.trust * (full - plain), scales)

        model, regression, period = self._prepare(lookback, span, second, int(readings.steps.max()) + 1)
        trust, linear = record.trust, record.best_baseline(regression)
        plain, full = self._train_and_try(model, regression, record, period, share=0.45)
        forecasts = plain + trust * (full - plain)
        backtest = compare(readings, self.layout.targets, period, forecasts, quantiles, linear)
        record.try_lines(regression, period)
        quantiles = quantiles_of(*period, forecasts, scales_of(readings))

        del regression, period  # to make room
        model, regression = self._start(readings, lookback, span)
        self._train(model, regression, record.best_line(regression), share=1)
        model.trust(record.trust)
        return Outcome(model, quantiles, backtest, self._training)

    def _start(self, readings: Readings, lookback: int, span: float) -> tuple[Model, Regression]:
        coding = Coding.fit(readings, self.layout, span)
        windows = windows_of(readings, coding, lookback, self.recipe.horizon)
        _require(windows.origins, windows)
        means = np.concatenate([windows.means(some) for some in windows.pieces(windows.origins)])
        coding = replace(coding, levels=tuple((float(each.min()), float(each.max())) for each in means.T))
        inputs = Inputs.of(windows)
        network = self.recipe.network(windows, len(inputs.source), self.seed)
        return Model(coding, network, lookback, windows.horizon), Regression(windows, inputs, readings.timeline.season)

    def _prepare(self, lookback: int, span: float, cut: int, end: int) -> tuple[Model, Regression, Period]:
        with warnings.catch_warnings(action="ignore", category=DataNote):  # the last fit, on every row, gives them
            model, regression = self._start(self.readings.take(self.readings.steps < cut), lookback, span)
            period = Period.starting(model.windows(self.readings.take(self.readings.steps < end)), cut)
        _require(period.places, period.windows)
        return model, regression, period

    def _train_and_try(
        self, model: Model, regression: Regression, record: TrackRecord, period: Period, share: float
    ) -> tuple[Floats, Floats]:
        """The period's forecasts without the layers, and with all that they add."""
        self._train(model, regression, line := record.best_line(regression), share)
        plain, full = period.forecasts(line), model.forecast(*period, self.threads, self.device)
        record.try_trusts(plain, full, period.windows.truth(period.places))
        return plain, full

    def _train(self, model: Model, regression: Regression, line: Floats, share: float) -> None:
        """`share` is of the time that is left. Once that runs out, or after Ctrl-C, only lines are fitted."""
        model.start_from(line, regression)
        windows, stopped = regression.windows, self._training.stopped
        weights = np.bincount(thinned(windows.origins, _MOST_WINDOWS), minlength=len(windows.x))
        epochs, size = self.recipe.course(weights.sum())
        options = {"epochs": epochs, "batch_size": size, "threads": self.threads, "progress": self.progress}
        try:
            if stopped != "interrupt":
                deadline = monotonic() + share * (self.deadline - monotonic())
                history = fit_until(
                    deadline, model.network, windows.x, windows.y, sample_weight=weights, device=self.device, **options
                )
                stopped = stopped if history.stopped == "epochs" else history.stopped
        except TimeoutError:
            stopped = "time_limit"
        self._training = Training(epochs, size, stopped, None)


def usual_cuts(readings: Readings) -> Indices:
    """No backtest starts before the last of these steps."""
    return np.asarray(np.quantile(readings.steps[readings.observed], _SHARES, method="higher"), np.intp)


def _cuts(readings: Readings, lookback: int, horizon: int) -> tuple[int, int]:
    """The steps at which the first two fits end. They come later if the lookback takes up most of a short series."""
    first, last = readings.extents(readings.observed)
    lengths, needed = last - first + 1, lookback + max(horizon, _FEWEST_ANSWERS)
    window = f"a lookback of {lookback:,} and a horizon of {horizon:,}"
    steps = readings.steps[readings.observed]
    answers = np.unique(steps[steps >= first[readings.series[readings.observed]] + lookback])
    if lengths.max() < needed or len(answers) < _FEWEST_ANSWERS:
        raise ValueError(
            f"The {'longest ' * (len(lengths) > 1)}series is too short: it has {counted(lengths.max(), 'step')} and "
            f"{counted(np.bincount(readings.series[readings.observed], minlength=1).max(), 'value')}, but {window} "
            f"need {needed:,}. Give more rows, or a shorter lookback or horizon."
        )
    if (are_short := lengths <= lookback).any():
        note = f"Nothing is learned from {readings.named(are_short)}: too short for {window}."
        warnings.warn(note, DataNote, stacklevel=2)
    (early, late), count = answers.searchsorted(usual_cuts(readings)), len(answers)
    early = np.clip(early, count // 3, count - 2)
    return int(answers[early]), int(answers[np.clip(late, max(2 * count // 3, early + 1), count - 1)])


def _require(places: Indices, windows: Windows) -> None:
    if not len(places):
        raise ValueError(
            f"Too many values are missing. Each part of the period needs {counted(windows.lookback, 'step')} in which "
            f"every target has begun, and two values at most {counted(windows.horizon + 1, 'step')} apart."
        )
