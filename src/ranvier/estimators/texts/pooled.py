"""Learns a weight for each term by ridge regression, and scores each training text as if it were new."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.text.scorer import Floats, Scorer, matrix_of, rarity_of
from ranvier.data.text.tokens import tokenised
from ranvier.data.text.vocabulary import Terms, Vocabulary, bag_of
from ranvier.estimators.targets import Vector, mean_and_deviation
from ranvier.machine import require_memory
from ranvier.network.history import StopReason
from ranvier.network.progress import reporting
from ranvier.network.stopping import Interrupts

PASSES = 12
_MOST_TERMS, _MOST_WEIGHTS = 1 << 18, 1 << 23
_TELLING_SHARE = 0.75  # of the terms' freedom goes by how much each tells alone, and the rest is shared evenly
_PRIOR_TEXTS = 2  # a term's evidence is weighed as if it were also in this many texts that tell nothing
_CONVERGED = 1e-10


class Pace(NamedTuple):
    cores: int
    deadline: float  # by `monotonic`
    passes: int = PASSES
    progress: bool = False


class Learned(NamedTuple):
    scorer: Scorer
    scores: Floats  # each from weights that did not learn from its fold, unless the row always trains
    stopped: StopReason


def targets_for(y: NDArray[Any], classes: int) -> Floats:
    """Of class numbers or, with no classes, of (rows, targets) of amounts. Of two classes only the second has one."""
    if classes:
        return np.asarray(y[:, None] == np.arange(int(classes == 2), classes), np.float32)
    mean, deviation = mean_and_deviation(y)
    return np.asarray((y - mean) / np.where(deviation > 0, deviation, 1), np.float32)


def learn(texts: list[str], targets: Floats, weights: Vector, fold: Indices | None, pace: Pace) -> Learned:
    terms = Terms.joined(map(bag_of, tokenised(texts)))
    vocabulary = Vocabulary.commonest(terms, min(_MOST_TERMS, _MOST_WEIGHTS // targets.shape[1]))
    ids = vocabulary.ids(terms.hashes)
    rarity = rarity_of(ids, len(vocabulary), len(texts))
    x = matrix_of(ids, terms.lengths, rarity)
    held = [] if fold is None else [fold == number for number in range(fold.max() + 1)]
    held = [rows for rows in held if weights[~rows].any()]  # or there would be none to learn from
    require_memory(4 * (len(held) + 3) * targets.nbytes, "Learning from this text", "Use fewer rows or classes.")
    with ThreadPoolExecutor(pace.cores) as pool:
        whole, *parts = pool.map(partial(_Ridge, x, targets), [weights, *(weights * ~rows for rows in held)])
        stopped = _solve([whole, *parts], pool, pace)
    scorer = Scorer(vocabulary, rarity, whole.weights())
    scores = x @ scorer.weights
    for rows, part in zip(held, parts, strict=True):
        scores[rows] = x[rows] @ part.weights()
    return Learned(scorer, scores, stopped)


def _solve(problems: list[_Ridge], pool: ThreadPoolExecutor, pace: Pace) -> StopReason:
    """All go forward together, so that scores still resemble the whole model's if they are cut short."""
    if monotonic() >= pace.deadline:
        raise TimeoutError("time_limit ran out while the text was being read. Allow longer.")
    interrupts = Interrupts()
    with interrupts.deferred(), reporting(pace.progress, pace.passes) as report:
        for done in range(1, pace.passes + 1):
            list(pool.map(_Ridge.step, problems))
            report(done, None)
            if interrupts.heard:
                return "interrupt"
            if done < pace.passes and monotonic() >= pace.deadline:
                return "time_limit"
    return "epochs"


class _Ridge:
    """Conjugate gradients for each column of y, on the dual form (x F x.T + I) a = y, whose weights are F x.T a.

    F, each term's freedom, is the inverse of its penalty. It is greater for a term whose texts have unusual targets.
    No sum goes through BLAS, whose order of adding depends on its threads.
    """

    def __init__(self, x: Any, y: Floats, row_weights: Vector) -> None:
        shares = (row_weights / row_weights[row_weights > 0].mean()).astype(np.float32)[:, None]
        centred = y - (shares * y).sum(axis=0) / shares.sum()
        self._x, self._roots, self._freedom = x, np.sqrt(shares), _freedom(x, centred, shares)
        self._solution, self._residual = np.zeros_like(y), self._roots * centred
        self._direction, self._error = self._residual.copy(), _dots(self._residual, self._residual)
        self._enough = _CONVERGED * self._error

    def step(self) -> None:
        direction, is_open = self._direction, self._error > self._enough
        image = self._roots * (self._x @ self._weights_of(direction)) + direction
        length = np.divide(self._error, _dots(direction, image), out=np.zeros_like(self._error), where=is_open)
        self._solution += length * direction
        self._residual -= length * image
        error = _dots(self._residual, self._residual)
        kept = np.divide(error, self._error, out=np.zeros_like(error), where=is_open)
        self._direction, self._error = self._residual + kept * direction, error

    def weights(self) -> Floats:
        return self._weights_of(self._solution)

    def _weights_of(self, dual: Floats) -> Floats:
        return np.asarray(self._freedom * (self._x.T @ (self._roots * dual)))


def _freedom(x: Any, centred: Floats, shares: Floats) -> Floats:
    """(terms, 1), with a mean of 1 over the terms as they occur."""
    presence = x.T @ shares
    if not presence.any():
        return np.ones((x.shape[1], 1), np.float32)
    doubt = _PRIOR_TEXTS * x.data.mean()
    telling = ((x.T @ (shares * centred) / (presence + doubt)) ** 2).sum(axis=1, keepdims=True)
    mean = (telling * presence).sum() / presence.sum()
    return np.asarray(1 - _TELLING_SHARE + _TELLING_SHARE * telling / (mean or 1))


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray((a * b).sum(axis=0, dtype=np.float64), np.float32)
