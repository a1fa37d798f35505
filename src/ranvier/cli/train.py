"""ranvier train"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ranvier import activations, checks
from ranvier.cli import options
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.train import train_arrays
from ranvier.cli.choices import Choices
from ranvier.cli.output import Result, check_output, show
from ranvier.data.tasks import Task
from ranvier.network.file import looks_like_a_model
from ranvier.optimizers import OPTIMIZERS

_FOR_TABLES = ("drop", "role", "weight", "test", "group", "time", "class_weight", "positive", "metric", "threshold")


def _panel(title: str) -> Callable[..., Any]:
    def option(metavar: str, explanation: str, **more: Any) -> Any:
        return typer.Option(metavar=metavar, help=explanation, rich_help_panel=title, **more)

    return option


_columns, _split, _scores, _network, _arrays = map(_panel, ("Columns", "The split", "Scores", "The network", "Arrays"))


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
    test: Annotated[Path | None, _split("FILE", "Score on this table, and set no rows aside.")] = None,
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
    hidden: Annotated[str | None, _network("SIZES", "Units in each hidden layer, such as 16,16; or none.")] = None,
    activation: Annotated[str, _network("NAME", ", ".join(activations.NAMES))] = Choices.activation,
    dropout: Annotated[float | None, _network("SHARE", "Share of hidden units left out at each step.")] = None,
    optimizer: Annotated[str | None, _network("NAME", ", ".join(OPTIMIZERS))] = None,
    learning_rate: Annotated[float | None, _network("RATE", "The highest learning rate.")] = None,
    l1: Annotated[float | None, _network("FACTOR", "Penalty on the weights' sizes.")] = None,
    l2: Annotated[float | None, _network("FACTOR", "Penalty on the weights' squares.")] = None,
    epochs: Annotated[int | None, _network("N", "Passes over the training rows.", min=1)] = None,
    batch_size: Annotated[int | None, _network("N", "Rows for each step.", min=1)] = None,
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
    """Train a model, and score it on rows that it has not seen. What you leave out is chosen from the data."""
    from ranvier.data.tables.reading import is_table_file

    choices = Choices(
        hidden=None if hidden is None else _sizes(hidden),
        activation=checks.one_of("activation", activation.lower(), activations.NAMES),
        dropout=_optional(checks.fraction, "--dropout", dropout),
        optimizer=None if optimizer is None else checks.one_of("optimizer", optimizer.lower(), OPTIMIZERS),
        learning_rate=_optional(checks.positive, "--learning-rate", learning_rate),
        l1=_optional(checks.non_negative, "--l1", l1),
        l2=_optional(checks.non_negative, "--l2", l2),
        epochs=epochs,
        batch_size=batch_size,
        time_limit=_optional(checks.positive, "--time-limit", time_limit),
        seed=seed,
        threads=threads,
    )
    if output is not None:
        check_output(output, filter(None, [data, labels, test]))
        if output.exists() and output.stat().st_size and not looks_like_a_model(output):
            raise ValueError(
                f"Cannot write {output}: it exists and is not a model. Give -o another name, or delete it."
            )
    if target or is_table_file(data):
        from ranvier.cli.tables.request import Request
        from ranvier.cli.tables.study import study
        from ranvier.cli.tables.train import train_table
        from ranvier.data.tables.reading import read_table

        options.refuse(context, ("labels",), "is for arrays. A table holds its own labels: name them with --target.")
        options.refuse(
            context,
            ("patience", "until_accuracy"),
            "is for arrays. A table's networks each keep their best epoch; to shorten the run, use --time-limit.",
        )
        reading = options.read_options(header, separator, encoding, sheet, decimal, dates, missing)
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
            balanced=bool(class_weight and checks.one_of("--class-weight", class_weight.lower(), ["balanced"])),
            ensemble=ensemble,
        )
        settled = study(read_table(data, reading), request, seed)
        result = train_table(settled, settled.form.read(test, reading) if test else None, choices, output)
    else:
        options.refuse(context, (*_FOR_TABLES, "ensemble", *options.READING), f"is for tables, and {data} is not one.")
        accuracy = None if until_accuracy is None else _share(until_accuracy)
        recipe = Recipe(**vars(choices), patience=patience, target_accuracy=accuracy)
        result = train_arrays(data, labels, task, recipe, output)
    saved = f"Saved {output}" if output else "Nothing was saved. To keep the model, add: -o model.rvn"
    show(result.then(Result({"model": output and str(output)}, [saved])), as_json)


def _optional(check: Callable[[str, float], float], option: str, value: float | None) -> float | None:
    return None if value is None else check(option, value)


def _sizes(text: str) -> tuple[int, ...]:
    if text.strip().lower() in ("none", "0"):
        return ()
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) for word in words):
        raise ValueError(f"--hidden takes whole numbers above 0, such as 16,16, or the word none; not {text!r}.")
    return tuple(map(int, words))


def _share(text: str) -> float:
    problem = ValueError(f"--until-accuracy takes an accuracy such as 0.95 or 95%, not {text!r}.")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise problem from None
    if not 0 < number <= 100:
        raise problem
    return number / 100 if text.endswith("%") or number > 1 else number
