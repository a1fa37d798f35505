"""Trains an image classifier, and scores it on pictures that it has not seen."""

import math
from pathlib import Path

import numpy as np

from ranvier.cli.choices import Choices
from ranvier.cli.images.division import Pool, divide, pools
from ranvier.cli.images.gathering import classes_in, gather
from ranvier.cli.images.outcome import FEW_ITEMS, fit_and_save, report, score_division
from ranvier.cli.images.request import Request
from ranvier.cli.images.scoring import Judge
from ranvier.cli.output import Result, caution
from ranvier.cli.source import Source
from ranvier.data.tasks import Task
from ranvier.estimators.image_classifier import ImageClassifier
from ranvier.estimators.images.course import usual_optimizer
from ranvier.network.file import looks_like_a_model


def train_classifier(source: Source, request: Request, choices: Choices, output: Path | None) -> Result:
    training, test = gather(source, request)
    Judge.of(classes_in(training), training, request.metric, request.positive)  # so that a bad option fails at once
    shape_for = _classifier(request, choices, request.size, None).shape_for
    pool, given = pools(training, test, shape_for, request.skip_unreadable, choices.threads)
    # A frozen base sees each picture once, so its folds cost less than a second fit would.
    few = math.inf if request.base and not request.fine_tune else FEW_ITEMS
    division = divide(pool, given, choices.seed, cross_validate_under=0 if choices.tuner else few)
    if request.base and given is None and Path(request.base).is_file() and looks_like_a_model(request.base):
        caution(f"If {request.base} learned from some of these pictures, the score flatters. Name others with --test.")
    classes = classes_in(division.whole.items)
    judge = Judge.of(classes, division.training.items, request.metric, request.positive)
    out_of_fold = np.full((len(pool) * (division.folds is not None), len(classes)), np.nan)

    def fit(some: Pool, seconds: float | None) -> ImageClassifier:
        model, labels = _classifier(request, choices, some.x.shape[1:3], seconds), np.array(some.items.labels)
        if division.folds is None:
            return choices.fit(model, some.x, labels, groups=some.groups, progress=True)
        out_of_fold[:] = model.fit_and_cross_validate(some.x, labels, division.folds, progress=True)
        return model

    series = fit_and_save(fit, division, choices.time_limit, output)
    model = series.models[0]
    score = score_division(model, division, out_of_fold, judge, choices.seed)
    record = {"task": Task.CLASSIFICATION, "classes": classes, "base": request.base}
    return Result(record, []).then(report(series, division, model.network_.n_parameters, score, output is not None))


def _classifier(
    request: Request, choices: Choices, size: tuple[int, int] | None, seconds: float | None
) -> ImageClassifier:
    name, rate = choices.optimizer, choices.learning_rate
    return ImageClassifier(
        size=size,
        base=request.base,
        fine_tune=request.fine_tune,
        augment=request.augment,
        flip=request.flip,
        epochs=choices.epochs,
        batch_size=choices.batch_size,
        optimizer=name if rate is None else usual_optimizer(name, rate),
        time_limit=seconds,
        class_weight="balanced" if request.balanced else None,
        random_state=choices.seed,
        n_jobs=choices.threads,
        device=choices.device,
    )
