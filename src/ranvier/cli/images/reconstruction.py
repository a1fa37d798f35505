"""Scores an autoencoder by how closely it rebuilds its inputs, beside the best answer that ignores them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Estimated, Floats
from ranvier.assessment.metrics import RMSE
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.output import Result
from ranvier.cli.scores import headline
from ranvier.data.scaling import column_moments
from ranvier.estimators.autoencoder import Autoencoder

TASK = "autoencoder"
_ERROR = replace(RMSE, title="Reconstruction error (RMSE)")
_CHUNK_VALUES = 1 << 20
_NEAR_BASELINE = 0.95


def score_reconstruction(
    model: Autoencoder, x: NDArray[Any], known: NDArray[Any], sample: Sample, where: str, seed: int = 0
) -> Result:
    """The baseline is the mean of `known`, whose deviations also put columns of different units on one scale."""
    moments, are_pictures = column_moments(known.reshape(len(known), -1), np.arange(len(known))), x.ndim > 2
    spread = 1 if are_pictures else np.where(moments.deviation > 0, moments.deviation, np.inf)
    ours = _misses(x, lambda part: model.reconstruct(part).reshape(len(part), -1), spread)
    baseline = RMSE(_misses(x, lambda part: moments.mean, spread)) or 0
    card = headline(_ERROR, ours, sample, where, seed)
    error = card.record["score"]
    answer, unit = ("picture", "levels of 0 to 255") if are_pictures else ("row", "standard deviations of each column")
    lines = [f"Baseline: {RMSE.written(baseline)} by always answering the mean {answer}. Both are in {unit}."]
    if error > _NEAR_BASELINE * baseline:
        lines.append("That is hardly better than the baseline. It may need more data, or more --epochs.")
    return card.then(Result({"rmse": error, "baseline_rmse": baseline}, lines))


def _misses(x: NDArray[Any], guess: Callable[[NDArray[Any]], NDArray[Any]], spread: Floats | int) -> Estimated:
    """Each item's own RMSE, which stands in for all of its values."""
    size = max(_CHUNK_VALUES // x[0].size, 1)
    parts = (x[start : start + size] for start in range(0, len(x), size))
    gaps = (np.subtract(guess(part), part.reshape(len(part), -1), dtype=np.float64) / spread for part in parts)
    errors = np.sqrt(np.concatenate([np.mean(gap**2, axis=1, keepdims=True) for gap in gaps]))
    return Estimated(np.zeros_like(errors), errors)
