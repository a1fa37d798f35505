"""Forecasts from every step of a later period, scored beside baselines."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from ranvier.data.rows import Indices
from ranvier.data.series.coding import scales_of
from ranvier.data.series.readings import Label, Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.estimators.forecasting.examples import Examples, examples_of
from ranvier.estimators.forecasting.inputs import Inputs
from ranvier.estimators.forecasting.intervals import COVERAGE, Quantiles, bounds
from ranvier.estimators.forecasting.lines import LAST, SEASONAL, forecast, rules, thinned

NETWORK, LINEAR = "network", "linear"
_BASELINES = (LAST, SEASONAL, LINEAR)
_ROUNDING = 1e-4  # of scaled values
_MOST_VALUES = 2_000_000
_MOST_BLOCKS, _FEWEST_BLOCKS = 30, 5
_LEAST_GAIN, _CONFIDENCE = 0.01, 0.975


class Score(NamedTuple):
    target: str
    series: Label | None  # None for all of them together
    values: int  # that were forecast and then observed
    mae: dict[str, float]  # of the network and of each baseline
    scaled_mae: dict[str, float]  # over the mean size of a change, and averaged over the series
    coverage: float  # the share of values within the 90% bounds

    @property
    def best_baseline(self) -> str:
        return min((name for name in self.mae if name != NETWORK), key=self.scaled_mae.__getitem__)


class Backtest(NamedTuple):
    start: str  # the first time that the model had not seen
    forecasts: int
    scores: dict[str, Score]  # by target
    is_better: dict[str, bool]  # than the best baseline, by more than chance
    by_series: list[Score]
    examples: dict[str, Examples]  # by target


class Period(NamedTuple):
    """The places to forecast from, among steps that a model has not learned from."""

    windows: Windows
    places: Indices

    @classmethod
    def starting(cls, windows: Windows, step: int) -> Self:
        places = windows.origins[windows.steps[windows.origins] >= step - 1]
        return cls(windows, thinned(places, _MOST_VALUES // windows.y.shape[1] + 1))

    def forecasts(self, line: Floats) -> Floats:
        windows, inputs = self.windows, Inputs.of(self.windows)
        return np.concatenate([forecast(line, *inputs.read(windows, some)) for some in windows.pieces(self.places)])


def compare(
    readings: Readings,
    targets: Sequence[str],
    period: Period,
    forecasts: Floats,
    quantiles: Quantiles,
    linear: Floats | None,
) -> Backtest:
    """`forecasts` are the network's, scaled. `linear` is the line of that baseline."""
    windows, places = period
    lines = rules(windows, Inputs.of(windows), readings.timeline.season) | ({} if linear is None else {LINEAR: linear})
    entrants = {NETWORK: forecasts} | {name: period.forecasts(lines[name]) for name in _BASELINES if name in lines}
    series = windows.series[places]
    centres, changes = windows.scales[series, :, None].swapaxes(0, 1)
    truth = windows.truth(places).reshape(len(places), windows.horizon, -1) * changes + centres
    low, high = bounds(quantiles, COVERAGE, windows, places, forecasts)
    is_inside = abs(truth - truth.clip(low, high)) <= _ROUNDING * changes
    # Each is (places, targets), added up over the horizon.
    errors = {name: np.nansum(abs(windows.restored(places, each) - truth), axis=1) for name, each in entrants.items()}
    sums = np.isfinite(truth).sum(axis=1), is_inside.sum(axis=1), *errors.values()

    backtest = Backtest(readings.timeline.spell(windows.steps[places].min() + 1), len(places), {}, {}, [], {})
    said = windows.restored(places, forecasts), low, high
    misses = errors[NETWORK] / np.where(sums[0] > 0, sums[0], np.nan)
    # Over every row, since a series that was flat in training has no scale there, and would outweigh the rest.
    for number, (target, scales) in enumerate(zip(targets, scales_of(readings)[:, 1].T, strict=True)):
        tally = np.array([np.bincount(series, each[:, number], len(readings.labels)) for each in sums], float)
        if len(scored := np.flatnonzero(tally[0])):
            for each in scored:
                backtest.by_series.append(
                    _score(target, readings.labels[each], errors, tally[:, [each]], scales[[each]])
                )
            backtest.scores[target] = score = _score(target, None, errors, tally[:, scored], scales[scored])
            ours, theirs = score.scaled_mae[NETWORK], score.scaled_mae[score.best_baseline]
            gains = (errors[score.best_baseline] - errors[NETWORK])[:, number] / (scales * tally[0].clip(1))[series]
            is_ahead = ours < (1 - _LEAST_GAIN) * theirs - _ROUNDING
            backtest.is_better[target] = is_ahead and _is_more_than_chance(gains, windows, places)
            own = (each[:, :, number] for each in said)
            backtest.examples[target] = examples_of(readings, windows, places, misses[:, number], *own)
    return backtest


def _score(target: str, series: Label | None, names: Collection[str], tally: Floats, scales: Floats) -> Score:
    """`tally` has a column for each series: its values, those within the bounds, and each entrant's total error."""
    values, hits, errors = tally[0], tally[1], tally[2:]
    mae, scaled = errors.sum(axis=1) / values.sum(), (errors / values / scales).mean(axis=1)
    figures = [dict(zip(names, each.tolist(), strict=True)) for each in (mae, scaled)]
    return Score(target, series, int(values.sum()), figures[0], figures[1], float(hits.sum() / values.sum()))


def _is_more_than_chance(gains: Floats, windows: Windows, places: Indices) -> bool:
    """Forecasts that overlap share their luck, so the test is on blocks of time. A short period goes by series too."""
    steps = windows.steps[places] - windows.steps[places].min()
    count = int(np.clip((steps.max() + 1) // windows.horizon, 1, _MOST_BLOCKS))
    blocks = steps * count // (steps.max() + 1) + count * windows.series[places] * (count < _FEWEST_BLOCKS)
    totals = np.bincount(np.unique(blocks, return_inverse=True)[1], gains)
    if len(totals) < 2:
        return False
    return bool(totals.mean() > stdtrit(len(totals) - 1, _CONFIDENCE) * totals.std(ddof=1) / np.sqrt(len(totals)))
