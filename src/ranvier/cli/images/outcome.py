"""Fits the model that is scored and the one that is kept, and reports on them."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ranvier.cli.fits import Fit, Model, Series, fit_in_turn
from ranvier.cli.images.division import Division, Pool
from ranvier.cli.output import ENDINGS, Result, note
from ranvier.data.notes import DataNote
from ranvier.data.wording import counted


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
