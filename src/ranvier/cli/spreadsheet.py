"""Writes predictions as CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ranvier.cli.output import note
from ranvier.data.rows import Indices
from ranvier.data.targets import Label

_FORMULA = re.compile(r"\s*[-=+@].", re.DOTALL)  # a sign by itself is shown as it is
_NUMBER = re.compile(r"\s*[-+][\d.,]+([eE][-+]?\d+)?%?\s*")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # some spreadsheets also split at semicolons and tabs
DIGITS = 7  # all that a network has
_CHUNK_CELLS = 1 << 18


class Field(NamedTuple):
    """A column of numbers or, with `spellings`, of positions among them. Position -1 is an empty cell."""

    name: str
    values: NDArray[Any]
    spellings: Sequence[str] | None = None
    digits: int = DIGITS


def class_fields(name: str, classes: Sequence[Label], chosen: Indices, probabilities: NDArray[Any]) -> list[Field]:
    columns = zip(classes, probabilities.T, strict=True)
    return [
        Field(name, chosen, [*map(str, classes)]),
        *(Field(f"probability_{label}", each) for label, each in columns),
    ]


def as_csv(parts: Iterable[Sequence[Field]], verbatim: bool) -> Iterator[bytes]:
    """The parts follow each other under one header. Of fields with the same name, the first keeps it."""
    formula = ""

    def written(text: str) -> str:
        nonlocal formula
        if not verbatim and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
            formula, text = formula or text, f"'{text}"
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    for number, fields in enumerate(parts):
        if not number:
            names = map(written, _distinct([each.name for each in fields]))
            yield (",".join(names) + "\n").encode(errors="surrogateescape")
        writers: list[Callable[[Any], str]] = [
            f"{{:.{each.digits}g}}".format
            if each.spellings is None
            else [*map(written, each.spellings), ""].__getitem__
            for each in fields
        ]
        size = _CHUNK_CELLS // len(fields) + 1
        for start in range(0, len(fields[0].values), size):
            columns = map(map, writers, (each.values[start : start + size].tolist() for each in fields))
            yield ("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode(errors="surrogateescape")
    if formula:
        note(f"Put a ' before text that a spreadsheet would run, such as {formula!r}. --verbatim leaves it out.")


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, str] = {}
    for name in names:
        while name.casefold() in taken:
            name += "_"
        taken[name.casefold()] = name
    return list(taken.values())
