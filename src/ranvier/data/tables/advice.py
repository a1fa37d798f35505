"""Messages about cells, with remedies for the command if the table is a file, and otherwise for Python."""

import shlex
from collections.abc import Sequence

from ranvier.data.tables.table import Table
from ranvier.data.wording import counted, listed

_MOST_SHOWN = 60  # characters of one cell


def shortened(text: str) -> str:
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."


def give_role(table: Table, name: str, role: str) -> str:
    return f"--role {shlex.quote(f'{name}={role}')}" if table.path else f"roles={{{name!r}: {role!r}}}"


def nearest(name: str, names: Sequence[str], otherwise: Sequence[str]) -> str:
    import difflib

    by_case = {candidate.casefold(): candidate for candidate in names}
    close = [repr(by_case[match]) for match in difflib.get_close_matches(name.casefold(), by_case)]
    return f"Did you mean {' or '.join(close)}?" if close else f"The columns are {listed(otherwise)}."


def stray_word(table: Table, name: str, noun: str, row: int, word: str, count: int) -> str:
    word = shortened(word)
    others = f" and {counted(count - 1, 'other row')}" if count > 1 else ""
    found = f"holds {noun}, except in" if count < len(table) else f"should hold {noun}, but does not in"
    if count == len(table) > 1:
        is_serial = noun == "dates" and word.strip().replace(".", "", 1).isdecimal()
        remedy = "If a spreadsheet wrote them as numbers, format them as dates." if is_serial else "Correct it."
        return f"Column {name!r} should hold {noun}, but has none: row {table.row_numbers[row]} has {word!r}. {remedy}"
    if table.path:
        remedy = f"pass --missing {shlex.quote(word.strip())}"
    else:
        remedy = f"train with {give_role(table, name, noun.removesuffix('s'))} to count words as missing"
    cells = "cells" if others else "cell"
    return f"Column {name!r} {found} row {table.row_numbers[row]} ({word!r}){others}. Correct the {cells}, or {remedy}."


def ambiguous(table: Table, name: str, noun: str, row: int, text: str, options: Sequence[str]) -> str:
    remedy = f"Pass {' or '.join(options)} to say which" if table.path else f"Convert the column to {noun} first"
    doubt = "the day or the month comes first" if noun == "dates" else "the mark is for decimals or for thousands"
    return (
        f"Column {name!r} can be read in two ways: nothing shows whether {doubt} "
        f"in row {table.row_numbers[row]} ({text!r}). {remedy}."
    )
