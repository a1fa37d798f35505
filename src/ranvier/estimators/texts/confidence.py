"""From a scorer's scores, which estimate each class's share, to probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from ranvier.data.rows import Indices
from ranvier.estimators.targets import Vector

_USUAL_SLOPE = 5.0
_PRIOR_PRECISION = 2.0  # of the slope's logarithm and of each bias. It matters only while rows are few
_MOST_SCORES = 1 << 22


def for_each_class(scores: NDArray[Any]) -> Vector:
    """The first of two classes has no score of its own."""
    return np.hstack([np.zeros((len(scores), int(scores.shape[1] == 1))), scores])


def slope_and_biases(scores: Vector, y: Indices, weights: Vector) -> tuple[float, Vector]:
    """Those that give softmax(slope * scores + biases) the least log-loss (Platt, 1999). The slope is positive."""
    classes, weights = scores.shape[1], weights / weights.mean()
    usual = np.log([_USUAL_SLOPE, *(np.bincount(y, weights, classes) + 1) / (len(y) + classes)])
    rows = np.random.default_rng(0).permutation(len(y))[: _MOST_SCORES // classes]
    scores, weights, is_true = scores[rows], weights[rows, None], y[rows, None] == np.arange(classes)

    def loss(change: Vector) -> tuple[float, Vector]:
        logits = np.exp(usual[0] + change[0]) * scores
        logs = log_softmax(logits + usual[1:] + change[1:], axis=1)
        excess = weights * (np.exp(logs) - is_true)
        value = _PRIOR_PRECISION / 2 * (change**2).sum() - (weights * logs)[is_true].sum()
        gradient = _PRIOR_PRECISION * change + np.append((excess * logits).sum(), excess.sum(axis=0))
        return value / len(rows), gradient / len(rows)

    best = usual + minimize(loss, np.zeros(1 + classes), jac=True, method="L-BFGS-B").x
    return round(float(np.exp(best[0])), 3), best[1:].round(3)  # since the last bits vary with BLAS
