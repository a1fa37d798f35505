"""The settings that a search may try. Each is a coordinate from 0 to 1, so a trial is a point in the unit cube."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Points = NDArray[np.float64]
Params = dict[str, Any]
_WIDE_RANGE = 20  # as a ratio, from which a range is logarithmic
_GRID_LEVELS = np.array([0, 0.5, 1])
_EDGE = 1e-9  # a distribution's 0 and 1 may be infinite, or outside its support


@dataclass(frozen=True)
class _Choice:
    options: Sequence[Any]

    @property
    def levels(self) -> Points:
        return (np.arange(len(self.options)) + 0.5) / len(self.options)

    def _positions(self, units: Points) -> NDArray[np.intp]:
        return np.minimum(units * len(self.options), len(self.options) - 1).astype(np.intp)

    def values(self, units: Points) -> list[Any]:
        return [self.options[position] for position in self._positions(units)]

    def features(self, units: Points) -> Points:
        """Numbers have an order, and anything else is as far from one option as from another."""
        if len(self.options) <= 2 or all(isinstance(each, Real) for each in self.options):
            return self.levels[np.argsort(self._order())][self._positions(units), None]
        return np.eye(len(self.options))[self._positions(units)] / 2

    def _order(self) -> NDArray[np.intp]:
        return np.arange(len(self.options)) if len(self.options) <= 2 else np.argsort(self.options)

    def unit_of(self, value: Any) -> float:
        return float(self.levels[self.options.index(value)])


@dataclass(frozen=True)
class _Range:
    distribution: Any  # one of scipy.stats, frozen
    is_whole: bool
    levels = _GRID_LEVELS

    def values(self, units: Points) -> list[Any]:
        values = self.distribution.ppf(units.clip(_EDGE, 1 - _EDGE)).tolist()
        return [round(value) if self.is_whole else float(f"{value:.7g}") for value in values]

    def features(self, units: Points) -> Points:
        return units[:, None]

    def unit_of(self, value: Any) -> float:
        return float(self.distribution.cdf(value))


def logarithmic(low: float, high: float) -> Any:
    return stats.loguniform(low, high)


def _dimension(name: str, given: Any) -> _Choice | _Range:
    if isinstance(given, list | range | np.ndarray) and len(given):
        return _Choice(given.tolist() if isinstance(given, np.ndarray) else list(given))
    if hasattr(given, "ppf") and hasattr(given, "dist"):
        return _Range(given, isinstance(given.dist, stats.rv_discrete))
    are_numbers = isinstance(given, tuple) and all(isinstance(each, Real) for each in given)
    if not (are_numbers and len(given) == 2 and -math.inf < given[0] < given[1] < math.inf):
        raise ValueError(
            f"space[{name!r}] is {given!r}. Give a list of values, a range as (low, high), or a distribution such as "
            "scipy.stats.loguniform(1e-4, 1e-2)."
        )
    (low, high), is_whole = given, all(isinstance(each, Integral) for each in given)
    is_wide = 0 < _WIDE_RANGE * low <= high
    if is_whole:  # so that the two ends are as likely as their neighbours
        low, high = low - 0.499, high + 0.499
    return _Range(logarithmic(low, high) if is_wide else stats.uniform(low, high - low), is_whole)


class Space:
    def __init__(self, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f"space must be a dict such as {{'dropout': (0.0, 0.5)}}, not {given!r}.")
        self._dimensions = {name: _dimension(name, each) for name, each in given.items()}

    def __len__(self) -> int:
        return len(self._dimensions)

    @property
    def outline(self) -> dict[str, list[Any]]:
        """Values that tell this space from another."""
        return {
            name: each.values(each.levels if isinstance(each, _Choice) else np.linspace(0, 1, 9))
            for name, each in self._dimensions.items()
        }

    def params(self, points: Points) -> list[Params]:
        columns = [each.values(units) for each, units in zip(self._dimensions.values(), points.T, strict=True)]
        return [dict(zip(self._dimensions, values, strict=True)) for values in zip(*columns, strict=True)]

    def point_of(self, params: Params) -> Points:
        return np.array([each.unit_of(params[name]) for name, each in self._dimensions.items()])

    def features(self, points: Points) -> Points:
        """Coordinates in which trials that are near each other should score alike."""
        pairs = zip(self._dimensions.values(), points.T, strict=True)
        return np.hstack([each.features(units) for each, units in pairs])

    @property
    def grid_size(self) -> int:
        return math.prod(len(each.levels) for each in self._dimensions.values())

    def grid_point(self, number: int) -> Points:
        """The last setting varies fastest."""
        units = []
        for each in reversed(self._dimensions.values()):
            number, level = divmod(number, len(each.levels))
            units.append(each.levels[level])
        return np.array(units[::-1])
