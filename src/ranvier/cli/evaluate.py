"""ranvier evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.arrays.scoring import Exam, task_of
from ranvier.cli.output import Result, note, show
from ranvier.data.arrays import find_arrays
from ranvier.loading import load
from ranvier.network import Network


def evaluate(
    context: typer.Context,
    model: options.ModelPath,
    data: options.Data,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="The true answers, if not named as in training.")
    ] = None,
    as_json: options.AsJson = False,
    metric: options.MetricName = None,
    positive: options.Positive = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    labels: options.Labels = None,
) -> None:
    """Score a saved model on a table, or on the test split of some arrays."""
    loaded = load(model)
    if isinstance(loaded, Network):
        reason = f"is for tables, and {model} is a model of arrays."
        options.refuse(context, ("target", "metric", "positive", *options.READING), reason)
        result = _evaluate_arrays(loaded, data, labels)
    else:
        from ranvier.cli.tables.evaluate import evaluate_table

        options.refuse(context, ("labels",), f"is for arrays, and {model} is a model of a table.")
        reading = options.read_options(header, separator, encoding, sheet, decimal, dates, missing)
        result = evaluate_table(loaded, data, reading, target or (), metric, positive)
    if result.record["scored_on"] == "all":
        note("Every row is scored. If the model was trained on some of them, the score flatters it.")
    show(result, as_json)


def _evaluate_arrays(network: Network, data: Path, labels: Path | None) -> Result:
    splits = find_arrays(data, labels).splits
    if "test" in splits:
        exam = Exam.of_test_split(network, splits["test"].read())
    else:
        exam = Exam(network, splits["train"].read(), "all", "all of the data")
    return Result({"task": task_of(network)}, []).then(exam.score())
