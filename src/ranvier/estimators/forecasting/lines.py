"""Linear forecasts of the change from the last value: the baselines, and the candidates for a model's linear path.

A line is a matrix (inputs + 1, outputs), whose last row is the constant. Each candidate is a ridge regression that is
drawn towards a simple rule, and not towards zero, so that a short series falls back on that rule.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.estimators.forecasting.inputs import Group, Inputs

LAST, SEASONAL, MEAN = "last value", "seasonal", "mean"
_OWN = (Group.RECENT, Group.OLDER, Group.KNOWN)
_LAGS = (Group.LEVEL, Group.RECENT, Group.OLDER)
_GROUPS = [
    _LAGS,
    (*_OWN, Group.CALENDAR, Group.LEVEL),
    (Group.RECENT, Group.KNOWN),
    (Group.RECENT, Group.KNOWN, Group.CALENDAR),
    _OWN,
    (*_OWN, Group.CALENDAR),
    (*_OWN, Group.CALENDAR, Group.PAST),
    (*_OWN, Group.CALENDAR, Group.PAST, Group.LEVEL),
    tuple(Group),
]
_PENALTIES = (1e-6, 1e-3, 1e-2, 1e-1, 1.0, 100.0)  # on standardised inputs
_LEAST_DEVIATION = 0.05  # of an input that varies at all
_MOST_ROWS, _SAMPLE = 20_000, 500
_MOST_PASSES, _NEGLIGIBLE = 6, 1e-3


class Candidate(NamedTuple):
    groups: tuple[Group, ...]
    penalty: float
    rule: str


CANDIDATES = [Candidate(*each) for each in product(_GROUPS, _PENALTIES, (LAST, SEASONAL, MEAN))]
PLAIN = [Candidate(_LAGS, penalty, MEAN) for penalty in _PENALTIES]  # the linear baseline is the best of these


def thinned(places: Indices, most: int) -> Indices:
    """At random, since every n-th could always be a Monday."""
    return places if len(places) <= most else np.sort(np.random.default_rng(0).choice(places, most, replace=False))


def rules(windows: Windows, inputs: Inputs, season: int) -> dict[str, Floats]:
    """The lines that need no fitting."""
    steps, targets = np.arange(windows.horizon), len(windows.channels.targets)
    weights = {
        LAST: np.zeros((windows.lookback, len(steps))),
        MEAN: np.full((windows.lookback, len(steps)), 1 / windows.lookback),
    }
    if 1 < season <= windows.lookback:
        weights[SEASONAL] = np.equal.outer(np.arange(windows.lookback), season - 1 - steps % season) * 1.0
    rest = len(inputs.source) + 1 - windows.lookback * targets
    return {
        name: np.pad(np.kron(each[1:], np.eye(targets)), [(targets, rest), (0, 0)]) for name, each in weights.items()
    }


def forecast(line: Floats, x: Floats, last: Floats, excess: Floats) -> Floats:
    return np.asarray(last + x @ line[:-1] + line[-1] + growth(line, excess))


def growth(slopes: NDArray[np.floating], excess: Floats) -> Floats:
    """Beyond the levels of training, a target's slope on its own level holds if it compounds, and not if it reverts."""
    outputs, targets = np.arange(slopes.shape[1]), excess.shape[1]
    return np.asarray(excess[:, outputs % targets] * slopes[outputs % targets, outputs].clip(0))


class Regression:
    """Sums over the training windows, from which any candidate can be solved.

    They are taken a few times. Each pass weighs a window less the more the last pass's line missed it, so that wild
    spells do not decide the slopes. It also puts that line's forecast in place of a missing target, which then has no
    pull on the line.
    """

    def __init__(self, windows: Windows, inputs: Inputs, season: int) -> None:
        self.windows, self.inputs, self._places = windows, inputs, thinned(windows.origins, _MOST_ROWS)
        self.rules = rules(windows, inputs, season)
        missing = np.isnan(windows.truth(thinned(self._places, _SAMPLE))).mean()
        passes = min(math.ceil(math.log(_NEGLIGIBLE, missing)), _MOST_PASSES) if missing else 0
        self._take_sums(self.rules.get(SEASONAL, self.rules[LAST]), None)
        for _ in range(max(passes, 1)):
            line = self.line(Candidate(tuple(Group), 1e-6 + (len(inputs.source) / len(self._places)) ** 2, SEASONAL))
            self._take_sums(line, np.mean([misses.mean() for *_, misses in self._pieces(line, _SAMPLE)]))

    def _pieces(self, line: Floats, most: int) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Inputs, changes, and the root mean square by which the line misses each window's."""
        for places in self.windows.pieces(thinned(self._places, most)):
            x, last, excess = self.inputs.read(self.windows, places)
            guess = forecast(line, x, last, excess)
            misses = self.windows.truth(places) - guess
            yield x, guess + np.nan_to_num(misses) - last, np.sqrt(np.nanmean(misses**2, axis=1))

    def _take_sums(self, line: Floats, usual_miss: float | None) -> None:
        """With no usual miss, every window weighs the same."""
        squares, products = np.zeros((len(line), len(line))), np.zeros_like(line)
        for x, y, misses in self._pieces(line, _MOST_ROWS):
            roots = np.ones((len(x), 1)) if usual_miss is None else (misses[:, None] + usual_miss / 2 + 1e-6) ** -0.5
            x = np.hstack([x * roots, roots])
            squares += x.T @ x
            products += x.T @ (y * roots)
        squares, products = squares / squares[-1, -1], products / squares[-1, -1]
        self.mean, self._change = squares[-1, :-1], products[-1]
        self._covariance = squares[:-1, :-1] - np.outer(self.mean, self.mean)
        deviation = np.sqrt(self._covariance.diagonal().clip(0))
        self.gain = (deviation > 1e-4) / deviation.clip(_LEAST_DEVIATION)
        products = products[:-1] - np.outer(self.mean, self._change)
        self._unexplained = {name: products - self._covariance @ rule[:-1] for name, rule in self.rules.items()}
        self._solved: tuple[object, dict[str, Floats]] = None, {}

    def line(self, candidate: Candidate) -> Floats:
        """Candidates that differ only in their rule share a solution, if they are asked for in turn."""
        used = np.flatnonzero(np.isin(self.inputs.group, candidate.groups) & (self.gain > 0))
        if self._solved[0] != (key := (used.tobytes(), candidate.penalty)):
            system = self._covariance[np.ix_(used, used)] + np.diag(candidate.penalty / self.gain[used] ** 2)
            slopes = np.linalg.solve(system, np.hstack([each[used] for each in self._unexplained.values()]))
            self._solved = key, dict(zip(self.rules, np.hsplit(slopes, len(self.rules)), strict=True))
        rule = candidate.rule if candidate.rule in self.rules else LAST
        line = self.rules[rule].copy()
        line[used] += self._solved[1][rule]
        line[-1] = self._change - self.mean @ line[:-1]
        return line
