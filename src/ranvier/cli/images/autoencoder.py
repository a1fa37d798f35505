"""`train`, `evaluate`, `generate` and `info` for an autoencoder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ranvier.assessment.uncertainty import Sample
from ranvier.cli.choices import Choices
from ranvier.cli.images import writing
from ranvier.cli.images.classifier import pictures_of
from ranvier.cli.images.decoding import decoded
from ranvier.cli.images.division import Pool, divide, place, pools
from ranvier.cli.images.gathering import gather
from ranvier.cli.images.items import Items, read_scored
from ranvier.cli.images.outcome import fit_and_save, report
from ranvier.cli.images.reconstruction import TASK, score_reconstruction
from ranvier.cli.images.request import Request
from ranvier.cli.output import NO_SCORE, Result
from ranvier.cli.source import Source
from ranvier.data.images.decoding import Shape
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN, Label
from ranvier.data.wording import counted, listed
from ranvier.estimators.autoencoder import Autoencoder
from ranvier.estimators.generation.forms import Pictures


def train_autoencoder(source: Source, request: Request, choices: Choices, output: Path | None) -> Result:
    def shape_for(images: Any) -> Shape:
        height, width, channels = Pictures.fit(images, request.size).shape
        return height, width, channels

    def fit(some: Pool, seconds: float | None) -> Autoencoder:
        model = Autoencoder(
            request.latent,
            size=some.x.shape[1:3] if are_pictures else None,
            epochs=choices.epochs,
            batch_size=choices.batch_size,
            time_limit=seconds,
            random_state=choices.seed,
            n_jobs=choices.threads,
            device=choices.device,
        )
        return choices.fit(model, some.x, some.items.labels and np.array(some.items.labels), progress=True)

    training, test = gather(source, request)
    if not (are_pictures := source.holds_pictures):
        if request.size or request.skip_unreadable:
            raise ValueError(f"--size and --skip-unreadable are for pictures, but {source.path} holds rows of numbers.")
        width = source.training_rows.x.shape[1]
        training, test = _as_rows(training, width), test and _as_rows(test, width)
    pool, given = pools(training, test, shape_for if are_pictures else None, request.skip_unreadable, choices.threads)
    division = divide(pool, given, choices.seed, cross_validate_under=0)
    series = fit_and_save(fit, division, choices.time_limit, output)
    model, score = series.models[0], NO_SCORE
    if scored := division.test:
        where = place(division.scored_on, scored)
        score = score_reconstruction(model, scored.items, division.training.x, scored.sample, where, choices.seed)
    record = {"task": TASK, "classes": _classes(series.models[-1]), "latent": model.latent_}
    return Result(record, []).then(report(series, division, _parameters(model), score, output is not None))


def evaluate_autoencoder(model: Autoencoder, source: Source, skip_unreadable: bool) -> Result:
    scored_on, items = read_scored(source)
    if len(model.shape_) == 1:
        items, noun = _as_rows(items, model.shape_[0]), "row"
    else:
        height, width, channels = model.shape_
        (items, _), noun = decoded(items, (height, width, channels), skip_unreadable, None), "picture"
    where = place(scored_on, counted(len(items), noun))
    card = score_reconstruction(model, items, None, Sample(np.ones(len(items))), where)
    return Result({"task": TASK, "scored_on": scored_on}, []).then(card)


def generate_samples(model: Autoencoder, count: int, label: str | None, seed: int, output: Path) -> Result:
    are_pictures = len(model.shape_) > 1
    writing.check_destination(output, are_pictures)
    samples, labels = model.generate(count, None if label is None else _class_called(model, label), random_state=seed)
    if writing.is_archive(output):
        writing.write_archive(output, samples, labels)
    else:
        writing.write_pictures(output, samples, labels, seed)
    made = counted(count, "picture" if are_pictures else "row")
    return Result({"rows": count, "output": str(output)}, [f"Wrote {made} to {output}"])


def describe_autoencoder(model: Autoencoder) -> Result:
    record = {
        "task": TASK,
        "classes": _classes(model),
        "shape": model.shape_,
        "latent": model.latent_,
        "variational": bool(model.variational),
        "parameters": _parameters(model),
        "epochs": model.training_.epochs,
    }
    data = pictures_of(model.shape_) if len(model.shape_) > 1 else f"rows of {counted(model.shape_[0], 'number')}"
    line = (
        f"A {'variational' if model.variational else 'plain'} autoencoder of {data}, with a code of "
        f"{counted(model.latent_, 'number')}; {_parameters(model):,} parameters"
    )
    return Result(record, [line])


def _as_rows(items: Items, width: int) -> Items:
    if not isinstance(items.x, np.ndarray) or items.x[0].size != width:
        raise ValueError(f"{items.origin} does not hold rows of {counted(width, 'number')}, which the model takes.")
    return replace(items, x=items.x.reshape(len(items), -1))


def _classes(model: Autoencoder) -> list[Label] | None:
    return None if model.classes_ is None else model.classes_.tolist()


def _class_called(model: Autoencoder, label: str) -> Label:
    if not (classes := _classes(model)):
        raise ValueError("This model learned from data with no classes, so --label cannot choose one.")
    if (number := Target(("--label",), tuple(classes)).class_called(label)) == UNKNOWN:
        raise ValueError(f"--label must be one of the classes, {listed(classes)}, not {label!r}.")
    return classes[number]


def _parameters(model: Autoencoder) -> int:
    return model.encoder_.n_parameters + model.decoder_.n_parameters
