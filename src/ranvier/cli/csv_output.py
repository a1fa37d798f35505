"""Prints the CSV of `predict` and `forecast`, or writes it where it destroys nothing."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ranvier.cli.output import check_output, note
from ranvier.cli.spreadsheet import Field, as_csv
from ranvier.data.wording import counted, printable
from ranvier.files import write_atomically
from ranvier.network.file import looks_like_a_model

_OTHER_FORMATS = (".gz", ".json", ".jsonl", ".npy", ".ods", ".parquet", ".rvn", ".tsv", ".xls", ".xlsx")


def check_csv_output(output: Path | None, data: Sequence[Path]) -> None:
    if output is None:
        return
    from ranvier.data.images.formats import is_picture
    from ranvier.data.sounds.files import is_sound

    check_output(output, (file for path in data for file in (path.iterdir() if path.is_dir() else [path])))
    if output.exists() and looks_like_a_model(output):
        raise ValueError(f"Cannot write {output}: it is a model. Give -o another name.")
    if output.suffix.lower() in _OTHER_FORMATS or is_picture(str(output)) or is_sound(str(output)):
        raise ValueError(f"Cannot write {output}: predictions are written as CSV. Give -o a name that ends in .csv.")


def write_csv(columns: Sequence[Field], output: Path | None, verbatim: bool) -> None:
    write_in_parts([columns], output, verbatim)


def write_in_parts(parts: Iterable[Sequence[Field]], output: Path | None, verbatim: bool) -> None:
    """Each part has the same columns, and is written before the next is made."""
    rows = 0

    def counting() -> Iterator[Sequence[Field]]:
        nonlocal rows
        for columns in parts:
            rows += len(columns[0].values)
            yield columns

    pieces = as_csv(counting(), verbatim)
    if output is not None:
        write_atomically(output, pieces)
        note(f"Wrote {counted(rows, 'row')} to {output}")
        return
    if sys.stdout.isatty():
        pieces = (printable(piece.decode(errors="surrogateescape")).encode() for piece in pieces)
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()
