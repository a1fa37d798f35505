"""Chooses the rows that a page works on or shows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ranvier.assessment.answers import Answers, Classified, Estimated, Floats
from ranvier.assessment.uncertainty import Sample
from ranvier.data.rows import Indices
from ranvier.data.targets import UNKNOWN
from ranvier.layers import Embedding
from ranvier.network import Network

RESAMPLED = 40_000  # rows times classes, in a bootstrap
_FEWEST_ROWS = 500


def some(count: int, most: int) -> Indices:
    """In order, and the same every time."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def affordable(budget: float, cost: float, fewest: int, most: int) -> int:
    """How many to take, at this cost for each."""
    return int(np.clip(budget // max(cost, 1), fewest, most))


def products_of(network: Network, steps: int = 1) -> int:
    """About how many multiplications a row takes. `steps` is its length, where the network takes any."""
    total, scope = 0, network.model.scope
    for name, parameter in scope.parameters.items():
        if not name.endswith("embedding") and not isinstance(network.layers[parameter.layer], Embedding):
            places = scope.shown(scope.layers[parameter.layer].output.shape)[:-1]
            repeats = math.prod(size or steps for size in places) if places else steps if network.model.ragged else 1
            total += math.prod(parameter.variable.shape) * repeats
    return total


def thinned(answers: Answers, sample: Sample, budget: int) -> tuple[Answers, Sample]:
    """To about this many rows times classes. Answers to the same rows are thinned alike."""
    classes = len(answers.judged) if isinstance(answers, Classified) else 1
    counted = np.flatnonzero(sample.weights)
    rows = counted[some(len(counted), max(budget // max(classes, 1), _FEWEST_ROWS))]
    arrays: dict[str, Any] = {name: each[rows] for name, each in vars(answers).items() if isinstance(each, np.ndarray)}
    return replace(answers, **arrays), sample.take(rows)


def worst(answers: Answers, most: int, weights: Floats | None = None) -> Indices:
    """The surest wrong answers, or the largest misses. Rows of no weight, or of an unknown class, are passed over."""
    if isinstance(answers, Classified):
        is_wrong = (answers.chosen != answers.truth) & (answers.truth != UNKNOWN)
        merits = answers.probabilities[np.arange(len(is_wrong)), answers.truth]
    else:
        merits = -relative_misses(answers).max(axis=1)
        is_wrong = merits < 0
    rows = np.flatnonzero(is_wrong if weights is None else is_wrong & (weights > 0))
    return rows[np.argsort(merits[rows], kind="stable")[:most]]


def relative_misses(answers: Estimated) -> Floats:
    """In each target's spread, so that targets in different units can be compared."""
    spread = answers.truth.std(axis=0)
    return np.asarray(abs(answers.values - answers.truth) / np.where(spread > 0, spread, 1))
