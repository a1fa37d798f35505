"""Where a matrix's elements lie in memory.

Every matrix is stored as *panels*: 16 columns (one cache line) wide, and as tall as the matrix. So a product reads
its operands in order, and threads that split either rows or columns never share a line. Lanes past the width hold
anything at all, NaN included, and nothing may let them reach a result.

Feature maps are a matrix with a row for each pixel of each image. One of a few channels is *packed*: it has no padding.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.code import Code
from ranvier.backends.native.values import Index, Pointer, Vector
from ranvier.graph import Shape

PANEL = 16
MOST_PACKED = 8  # channels


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def near_equal_size(count: int, most: int) -> int:
    """Of the fewest groups of at most `most` that hold `count`."""
    return -(-count // -(-count // most))


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Floats that start on a pair of cache lines, which is what processors fetch at once."""
    memory = np.zeros(size + 2 * PANEL, np.float32)
    start = -memory.ctypes.data % 128 // 4
    return memory[start : start + size]


@dataclass(frozen=True)
class Axis:
    """Floats from one index to the next (0 broadcasts) and, if the axis is cut into panels, from one to the next."""

    stride: int
    panel_stride: int | None = None

    @overload
    def offset(self, index: int) -> int: ...
    @overload
    def offset(self, index: Index) -> Index: ...
    def offset(self, index: Index) -> Index:
        """A constant added to a run-time index that does not start a panel must stay within that panel."""
        if self.panel_stride is None:
            return index * self.stride if self.stride else 0
        if isinstance(index, int):
            return index // PANEL * self.panel_stride + index % PANEL * self.stride
        base = index.base
        if base.multiple % PANEL == 0:
            return base * (self.panel_stride // PANEL) + self.offset(index.offset)
        return base // PANEL * self.panel_stride + base % PANEL * self.stride + self.offset(index.offset)


@dataclass(frozen=True)
class Folded:
    """An index that runs along `inner` for `length` steps, then takes a step along `outer`, as pixels do in lines."""

    length: int
    inner: AnyAxis
    outer: AnyAxis

    @overload
    def offset(self, index: int) -> int: ...
    @overload
    def offset(self, index: Index) -> Index: ...
    def offset(self, index: Index) -> Index:
        if self.length == 1:
            return self.outer.offset(index)
        within = 0 if isinstance(index, int) else math.gcd(index.multiple, self.length)
        if isinstance(index, int) or not 0 <= index.offset < within or not is_even(self.inner):
            return self.outer.offset(index // self.length) + self.inner.offset(index % self.length)
        # The constant cannot lead to another line, so it can stay apart.
        return self.outer.offset(index.base // self.length) + self.inner.offset(index.base % self.length + index.offset)


@dataclass(frozen=True)
class Listed:
    """An index that `find` turns, at run time, into one along another axis."""

    find: Callable[[Index], Index]
    axis: AnyAxis

    def offset(self, index: Index) -> Any:
        return self.axis.offset(self.find(index))


AnyAxis: TypeAlias = Axis | Folded | Listed


def is_even(axis: AnyAxis) -> bool:
    return isinstance(axis, Axis) and axis.panel_stride is None


@dataclass(frozen=True)
class Layout:
    rows: Axis
    columns: Axis
    size: int  # floats, including what a tile may read past the last row
    width: int | None = None  # of packed rows

    @staticmethod
    def of(shape: Shape, batch_rows: int | None = None) -> Layout:
        """For one value of `shape`, or for one in each of `batch_rows` rows."""
        if not shape:
            return Layout(Axis(1 if batch_rows else 0), Axis(0), round_up(batch_rows or 0, PANEL) + PANEL)
        if len(shape) == 1 and not batch_rows:
            return Layout(Axis(0), Axis(1), round_up(shape[0], PANEL))
        rows = (batch_rows or 1) * math.prod(shape[:-1])
        if batch_rows and len(shape) > 1 and shape[-1] <= MOST_PACKED:
            return Layout(Axis(shape[-1]), Axis(1), round_up(rows * shape[-1], PANEL) + PANEL * PANEL, shape[-1])
        # An odd number of lines, so that one row's panels do not crowd into a few cache sets.
        panel_stride = (rows | 1) * PANEL
        return Layout(Axis(PANEL), Axis(1, panel_stride), -(-shape[-1] // PANEL) * panel_stride + PANEL * PANEL)


@dataclass(frozen=True)
class View:
    """`view[row, column]` is the vector of columns that starts there."""

    code: Code
    origin: Pointer
    rows: AnyAxis
    columns: AnyAxis
    width: int | None = None  # where a store must stop, because the next row begins

    @staticmethod
    def of(code: Code, origin: Pointer, layout: Layout) -> View:
        return View(code, origin, layout.rows, layout.columns, layout.width)

    def address(self, row: Index, column: Index) -> Pointer:
        offsets = self.rows.offset(row), self.columns.offset(column)
        return self.code.advance(self.origin, offsets[0] + offsets[1])

    def __getitem__(self, at: tuple[Index, Index]) -> Vector:
        return self.code.load(self.address(*at))

    def __setitem__(self, at: tuple[Index, Index], value: Vector) -> None:
        lanes = min(self.code.lanes, self.width - at[1]) if self.width and isinstance(at[1], int) else None
        self.code.store(self.address(*at), value, lanes)

    def splat(self, row: Index, column: Index) -> Vector:
        """One element in every lane."""
        return self.code.load_splat(self.address(row, column))

    def starting_at(self, row: Index, column: Index = 0) -> View:
        return replace(self, origin=self.address(row, column))

    def at(self, row: Index, panel: Index, lane: Index) -> View:
        """Starting within a panel, which spares a run-time lane the work of finding one."""
        width = self.width - lane if self.width and isinstance(lane, int) else None
        return replace(self, origin=self.code.advance(self.address(row, panel), lane), width=width)

    def transposed(self) -> View:
        """For reading single elements only."""
        return replace(self, rows=self.columns, columns=self.rows)
