"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO
from warnings import warn

from ranvier.data.notes import DataNote
from ranvier.data.tables.reading.layout import Row, table_of_rows
from ranvier.data.tables.table import Column, Table
from ranvier.data.tables.values import column_of_values
from ranvier.data.wording import counted, listed

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def read_workbook(file: BinaryIO, wanted: str | None, header: bool | None, path: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheet = _first_with_data(book, path) if wanted is None else _named(book, wanted, path)
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV.") from None
    if sheet.start is None:
        raise ValueError(f"Sheet {sheet.name!r} of {path} is empty.")
    return table_of_rows(_rows(sheet, sheet.start[0] + 1, path), _gather, header, path)


def _rows(sheet: CalamineSheet, first_number: int, path: str) -> Iterator[Row]:
    from python_calamine import CellError

    errors: list[tuple[int, str]] = []
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    for number, cells in enumerate(rows, first_number):
        errors += [(number, cell.value) for cell in cells if isinstance(cell, CellError)]
        yield number, ["" if isinstance(cell, CellError) else cell for cell in cells]
    if errors:
        first = f"{errors[0][1]} in row {errors[0][0]:,}"
        warn(
            f"{path} has {counted(len(errors), 'error')}, such as {first}, counted as missing.", DataNote, stacklevel=2
        )


def _first_with_data(book: CalamineWorkbook, path: str) -> CalamineSheet:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    chosen = None
    for each in sorted(book.sheets_metadata, key=lambda each: each.visible != SheetVisibleEnum.Visible):
        if each.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
        if min(sheet.height, sheet.width) > 1:
            chosen = sheet
            break
        if sheet.height and chosen is None:
            chosen = sheet  # it may be a page of notes, so it serves only if nothing better follows
    if chosen is None:
        raise ValueError(f"{path} is empty.")
    if others := [name for name in book.sheet_names if name != chosen.name]:
        warn(
            f"Read sheet {chosen.name!r} of {path}. Pass --sheet for another: {listed(others)}.", DataNote, stacklevel=4
        )
    return chosen


def _named(book: CalamineWorkbook, wanted: str, path: str) -> CalamineSheet:
    names = book.sheet_names
    known = {str(position): name for position, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(wanted.strip().casefold())) is None:
        raise ValueError(f"{path} has no sheet {wanted!r}. It has {listed(names)}.")
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _gather(batches: Iterable[list[list[Any]]]) -> list[Column]:
    columns = zip(*chain.from_iterable(batches), strict=True)
    return [column_of_values(list(map(_as_typed, column))) for column in columns]


def _as_typed(cell: object) -> object:
    """A workbook stores whole numbers as floats, and calamine gives "" for an empty cell."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)
    return None if cell == "" else cell
