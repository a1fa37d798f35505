"""ranvier train"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from ranvier import activations
from ranvier.cli import options
from ranvier.cli.choices import Choices
from ranvier.cli.devices import Device
from ranvier.cli.jobs import choose_job
from ranvier.cli.output import Result, check_output, note, show
from ranvier.cli.reporting import Reporter, ReportPath
from ranvier.cli.trainers import Order
from ranvier.cluster import connected
from ranvier.data.tasks import Task
from ranvier.files import clear_partial
from ranvier.network import resumable
from ranvier.network.file import looks_like_a_model
from ranvier.optimizers import OPTIMIZERS


def _panel(title: str) -> Callable[..., Any]:
    def option(metavar: str | None, explanation: str, *names: str, **more: Any) -> Any:
        return typer.Option(*names, metavar=metavar, help=explanation, rich_help_panel=title, **more)

    return option


_columns, _split, _scores = map(_panel, ("Columns", "The split", "Scores"))
_network, _pictures, _arrays = map(_panel, ("The network", "Pictures and sounds", "Arrays"))
_series, _text = map(_panel, ("Time series", "Plain text"))


def train(
    context: typer.Context,
    data: options.Data,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="What to predict, by name or position. Several for a regression: Y1,Y2."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    task: Annotated[Task | None, typer.Option(case_sensitive=False, help="Inferred from the target.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop training after this long.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the split, first weights and shuffling.")] = Choices.seed,
    threads: Annotated[int | None, typer.Option(min=1, help="The most threads to use.")] = None,
    device: Device = Choices.device,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep progress here, so that the same command resumes.")
    ] = None,
    cluster: options.Cluster = None,
    as_json: options.AsJson = False,
    report: ReportPath = None,
    drop: Annotated[list[str] | None, _columns("COLUMN", "Leave out this column, or several: a,b.")] = None,
    role: Annotated[
        list[str] | None, _columns("COLUMN=ROLE", "number, category, date, text, identifier or ignore. Repeatable.")
    ] = None,
    weight: Annotated[str | None, _columns("COLUMN", "How much each row counts, in training and in scores.")] = None,
    test: Annotated[Path | None, _split("DATA", "Score on this data, and set nothing aside.")] = None,
    extra: Annotated[
        list[Path] | None, _split("FOLDER", "More pictures, such as generated ones, only to train on.")
    ] = None,
    group: Annotated[str | None, _split("COLUMN", "Keep rows with the same value together; or none.")] = None,
    time: Annotated[
        str | None,
        _split("COLUMN", "Score on the latest rows by this column; or none. A forecast takes several: year,month,day."),
    ] = None,
    horizon: Annotated[int | None, _series("STEPS", "Forecast this many steps ahead.", min=1)] = None,
    lookback: Annotated[int | None, _series("STEPS", "How many past steps a forecast reads.", min=1)] = None,
    series: Annotated[
        list[str] | None, _series("COLUMN", "Tells several series apart. Or several: store,item.")
    ] = None,
    known: Annotated[
        list[str] | None, _series("COLUMN", "Known in advance, such as a promotion. Or several: a,b.")
    ] = None,
    lines: Annotated[
        bool | None, _text(None, "Whether the file has one item a line, or running text.", "--lines/--running")
    ] = None,
    metric: options.MetricName = None,
    positive: options.Positive = None,
    threshold: Annotated[
        str | None,
        _scores(
            "NUMBER|NAME", "Answer positive above this probability; or the best for f1, accuracy, balanced-accuracy."
        ),
    ] = None,
    class_weight: Annotated[str | None, _scores("balanced", "Make each class count the same in training.")] = None,
    size: Annotated[str | None, _pictures("PIXELS", "Stretch pictures to this side, or to WIDTHxHEIGHT.")] = None,
    flip: Annotated[
        bool, _pictures(None, "Also mirror pictures in training: for photos, not for text.", "--flip")
    ] = False,
    no_augment: Annotated[
        bool, _pictures(None, "Do not shift or brighten pictures in training.", "--no-augment")
    ] = False,
    skip_unreadable: options.SkipUnreadable = False,
    base: Annotated[
        str | None, _network("resnet18|FILE", "Start from a model. resnet18 downloads 47 MB.", "--from")
    ] = None,
    fine_tune: Annotated[bool, _network(None, "Train its layers too, not only a new head.", "--fine-tune")] = False,
    autoencoder: Annotated[bool, _network(None, "Train a model for ranvier generate.", "--autoencoder")] = False,
    latent: Annotated[int | None, _network("N", "Numbers in an autoencoder's code.", min=1)] = None,
    hidden: Annotated[str | None, _network("SIZES", "Units in each hidden layer, such as 16,16; or none.")] = None,
    activation: Annotated[str | None, _network("NAME", ", ".join(activations.NAMES))] = None,
    dropout: Annotated[float | None, _network("SHARE", "Share of hidden units left out at each step.")] = None,
    optimizer: Annotated[str | None, _network("NAME", ", ".join(OPTIMIZERS))] = None,
    learning_rate: Annotated[float | None, _network("RATE", "The highest learning rate.")] = None,
    l1: Annotated[float | None, _network("FACTOR", "Penalty on the weights' sizes.")] = None,
    l2: Annotated[float | None, _network("FACTOR", "Penalty on the weights' squares.")] = None,
    epochs: Annotated[int | None, _network("N", "Passes over the training data.", min=1)] = None,
    batch_size: Annotated[int | None, _network("N", "Examples for each step.", min=1)] = None,
    ensemble: Annotated[int | None, _network("N", "Networks to average for a table. By default 5.", min=1)] = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    stream: options.Stream = None,
    labels: options.Labels = None,
    patience: Annotated[int | None, _arrays("N", "Stop after this many epochs with no gain.", min=1)] = None,
    until_accuracy: Annotated[str | None, _arrays("ACCURACY", "Stop at this validation accuracy: 0.95 or 95%.")] = None,
) -> None:
    """Train a model, and score it on data that it has not seen. What you leave out is chosen from the data."""
    order = Order(**locals())
    choices = order.choices()
    inputs = list(filter(None, [data, labels, test, *(extra or ()), Path(base) if base else None]))
    if output is not None:
        _check_output(output, inputs)
    if checkpoint is not None:
        check_output(checkpoint, inputs)
        if output is not None and output.resolve() == checkpoint.resolve():
            raise ValueError("--checkpoint and -o must be two files, since a checkpoint is not a model to keep.")
    reporter = report and Reporter(context, report, [*inputs, output, checkpoint])
    job = choose_job(context, order)
    with connected(cluster), nullcontext() if checkpoint is None or choices.tuner else _resuming(checkpoint):
        result = job.run(order, choices)
    if choices.tuner:
        result = choices.tuner.result().then(result)
    saved = f"Saved {output}" if output else "Nothing was saved. To keep the model, add: -o model.rvn"
    show(result := result.then(Result({"model": output and str(output)}, [saved])), as_json)
    if choices.tuner:
        choices.tuner.draw()
    if reporter:
        reporter.write(result)


@contextmanager
def _resuming(checkpoint: Path) -> Iterator[None]:
    with resumable(checkpoint):
        if checkpoint.exists():
            note(f"Resuming from {checkpoint}")
        yield
    if checkpoint.exists():
        note(f"Kept {checkpoint}. To go on from there, run the same command again.")


def _check_output(output: Path, inputs: Iterable[Path]) -> None:
    check_output(output, inputs)
    if output.exists() and output.stat().st_size and not looks_like_a_model(output):
        raise ValueError(f"Cannot write {output}: it exists and is not a model. Give -o another name, or delete it.")
    clear_partial(output)
