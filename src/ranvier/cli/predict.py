"""ranvier predict"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.arrays.predict import predict_arrays
from ranvier.cli.kinds import Kind, refuse_others
from ranvier.cli.output import check_output, note, printable
from ranvier.cli.source import Source
from ranvier.cli.spreadsheet import as_csv
from ranvier.data.wording import counted
from ranvier.files import write_atomically
from ranvier.loading import load
from ranvier.network.file import looks_like_a_model

_TAKEN = {Kind.TABLE: ("keep", "coverage", *options.READING), Kind.PICTURES: ("skip_unreadable",)}
_OTHER_FORMATS = (".gz", ".json", ".jsonl", ".npy", ".ods", ".parquet", ".rvn", ".tsv", ".xls", ".xlsx")


def predict(
    context: typer.Context,
    model: options.ModelPath,
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help=f"{options.DATA_HELP} Or picture files.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column too, or several: a,b.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of a regression's intervals. By default 0.9.")
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Put no ' before text that a spreadsheet would run as a formula.")
    ] = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    skip_unreadable: options.SkipUnreadable = False,
) -> None:
    """Write a saved model's answers as CSV, with one row for each picture or each row of the data."""
    if output is not None:
        _check_output(output, data)
    loaded = load(model)
    kind = Kind.of_model(loaded)
    reason = f"{model} is {kind.model}"
    if kind is Kind.AUTOENCODER:
        raise ValueError(f"{reason}, which predicts nothing. It works with generate and evaluate.")
    refuse_others(context, _TAKEN, kind, reason)
    source = Source(data[0], needs_labels=False, has_target=kind is Kind.TABLE)
    if len(data) == 1 or kind is not Kind.PICTURES:  # among several pictures, any other file is named as unreadable
        source.refuse_for(kind, reason)
    if kind is Kind.PICTURES:
        from ranvier.cli.images.classifier import predict_pictures

        columns = predict_pictures(loaded, data, skip_unreadable)
    elif len(data) > 1:
        raise ValueError(f"{reason}, which takes one file at a time, not {len(data):,}.")
    elif kind is Kind.ARRAYS:
        columns = predict_arrays(loaded, source)
    else:
        from ranvier.cli.tables.predict import predict_table

        reading = options.read_options(header, separator, encoding, sheet, decimal, dates, missing)
        columns = predict_table(loaded, source.path, reading, keep or (), coverage)
    if output is None:
        _print(as_csv(columns, verbatim))
    else:
        write_atomically(output, as_csv(columns, verbatim))
        note(f"Wrote {counted(len(columns[0].values), 'row')} to {output}")


def _print(pieces: Iterator[bytes]) -> None:
    if sys.stdout.isatty():
        pieces = (printable(piece.decode(errors="surrogateescape")).encode() for piece in pieces)
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()


def _check_output(output: Path, data: list[Path]) -> None:
    from ranvier.data.images.formats import is_picture

    check_output(output, (file for path in data for file in (path.iterdir() if path.is_dir() else [path])))
    if output.exists() and looks_like_a_model(output):
        raise ValueError(f"Cannot write {output}: it is a model. Give -o another name.")
    if output.suffix.lower() in _OTHER_FORMATS or is_picture(str(output)):
        raise ValueError(f"Cannot write {output}: predictions are written as CSV. Give -o a name that ends in .csv.")
