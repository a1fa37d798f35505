"""What a search optimises."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.tuning.space import Params, Points
from ranvier.tuning.trials import SHORT_RUN, Job, Outcome


class Usual(NamedTuple):
    """A built-in space, and points of it that have often done well."""

    space: dict[str, Any]
    openings: Sequence[Params] = ()


class Problem(ABC):
    """It goes to every worker, and nothing that a trial does to it may change another trial's outcome."""

    metric = "loss"
    sign = 1  # -1 if a higher score is better, since a loss is always lower for better
    folds = 1
    short_run: Sequence[int] = (SHORT_RUN,)  # by which a trial on a single fold is screened
    has_default = True
    networks = 1  # that a fit trains, where a trial's job trains fewer
    blends = False  # whether a blend is wanted
    preparing = 0.0  # seconds that it took to read and encode the rows

    @property
    def networks_in_a_job(self) -> int:
        return 1

    @property
    def blended_networks(self) -> int:
        """The most in a blend of trials. With 1, there can be none."""
        return 1

    def shares(self, outputs: Sequence[NDArray[np.float32]], seed: int) -> Points:
        """Of a blend, for trials with these outputs. The default comes first, unless it failed."""
        raise NotImplementedError

    @abstractmethod
    def attempt(self, job: Job) -> Outcome:
        """On one core. Raises TimeoutError if the job's time runs out."""

    @abstractmethod
    def usual(self, epochs: int) -> Usual:
        """Given the epochs that the default took."""

    @abstractmethod
    def identity(self) -> tuple[object, Sequence[object]]:
        """The model and the data, for a checkpoint to be recognised by."""

    def admit(self, names: Sequence[str]) -> None:  # noqa: B027
        """Take note of the names in the user's space, and refuse any that would have no effect."""

    def work(self, params: Params, epochs: int) -> float:
        """Roughly how long a point of the built-in space takes, where the default takes 1."""
        return float(params.get("epochs", epochs) / epochs)


class FunctionProblem(Problem):
    """The user's own objective, which takes the settings as keywords and returns a loss."""

    short_run, has_default = (), False

    def __init__(self, function: Callable[..., float]) -> None:
        self._function = function

    def attempt(self, job: Job) -> Outcome:
        return Outcome(float(self._function(**job.params)))

    def usual(self, epochs: int) -> Usual:
        raise ValueError("A function has no built-in space. Give one, as in space={'rate': (1e-4, 1e-1)}.")

    def identity(self) -> tuple[object, Sequence[object]]:
        return self._function, ()
