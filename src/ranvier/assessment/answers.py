"""A model's answers beside the true ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices

Floats = NDArray[np.floating[Any]]
COVERAGE = 0.9  # of the prediction intervals that are scored


class Whole(NamedTuple):
    """What is known of all the rows, when answers are kept for only a sample."""

    rows: int
    share: float  # of them that the sample has, in the class where that is largest
    scores: dict[str, float | None]  # by each metric's name
    counts: Indices | None = None  # the rows of each class, and last of UNKNOWN
    totals: tuple[Floats, Floats, Floats] | None = None
    of_targets: tuple["Whole", ...] = ()


@dataclass(frozen=True)
class Classified:
    truth: Indices  # positions among the classes, or UNKNOWN
    probabilities: Floats  # (rows, classes)
    chosen: Indices
    positive: int | None = None  # of two classes, the one that is looked for
    whole: Whole | None = None

    @property
    def counts(self) -> Indices:
        """The rows of each class, and last of UNKNOWN."""
        if self.whole and self.whole.counts is not None:
            return self.whole.counts
        places = self.probabilities.shape[1] + 1
        return np.bincount(self.truth % places, minlength=places)

    @property
    def judged(self) -> list[int]:
        """The classes whose detection is scored: the positive one, or else all that have rows."""
        return np.unique(self.truth[self.truth >= 0]).tolist() if self.positive is None else [self.positive]

    def totals(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """For each class, the weight of the rows that were rightly given it, that have it, and that were given it."""

        def total(classes: Indices, counts: NDArray[np.bool_]) -> Floats:
            return np.bincount(classes[counts], weights[counts], self.probabilities.shape[1]).astype(np.float64)

        is_right = self.truth == self.chosen
        return total(self.truth, is_right), total(self.truth, self.truth >= 0), total(self.chosen, self.chosen >= 0)


@dataclass(frozen=True)
class Estimated:
    truth: Floats  # (rows, targets)
    values: Floats
    covered: NDArray[np.bool_] | None = None  # whether the prediction interval held the truth
    whole: Whole | None = None

    def of_target(self, number: int) -> "Estimated":
        covered = None if self.covered is None else self.covered[:, [number]]
        whole = self.whole and self.whole.of_targets[number]
        return Estimated(self.truth[:, [number]], self.values[:, [number]], covered, whole)


Answers = Classified | Estimated
