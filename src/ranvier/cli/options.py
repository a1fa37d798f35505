"""The arguments that several subcommands take."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ranvier.data.tables.reading import ReadOptions

READING_WORDS = ("header", "separator", "encoding", "sheet", "missing")
READING = (*READING_WORDS, "decimal", "dates")


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _reading(explanation: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=explanation, rich_help_panel="Reading a table")


DATA_HELP = (
    "A table (CSV, TSV, Parquet, JSON Lines, a workbook), a text file, a folder of pictures or of WAV sounds, "
    "or arrays (IDX, .npy, .npz)."
)
Data = Annotated[Path, typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
Labels = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The labels, when DATA is a single array.", rich_help_panel="Arrays")
]
Stream = Annotated[
    bool | None, _reading("Read it in pieces, or whole. By default, a large file is streamed.", "--stream/--no-stream")
]
SkipUnreadable = Annotated[
    bool,
    typer.Option(
        "--skip-unreadable", help="List files that cannot be read, and go on.", rich_help_panel="Pictures and sounds"
    ),
]
CsvPath = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here instead of printing it.")
]
Coverage = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Of the intervals of a quantity. By default 0.9.")
]
TextRole = Annotated[
    str | None, typer.Option(metavar="COLUMN=text", help="The column that a classifier of texts reads.")
]
Verbatim = Annotated[
    bool, typer.Option("--verbatim", help="Put no ' before text that a spreadsheet would run as a formula.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://scheduler:8786.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
MetricName = Annotated[
    str | None,
    typer.Option(
        "--metric",
        metavar="NAME",
        help="The score to lead with: accuracy, balanced-accuracy, f1, roc-auc, average-precision, log-loss; "
        "or rmse, mae, r2.",
        rich_help_panel="Scores",
    ),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="The class looked for, of two. By default the rarer.", rich_help_panel="Scores"),
]

Header = Annotated[bool | None, _reading("Whether the first row names the columns.", "--header/--no-header")]
Separator = Annotated[str | None, _reading("Between cells, such as ';' or tab.", metavar="MARK")]
Encoding = Annotated[str | None, _reading("Of a text file, such as cp1252.", metavar="NAME")]
Sheet = Annotated[str | None, _reading("Of a workbook, by name or position.", metavar="NAME")]
Decimal = Annotated[str | None, _reading("The decimal mark: '.' or ','.", metavar="MARK")]
Dates = Annotated[DateOrder | None, _reading("How to read 01/02/2024.", metavar="day-first|month-first")]
Missing = Annotated[list[str] | None, _reading("Another word for a missing value. Repeatable.", metavar="WORD")]


def read_options(
    header: bool | None,
    separator: str | None,
    encoding: str | None,
    sheet: str | None,
    decimal: str | None,
    dates: DateOrder | None,
    missing: list[str] | None,
) -> "ReadOptions":
    from ranvier.data.tables.reading import ReadOptions
    from ranvier.data.tables.table import Conventions

    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal takes '.' or ',', not {decimal!r}.")
    day_first = None if dates is None else dates is DateOrder.DAY_FIRST
    conventions = Conventions(
        None if decimal is None else "." if decimal == "." else ",", day_first, (*(missing or ()),)
    )
    return ReadOptions(header, separator, encoding, sheet, conventions)
