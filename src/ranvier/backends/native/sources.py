"""Reading the caller's arrays in place, in their own type and strides."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.code import Code
from ranvier.backends.native.values import Index, Int, Pointer, Vector

# The LLVM type of each readable dtype, and the instruction that makes a float32 of it.
_CONVERSIONS: dict[np.dtype[Any], tuple[str, str]] = {
    np.dtype(np.float32): ("float", "bitcast"),
    np.dtype(np.float64): ("double", "fptrunc"),
    np.dtype(np.bool_): ("i8", "uitofp"),
    **{np.dtype(f"int{bits}"): (f"i{bits}", "sitofp") for bits in (8, 16, 32, 64)},
    **{np.dtype(f"uint{bits}"): (f"i{bits}", "uitofp") for bits in (8, 16, 32, 64)},
}
READABLE = frozenset(_CONVERSIONS)


class Format(NamedTuple):
    """What compiled code assumes about an array."""

    dtype: np.dtype[Any]
    packed: bool  # a row's elements are adjacent

    @staticmethod
    def of(array: NDArray[Any]) -> Format:
        return Format(array.dtype, array.ndim == 1 or array.shape[1] == 1 or array.strides[1] == array.itemsize)


@dataclass(frozen=True)
class Source:
    code: Code
    format: Format
    origin: Pointer
    row_stride: Int  # bytes
    column_stride: Index

    def address(self, row: Index, column: Index = 0) -> Pointer:
        start = self.code.advance(self.origin, self.row_stride * row, "i8")
        return self.code.advance(start, self.column_stride * column, "i8")

    def read(self, row: Index, column: Index, count: int) -> Vector:
        """`count` elements, then zeros. Touches no other memory, since the array may end at a page boundary."""
        code = self.code
        element, conversion = _CONVERSIONS[self.format.dtype]
        vector = f"<{code.lanes} x {element}>"
        if self.format.packed and count == code.lanes:
            raw = code.compute(vector, f"load {vector}, ptr {self.address(row, column)}, align 1")
        else:
            raw = "zeroinitializer"
            for lane in range(count):
                value = code.compute(element, f"load {element}, ptr {self.address(row, column + lane)}, align 1")
                raw = code.pure(vector, f"insertelement {vector} {raw}, {element} {value}, i32 {lane}")
        return Vector(code, code.pure(code.floats, f"{conversion} {vector} {raw} to {code.floats}"))
