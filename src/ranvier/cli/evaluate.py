"""ranvier evaluate"""

from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.arrays.scoring import Exam, task_of
from ranvier.cli.devices import Device, load_for
from ranvier.cli.kinds import Kind, refuse_others
from ranvier.cli.output import Result, caution, show
from ranvier.cli.reporting import Reporter, ReportPath
from ranvier.cli.source import Source
from ranvier.network import Network

_TAKEN = {
    Kind.TABLE: ("target", "metric", "positive", "stream", *options.READING),
    Kind.PICTURES: ("metric", "positive", "skip_unreadable"),
    Kind.AUTOENCODER: ("skip_unreadable",),
    Kind.SOUNDS: ("metric", "positive", "skip_unreadable"),
    Kind.CHARACTERS: ("encoding",),
    Kind.SERIES: options.READING,
    Kind.TEXTS: ("target", "role", "metric", "positive", *options.READING_WORDS),
}


def evaluate(
    context: typer.Context,
    model: options.ModelPath,
    data: options.Data,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="The true answers, if not named as in training.")
    ] = None,
    role: options.TextRole = None,
    as_json: options.AsJson = False,
    report: ReportPath = None,
    metric: options.MetricName = None,
    positive: options.Positive = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    stream: options.Stream = None,
    labels: options.Labels = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: Device = "cpu",
) -> None:
    """Score a saved model on data of the kind that it learned from: on its test split, if it has one."""
    reporter = report and Reporter(context, report, [model, data, labels])
    loaded = load_for(device, model)
    kind = Kind.of_model(loaded)
    reason = f"{model} is {kind.model}"
    refuse_others(context, _TAKEN, kind, reason)
    source = Source(data, labels, needs_labels=kind is not Kind.AUTOENCODER, expected=kind)
    source.refuse_for(kind, reason)
    reading = partial(options.read_options, header, separator, encoding, sheet, decimal, dates, missing)
    match kind:
        case Kind.ARRAYS:
            result = _evaluate_arrays(loaded, source, device)
        case Kind.PICTURES:
            from ranvier.cli.images.classifier import evaluate_pictures

            result = evaluate_pictures(loaded, source, metric, positive, skip_unreadable)
        case Kind.AUTOENCODER:
            from ranvier.cli.images.autoencoder import evaluate_autoencoder

            result = evaluate_autoencoder(loaded, source, skip_unreadable)
        case Kind.SOUNDS:
            from ranvier.cli.sounds.classifier import evaluate_sounds

            result = evaluate_sounds(loaded, source, metric, positive, skip_unreadable)
        case Kind.CHARACTERS:
            from ranvier.cli.characters.model import evaluate_characters

            result = evaluate_characters(loaded, data, encoding)
        case Kind.SERIES:
            from ranvier.cli.series.evaluate import evaluate_series

            result = evaluate_series(loaded, data, reading())
        case Kind.TEXTS:
            from ranvier.cli.texts import evaluate_texts

            result = evaluate_texts(loaded, data, reading(), target or (), role, metric, positive)
        case Kind.TABLE:
            from ranvier.cli.tables.evaluate import evaluate_table

            result = evaluate_table(loaded, data, replace(reading(), stream=stream), target or (), metric, positive)
    if result.record["scored_on"] == "all":
        caution("All of the data is scored. If the model was trained on some of it, the score flatters it.")
    show(result, as_json)
    if reporter:
        reporter.write(result)


def _evaluate_arrays(network: Network, source: Source, device: str) -> Result:
    rows = source.rows(source.scored_split)
    is_test = source.scored_split == "test"
    exam = Exam.of_test_split(network, rows) if is_test else Exam(network, rows, "all", "all of the data")
    return Result({"task": task_of(network)}, []).then(exam.score(device=device))
