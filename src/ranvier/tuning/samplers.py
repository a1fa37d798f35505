"""The ways to choose the next trials. A choice depends only on the seed and on the trials before it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from ranvier.tuning.space import Params, Points, Space
from ranvier.tuning.surrogate import Surrogate

METHODS = ("bayesian", "random", "grid")
_SPREAD_FIRST = 8  # trials, before there is enough to fit a model to
_CANDIDATES, _PARENTS, _FINALISTS = 384, 4, 64


@dataclass(frozen=True)
class Sampler:
    space: Space
    method: str
    seed: int
    openings: Sequence[Params] = ()  # known to be worth trying
    is_affordable: Callable[[Params], bool] | None = None

    def propose(self, points: Points, losses: Points, count: int) -> list[Points]:
        """Up to `count` new points, after these. A loss is NaN if it is not known yet."""
        chosen: list[Points] = []
        seen = {repr(each) for each in self.space.params(points)}
        generator, surrogate = np.random.default_rng([self.seed, len(points)]), None
        if self.method == "bayesian" and len(points) >= _SPREAD_FIRST and np.isfinite(losses).sum() > 1:
            is_known = ~np.isnan(losses)
            surrogate = Surrogate(self.space.features(points[is_known]), losses[is_known])
        for number in range(len(points), len(points) + count):
            if surrogate:
                candidates = self._promising(surrogate, points[np.argsort(losses, kind="stable")], generator)
            else:
                candidates = self._in_advance(number, generator)
            if (point := self._first_new(candidates, seen)) is None:
                break
            chosen.append(point)
            if surrogate:
                surrogate.expect(self.space.features(point[None]))
        return chosen

    def _first_new(self, batches: Iterator[Points], seen: set[str]) -> Points | None:
        for batch in batches:
            for point, params in zip(batch, self.space.params(batch), strict=True):
                if repr(params) not in seen and (not self.is_affordable or self.is_affordable(params)):
                    seen.add(repr(params))
                    return np.asarray(point)
        return None

    def _in_advance(self, number: int, generator: np.random.Generator) -> Iterator[Points]:
        if self.method == "grid":
            yield from (self.space.grid_point(each)[None] for each in range(number, self.space.grid_size))
            return
        if self.method == "bayesian":
            yield from (self.space.point_of(each)[None] for each in self.openings)
            yield qmc.Sobol(len(self.space), seed=self.seed).random(_SPREAD_FIRST)
        yield generator.random((1, len(self.space)))
        yield generator.random((_CANDIDATES, len(self.space)))

    def _promising(self, surrogate: Surrogate, ranked: Points, generator: np.random.Generator) -> Iterator[Points]:
        """By expected improvement: among points anywhere and near the best trials, then near the best of those."""
        anywhere = generator.random((_CANDIDATES, len(self.space)))
        candidates, gains = np.vstack([anywhere, _near(ranked[:_PARENTS], generator)]), np.empty(0)
        for is_last in (False, True):
            gains = np.append(gains, surrogate.improvement(self.space.features(candidates[len(gains) :])))
            order = np.argsort(-gains, kind="stable")
            if not is_last:
                candidates = np.vstack([candidates, _near(candidates[order[:_PARENTS]], generator)])
        yield from np.split(candidates[order], [_FINALISTS])


def _near(parents: Points, generator: np.random.Generator) -> Points:
    """At distances both large and small."""
    starts = parents[generator.integers(len(parents), size=_CANDIDATES)]
    steps = generator.normal(size=starts.shape) * 10 ** generator.uniform(-2.3, -0.5, (_CANDIDATES, 1))
    return np.asarray((starts + steps).clip(0, 1))
