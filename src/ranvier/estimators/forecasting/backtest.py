"""Forecasts from every step of a later period, scored beside baselines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ranvier.data.rows import Indices
from ranvier.data.series.readings import Label, Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.estimators.forecasting.lines import thinned

NETWORK = "network"
_MOST_VALUES = 2_000_000
_MOST_BLOCKS, _FEWEST_BLOCKS = 30, 5
_LEAST_GAIN, _CONFIDENCE = 0.01, 0.975


class Score(NamedTuple):
    target: str
    series: Label | None  # None for all of them together
    values: int  # that were forecast and then observed
    mae: dict[str, float]  # of the network and of each baseline
    scaled_mae: dict[str, float]  # over the mean size of a change in training, and averaged over the series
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


def origins_from(windows: Windows, step: int) -> Indices:
    """The places whose whole horizon lies at or after this step."""
    return thinned(windows.origins[windows.steps[windows.origins] >= step - 1], _MOST_VALUES // windows.y.shape[1] + 1)


def score(
    readings: Readings,
    targets: Sequence[str],
    windows: Windows,
    places: Indices,
    forecasts: Mapping[str, Floats],
    bounds: Sequence[Floats],
) -> Backtest:
    """`forecasts` are scaled, and `bounds` are not."""
    series, (centres, changes) = windows.series[places], windows.scales[windows.series[places], :, None].swapaxes(0, 1)
    truth = windows.truth(places).reshape(len(places), windows.horizon, -1) * changes + centres
    slack = 1e-4 * changes  # for the rounding of scaled values
    # Each is (places, targets), added up over the horizon.
    counts = np.isfinite(truth).sum(axis=1)
    inside = ((truth >= bounds[0] - slack) & (truth <= bounds[1] + slack)).sum(axis=1)
    errors = {name: np.nansum(abs(windows.restored(places, each) - truth), axis=1) for name, each in forecasts.items()}
    backtest = Backtest(readings.timeline.spell(windows.steps[places].min() + 1), len(places), {}, {}, [])
    for number, target in enumerate(targets):
        values, hits, *totals = (
            np.bincount(series, each[:, number], len(readings.labels)) for each in (counts, inside, *errors.values())
        )
        if not len(scored := np.flatnonzero(values)):
            continue
        mae = np.array(totals)[:, scored] / values[scored]
        scaled = mae / windows.scales[scored, 1, number]

        def named(figures: Floats) -> dict[str, float]:
            return dict(zip(errors, figures.tolist(), strict=True))

        for column, each in enumerate(scored):
            figures = named(mae[:, column]), named(scaled[:, column]), float(hits[each] / values[each])
            backtest.by_series.append(Score(target, readings.labels[each], int(values[each]), *figures))
        figures = (
            named(np.sum(totals, axis=1) / values.sum()),
            named(scaled.mean(axis=1)),
            float(hits.sum() / values.sum()),
        )
        backtest.scores[target] = overall = Score(target, None, int(values.sum()), *figures)
        rival = overall.best_baseline
        gains = (errors[rival] - errors[NETWORK])[:, number] / changes[:, 0, number] / values[series].clip(1)
        is_ahead = overall.scaled_mae[NETWORK] < (1 - _LEAST_GAIN) * overall.scaled_mae[rival] - 1e-4
        backtest.is_better[target] = is_ahead and _is_more_than_chance(gains, windows, places)
    return backtest


def _is_more_than_chance(gains: Floats, windows: Windows, places: Indices) -> bool:
    """Forecasts that overlap share their luck, so the test is on blocks of time. A short period goes by series too."""
    steps = windows.steps[places] - windows.steps[places].min()
    count = int(np.clip((steps.max() + 1) // windows.horizon, 1, _MOST_BLOCKS))
    blocks = steps * count // (steps.max() + 1) + count * windows.series[places] * (count < _FEWEST_BLOCKS)
    totals = np.bincount(np.unique(blocks, return_inverse=True)[1], gains)
    if len(totals) < 2:
        return False
    return bool(totals.mean() > stdtrit(len(totals) - 1, _CONFIDENCE) * totals.std(ddof=1) / np.sqrt(len(totals)))
