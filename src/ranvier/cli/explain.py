"""ranvier explain"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ranvier.cli import options
from ranvier.cli.csv_output import check_csv_output, write_csv
from ranvier.cli.kinds import Kind, refuse_others
from ranvier.cli.output import show
from ranvier.cli.source import Source
from ranvier.loading import load

_TAKEN = {
    Kind.TABLE: ("keep", "shuffle", "target", "column", *options.READING),
    Kind.PICTURES: ("skip_unreadable",),
    Kind.AUTOENCODER: ("skip_unreadable",),
    Kind.SOUNDS: ("skip_unreadable",),
    Kind.CHARACTERS: ("encoding",),
    Kind.TEXTS: ("keep", "role", *options.READING_WORDS),
    Kind.SERIES: ("future", "ahead", *options.READING),
}


def _option(
    metavar: str | None, explanation: str, *names: str, panel: str | None = None, least: int | None = None
) -> Any:
    return typer.Option(*names, metavar=metavar, help=explanation, rich_help_panel=panel, min=least)


def explain(
    context: typer.Context,
    model: options.ModelPath,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help=f"{options.DATA_HELP} Or picture or WAV files.")
    ],
    row: Annotated[list[int] | None, _option("N", "Give this row's reasons. A header is row 1. Repeatable.")] = None,
    of: Annotated[str | None, _option("NAME", "The class, target or output to explain.")] = None,
    top: Annotated[int | None, _option("N", "How many columns, words or parts to list.", least=1)] = None,
    sample: Annotated[int | None, _option("N", "Explain this many rows, drawn at random.", least=1)] = None,
    steps: Annotated[int | None, _option("N", "Of the integral. By default, enough for 1%.", least=1)] = None,
    output: Annotated[Path | None, _option("FILE", "Write every row's attributions as CSV.", "--output", "-o")] = None,
    picture: Annotated[Path | None, _option("FILE", "Draw the result, as PNG, SVG or PDF.")] = None,
    as_json: options.AsJson = False,
    shuffle: Annotated[
        bool, _option(None, "Also score the model with each column shuffled.", "--shuffle", panel="Tables")
    ] = False,
    target: Annotated[
        list[str] | None, _option("COLUMN", "For --shuffle, if not as in training.", panel="Tables")
    ] = None,
    column: Annotated[
        list[str] | None, _option("NAME", "Also show how the output varies with it. Repeatable.", panel="Tables")
    ] = None,
    keep: Annotated[
        list[str] | None, _option("COLUMN", "Copy this column too, or several: a,b.", panel="Tables")
    ] = None,
    role: options.TextRole = None,
    ahead: Annotated[int | None, _option("N", "The step to explain. By default 1.", panel="Forecasts", least=1)] = None,
    future: Annotated[
        Path | None, _option("FILE", "The --known columns for the steps to forecast.", panel="Forecasts")
    ] = None,
    verbatim: options.Verbatim = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    missing: options.Missing = None,
    skip_unreadable: options.SkipUnreadable = False,
) -> None:
    """Say what matters most to a saved model, and why rows get their answers."""
    from ranvier.cli.explaining import drawing, findings, subjects, writing

    inputs = [*data, future] if future else data
    check_csv_output(output, inputs)
    drawing.check_picture(picture, [model, *inputs], output)
    if target and not shuffle:
        raise ValueError("--target names the column that --shuffle scores against. To choose a class, use --of.")
    loaded = load(model)
    kind = Kind.of_model(loaded)
    reason = f"{model} is {kind.model}"
    refuse_others(context, _TAKEN, kind, reason)
    source = Source.first_of(data, kind, reason)
    reading = partial(options.read_options, header, separator, encoding, sheet, decimal, dates, missing)
    wish = findings.Wish(row or (), of, sample, steps, is_for_every_row=output is not None)
    match kind:
        case Kind.SERIES:
            found = findings.of_series(loaded, source.path, reading(), future, ahead, wish)
        case Kind.TABLE:
            from ranvier.cli.explaining.tables import of_table

            found = of_table(loaded, source.path, reading(), keep or (), wish, shuffle, target or (), column or ())
        case Kind.TEXTS:
            found = findings.of_subject(subjects.texts(loaded, source.path, reading(), keep or (), role), wish)
        case Kind.CHARACTERS:
            found = findings.of_subject(subjects.lines(loaded, source.path, encoding), wish)
        case Kind.ARRAYS:
            found = findings.of_subject(subjects.arrays(loaded, source), wish)
        case _:
            found = findings.of_subject(subjects.items(loaded, kind, data, skip_unreadable), wish)
    show(writing.result(found, top), as_json)
    if output:
        write_csv(writing.fields(found), output, verbatim)
    if picture:
        drawing.draw(found, picture, top)
