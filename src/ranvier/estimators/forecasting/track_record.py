"""How each candidate has fared on the periods tried so far, and what follows from that."""

from __future__ import annotations

import numpy as np

from ranvier.data.tables.parsing import Floats
from ranvier.estimators.forecasting.backtest import Period
from ranvier.estimators.forecasting.inputs import Group
from ranvier.estimators.forecasting.lines import CANDIDATES, PLAIN, Regression, forecast, thinned

_BLENDED = 16  # the best lines are averaged, since the very best is partly lucky
# Slopes on these go wrong when a series or another column drifts, so each must earn its place.
_RISKY, _HANDICAP = {Group.LEVEL, Group.PAST, Group.OLDER_PAST}, 0.005
_TRUSTS = np.array([0.1, 0.3, 0.5, 0.75, 1.0])
_MOST_VALUES = 60_000


class TrackRecord:
    def __init__(self, outputs: int) -> None:
        self._of_lines, self._of_trusts = np.full((len(CANDIDATES), outputs), 1e-9), np.zeros(len(_TRUSTS))

    def try_lines(self, regression: Regression, period: Period) -> None:
        places = thinned(period.places, _MOST_VALUES // period.windows.y.shape[1] + 1)
        read, truth = regression.inputs.read(period.windows, places), period.windows.truth(places)
        self._of_lines += [np.nansum(abs(forecast(regression.line(each), *read) - truth), 0) for each in CANDIDATES]

    def try_trusts(self, plain: Floats, full: Floats, truth: Floats) -> None:
        """Given the forecasts without the layers, and with all that they add."""
        self._of_trusts += [np.nansum(abs(plain + trust * (full - plain) - truth)) for trust in _TRUSTS]

    @property
    def trust(self) -> float:
        """The share to keep of what the layers add."""
        return float(_TRUSTS[self._of_trusts.argmin()])

    def best_line(self, regression: Regression) -> Floats:
        """Each output has its own blend, chosen half by its own errors and half by those of all."""
        own, overall = self._of_lines, self._of_lines.sum(axis=1, keepdims=True)
        handicaps = [[_HANDICAP * len(_RISKY.intersection(each.groups))] for each in CANDIDATES]
        costs = (own / own.min(axis=0) + overall / overall.min()) / 2 + handicaps
        shares = (costs.argsort(axis=0, kind="stable").argsort(axis=0) < _BLENDED) / _BLENDED
        chosen = np.flatnonzero(shares.any(axis=1))
        return np.asarray(sum(regression.line(CANDIDATES[number]) * shares[number] for number in chosen))

    def best_baseline(self, regression: Regression) -> Floats:
        return regression.line(min(PLAIN, key=lambda each: self._of_lines[CANDIDATES.index(each)].sum()))
