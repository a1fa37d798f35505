"""`predict`, `evaluate` and `info` for a saved image classifier."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ranvier.cli.images.decoding import answered
from ranvier.cli.images.items import of_paths, of_rows, read_scored
from ranvier.cli.images.scoring import examine
from ranvier.cli.kinds import Kind
from ranvier.cli.output import Result
from ranvier.cli.source import Source
from ranvier.cli.spreadsheet import Field, class_fields
from ranvier.data.images.folders import list_images
from ranvier.data.tasks import Task
from ranvier.estimators.image_classifier import ImageClassifier


def predict_pictures(model: ImageClassifier, data: Sequence[Path], skip_unreadable: bool) -> list[Field]:
    source = Source(data[0], needs_labels=False, expected=Kind.PICTURES)
    is_array = len(data) == 1 and source.kind is Kind.ARRAYS
    items = of_rows(source.inputs(), None, data[0]) if is_array else of_paths(list_images(data), data[0])
    items, probabilities = answered(items, model.shape_, model.predict_proba, skip_unreadable)
    fields = class_fields("predicted", model.classes_.tolist(), probabilities.argmax(axis=1), probabilities)
    return fields if is_array else [Field("path", np.arange(len(items)), items.names), *fields]


def evaluate_pictures(
    model: ImageClassifier, source: Source, metric: str | None, positive: str | None, skip_unreadable: bool
) -> Result:
    answer = partial(answered, shape=model.shape_, answer=model.predict_proba, skip_unreadable=skip_unreadable)
    return examine(model, *read_scored(source), answer, metric, positive, "picture")


def describe_classifier(model: ImageClassifier) -> Result:
    record = {
        "task": Task.CLASSIFICATION,
        "classes": model.classes_.tolist(),
        "shape": model.shape_,
        "base": model.base,
        "parameters": model.network_.n_parameters,
        "epochs": model.training_.epochs,
    }
    base = "another model" if model.base not in (None, "resnet18") else model.base
    start = f", {'fine-tuned from' if model.fine_tune else 'with a new head on'} {base}" if base else ""
    return Result(record, [f"A classifier of {pictures_of(model.shape_)}{start}", str(model.network_)])


def pictures_of(shape: Sequence[int]) -> str:
    height, width, channels = shape
    return f"{'grey' if channels == 1 else 'colour'} pictures of {width} x {height} pixels"
