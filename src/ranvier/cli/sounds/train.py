"""Trains a classifier of sounds, and scores it on those that it has not heard."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ranvier.assessment.answers import Floats
from ranvier.cli.choices import Choices
from ranvier.cli.fits import Fit, Series, fit_in_turn
from ranvier.cli.images.division import Pool, divide, parted
from ranvier.cli.images.gathering import classes_in, gather
from ranvier.cli.images.items import joined
from ranvier.cli.images.outcome import FEW_ITEMS, fit_and_save, report, score_division
from ranvier.cli.images.request import Request
from ranvier.cli.images.scoring import Judge
from ranvier.cli.kinds import Kind
from ranvier.cli.output import Result
from ranvier.cli.sounds.classifier import readable
from ranvier.cli.source import Source
from ranvier.data.rows import Indices
from ranvier.data.tasks import Task
from ranvier.estimators.images.course import usual_optimizer
from ranvier.estimators.sequence_classifier import SequenceClassifier


def train_sounds(source: Source, request: Request, choices: Choices, output: Path | None) -> Result:
    def fit(some: Pool, seconds: float | None) -> SequenceClassifier:
        name, rate = choices.optimizer, choices.learning_rate
        model = SequenceClassifier(
            epochs=choices.epochs,
            batch_size=choices.batch_size,
            optimizer=name if rate is None else usual_optimizer(name, rate),
            time_limit=seconds,
            class_weight="balanced" if request.balanced else None,
            random_state=choices.seed,
            n_jobs=choices.threads,
            device=choices.device,
        )
        return choices.fit(model, some.x, np.array(some.items.labels), progress=True)

    training, test = gather(source, request, Kind.SOUNDS)
    if test and isinstance(test.x, np.ndarray):
        raise ValueError(f"--test {request.test} holds arrays, but {source.holding}.")
    Judge.of(classes_in(training), training, request.metric, request.positive)  # so that a bad option fails at once
    both, found = readable(joined([training, test] if test else [training]), request.skip_unreadable)
    pool = Pool(both, found.groups, both.medium.noun)
    pool, given = parted(pool, training, found.kept) if test else (pool, None)
    division = divide(pool, given, choices.seed, cross_validate_under=0 if choices.tuner else FEW_ITEMS)
    classes = classes_in(division.whole.items)
    judge = Judge.of(classes, division.training.items, request.metric, request.positive)
    out_of_fold: Floats = np.empty(0)
    if division.folds is None:
        series = fit_and_save(fit, division, choices.time_limit, output)
    else:
        series, out_of_fold = _cross_validate(fit, pool, division.folds, choices.time_limit, output)
    model = series.models[0]
    score = score_division(model, division, out_of_fold, judge, choices.seed)
    result = report(series, division, model.network_.n_parameters, score, output is not None)
    del result.record["shape"]
    return Result({"task": Task.CLASSIFICATION, "classes": classes}, []).then(result)


def _cross_validate(
    fit: Callable[[Pool, float | None], SequenceClassifier],
    pool: Pool,
    folds: Indices,
    time_limit: float | None,
    output: Path | None,
) -> tuple[Series[SequenceClassifier], Floats]:
    """The model to keep comes first, so that Ctrl-C costs only the score. Folds that are not done are left as NaN."""
    parts = [pool, *(pool.take(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1))]
    series = fit_in_turn([Fit(len(part), partial(fit, part)) for part in parts], time_limit)
    kept, *others = series.models
    if output is not None:
        kept.save(output)
    chances = np.full((len(pool), len(kept.classes_)), np.nan)
    for fold, model in enumerate(others):
        chances[folds == fold] = model.predict_proba(pool.x[folds == fold])
    kept.training_ = kept.training_._replace(seconds=series.record["training_seconds"])
    return Series([kept], series.ended, len(pool)), chances
