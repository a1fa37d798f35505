"""Fits the model that is scored and the one that is kept, and reports on them."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ranvier.assessment.answers import Floats
from ranvier.cli.fits import Fit, Model, Series, fit_in_turn
from ranvier.cli.images.division import Division, Pool, place
from ranvier.cli.images.scoring import Judge
from ranvier.cli.output import ENDINGS, NO_SCORE, Result, note
from ranvier.data.notes import DataNote
from ranvier.data.wording import counted

if TYPE_CHECKING:
    from ranvier.report.items import Classifier

FEW_ITEMS = 500  # a fifth of fewer would leave accuracy uncertain by over 10 points either way


def fit_and_save(
    fit: Callable[[Pool, float | None], Model], division: Division, time_limit: float | None, output: Path | None
) -> Series[Model]:
    def fit_again(seconds: float | None) -> Model:
        note(f"Training the model to keep, on all {division.whole}.")
        with warnings.catch_warnings(action="ignore", category=DataNote):  # the first fit gave them
            return fit(division.whole, seconds)

    fits = [Fit(len(division.training), partial(fit, division.training))]
    if output is not None and division.training is not division.whole:
        fits.append(Fit(len(division.whole), fit_again))
    series = fit_in_turn(fits, time_limit)
    if output is not None:
        series.models[-1].save(output)
    return series


def score_division(model: "Classifier", division: Division, out_of_fold: Floats, judge: Judge, seed: int) -> Result:
    probabilities: Floats
    if division.test:
        scored, probabilities = division.test, model.predict_proba(division.test.x)
    elif division.folds is None:
        return NO_SCORE
    elif len(done := np.flatnonzero(np.isfinite(out_of_fold[:, 0]))):
        scored, probabilities = division.whole.take(done), out_of_fold[done]
    else:
        return Result(NO_SCORE.record, ["No score: training ended before any fold of the cross-validation was done."])
    where = place(division.scored_on, scored)
    return judge.score(model, scored.items, probabilities, scored.sample, where, seed, division.training.items)


def report(series: Series[Model], division: Division, parameters: int, score: Result, is_saved: bool) -> Result:
    training, pool = series.models[0].training_, division.training
    record = {
        "shape": pool.x.shape[1:],
        "parameters": parameters,
        "split": division.description,
        "training_rows": len(pool),
        "epochs": training.epochs,
        "scored_on": division.scored_on,
    }
    length = f" for {counted(training.epochs, 'epoch')}" * (training.stopped == "epochs")
    size = " of {1} x {0}".format(*pool.x.shape[1:]) if pool.x.ndim > 2 else ""
    folds = ", with cross-validation" * (division.folds is not None)
    line = f"Trained on {pool}{size}{length} in {training.seconds:.1f} s{folds}{ENDINGS.get(training.stopped, '')}"
    leak, ending = division.leak, series.ending(pool.noun, is_saved)
    last = {"saved_rows": series.learned if is_saved else None, **series.record, **leak.record}
    return Result(record, [line]).then(score).then(Result(last, ["", *leak.lines, *ending]))
