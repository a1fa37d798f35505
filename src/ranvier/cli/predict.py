"""ranvier predict"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.arrays.predict import predict_arrays
from ranvier.cli.output import check_output, note
from ranvier.cli.spreadsheet import as_csv
from ranvier.data.wording import counted
from ranvier.files import write_atomically
from ranvier.loading import load
from ranvier.network import Network
from ranvier.network.file import looks_like_a_model

_OTHER_FORMATS = (".gz", ".json", ".jsonl", ".npy", ".ods", ".parquet", ".rvn", ".tsv", ".xls", ".xlsx")


def predict(
    context: typer.Context,
    model: options.ModelPath,
    data: options.Data,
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
) -> None:
    """Write a saved model's answers as CSV, with one row for each row of the data."""
    if output is not None:
        _check_output(output, data)
    loaded = load(model)
    if isinstance(loaded, Network):
        reason = f"is for tables, and {model} is a model of arrays."
        options.refuse(context, ("keep", "coverage", *options.READING), reason)
        columns = predict_arrays(loaded, data)
    else:
        from ranvier.cli.tables.predict import predict_table

        reading = options.read_options(header, separator, encoding, sheet, decimal, dates, missing)
        columns = predict_table(loaded, data, reading, keep or (), coverage)
    if output is None:
        sys.stdout.buffer.writelines(as_csv(columns, verbatim))
        sys.stdout.buffer.flush()
    else:
        write_atomically(output, as_csv(columns, verbatim))
        note(f"Wrote {counted(len(columns[0].values), 'row')} to {output}")


def _check_output(output: Path, data: Path) -> None:
    check_output(output, data.iterdir() if data.is_dir() else [data])
    if output.exists() and looks_like_a_model(output):
        raise ValueError(f"Cannot write {output}: it is a model. Give -o another name.")
    if output.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"Cannot write {output}: predictions are written as CSV. Give -o a name that ends in .csv.")
