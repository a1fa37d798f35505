"""How far a score could move on other rows of the same kind."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Answers, Classified, Floats
from ranvier.assessment.metrics import ACCURACY, Metric
from ranvier.data.rows import Indices
from ranvier.data.splits import ranks

LEVEL = 0.95
_TAIL = (1 - LEVEL) / 2
_DRAWN_ROWS, _FEWEST_DRAWS, _MOST_DRAWS = 10_000_000, 100, 1000
_FEWEST_UNITS, _TIME_BLOCKS = 5, 30

Interval = tuple[float, float]


@dataclass(frozen=True)
class Sample:
    """What is known about some rows besides their cells and targets."""

    weights: Floats
    groups: Indices | None = None
    times: NDArray[Any] | None = None

    def take(self, rows: Indices) -> "Sample":
        groups, times = (None if each is None else each[rows] for each in (self.groups, self.times))
        return Sample(self.weights[rows], groups, times)


def interval(metric: Metric, answers: Answers, sample: Sample, seed: int) -> Interval | None:
    """A percentile bootstrap. None when there are too few rows or groups to draw from."""
    value, bounds = metric(answers, sample.weights), _bounds(_draws(metric, answers, sample, seed))
    if value is None or bounds is None:
        return None
    low, high = bounds
    if answers.whole and (drawn := metric(replace(answers, whole=None), sample.weights)) is not None:
        # More rows of the same groups or times need not make a score any surer.
        factor = math.sqrt(answers.whole.share) if sample.groups is None and sample.times is None else 1
        low, high = value + factor * (low - drawn), value + factor * (high - drawn)
        high = high if metric.is_error else min(high, 1)
    if isinstance(answers, Classified) and not metric.is_error:
        # Resampling cannot find a mistake that these rows happen to lack. This is the exact bound for a perfect score.
        low = min(low, value * _TAIL ** (1 / _evidence(metric, answers, sample)))
    return low, high


def is_clearly_worse(metric: Metric, answers: Answers, rival: Answers, sample: Sample, seed: int) -> bool:
    gains = _draws(metric, answers, sample, seed) - _draws(metric, rival, sample, seed)
    bounds = _bounds(-gains if metric.is_error else gains)
    return bounds is not None and bounds[1] < 0


def _draws(metric: Metric, answers: Answers, sample: Sample, seed: int) -> Floats:
    generator = np.random.default_rng(seed)
    units = _units(sample)
    count, weigh = units.max() + 1, metric.prepare(answers)
    work = len(units) * (len(answers.judged) if isinstance(answers, Classified) else 1)
    draws = min(max(_DRAWN_ROWS // work, _FEWEST_DRAWS), _MOST_DRAWS) if count >= _FEWEST_UNITS else 0
    repeats = (np.bincount(generator.integers(count, size=count), minlength=count) for _ in range(draws))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array([weigh(sample.weights * each[units]) for each in repeats])


def _units(sample: Sample) -> Indices:
    """Rows of one group are alike, and so are rows close in time, so they are drawn together."""
    rows = len(sample.weights)
    units = np.arange(rows) if sample.groups is None else ranks(sample.groups)
    if sample.times is None or 2 * (units.max() + 1) <= rows:
        return units
    return ranks(np.argsort(np.argsort(ranks(sample.times), kind="stable")) * _TIME_BLOCKS // rows)


def _bounds(draws: Floats) -> Interval | None:
    defined = draws[np.isfinite(draws)]
    return (float(np.quantile(defined, _TAIL)), float(np.quantile(defined, 1 - _TAIL))) if len(defined) else None


def _evidence(metric: Metric, answers: Classified, sample: Sample) -> int:
    """About how many independent cases the score rests on. Only accuracy is not limited by the rarest class."""
    cases = len(answers.truth) if sample.groups is None else len(np.unique(sample.groups))
    _, counts = np.unique(answers.truth, return_counts=True)
    return cases if metric is ACCURACY else min(cases, int(max(counts.sum() - counts.max(), 1)))
