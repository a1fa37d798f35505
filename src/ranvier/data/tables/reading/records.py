"""JSON records: one a line, or all in an array."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from ranvier.data.tables.table import Table, refuse_too_wide
from ranvier.data.tables.values import column_of_values


def read_records(lines: Iterator[str], path: str) -> Table:
    columns: dict[str, list[Any]] = {}
    numbers: list[int] = []
    for number, record in _records(lines, path):
        if not isinstance(record, dict):
            raise ValueError(f'Row {number:,} of {path} is not a record such as {{"age": 40}}: {str(record)[:40]}')
        for name, value in _flattened(record):
            if (column := columns.get(name)) is None:
                column = columns[name] = []
                refuse_too_wide(len(columns), path)
            if len(column) > len(numbers):
                raise ValueError(f"Row {number:,} of {path} has two values for {name!r}. Rename one.")
            column += [*[None] * (len(numbers) - len(column)), value]
        numbers.append(number)
    if not columns:
        raise ValueError(f"{path} is empty.")
    full = {name: column_of_values(cells + [None] * (len(numbers) - len(cells))) for name, cells in columns.items()}
    return Table(full, np.array(numbers, np.intp), path=path)


def _records(lines: Iterator[str], path: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("["):
            yield from enumerate(_parsed("".join(chain([line], lines)), number, path), 1)
        elif line.strip():
            yield number, _parsed(line.rstrip(), number, path)


def _parsed(text: str, number: int, path: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"Line {number + error.lineno - 1:,} of {path} is not JSON ({error.msg}, character {error.colno:,}). "
            "The file must hold one record on each line, or one array of records."
        ) from None
    except RecursionError:
        raise ValueError(f"Line {number:,} of {path} is nested too deeply to be a row of a table.") from None


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
