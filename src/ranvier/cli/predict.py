"""ranvier predict"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.arrays.predict import predict_arrays
from ranvier.cli.csv_output import check_csv_output, write_csv, write_in_parts
from ranvier.cli.devices import Device, load_for
from ranvier.cli.kinds import Kind, refuse_others
from ranvier.cli.source import Source

_TAKEN = {
    Kind.TABLE: ("keep", "coverage", "stream", *options.READING),
    Kind.PICTURES: ("skip_unreadable",),
    Kind.SOUNDS: ("skip_unreadable",),
    Kind.CHARACTERS: ("encoding",),
    Kind.TEXTS: ("keep", "role", *options.READING_WORDS),
}
_REFUSALS = {
    Kind.AUTOENCODER: "which predicts nothing. It works with generate and evaluate",
    Kind.SERIES: "which answers for the steps that come next. Use ranvier forecast",
}


def predict(
    context: typer.Context,
    model: options.ModelPath,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help=f"{options.DATA_HELP} Or picture or WAV files.")
    ],
    output: options.CsvPath = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column too, or several: a,b.")
    ] = None,
    role: options.TextRole = None,
    coverage: options.Coverage = None,
    verbatim: options.Verbatim = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    stream: options.Stream = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: Device = "cpu",
) -> None:
    """Write a saved model's answers as CSV, with one row for each row, line, picture or sound of the data."""
    check_csv_output(output, data)
    loaded = load_for(device, model)
    kind = Kind.of_model(loaded)
    reason = f"{model} is {kind.model}"
    if kind in _REFUSALS:
        raise ValueError(f"{reason}, {_REFUSALS[kind]}.")
    refuse_others(context, _TAKEN, kind, reason)
    source = Source.first_of(data, kind, reason)
    reading = partial(options.read_options, header, separator, encoding, sheet, decimal, dates, missing)
    match kind:
        case Kind.ARRAYS:
            columns = predict_arrays(loaded, source, device)
        case Kind.PICTURES:
            from ranvier.cli.images.classifier import predict_pictures

            columns = predict_pictures(loaded, data, skip_unreadable)
        case Kind.SOUNDS:
            from ranvier.cli.sounds.classifier import predict_sounds

            columns = predict_sounds(loaded, data, skip_unreadable)
        case Kind.CHARACTERS:
            from ranvier.cli.characters.model import predict_characters

            columns = predict_characters(loaded, source.path, encoding)
        case Kind.TEXTS:
            from ranvier.cli.texts import predict_texts

            columns = predict_texts(loaded, source.path, reading(), keep or (), role)
        case _:
            from ranvier.cli.tables.predict import predict_table

            parts = predict_table(loaded, source.path, replace(reading(), stream=stream), keep or (), coverage)
            write_in_parts(parts, output, verbatim)
            return
    write_csv(columns, output, verbatim)
