"""The points to separate: a built-in shape, or two columns of the user's table."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data import datasets
from ranvier.data.datasets import Floats
from ranvier.data.notes import DataNote
from ranvier.data.tables import cells
from ranvier.data.tables.table import Table
from ranvier.data.wording import listed
from ranvier.playground.settings import FEWEST_POINTS, MOST_CLASSES, MOST_POINTS, Request, bounded

SHAPES = {each.__name__: each for each in (datasets.spirals, datasets.rings, datasets.xor, datasets.blobs)}
_SHAPE_REACH, _MARGIN = 3.0, 0.06


@dataclass(frozen=True)
class Points:
    x: Floats  # in the user's units
    y: NDArray[np.intp]
    axes: list[str]
    classes: list[str]
    call: str  # the Python that gives x and y
    is_standardised: bool = False  # before the network sees it
    notes: list[str] = field(default_factory=list)

    @property
    def training_rows(self) -> int:
        """The first so many. The rest are held out."""
        return len(self.x) * 3 // 4

    @property
    def corners(self) -> Floats:
        """Of the picture: the lowest values, then the highest."""
        low, high = self.x.min(axis=0), self.x.max(axis=0)
        if self.is_standardised:
            return np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
        return np.outer([-1, 1], [max(_SHAPE_REACH, 0.1 + np.abs(self.x).max())] * 2)

    def inputs(self, positions: Floats) -> Floats:
        training = self.x[: self.training_rows]
        return (positions - training.mean(axis=0)) / training.std(axis=0) if self.is_standardised else positions


def shape_points(request: Request, seed: int) -> Points:
    make = checks.named("data set", request.get("data"), SHAPES)
    rows, noise = checks.whole("rows", request.get("rows"), FEWEST_POINTS, MOST_POINTS), bounded(request, "noise", 1)
    x, y = make(rows, noise, seed)
    call = f"rv.datasets.{make.__name__}({rows}, noise={noise!r}, seed={seed})"
    return Points(x, y, ["x₁", "x₂"], [f"class {each}" for each in range(y.max() + 1)], call)


class OwnTable:
    """A file of the user's, with the columns that could be axes and those that could be the class."""

    def __init__(
        self, table: Table, reading: dict[str, Any], target: str | None = None, notes: Sequence[str] = ()
    ) -> None:
        self._table, self._reading, self._notes = table, reading, notes
        self._numbers = [name for name in table.columns if cells.holds_numbers(table, name)]
        self._targets = [name for name in table.columns if 2 <= len(cells.categories(table, name)[1]) <= MOST_CLASSES]
        if not self._targets:
            raise ValueError(f"{table.path} has no column of 2 to {MOST_CLASSES} classes to tell apart. Add one.")
        self._target = self._targets[-1] if target is None else cells.find_column(table, target, "the target")
        if self._target not in self._targets:
            raise ValueError(
                f"The playground tells 2 to {MOST_CLASSES} classes apart, so the target cannot be {self._target!r}. "
                f"Choose from {listed(self._targets)}."
            )
        # Columns of a few values make a poor picture, so they come last.
        self._columns = sorted((name for name in self._numbers if name != self._target), key=self._targets.__contains__)
        if len(self._columns) < 2:
            raise ValueError(f"{table.path} needs two columns of numbers besides the class, {self._target!r}.")

    def describe(self) -> dict[str, Any]:
        choices = {"numbers": self._numbers, "targets": self._targets}
        return {"name": self._table.path, **choices, "columns": self._columns[:2], "target": self._target}

    def points(self, request: Request, seed: int) -> Points:
        columns = [checks.one_of("column of numbers", request.get(axis), self._numbers) for axis in ("across", "up")]
        target = checks.one_of("column of classes", request.get("target"), self._targets)
        with warnings.catch_warnings(record=True, action="always", category=DataNote) as heard:
            x, y, classes = datasets.select(self._table, columns, target, "classification", MOST_POINTS, seed)
        if len(x) < FEWEST_POINTS:
            raise ValueError(f"Only {len(x)} rows have all three columns, and the playground needs {FEWEST_POINTS}.")
        notes = [*self._notes, *(str(each.message) for each in heard)]
        if len(x) == MOST_POINTS < len(self._table):
            notes.append(f"Using {MOST_POINTS:,} rows of {len(self._table):,}, chosen at random.")
        options = "".join(f", {name}={value!r}" for name, value in self._reading.items())
        arguments = f"{self._table.path!r}, {columns!r}, {target!r}, rows={MOST_POINTS}, seed={seed}{options}"
        names = [each if isinstance(each, str) else f"{target} = {each}" for each in classes]
        points = Points(x, y, columns, names, f"rv.datasets.from_table({arguments})", True, notes)
        with np.errstate(all="ignore"):
            training = x[: points.training_rows]
            usable = (np.ptp(training, axis=0) > 0) & (np.abs(points.inputs(points.corners)) < 1e30).all(axis=0)
            usable &= np.isfinite(training.std(axis=0))
        if not usable.all():
            name = columns[usable.argmin()]
            raise ValueError(f"{name!r} is the same in every training row, or too large to scale. Choose another.")
        return points
