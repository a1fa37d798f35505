"""Decides which kind of model `train` makes, and refuses the options of the others."""

from pathlib import Path

import typer

from ranvier.cli.kinds import Kind, given, refuse_others
from ranvier.cli.options import READING
from ranvier.cli.source import Source, is_picture_shape
from ranvier.data.tasks import Task, infer_task
from ranvier.loading import load
from ranvier.network import Network
from ranvier.network.file import looks_like_a_model

_DENSE = ("hidden", "activation", "dropout", "l1", "l2")
_STOPPING = ("patience", "until_accuracy")
_STEPS = ("optimizer", "learning_rate")
_SCORING = ("metric", "positive", "class_weight")
_DECODING = ("size", "skip_unreadable")
_TRANSFER = ("base", "fine_tune")
_COLUMNS = ("target", "drop", "role", "weight", "group", "time")
_TAKEN = {
    Kind.TABLE: (*_COLUMNS, *READING, *_DENSE, *_STEPS, *_SCORING, "task", "test", "threshold", "ensemble"),
    Kind.ARRAYS: (*_DENSE, *_STEPS, *_STOPPING, *_TRANSFER, "task"),
    Kind.PICTURES: (*_STEPS, *_SCORING, *_DECODING, *_TRANSFER, "task", "test", "extra", "flip", "no_augment"),
    Kind.AUTOENCODER: (*_DECODING, "test", "latent"),
}


def choose_job(context: typer.Context, source: Source, task: Task | None, base: str | None) -> Kind:
    if given(context, ["autoencoder"]):
        source.refuse_for(Kind.AUTOENCODER, "--autoencoder is for pictures and arrays")
        job, reason = Kind.AUTOENCODER, "this trains an autoencoder"
    elif source.kind is not Kind.ARRAYS:
        job, reason = source.kind, source.holding
    elif cause := _why_not_pictures(context, source, task, base):
        job, reason = Kind.ARRAYS, f"this trains a network on plain arrays, since {cause}"
    else:
        job, reason = Kind.PICTURES, f"the arrays of {source.path} are pictures"
    refuse_others(context, _TAKEN, job, reason)
    if job is Kind.PICTURES and task is Task.REGRESSION:
        raise ValueError(f"--task regression is for tables and arrays, but {source.holding}, which are classified.")
    if base is None and given(context, ["fine_tune"]):
        raise ValueError("--fine-tune needs a model to start from. Add --from resnet18, or --from MODEL.")
    if base is not None and (clashes := given(context, _DENSE)):
        raise ValueError(f"{clashes[0]} cannot go with --from, which takes the layers of {base}.")
    return job


def _why_not_pictures(context: typer.Context, source: Source, task: Task | None, base: str | None) -> str | None:
    if asked := given(context, (*_DENSE, *_STOPPING)):
        return f"{asked[0]} is given"
    rows = source.training_rows
    if not is_picture_shape(rows.row_shape):
        return f"rows of shape {rows.row_shape} are not pictures"
    if (task or infer_task(rows.y).task) is Task.REGRESSION:
        return "the task is regression"
    if base is not None:
        return f"{base} does not take pictures" if _takes_plain_rows(Path(base)) else None
    return None if source.holds_pictures else f"the values are {rows.x.dtype}, where pictures have uint8"


def _takes_plain_rows(base: Path) -> bool:
    model = load(base) if base.is_file() and looks_like_a_model(base) else None
    return isinstance(model, Network) and len(model.input_shape) < 3
