"""Reading the caller's arrays in place, in their own type and strides."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.code import Cell, Code
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Index, Pointer, Vector
from ranvier.ragged import Rows, values_of

# The LLVM type of each readable dtype, and the instruction that makes a float32 of it.
_CONVERSIONS: dict[np.dtype[Any], tuple[str, str]] = {
    np.dtype(np.float32): ("float", "bitcast"),
    np.dtype(np.float64): ("double", "fptrunc"),
    np.dtype(np.bool_): ("i8", "uitofp"),
    **{np.dtype(f"int{bits}"): (f"i{bits}", "sitofp") for bits in (8, 16, 32, 64)},
    **{np.dtype(f"uint{bits}"): (f"i{bits}", "uitofp") for bits in (8, 16, 32, 64)},
}
READABLE = frozenset(_CONVERSIONS)
_LINE = 64  # bytes
_HASTE = 1.2  # turns are lost at the ends of rows


class Format(NamedTuple):
    """What compiled code assumes about an array."""

    dtype: np.dtype[Any]
    packed: bool  # a row's elements are adjacent

    @staticmethod
    def of(rows: Rows) -> Format:
        array = values_of(rows)
        return Format(array.dtype, column_stride(array) == array.itemsize)


def column_stride(array: NDArray[Any]) -> int:
    """Bytes from each value of a row to the next."""
    if array.ndim > 2:
        flat = array.reshape(len(array), -1)
        if flat.ctypes.data != array.ctypes.data:
            raise ValueError("The values of a row must be evenly spaced.")
        array = flat
    return array.strides[1] if array.ndim > 1 and array.shape[1] > 1 else array.itemsize


def row_number(code: Code, order: Pointer | None, position: Index) -> Index:
    return code.load_int(code.advance(order, position, "i32"), "i32") if order else position


@dataclass(frozen=True)
class Source:
    """An array whose rows are taken by their position in `order` or, without one, as they lie."""

    code: Code
    format: Format
    origin: Pointer
    row_stride: Index  # bytes
    column_stride: Index
    order: Pointer | None
    starts: Pointer | None = None  # of ragged sequences, in an array whose rows are then their steps

    def row_at(self, position: Index) -> Pointer:
        code, row = self.code, row_number(self.code, self.order, position)
        row = code.load_int(code.advance(self.starts, row, "i64")) if self.starts else row
        return code.advance(self.origin, self.row_stride * row if row != 0 else 0, "i8")

    def element(self, row: Pointer, column: Index) -> Pointer:
        return self.code.advance(row, self.column_stride * column if column != 0 else 0, "i8")

    def read(self, row: Pointer, column: Index, count: int) -> Vector:
        """`count` elements, then zeros. Touches no other memory, since the array may end at a page boundary."""
        code = self.code
        element, conversion = _CONVERSIONS[self.format.dtype]
        vector = f"<{code.lanes} x {element}>"
        if self.format.packed and count == code.lanes:
            raw = code.compute(vector, f"load {vector}, ptr {self.element(row, column)}, align 1")
        else:
            raw = "zeroinitializer"
            for lane in range(count):
                value = code.compute(element, f"load {element}, ptr {self.element(row, column + lane)}, align 1")
                raw = code.pure(vector, f"insertelement {vector} {raw}, {element} {value}, i32 {lane}")
        return Vector(code, code.pure(code.floats, f"{conversion} {vector} {raw} to {code.floats}"))


@dataclass(frozen=True)
class RowReader:
    """Reads a block of rows, and may meanwhile prefetch those that lie `ahead` positions later."""

    source: Source
    first: Index
    ahead: Index | None
    fault: Pointer | None  # set when a value is not finite, unless that is allowed

    def within(self, number: Index, channels: int) -> RowReader:
        """Reads the steps or pixels of one row."""
        source = self.source
        stride = source.row_stride if source.starts else source.column_stride * channels
        steps = replace(source, origin=source.row_at(self.first + number), row_stride=stride, order=None, starts=None)
        return RowReader(steps, 0, None, self.fault)

    def row(self, number: Index) -> Callable[[Index, int], Vector]:
        """A function of (column, count) that reads from this row."""
        source = self.source
        row = source.row_at(self.first + number)
        later = None if self.ahead is None else source.row_at(self.first + number + self.ahead)

        def read(column: Index, count: int) -> Vector:
            lane = column if isinstance(column, int) else column.offset
            if later and lane * source.format.dtype.itemsize % _LINE == 0:
                source.code.prefetch(source.element(later, column))
            return source.read(row, column, count)

        return read

    def report_if_nan(self, probe: Vector) -> None:
        if self.fault is None:
            return
        code = probe.code
        lanes = f"i{code.lanes}"
        bits = code.pure(lanes, f"bitcast {code.flags} {probe.compare('uno', probe).mask} to {lanes}")
        with code.when(code.pure("i1", f"icmp ne {lanes} {bits}, 0")):
            code.store_int(self.fault, 1)


@dataclass(frozen=True)
class Lookahead:
    """Prefetches the next step's rows a few lines at a time, so that memory works while a long kernel computes."""

    source: Source
    positions: tuple[Index, Index]
    columns: Span
    rows_per_turn: float  # the pace that would just fetch everything

    def begin(self) -> Callable[[], None]:
        """Gives the function that writes one turn."""
        source, code, (start, stop) = self.source, self.source.code, self.positions

        # A row may start late in a line, though a very short one seldom crosses into the next.
        size, slack = source.format.dtype.itemsize, 2 * _LINE - 16
        lines = ((self.columns.stop - code.minimum(self.columns.start, self.columns.stop)) * size + slack) // _LINE
        most_lines = (self.columns.most * size + slack) // _LINE
        lines_per_turn = math.ceil(_HASTE * self.rows_per_turn * most_lines)
        position, done = Cell(code, start), Cell(code, 0)

        def fetch(row: Index, first: Index, last: Index) -> None:
            origin = source.element(source.row_at(row), self.columns.start)
            for line in code.range(first, last):
                code.prefetch(code.advance(origin, line * _LINE, "i8"))

        def whole_rows() -> None:
            first = position.get()
            position.set(last := first + -(-lines_per_turn // most_lines))
            for row in code.range(first, code.minimum(last, stop)):
                fetch(row, 0, lines)

        def part_of_a_row() -> None:
            row, first = position.get(), done.get()
            with code.when(code.less(row, stop)):
                fetch(row, first, code.minimum(first + lines_per_turn, lines))
                is_more = code.less(first + lines_per_turn, lines)
                done.set(code.select(is_more, first + lines_per_turn, 0))
                position.set(code.select(is_more, row, row + 1))

        return whole_rows if lines_per_turn >= most_lines else part_of_a_row
