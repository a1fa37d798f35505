"""Chooses trials for an ensemble by their out-of-fold outputs (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004)."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ranvier.tuning.space import Points

MOST_CANDIDATES = 20
_BAGS, _PICKS = 10, 6
_LUCK, _MOST_CAUTION = 2.0, 0.5
_MOST_VALUES = 100_000  # that each bag scores


def shares(
    outputs: NDArray[np.float32], loss: Callable[[Points, NDArray[np.intp]], float], generator: np.random.Generator
) -> Points:
    """Each trial's share of the ensemble, from outputs of (trials, rows, ...). `loss` takes a blend and its rows.

    Greedy choice from many trials on few rows fits their noise, so it is averaged over resamples of both.
    """
    trials, rows, width = len(outputs), len(outputs[0]), outputs[0, 0].size
    counts = np.zeros(trials)
    for _ in range(_BAGS):
        some = generator.integers(rows, size=min(rows, max(_MOST_VALUES // width, 1000)))
        offered = generator.permutation(trials)[: max(2 * trials // 3, 3)]
        candidates = outputs[offered][:, some].astype(np.float64)
        total = np.zeros_like(candidates[0])
        for size in range(1, _PICKS + 1):
            best = int(np.argmin([loss((total + each) / size, some) for each in candidates]))
            total += candidates[best]
            counts[offered[best]] += 1
    return np.asarray(counts / counts.sum())


def cautious(portions: Points, first: float, blended: float, rows: int) -> Points:
    """The first trial gets half, or less the more that the blend's gain on its error is beyond a search's luck."""
    luck = first * math.sqrt(_LUCK / rows)
    floor = _MOST_CAUTION * (luck / (first - blended)) ** 2 if first - blended > luck else _MOST_CAUTION
    if portions[0] >= floor:
        return portions
    return np.append(floor, portions[1:] * (1 - floor) / portions[1:].sum())


def error_of_many(alone: float, paired: float, count: int) -> float:
    """That of the mean of `count` networks, from the errors of one and of two: the part that is luck falls as 1/count.

    In logarithms, so that it stays above 0.
    """
    return paired * (paired / alone) ** (1 - 2 / count) if min(alone, paired) > 0 else paired


def seating(portions: Points, seats: int) -> list[int]:
    """A trial for each seat, by Sainte-Laguë's rule: however many of the first are kept, they are in proportion."""
    held, order = np.zeros(len(portions)), []
    for _ in range(seats):
        order.append(int(np.argmax(portions / (2 * held + 1))))
        held[order[-1]] += 1
    return order
