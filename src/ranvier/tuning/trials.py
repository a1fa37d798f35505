"""What a search asks of its workers, and what it learns."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.tuning.space import Params

SHORT_RUN = -1  # in the place of a fold's number: the first fold, with a fraction of the epochs
DIVERGED = "Training diverged"
_SHORT_SHARE = 0.25
State = Literal["complete", "pruned", "failed", "unfinished"]


class Job(NamedTuple):
    """One fit of one trial."""

    number: int
    part: int  # a fold, or SHORT_RUN
    params: Params
    usual_epochs: int
    time_limit: float | None = None

    @property
    def fold(self) -> int:
        return max(self.part, 0)

    def epochs(self, chosen: int | None) -> int | None:
        """For this job, given those of the trial."""
        return math.ceil((chosen or self.usual_epochs) * _SHORT_SHARE) if self.part == SHORT_RUN else chosen


class Outcome(NamedTuple):
    loss: float  # infinite after a failure
    epochs: int = 0
    seconds: float = 0.0
    error: str | None = None
    compiling: float = 0.0  # seconds besides those
    outputs: NDArray[np.float32] | None = None  # for the fold's rows, where trials can be blended


class Trial(NamedTuple):
    number: int  # 0 is the estimator as it was given
    params: Params
    state: State
    score: float | None  # on validation rows; an estimate, unless the trial is complete
    seconds: float  # on one core, without compiling
    error: str | None = None

    @property
    def has_diverged(self) -> bool:
        return (self.error or "").startswith(DIVERGED)


def described(params: Params) -> str:
    values = (f"{name}={format(each, '.3g') if isinstance(each, float) else each}" for name, each in params.items())
    return ", ".join(values) or "the default"
