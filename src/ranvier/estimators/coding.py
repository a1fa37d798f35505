"""Chooses the inputs that a network makes of a table's features: scaled numbers, bins, categories and gaps."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.estimators.recipe import Recipe
from ranvier.formula import trace
from ranvier.layers import Columns
from ranvier.layers.tabular import Code, code

Floats = NDArray[np.floating[Any]]
Gap = tuple[float, float]
Ramp = tuple[float, float, float]  # the values between which an input rises, and how far

_MOST_BINS, _BINS_IN_ALL, _ROWS_PER_BIN = 32, 192, 40
_MOST_CUTS, _CUTS_IN_ALL, _FEWEST_BESIDE_A_CUT = 48, 192, 5
_FIRST_GAIN, _LEAST_GAIN = 20.0, 6.0  # in units of what a cut would explain by chance
_MOST_CANDIDATES = 512
_BIN_GAIN, _ROWS_FOR_A_FULL_STEP = 1.3, 10_000
_MOST_LEVELS_AS_INPUTS, _EMBEDDING_WIDTH = 48, 32
_ROWS_FOR_MEANS = 512
_SCORE_SPREAD = 3.0  # standard deviations
_VECTOR = 16


class _Input(NamedTuple):
    source: int
    kind: Code
    offset: float = 0.0
    scale: float = 1.0
    gain: float = 1.0


class Coding(NamedTuple):
    layer: Columns
    weights: dict[str, Floats]  # its fixed ones, by their names within the layer


def fit_coding(x: Floats, levels: Sequence[int], targets: Floats, recipe: Recipe, scores: int = 0) -> Coding:
    """`levels` is each column's number of ids, or 0 for a number. `targets` has a row of numbers for each row.

    The last `scores` columns are scores of text.
    """
    first_score = len(levels) - scores
    numbers = {column: _Number(x[:, column]) for column, count in enumerate(levels[:first_score]) if not count}
    ramps = _choose_ramps(numbers, targets, recipe)
    embedded = [column for column, count in enumerate(levels) if count > _MOST_LEVELS_AS_INPUTS]
    inputs = [_Input(0, Code.MISSING, gain=0)] * (_EMBEDDING_WIDTH if embedded else 0)
    for column in range(len(levels)):
        if column in numbers:
            inputs += numbers[column].inputs(column, ramps.get(column, []))
        elif column >= first_score:
            # A class's score is near 0 for most rows, so bins and quartiles would only magnify its noise.
            inputs.append(_Input(column, Code.SCALED, 0, _inverse(_SCORE_SPREAD * float(x[:, column].std()))))
        elif column not in embedded:
            present = np.flatnonzero(np.bincount(x[:, column].astype(np.intp))).tolist()
            inputs += [_Input(column, Code.LEVEL, level) for level in present]
    # Whole vectors cost no more, and let more tables share compiled code.
    inputs += [_Input(0, Code.MISSING, gain=0)] * (-len(inputs) % _VECTOR)
    weights: dict[str, Floats] = dict(zip(_Input._fields, np.array(inputs, np.float32).T, strict=True))
    weights["mean"], deviations = _moments(x, weights)
    # Half way to unit variance: the spread of a column that is mostly one value says little.
    is_scaled = (weights["kind"] == Code.SCALED) & (deviations > 0)
    weights["gain"][is_scaled] /= np.sqrt(deviations[is_scaled].clip(0.01))
    if not embedded:
        return Coding(Columns(len(inputs)), weights)
    *firsts, entries = np.cumsum([0, *(levels[column] for column in embedded)]).tolist()
    ids = {"id_source": embedded, "first_entry": firsts, "place": range(_EMBEDDING_WIDTH)}
    weights |= {name: np.array(values, np.float32) for name, values in ids.items()}
    return Coding(Columns(len(inputs), len(embedded), entries, _EMBEDDING_WIDTH), weights)


def _moments(x: Floats, weights: dict[str, Floats]) -> tuple[Floats, Floats]:
    """From a sample, since inputs need only be roughly centred."""
    sample = x[np.random.default_rng(0).permutation(len(x))[:_ROWS_FOR_MEANS]][:, weights["source"].astype(np.intp)]
    coded = trace(code, 4).evaluate(sample, weights["kind"], weights["offset"], weights["scale"])
    counts = np.maximum((coded == coded).sum(axis=0), 1)
    means = np.nansum(coded, axis=0) / counts
    return means, np.sqrt(np.nansum((coded - means) ** 2, axis=0) / counts)


class _Number:
    """One column's values in order."""

    def __init__(self, column: Floats) -> None:
        self._column, ordered = column, np.sort(column)
        self._sorted = ordered[: ordered.searchsorted(np.float32(np.inf))]  # NaN sorts last

    @cached_property
    def _ends(self) -> NDArray[np.intp]:
        """Of each run of equal values."""
        return np.append(np.flatnonzero(self._sorted[1:] != self._sorted[:-1]) + 1, len(self._sorted))

    @property
    def has_shape(self) -> bool:
        """Whether its effect could be anything but a straight line."""
        return len(self._ends) > 2

    def inputs(self, source: int, ramps: Sequence[Ramp]) -> Iterator[_Input]:
        values, count = self._sorted, len(self._sorted)
        if count < len(self._column):
            yield _Input(source, Code.MISSING)
        if count:
            lower, median, upper = values[[count // 4, count // 2, 3 * count // 4]].tolist()
            spread = upper - lower or float(values[-1] - values[0]) / 2
            yield _Input(source, Code.SCALED, median, _inverse(spread))
        for start, end, gain in ramps:
            yield _Input(source, Code.RAMP, start, _inverse(end - start), gain)

    def even_edges(self, bins: int) -> Floats:
        """Quantiles, with no value counted for more than a bin, or a column of mostly zeros would get next to none."""
        counts = np.minimum(np.diff(self._ends, prepend=0), len(self._sorted) / bins)
        middles = np.cumsum(counts) - counts / 2
        chosen = np.searchsorted(middles, np.linspace(middles[0], middles[-1], bins + 1))
        return np.asarray(self._sorted[self._ends[np.minimum(chosen, len(middles) - 1)] - 1])

    def cuts(self, targets: Floats) -> Iterator[tuple[float, Gap]]:
        """The gaps where a tree on this column alone would split, each after the variance that it explains."""
        step = len(self._sorted) / _MOST_CANDIDATES
        ends = self._ends
        if len(ends) > _MOST_CANDIDATES:
            ends = np.unique(ends[np.searchsorted(ends, (np.arange(1, _MOST_CANDIDATES + 1) * step).astype(np.intp))])
        cells = np.searchsorted(self._sorted[ends - 1], self._column)  # NaN goes last
        sums = np.stack([np.bincount(cells, target, len(ends))[: len(ends)] for target in targets.T], axis=1)
        counts, sums = np.append(0, ends), np.vstack([np.zeros(sums.shape[1]), np.cumsum(sums, axis=0)])

        def best(start: int, stop: int) -> tuple[float, int, int, int]:
            total, left = counts[stop] - counts[start], counts[start + 1 : stop] - counts[start]
            excess = sums[start + 1 : stop] - sums[start] - np.outer(left / total, sums[stop] - sums[start])
            gains = (excess**2).sum(axis=1) * total / (left * (total - left))
            gains = np.append(0, gains * (np.minimum(left, total - left) >= _FEWEST_BESIDE_A_CUT))
            return -gains.max(), start, start + int(gains.argmax()), stop

        leaves = [best(0, len(ends))]
        # Each cut that is found makes the next less likely to be chance.
        while len(leaves) <= _MOST_CUTS and -leaves[0][0] >= max(_FIRST_GAIN + 1 - len(leaves), _LEAST_GAIN):
            loss, start, middle, stop = heapq.heappop(leaves)
            yield -loss, tuple(self._sorted[counts[middle] - 1 : counts[middle] + 1].tolist())
            heapq.heappush(leaves, best(start, middle))
            heapq.heappush(leaves, best(middle, stop))


def _inverse(spread: float) -> float:
    return min(1 / spread, 1e30) if spread else 0.0


def _choose_ramps(numbers: dict[int, _Number], targets: Floats, recipe: Recipe) -> dict[int, list[Ramp]]:
    """Even bins, fewer the more columns there are, and by default more where the target changes.

    For a classifier those are steps. For a regression they are further edges, which keep its curves continuous.
    """
    shaped = {column: number for column, number in numbers.items() if not recipe.is_plain and number.has_shape}
    usual = min(_MOST_BINS, _BINS_IN_ALL // max(len(shaped), 1), max(len(targets) // _ROWS_PER_BIN, 2))
    count = usual if recipe.bins is None else recipe.bins
    if count < 2:
        return {}
    edges = {column: set(number.even_edges(count).tolist()) for column, number in shaped.items()}
    steps: dict[int, list[Ramp]] = {column: [] for column in shaped}
    if recipe.bins is None:
        targets = (targets - targets.mean(axis=0)) / (np.sqrt(targets.var(axis=0).sum()) or 1)
        cuts = [(gain, column, gap) for column, number in shaped.items() for gain, gap in number.cuts(targets)]
        for _, column, gap in heapq.nlargest(_CUTS_IN_ALL, cuts):
            if recipe.classifies:
                steps[column].append((*gap, math.sqrt(min(len(targets) / _ROWS_FOR_A_FULL_STEP, 2))))
            else:
                edges[column].add(float(np.float32(sum(gap) / 2)))
    gain = _BIN_GAIN / math.sqrt(max(count, 8))  # so that a column's bins together vary alike, however many
    return {column: [(*gap, gain) for gap in pairwise(sorted(edges[column]))] + steps[column] for column in shaped}
