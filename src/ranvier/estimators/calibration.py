"""What predictions on rows that did not train say about confidence: temperature, threshold and intervals."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.network import Network

Floats = NDArray[np.float64]
_SHARPNESS_RANGE, _SHARPNESS_PRIOR = (0.2, 3.0), 25.0
_NEWTON_STEPS = 8
_LEAST_CHANCE = 1e-30
_BAND_ROWS, _MOST_BANDS = 400, 8
LEVELS = np.concatenate([[0, 0.001, 0.0025], np.linspace(0.005, 0.995, 199)[::2], [0.9975, 0.999, 1]])


def logits_of(chances: NDArray[np.floating]) -> Floats:
    return np.asarray(np.log(chances.astype(np.float64, copy=False).clip(_LEAST_CHANCE)))


def sharpness(logits: Floats, labels: Indices, weights: Floats) -> float:
    """The factor on the logits with the least log-loss. A prior keeps it near 1 when the rows are few."""
    factor, weights = 1.0, weights / weights.mean()
    for _ in range(_NEWTON_STEPS):
        chances = softmax(factor * logits, axis=1)
        mean = (chances * logits).sum(axis=1)
        slope = weights @ (mean - logits[np.arange(len(labels)), labels]) + _SHARPNESS_PRIOR * (factor - 1)
        curvature = weights @ (chances * (logits - mean[:, None]) ** 2).sum(axis=1) + _SHARPNESS_PRIOR
        factor = float(np.clip(factor - np.clip(slope / curvature, -0.25, 0.25), *_SHARPNESS_RANGE))
    return round(factor, 3)  # so that the last bits of NumPy's sums, which vary with its threads, do not matter


def sharpen(network: Network, factor: float) -> None:
    """Multiply its logits, by way of its last layer's weights."""
    *_, last = network.layers
    weights = network.weights.items()
    network.set_weights({name: factor * values for name, values in weights if name.startswith(f"{last}.")})


class _Counts(NamedTuple):
    """Weights of rows, for each place where a threshold could lie."""

    hits: Floats
    false_alarms: Floats
    misses: Floats
    rejections: Floats


THRESHOLD_METRICS: dict[str, Callable[[_Counts], Floats]] = {
    "f1": lambda n: 2 * n.hits / (2 * n.hits + n.false_alarms + n.misses),
    "balanced_accuracy": lambda n: n.hits / (n.hits + n.misses) + n.rejections / (n.rejections + n.false_alarms),
    "accuracy": lambda n: n.hits + n.rejections,
}


def best_threshold(chances: Floats, is_positive: NDArray[np.bool_], weights: Floats, metric: str) -> float:
    """The chance above which to answer yes."""
    score = checks.named("metric", metric, THRESHOLD_METRICS)
    if is_positive.all() or not is_positive.any():
        raise ValueError("A threshold cannot be chosen: the validation rows hold only one of the classes.")
    values, places = np.unique(chances, return_inverse=True)
    misses, rejections = (
        np.concatenate([[0], np.cumsum(np.bincount(places, weights * side))]) for side in (is_positive, ~is_positive)
    )
    best = score(_Counts(misses[-1] - misses, rejections[-1] - rejections, misses, rejections)).argmax()
    return float(np.concatenate([[0], values, [1]])[best : best + 2].mean())


class Errors(NamedTuple):
    """Quantiles of one target's error, in bands of the prediction, since errors often grow with it."""

    centres: Floats  # the median prediction in each band
    quantiles: Floats  # (bands, LEVELS) of the truth less the prediction

    @staticmethod
    def of(predictions: Floats, truth: Floats, weights: Floats) -> Errors:
        order = np.argsort(predictions, kind="stable")
        bands = np.array_split(order, min(max(len(order) // _BAND_ROWS, 1), _MOST_BANDS))
        centres = np.array([np.median(predictions[band]) for band in bands])
        return Errors(centres, np.array([_quantiles((truth - predictions)[band], weights[band]) for band in bands]))

    def at(self, predictions: Floats, level: float) -> Floats:
        by_band = [np.interp(level, LEVELS, band) for band in self.quantiles]
        return np.asarray(np.interp(predictions, self.centres, by_band))


def _quantiles(values: Floats, weights: Floats) -> Floats:
    """A new value falls below the k-th of n with chance k / (n + 1), so small samples get wider intervals."""
    order = np.argsort(values, kind="stable")
    weights = weights[order] / weights.mean()
    return np.asarray(np.interp(LEVELS, (np.cumsum(weights) - weights / 2 + 0.5) / (len(values) + 1), values[order]))
