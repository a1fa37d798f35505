"""Scores an autoencoder by how closely it rebuilds its inputs, beside the best answer that ignores them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Estimated
from ranvier.assessment.metrics import RMSE
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.images.items import Items
from ranvier.cli.output import Result, doubting, exhibit
from ranvier.cli.scores import headline
from ranvier.data.scaling import column_moments
from ranvier.estimators.autoencoder import Autoencoder
from ranvier.estimators.generation.forms import Numbers

if TYPE_CHECKING:
    from ranvier.report import Report

TASK = "autoencoder"
_ERROR = replace(RMSE, title="Reconstruction error (RMSE)")
_CHUNK_VALUES = 1 << 20
_NEAR_BASELINE = 0.95

_Conversion = Callable[[NDArray[Any]], NDArray[Any]]


def score_reconstruction(
    model: Autoencoder, items: Items, learned: NDArray[Any] | None, sample: Sample, where: str, seed: int = 0
) -> Result:
    """The baseline is the mean of what it `learned` from, or else of the items.

    Columns of different units are put on the scale that the model gave them.
    """
    x = np.asarray(items.x)
    known = x if learned is None else learned
    mean, form = column_moments(known.reshape(len(known), -1), np.arange(len(known))).mean, model.form_
    scaled = form.read if isinstance(form, Numbers) else np.asarray
    misses = partial(_misses, guess=lambda part: model.reconstruct(part).reshape(len(part), -1), scaled=scaled)
    ours, trivial = misses(x), _misses(x, lambda part: mean, scaled)
    baseline = RMSE(trivial) or 0
    card = headline(_ERROR, ours, sample, where, seed)
    error = card.record["score"]
    answer, unit = ("row", "each column's spread") if isinstance(form, Numbers) else ("picture", "levels of 0 to 255")
    lines = [f"Baseline: {RMSE.written(baseline)} by always answering the mean {answer}. Both are measured in {unit}."]
    card = card.then(Result({"rmse": error, "baseline_rmse": baseline}, lines))
    if error > _NEAR_BASELINE * baseline:
        card = card.then(doubting("That is hardly better than the baseline. It may need more data, or more --epochs."))

    def show(report: "Report") -> None:
        entrants = {"": ours, "baseline_": trivial}
        report.reconstructions(model, x, items.names, entrants, sample, _ERROR, card.record, f"{where}, in {unit}")
        if learned is not None:
            report.reconstructions_fit(model, learned, misses, error)

    return card.then(exhibit(show))


def _misses(x: NDArray[Any], guess: _Conversion, scaled: _Conversion) -> Estimated:
    """Each item's own RMSE, which stands in for all of its values."""
    size = max(_CHUNK_VALUES // x[0].size, 1)
    parts = (x[start : start + size] for start in range(0, len(x), size))
    gaps = (np.subtract(scaled(guess(part)), scaled(part.reshape(len(part), -1)), dtype=np.float64) for part in parts)
    errors = np.sqrt(np.concatenate([np.mean(gap**2, axis=1, keepdims=True) for gap in gaps]))
    return Estimated(np.zeros_like(errors), errors)
