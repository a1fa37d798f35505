"""ranvier train"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from ranvier import activations
from ranvier.cli import options, values
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.train import open_base, train_arrays
from ranvier.cli.choices import Choices
from ranvier.cli.images.request import Request as PictureRequest
from ranvier.cli.jobs import choose_job
from ranvier.cli.kinds import Kind
from ranvier.cli.output import Result, check_output, show
from ranvier.cli.source import Source
from ranvier.data.tasks import Task
from ranvier.network.file import looks_like_a_model
from ranvier.optimizers import OPTIMIZERS


def _panel(title: str) -> Callable[..., Any]:
    def option(metavar: str | None, explanation: str, *names: str, **more: Any) -> Any:
        return typer.Option(*names, metavar=metavar, help=explanation, rich_help_panel=title, **more)

    return option


_columns, _split, _scores = map(_panel, ("Columns", "The split", "Scores"))
_network, _pictures, _arrays = map(_panel, ("The network", "Pictures", "Arrays"))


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
    as_json: options.AsJson = False,
    drop: Annotated[list[str] | None, _columns("COLUMN", "Leave out this column, or several: a,b.")] = None,
    role: Annotated[
        list[str] | None, _columns("COLUMN=ROLE", "number, category, date, identifier or ignore. Repeatable.")
    ] = None,
    weight: Annotated[str | None, _columns("COLUMN", "How much each row counts, in training and in scores.")] = None,
    test: Annotated[
        Path | None, _split("DATA", "Score on this table or these pictures, and set nothing aside.")
    ] = None,
    extra: Annotated[
        list[Path] | None, _split("FOLDER", "More pictures, such as generated ones, only to train on.")
    ] = None,
    group: Annotated[str | None, _split("COLUMN", "Keep rows with the same value together; or none.")] = None,
    time: Annotated[str | None, _split("COLUMN", "Score on the latest rows by this column; or none.")] = None,
    metric: options.MetricName = None,
    positive: options.Positive = None,
    threshold: Annotated[
        str | None,
        _scores(
            "NUMBER|NAME", "Answer positive above this probability; or the best for f1, accuracy, balanced-accuracy."
        ),
    ] = None,
    class_weight: Annotated[str | None, _scores("balanced", "Make each class count the same in training.")] = None,
    size: Annotated[str | None, _pictures("PIXELS", "Stretch each to this side, or to WIDTHxHEIGHT.")] = None,
    flip: Annotated[bool, _pictures(None, "Also mirror them in training: for photos, not for text.", "--flip")] = False,
    no_augment: Annotated[bool, _pictures(None, "Do not shift or brighten them in training.", "--no-augment")] = False,
    skip_unreadable: options.SkipUnreadable = False,
    base: Annotated[
        str | None, _network("resnet18|FILE", "Start from a model. resnet18 downloads 47 MB.", "--from")
    ] = None,
    fine_tune: Annotated[bool, _network(None, "Train its layers too, not only a new head.", "--fine-tune")] = False,
    autoencoder: Annotated[bool, _network(None, "Train a model for ranvier generate.", "--autoencoder")] = False,
    latent: Annotated[int | None, _network("N", "Numbers in an autoencoder's code.", min=1)] = None,
    hidden: Annotated[str | None, _network("SIZES", "Units in each dense layer, such as 16,16; or none.")] = None,
    activation: Annotated[str | None, _network("NAME", ", ".join(activations.NAMES))] = None,
    dropout: Annotated[float | None, _network("SHARE", "Share of hidden units left out at each step.")] = None,
    optimizer: Annotated[str | None, _network("NAME", ", ".join(OPTIMIZERS))] = None,
    learning_rate: Annotated[float | None, _network("RATE", "The highest learning rate.")] = None,
    l1: Annotated[float | None, _network("FACTOR", "Penalty on the weights' sizes.")] = None,
    l2: Annotated[float | None, _network("FACTOR", "Penalty on the weights' squares.")] = None,
    epochs: Annotated[int | None, _network("N", "Passes over the training data.", min=1)] = None,
    batch_size: Annotated[int | None, _network("N", "Rows or pictures for each step.", min=1)] = None,
    ensemble: Annotated[int | None, _network("N", "Networks to average for a table. By default 5.", min=1)] = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    labels: options.Labels = None,
    patience: Annotated[int | None, _arrays("N", "Stop after this many epochs with no gain.", min=1)] = None,
    until_accuracy: Annotated[str | None, _arrays("ACCURACY", "Stop at this validation accuracy: 0.95 or 95%.")] = None,
) -> None:
    """Train a model, and score it on data that it has not seen. What you leave out is chosen from the data."""
    choices = Choices(
        hidden=values.layer_sizes(hidden),
        activation=(activation or Choices.activation).lower(),
        dropout=dropout,
        optimizer=optimizer and optimizer.lower(),
        learning_rate=learning_rate,
        l1=l1,
        l2=l2,
        epochs=epochs,
        batch_size=batch_size,
        time_limit=time_limit,
        seed=seed,
        threads=threads,
    )
    if output is not None:
        _check_output(output, filter(None, [data, labels, test, *(extra or ()), Path(base) if base else None]))
    source = Source(data, labels, needs_labels=not autoencoder, has_target=bool(target))
    job, balanced = choose_job(context, source, task, base), values.is_balanced(class_weight)
    if job is Kind.TABLE:
        from ranvier.cli.tables.request import Request
        from ranvier.cli.tables.train import train_file

        request = Request(
            targets=target or (),
            task=task,
            drop=drop or (),
            roles=role or (),
            weight=weight,
            group=group,
            time=time,
            metric=metric,
            positive=positive,
            threshold=threshold,
            balanced=balanced,
            ensemble=ensemble,
        )
        reading = options.read_options(header, separator, encoding, sheet, decimal, dates, missing)
        result = train_file(data, test, reading, request, choices, output)
    elif job is Kind.ARRAYS:
        start, accuracy = None if base is None else open_base(base), values.accuracy(until_accuracy)
        recipe = Recipe(**vars(choices), patience=patience, target_accuracy=accuracy, base=start, fine_tune=fine_tune)
        result = train_arrays(source, task, recipe, output)
    else:
        wishes = PictureRequest(
            test=test,
            extra=extra or (),
            size=values.picture_size(size),
            skip_unreadable=skip_unreadable,
            base=base,
            fine_tune=fine_tune,
            augment=not no_augment,
            flip=flip,
            balanced=balanced,
            metric=metric,
            positive=positive,
            latent=latent,
        )
        if job is Kind.AUTOENCODER:
            from ranvier.cli.images.autoencoder import train_autoencoder

            result = train_autoencoder(source, wishes, choices, output)
        else:
            from ranvier.cli.images.train import train_classifier

            result = train_classifier(source, wishes, choices, output)
    saved = f"Saved {output}" if output else "Nothing was saved. To keep the model, add: -o model.rvn"
    show(result.then(Result({"model": output and str(output)}, [saved])), as_json)


def _check_output(output: Path, inputs: Iterable[Path]) -> None:
    check_output(output, inputs)
    if output.exists() and output.stat().st_size and not looks_like_a_model(output):
        raise ValueError(f"Cannot write {output}: it exists and is not a model. Give -o another name, or delete it.")
