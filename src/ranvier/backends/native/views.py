"""Where a matrix's elements lie in memory.

Every matrix is stored as *panels*: 16 columns (one cache line) wide, and as tall as the matrix. So a product reads
its operands in order, and threads that split either rows or columns never share a line. Lanes past the width hold
anything at all, NaN included, and nothing may let them reach a result.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.code import Code
from ranvier.backends.native.values import Index, Pointer, Vector
from ranvier.graph import Shape

PANEL = 16


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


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
class Layout:
    rows: Axis
    columns: Axis
    size: int  # floats, including what a tile may read past the last row

    @staticmethod
    def of(shape: Shape, batch_rows: int | None = None) -> Layout:
        """For one value of `shape`, or for one in each of `batch_rows` rows."""
        if not shape:
            return Layout(Axis(1 if batch_rows else 0), Axis(0), round_up(batch_rows or 0, PANEL) + PANEL)
        if len(shape) == 1 and not batch_rows:
            return Layout(Axis(0), Axis(1), round_up(shape[0], PANEL))
        # An odd number of lines, so that one row's panels do not crowd into a few cache sets.
        panel_stride = ((batch_rows or shape[0]) | 1) * PANEL
        return Layout(Axis(PANEL), Axis(1, panel_stride), -(-shape[-1] // PANEL) * panel_stride + PANEL * PANEL)


@dataclass(frozen=True)
class View:
    """`view[row, column]` is the vector of columns that starts there."""

    code: Code
    origin: Pointer
    rows: Axis
    columns: Axis

    def address(self, row: Index, column: Index) -> Pointer:
        offsets = self.rows.offset(row), self.columns.offset(column)
        return self.code.advance(self.origin, offsets[0] + offsets[1])

    def __getitem__(self, at: tuple[Index, Index]) -> Vector:
        return self.code.load(self.address(*at))

    def __setitem__(self, at: tuple[Index, Index], value: Vector) -> None:
        self.code.store(self.address(*at), value)

    def splat(self, row: Index, column: Index) -> Vector:
        """One element in every lane."""
        return self.code.load_splat(self.address(row, column))

    def starting_at(self, row: Index, column: Index = 0) -> View:
        return replace(self, origin=self.address(row, column))

    def transposed(self) -> View:
        """For reading single elements only."""
        return replace(self, rows=self.columns, columns=self.rows)
