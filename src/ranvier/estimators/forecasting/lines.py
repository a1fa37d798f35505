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

from ranvier.data.rows import Indices
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.estimators.forecasting.inputs import Group, Inputs

LAST, SEASONAL, MEAN, LINEAR = "last value", "seasonal", "mean", "linear"
_OWN = (Group.RECENT, Group.OLDER, Group.KNOWN)
_GROUPS = [
    (Group.RECENT, Group.KNOWN),
    (Group.RECENT, Group.KNOWN, Group.CALENDAR),
    _OWN,
    (*_OWN, Group.CALENDAR),
    (*_OWN, Group.CALENDAR, Group.PAST),
    (*_OWN, Group.CALENDAR, Group.PAST, Group.LEVEL),
    tuple(Group),
]
_PENALTIES = (1e-6, 1e-3, 1e-2, 1e-1, 1.0, 100.0)  # on standardised inputs
_MILD = 1e-3
_LEAST_DEVIATION = 0.05  # of an input that varies at all
_MOST_ROWS, _MOST_PASSES = 20_000, 8


class Candidate(NamedTuple):
    groups: tuple[Group, ...]
    penalty: float
    rule: str


CANDIDATES = [Candidate(*each) for each in product(_GROUPS, _PENALTIES, (LAST, SEASONAL, MEAN))]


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


def forecast(line: Floats, x: Floats, last: Floats) -> Floats:
    return np.asarray(last + x @ line[:-1] + line[-1])


class Regression:
    """Sums over the training windows, from which any candidate can be solved."""

    def __init__(self, windows: Windows, inputs: Inputs, season: int) -> None:
        self.windows, self.inputs, self._places = windows, inputs, thinned(windows.origins, _MOST_ROWS)
        self.rules = rules(windows, inputs, season)
        squares, total, missing = 0.0, np.zeros(len(inputs.source)), 0
        for x, y in self._pieces():
            squares, total, missing = squares + x.T @ x, total + x.sum(axis=0), missing + np.isnan(y).sum()
        self.mean = total / len(self._places)
        self._covariance = squares / len(self._places) - np.outer(self.mean, self.mean)
        deviation = np.sqrt(self._covariance.diagonal().clip(0))
        self.gain = (deviation > 1e-4) / deviation.clip(_LEAST_DEVIATION)

        # A missing target is replaced by the line's own forecast, again and again, until it pulls on the line no more.
        line, share = self.rules.get(SEASONAL, self.rules[LAST]), missing / len(self._places) / windows.y.shape[1]
        for _ in range(min(math.ceil(math.log(1e-4, share)), _MOST_PASSES) if share else 1):
            self._sum_products(line)
            line = self.line(Candidate(tuple(Group), 1e-6 + len(inputs.source) / len(self._places) ** 2, SEASONAL))

    def _pieces(self) -> Iterator[tuple[Floats, Floats]]:
        for places in self.windows.pieces(self._places):
            x, last = self.inputs.read(self.windows, places)
            yield x, self.windows.truth(places) - last

    def _sum_products(self, stand_in: Floats) -> None:
        products, total = np.zeros_like(stand_in[:-1]), np.zeros_like(stand_in[-1])
        for x, y in self._pieces():
            y = np.where(np.isnan(y), x @ stand_in[:-1] + stand_in[-1], y)
            products, total = products + (x - self.mean).T @ y, total + y.sum(axis=0)
        self._products, self._change = products / len(self._places), total / len(self._places)
        self._unexplained = {name: self._products - self._covariance @ rule[:-1] for name, rule in self.rules.items()}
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

    def plain(self) -> Floats:
        """The usual ridge regression on the targets' own past."""
        return self.line(Candidate((Group.LEVEL, Group.RECENT, Group.OLDER), _MILD, LAST))
