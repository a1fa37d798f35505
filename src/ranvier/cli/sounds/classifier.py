"""`predict`, `evaluate` and `info` for a saved classifier of sounds or of other sequences."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ranvier.assessment.answers import Floats
from ranvier.cli.images.decoding import report_unreadable
from ranvier.cli.images.items import Items, of_paths, of_rows, read_scored
from ranvier.cli.images.scoring import examine
from ranvier.cli.kinds import Kind
from ranvier.cli.output import Result
from ranvier.cli.source import Source
from ranvier.cli.spreadsheet import Field, class_fields
from ranvier.data.images.folders import list_images
from ranvier.data.sounds.files import SOUNDS, Survey, survey
from ranvier.data.tasks import Task
from ranvier.data.wording import counted
from ranvier.estimators.sequence_classifier import SequenceClassifier


def predict_sounds(model: SequenceClassifier, data: Sequence[Path], skip_unreadable: bool) -> list[Field]:
    source = Source(data[0], needs_labels=False, expected=Kind.SOUNDS)
    is_array = len(data) == 1 and source.kind is Kind.ARRAYS
    items = (
        of_rows(source.inputs(), None, data[0]) if is_array else of_paths(list_images(data, SOUNDS), data[0], SOUNDS)
    )
    items, probabilities = _answered(model, skip_unreadable, items)
    fields = class_fields("predicted", model.classes_.tolist(), probabilities.argmax(axis=1), probabilities)
    return fields if is_array else [Field("path", np.arange(len(items)), items.names), *fields]


def evaluate_sounds(
    model: SequenceClassifier, source: Source, metric: str | None, positive: str | None, skip_unreadable: bool
) -> Result:
    answer, noun = partial(_answered, model, skip_unreadable), "sound" if model.encoder_.rate else "sequence"
    return examine(model, *read_scored(source, Kind.SOUNDS), answer, metric, positive, noun)


def describe_sounds(model: SequenceClassifier) -> Result:
    encoder = model.encoder_
    record = {
        "task": Task.CLASSIFICATION,
        "classes": model.classes_.tolist(),
        "sample_rate": encoder.rate,
        "features": encoder.features,
        "stride": encoder.stride,
        "parameters": model.network_.n_parameters,
        "epochs": model.training_.epochs,
    }
    if encoder.rate:
        data = f"sounds, heard as at {encoder.rate:,} samples a second"
    else:
        data = f"sequences of {counted(encoder.features, 'feature')}"
    return Result(record, [f"A classifier of {data}", str(model.network_)])


def readable(items: Items, skip_unreadable: bool) -> tuple[Items, Survey]:
    found = survey(items.names)
    report_unreadable(found.error, len(found.kept), skip_unreadable)
    return items.take(found.kept), found


def _answered(model: SequenceClassifier, skip_unreadable: bool, items: Items) -> tuple[Items, Floats]:
    if isinstance(items.x, list):
        items, _ = readable(items, skip_unreadable)
    return items, model.predict_proba(items.x)
