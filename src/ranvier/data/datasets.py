"""Small data sets for learning and for trying things: points in a plane, or some columns of a file.

Each function returns (x, y) with the rows in random order, so any slice of them is a fair sample. The shapes are
synthetic. They lie within about 3 of the origin, and `noise` is the deviation of a normal jitter on each coordinate.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.notes import DataNote
from ranvier.data.wording import counted, listed
from ranvier.files import PathLike

if TYPE_CHECKING:
    from ranvier.data.tables.table import Table
    from ranvier.data.targets import Label

__all__ = ["blobs", "from_table", "rings", "spirals", "xor"]

Floats = NDArray[np.float64]
Points = tuple[Floats, NDArray[Any]]
_RADIUS = 2.6


def spirals(rows: int = 400, noise: float = 0.05, seed: int = 0) -> Points:
    """Two arms that wind round each other nearly one and a half times."""

    def place(y: NDArray[np.intp], along: Floats, _: Floats) -> Floats:
        outwards = np.sqrt(0.01 + 0.99 * along)  # the root spaces points evenly along an arm
        return _polar(_RADIUS * outwards, 3 * np.pi * outwards + np.pi * y)

    return _scatter(place, 2, rows, noise, seed)


def rings(rows: int = 400, noise: float = 0.05, seed: int = 0) -> Points:
    """A disc, class 0, inside a ring, class 1."""

    def place(y: NDArray[np.intp], across: Floats, around: Floats) -> Floats:
        return _polar(np.where(y, _RADIUS - 0.8 * across, 1.1 * np.sqrt(across)), 2 * np.pi * around)

    return _scatter(place, 2, rows, noise, seed)


def xor(rows: int = 400, noise: float = 0.05, seed: int = 0) -> Points:
    """Four squares. The class is 1 where exactly one coordinate is positive."""

    def place(y: NDArray[np.intp], first: Floats, second: Floats) -> Floats:
        side = np.where(first < 0.5, -1, 1)
        across, up = (0.2 + (_RADIUS - 0.2) * share for share in (2 * first % 1, second))
        return np.column_stack([across * side, up * np.where(y, -side, side)])

    return _scatter(place, 2, rows, noise, seed)


def blobs(rows: int = 400, noise: float = 0.05, seed: int = 0) -> Points:
    """Three round clusters, which straight lines can separate."""

    def place(y: NDArray[np.intp], across: Floats, around: Floats) -> Floats:
        return _polar(np.full(len(y), 1.6), np.pi / 2 + 2 * np.pi * y / 3) + _polar(across**0.7, 2 * np.pi * around)

    return _scatter(place, 3, rows, noise, seed)


def _polar(radius: Floats, angle: Floats) -> Floats:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _scatter(place: Callable[..., Floats], classes: int, rows: int, noise: float, seed: int) -> Points:
    """`place` turns each row's class and two uniform numbers into its position."""
    generator = np.random.default_rng(checks.whole("seed", seed, least=0))
    y = generator.permutation(checks.whole("rows", rows)) % classes
    x = place(y, *generator.random((2, rows)))
    return x + generator.normal(0, checks.non_negative("noise", noise), x.shape), y


def from_table(
    path: PathLike,
    columns: Sequence[str | int],
    target: str | int,
    *,
    task: Literal["classification", "regression"] = "classification",
    rows: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Points:
    """Columns of numbers from a table file, in their own units. Rows with a gap in any of them are skipped.

    columns, target: names, or positions from 1.
    task: y is class numbers from 0, in the sorted order of the labels, or for "regression" the target's numbers.
    rows: the most to return.
    reading: `header`, `separator`, `encoding`, `sheet`, `decimal` and `missing`, as the command takes them.
    """
    return select(open_table(path, **reading), columns, target, task, rows, seed)[:2]


def open_table(
    path: PathLike,
    *,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: Sequence[str] = (),
) -> Table:
    from ranvier.data.tables.reading import ReadOptions, read_table  # only now, to keep `import ranvier` quick
    from ranvier.data.tables.table import Conventions

    if decimal is not None:
        checks.one_of("decimal mark", decimal, (".", ","))
    words = (missing,) if isinstance(missing, str) else tuple(missing)
    return read_table(Path(path), ReadOptions(header, separator, encoding, sheet, Conventions(decimal, None, words)))


class Selection(NamedTuple):
    x: Floats
    y: NDArray[Any]
    classes: tuple[Label, ...]


def select(
    table: Table, columns: Sequence[str | int], target: str | int, task: str, rows: int | None, seed: int
) -> Selection:
    from ranvier.data.tables import cells
    from ranvier.data.tables.targets import decide_target
    from ranvier.data.tasks import Task

    if isinstance(columns, str) or not len(columns):
        raise TypeError(f"columns must be a list of names or positions, not {columns!r}.")
    names = [cells.find_column(table, str(column), "an input") for column in columns]
    answer = cells.find_column(table, str(target), "the target")
    if answer in names:
        raise ValueError(f"{answer!r} is the target, so it cannot be an input too. Choose another column.")
    for name in names:
        if not cells.holds_numbers(table, name):
            raise ValueError(f"{name!r} does not hold numbers. Choose another column.")
    wanted, _ = decide_target(table, [answer], Task(checks.one_of("task", task, [each.value for each in Task])))
    truth = wanted.read(table)
    x = np.column_stack([cells.numbers(table, name) for name in names])[truth.rows]
    complete = np.flatnonzero(np.isfinite(x).all(axis=1))
    if not len(complete):
        raise ValueError(f"No row of {table.path} has all of {listed([*names, answer])}. Choose other columns.")
    if gaps := len(x) - len(complete):
        warnings.warn(f"Skipped {counted(gaps, 'row')} with a gap in {listed(names)}.", DataNote, stacklevel=3)
    order = np.random.default_rng(checks.whole("seed", seed, least=0)).permutation(complete)
    order = order if rows is None else order[: checks.whole("rows", rows)]
    return Selection(x[order], truth.y.ravel()[order], wanted.classes)
