"""ranvier forecast"""

from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.csv_output import check_csv_output, write_csv
from ranvier.cli.kinds import Kind
from ranvier.cli.source import Source
from ranvier.loading import load


def forecast(
    model: options.ModelPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The history, up to the last step before the forecast.")],
    future: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The --known columns for the steps to forecast.")
    ] = None,
    output: options.CsvPath = None,
    coverage: options.Coverage = None,
    verbatim: options.Verbatim = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
) -> None:
    """Write the steps that follow a time series as CSV, with their dates and intervals."""
    check_csv_output(output, [data, future] if future else [data])
    loaded = load(model)
    kind = Kind.of_model(loaded)
    reason = f"{model} is {kind.model}"
    if kind is not Kind.SERIES:
        raise ValueError(f"{reason}, which cannot forecast. Train one that can with --horizon.")
    Source(data, expected=kind).refuse_for(kind, reason)
    from ranvier.cli.series.forecast import forecast_series

    reading = options.read_options(header, separator, encoding, sheet, decimal, dates, missing)
    write_csv(forecast_series(loaded, data, reading, future, coverage), output, verbatim)
