"""Three fits, on ever more of the past. Each takes its choices and its bounds from how the earlier ones fared.

The first learns from about 64% of the rows, and is tried on the next 16%. The second learns from 80%, and its
forecasts of the rest are the backtest, on which nothing about it was chosen. The third learns from every row.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

import numpy as np

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.series.coding import Coding
from ranvier.data.series.layout import Layout
from ranvier.data.series.readings import Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.data.wording import counted
from ranvier.estimators.fitting import Training, fit_until
from ranvier.estimators.forecasting import intervals
from ranvier.estimators.forecasting.backtest import NETWORK, Backtest, origins_from, score
from ranvier.estimators.forecasting.inputs import Inputs
from ranvier.estimators.forecasting.lines import (
    CANDIDATES,
    LAST,
    LINEAR,
    SEASONAL,
    Regression,
    forecast,
    rules,
    thinned,
)
from ranvier.estimators.forecasting.model import Model, windows_of
from ranvier.estimators.forecasting.recipe import Recipe
from ranvier.network.history import StopReason

_SHARES = (0.64, 0.8)
_FEWEST_ANSWERS = 3  # one for each fit
_BLENDED = 8  # the best candidates are averaged, since the very best is partly lucky
_TRUSTS = np.array([0.1, 0.3, 0.5, 0.75, 1.0])
_VALUES_TO_CHOOSE_BY, _MOST_WINDOWS = 60_000, 1_000_000


class Outcome(NamedTuple):
    model: Model
    quantiles: intervals.Quantiles
    backtest: Backtest
    training: Training


class Period(NamedTuple):
    """Rows that a model has not learned from."""

    windows: Windows
    places: Indices


@dataclass
class Course:
    readings: Readings
    layout: Layout
    recipe: Recipe
    seed: int
    threads: int
    deadline: float
    progress: bool
    _stopped: StopReason = "epochs"
    # The errors so far of each candidate line, and of each degree of trust in the layers.
    _of_lines: Floats = field(default_factory=lambda: np.zeros(len(CANDIDATES)))
    _of_trusts: Floats = field(default_factory=lambda: np.zeros(len(_TRUSTS)))

    def run(self) -> Outcome:
        lookback = self.recipe.lookback_for(self.readings, bool(self.layout.known))
        first, second = _cuts(self.readings, lookback, self.recipe.horizon)
        end = int(self.readings.steps.max()) + 1

        model, regression, period = self._prepare(lookback, first, second)
        self._try_lines(regression, period)
        line, _ = self._train(model, regression, share=0.26)
        plain, full = self._try_trusts(model, line, period)
        quantiles = intervals.quantiles_of(*period, plain + self._trust * (full - plain))

        model, regression, period = self._prepare(lookback, second, end)
        line, _ = self._train(model, regression, share=0.45)
        trust = self._trust
        self._try_lines(regression, period)
        plain, full = self._try_trusts(model, line, period)
        forecasts = plain + trust * (full - plain)
        backtest = compare(self.readings, self.layout, period, forecasts, quantiles, regression.plain())
        quantiles = intervals.quantiles_of(*period, forecasts)

        model, regression = self._start(self.readings, lookback)
        _, training = self._train(model, regression, share=1)
        model.trust(self._trust)
        return Outcome(model, quantiles, backtest, training)

    def _start(self, readings: Readings, lookback: int) -> tuple[Model, Regression]:
        coding = Coding.fit(readings, self.layout)
        windows = windows_of(readings, coding, lookback, self.recipe.horizon)
        _require(windows.origins, windows)
        inputs = Inputs.of(windows)
        network = self.recipe.network(windows, len(inputs.source), self.seed)
        return Model(coding, network, lookback, windows.horizon), Regression(windows, inputs, readings.timeline.season)

    def _prepare(self, lookback: int, cut: int, end: int) -> tuple[Model, Regression, Period]:
        with warnings.catch_warnings(action="ignore", category=DataNote):  # the last fit, on every row, gives them
            model, regression = self._start(self.readings.take(self.readings.steps < cut), lookback)
            windows = model.windows(self.readings.take(self.readings.steps < end))
        return model, regression, Period(windows, _require(origins_from(windows, cut), windows))

    def _try_lines(self, regression: Regression, period: Period) -> None:
        places = thinned(period.places, _VALUES_TO_CHOOSE_BY // period.windows.y.shape[1] + 1)
        (x, last), truth = regression.inputs.read(period.windows, places), period.windows.truth(places)
        self._of_lines += [np.nanmean(abs(forecast(regression.line(each), x, last) - truth)) for each in CANDIDATES]

    def _try_trusts(self, model: Model, line: Floats, period: Period) -> tuple[Floats, Floats]:
        """The forecasts without the layers, and with all that they add."""
        plain, full = _forecasts(line, period), model.forecast(*period, self.threads)
        misses = plain - period.windows.truth(period.places)
        self._of_trusts += [np.nanmean(abs(misses + trust * (full - plain))) for trust in _TRUSTS]
        return plain, full

    @property
    def _trust(self) -> float:
        return float(_TRUSTS[self._of_trusts.argmin()])

    def _train(self, model: Model, regression: Regression, share: float) -> tuple[Floats, Training]:
        """`share` is of the time that is left. Once that runs out, or after Ctrl-C, only lines are fitted."""
        best = np.sort(np.argsort(self._of_lines, kind="stable")[:_BLENDED])
        line, windows = np.mean([regression.line(CANDIDATES[number]) for number in best], axis=0), regression.windows
        model.start_from(line, regression)
        weights = np.bincount(thinned(windows.origins, _MOST_WINDOWS), minlength=len(windows.x))
        epochs, size = self.recipe.course(weights.sum())
        options = {"epochs": epochs, "batch_size": size, "threads": self.threads, "progress": self.progress}
        try:
            if self._stopped != "interrupt":
                deadline = monotonic() + share * (self.deadline - monotonic())
                history = fit_until(deadline, model.network, windows.x, windows.y, sample_weight=weights, **options)
                self._stopped = self._stopped if history.stopped == "epochs" else history.stopped
        except TimeoutError:
            self._stopped = "time_limit"
        return line, Training(epochs, size, self._stopped, None)


def compare(
    readings: Readings,
    layout: Layout,
    period: Period,
    forecasts: Floats,
    quantiles: intervals.Quantiles,
    linear: Floats | None,
) -> Backtest:
    lines = rules(period.windows, Inputs.of(period.windows), readings.timeline.season) | {LINEAR: linear}
    baselines = {
        name: _forecasts(line, period) for name in (LAST, SEASONAL, LINEAR) if (line := lines.get(name)) is not None
    }
    bounds = intervals.bounds(quantiles, intervals.COVERAGE, *period, forecasts)
    return score(readings, layout.targets, *period, {NETWORK: forecasts} | baselines, bounds)


def _forecasts(line: Floats, period: Period) -> Floats:
    windows, inputs = period.windows, Inputs.of(period.windows)
    return np.concatenate([forecast(line, *inputs.read(windows, some)) for some in windows.pieces(period.places)])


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
    wanted = answers.searchsorted(np.quantile(steps, _SHARES, method="higher"))
    count = len(answers)
    return int(answers[np.clip(wanted[0], count // 3, count - 2)]), int(
        answers[np.clip(wanted[1], max(2 * count // 3, min(wanted[0], count - 2) + 1), count - 1)]
    )


def _require(places: Indices, windows: Windows) -> Indices:
    if not len(places):
        raise ValueError(
            f"Too many values are missing. Each part of the period needs {counted(windows.lookback, 'step')} in which "
            f"every target has begun, and two values at most {counted(windows.horizon + 1, 'step')} apart."
        )
    return places
