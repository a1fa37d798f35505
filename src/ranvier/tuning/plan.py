"""What the user asks of a search, and how its time is shared with the fits that follow it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from time import monotonic
from typing import Any

from ranvier import checks
from ranvier.files import PathLike
from ranvier.tuning.samplers import METHODS
from ranvier.tuning.space import Space

USUAL_TRIALS = 30
_LARGEST_WHOLE_GRID, _MOST_FOLDS = 10_000, 20
_SMALLEST_ROUND, _LARGEST_ROUND, _ROUNDS = 4, 32, 10
# Shares of the time limit.
_FOR_THE_DEFAULT, _FOR_A_BLEND, _MOST_FOR_CLOSING, _FOR_THE_DEAREST = 0.5, 0.4, 0.75, 0.35
_SPARE, _MARGIN = 0.03, 1.15
_COMPILES = 2  # of each shape, in the closing fits: other rows give a table other bins


@dataclass(frozen=True)
class Plan:
    """The arguments of `tune`."""

    space: Mapping[str, Any] | None = None
    method: str = "bayesian"
    trials: int | None = None
    time_limit: float | None = None
    metric: str | None = None
    folds: int | None = None
    prune: bool = True
    ensemble: bool = True
    checkpoint: PathLike | None = None
    random_state: int = 0
    progress: bool = True
    started: float = field(kw_only=True)  # by `monotonic`

    def __post_init__(self) -> None:
        checks.one_of("method", self.method, METHODS)
        checks.whole("random_state", self.random_state, least=0, most=2**62)
        for name in ("prune", "ensemble", "progress"):
            checks.flag(name, getattr(self, name))
        for name, most in (("trials", math.inf), ("folds", _MOST_FOLDS)):
            if getattr(self, name) is not None:
                checks.whole(name, getattr(self, name), most=most)
        if self.time_limit is not None:
            checks.positive("time_limit", self.time_limit)
        if self.space is not None:
            self.most_trials(Space(self.space))
        elif self.method == "grid":
            raise ValueError("A grid search needs a space, such as {'width': [64, 128], 'dropout': [0, 0.2]}.")

    def most_trials(self, space: Space) -> float:
        if self.trials or self.time_limit:
            return self.trials or math.inf
        if self.method == "grid" and space.grid_size > _LARGEST_WHOLE_GRID:
            raise ValueError(f"The grid has {space.grid_size:,} points. Make it smaller, or give a budget.")
        return math.inf if self.method == "grid" else USUAL_TRIALS

    def round_size(self, cores: int, begun: int) -> int:
        """Cores idle at the end of each round, so a long search takes larger ones.

        Only a search by the clock, which could never repeat, may depend on the cores.
        """
        trials, least = (begun, cores) if self.time_limit else (self.trials or 0, 0)
        return max(min(trials // _ROUNDS, _LARGEST_ROUND), least, _SMALLEST_ROUND)

    @property
    def seconds(self) -> float:
        return self.time_limit or math.inf

    @property
    def left(self) -> float:
        return self.started + self.seconds - monotonic()

    @property
    def default_deadline(self) -> float:
        return self.started + _FOR_THE_DEFAULT * self.seconds

    def limit(self, share: float) -> float | None:
        """For a fit that may take this share of the time that is left."""
        return None if self.time_limit is None else max(share * self.left, 1e-6)


@dataclass(frozen=True)
class Budget:
    """Foretells the closing fits from the seconds that trials' jobs took, each on one core."""

    plan: Plan
    fits: float  # the closing ones, counted in fits on a job's rows
    cores: int
    preparing: float  # seconds that a fit takes to read and encode its rows
    compiling: float = 0  # seconds for one shape of network, during which no other is compiled

    def closing(self, seconds: Sequence[float], shapes: int = 1) -> float:
        """For a model whose networks took these."""
        training = _MARGIN * sum(seconds) / min(self.cores, len(seconds))
        return self.fits * (training + self.preparing) + _COMPILES * shapes * self.compiling

    def deadline(self, best: Sequence[float], fewest: int, most: int) -> float:
        """Of the search, given the seconds of its best trials and how many networks the model may have."""
        if (limit := self.plan.time_limit) is None:
            return math.inf
        typical = [fmean(best or [0])]
        for_a_blend = min(self.closing(typical * most, len(best)), _FOR_A_BLEND * limit)
        reserve = max(self.closing(typical * fewest), for_a_blend)
        return self.plan.started + (1 - _SPARE) * limit - min(reserve, _MOST_FOR_CLOSING * limit)

    def allows(self, seconds: Sequence[float]) -> bool:
        """Whether such a model could be fitted after a search, so that it is worth a trial."""
        return self.closing(seconds) <= _FOR_THE_DEAREST * self.plan.seconds
