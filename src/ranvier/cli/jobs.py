"""Decides which kind of model `train` makes, and refuses the options of the others."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import typer

from ranvier.cli import trainers
from ranvier.cli.characters.reading import holds_text
from ranvier.cli.choices import Choices
from ranvier.cli.kinds import Kind, given, refuse_others
from ranvier.cli.options import READING
from ranvier.cli.output import Result
from ranvier.cli.source import Source, is_picture_shape
from ranvier.cli.trainers import Order
from ranvier.data.tasks import Task, infer_task
from ranvier.data.text_files import text_lines
from ranvier.loading import load
from ranvier.network import Network
from ranvier.network.file import looks_like_a_model


class Job(NamedTuple):
    run: Callable[[Order, Choices], Result]
    options: tuple[str, ...]  # beyond those that every job takes


_DENSE = ("hidden", "activation", "dropout", "l1", "l2")
_STOPPING = ("patience", "until_accuracy")
_STEPS = ("optimizer", "learning_rate", "batch_size")
_SCORING = ("task", "test", "metric", "positive", "class_weight")
_DECODING = ("size", "skip_unreadable")
_TRANSFER = ("base", "fine_tune")
_COLUMNS = ("target", "drop", "role", "time", *READING)
_WINDOWS = ("horizon", "lookback", "series", "known")
_JOBS = {
    Kind.TABLE: Job(
        trainers.table,
        (*_COLUMNS, *_DENSE, *_STEPS, *_SCORING, "weight", "group", "threshold", "ensemble", "stream", "cluster"),
    ),
    Kind.ARRAYS: Job(trainers.arrays, (*_DENSE, *_STEPS, *_STOPPING, *_TRANSFER, "task")),
    Kind.PICTURES: Job(trainers.pictures, (*_STEPS, *_SCORING, *_DECODING, *_TRANSFER, "extra", "flip", "no_augment")),
    Kind.AUTOENCODER: Job(trainers.autoencoder, (*_DECODING, "test", "latent", "batch_size")),
    Kind.SOUNDS: Job(trainers.sounds, (*_STEPS, *_SCORING, "skip_unreadable")),
    Kind.CHARACTERS: Job(
        trainers.characters, ("lines", "encoding", "test", "hidden", "dropout", "learning_rate", "batch_size")
    ),
    Kind.SERIES: Job(trainers.series, (*_COLUMNS, *_WINDOWS, "hidden", "optimizer", "learning_rate")),
}


def choose_job(context: typer.Context, order: Order) -> Job:
    kind, reason = _recognise(context, order)
    for_trials = ("cluster",) if context.obj else ()
    refuse_others(context, {each: job.options + for_trials for each, job in _JOBS.items()}, kind, reason)
    if kind in (Kind.PICTURES, Kind.SOUNDS) and order.task is Task.REGRESSION:
        holding = order.source.holding
        raise ValueError(f"--task regression is for tables and arrays, but {holding}, which are classified.")
    if order.base is None and order.fine_tune:
        raise ValueError("--fine-tune needs a model to start from. Add --from resnet18, or --from MODEL.")
    if order.base is not None and (clashes := given(context, _DENSE)):
        raise ValueError(f"{clashes[0]} cannot go with --from, which takes the layers of {order.base}.")
    return _JOBS[kind]


def _recognise(context: typer.Context, order: Order) -> tuple[Kind, str]:
    """And the reason, for a message."""
    source = order.source
    if order.autoencoder:
        source.refuse_for(Kind.AUTOENCODER, "--autoencoder is for pictures and arrays")
        return Kind.AUTOENCODER, "this trains an autoencoder"
    if source.kind is Kind.ARRAYS:
        if cause := _why_not_pictures(context, source, order.task, order.base):
            return Kind.ARRAYS, f"this trains a network on plain arrays, since {cause}"
        return Kind.PICTURES, f"the arrays of {source.path} are pictures"
    if source.kind is not Kind.TABLE:
        return source.kind, source.holding
    if order.horizon:
        return Kind.SERIES, "this trains a forecaster, since --horizon is given"
    if not order.target and (order.lines is not None or holds_text(source.path)):
        if order.lines is None:
            _refuse_a_table(source.path, order.encoding)
        return Kind.CHARACTERS, f"{source.path} is read as plain text, since no --target is given"
    return Kind.TABLE, source.holding + ", and no --horizon is given" * bool(given(context, _WINDOWS))


def _refuse_a_table(path: Path, encoding: str | None) -> None:
    """Or forgetting --target would put a model of characters in the place of the table's."""
    from ranvier.data.tables.reading.delimited import is_delimited

    if not path.is_file():  # a pipe, which looking into would empty
        return
    with path.open("rb") as file:
        if is_delimited(text_lines(file, path, encoding, "a document or table")):
            raise ValueError(
                f"{path} looks like a table. Name the column to predict with --target; "
                "or to learn it as plain text, add --lines or --running."
            )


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
