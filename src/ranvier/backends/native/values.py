"""Run-time values. Arithmetic on them emits instructions."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from ranvier.backends.native.code import Code

Pointer: TypeAlias = str
Flag: TypeAlias = str


@dataclass(eq=False, slots=True)
class Int:
    """A 64-bit integer: a register, known to be a multiple of `multiple`, plus a constant.

    Keeping the constant apart lets a whole tile be addressed from one register.
    """

    code: Code
    register: str
    multiple: int = 1
    offset: int = 0

    @property
    def base(self) -> Int:
        return Int(self.code, self.register, self.multiple)

    def __str__(self) -> str:
        return self.code.pure("i64", f"add i64 {self.register}, {self.offset}") if self.offset else self.register

    def combine(self, instruction: str, other: Index, multiple: int = 1) -> Int:
        return Int(self.code, self.code.pure("i64", f"{instruction} i64 {self}, {other}"), multiple)

    def _reflected(self, instruction: str, other: int) -> Int:
        return Int(self.code, self.code.pure("i64", f"{instruction} i64 {other}, {self}"))

    def __add__(self, other: Index) -> Int:
        if isinstance(other, int):
            return Int(self.code, self.register, self.multiple, self.offset + other)
        both = self.base.combine("add", other.base, math.gcd(self.multiple, other.multiple))
        return both + (self.offset + other.offset)

    __radd__ = __add__

    def __sub__(self, other: Index) -> Int:
        return self + other * -1

    def __rsub__(self, other: int) -> Int:
        return self * -1 + other

    def __mul__(self, other: Index) -> Int:
        if isinstance(other, Int):
            return self.combine("mul", other, multiple_of(self) * multiple_of(other))
        if other == 1:
            return self
        return self.base.combine("mul", other, self.multiple * abs(other)) + self.offset * other

    __rmul__ = __mul__

    def __floordiv__(self, other: Index) -> Int:
        return self.combine("udiv", other)

    def __rfloordiv__(self, other: int) -> Int:
        return self._reflected("udiv", other)

    def __mod__(self, other: Index) -> Int:
        return self.combine("urem", other)

    def __rmod__(self, other: int) -> Int:
        return self._reflected("urem", other)

    def __and__(self, other: Index) -> Int:
        return self.combine("and", other)

    def __or__(self, other: Index) -> Int:
        return self.combine("or", other)

    def __xor__(self, other: Index) -> Int:
        return self.combine("xor", other)

    def __rshift__(self, other: Index) -> Int:
        return self.combine("lshr", other)

    def __rrshift__(self, other: int) -> Int:
        return self._reflected("lshr", other)

    def __rlshift__(self, other: int) -> Int:
        return self._reflected("shl", other)


Index: TypeAlias = Int | int


def multiple_of(index: Index) -> int:
    return abs(index) if isinstance(index, int) else math.gcd(index.multiple, index.offset)


def float_text(value: float) -> str:
    """LLVM spells a float as the bits of the double that equals it."""
    return "0x" + struct.pack(">d", ctypes.c_float(value).value).hex().upper()


@dataclass(eq=False, slots=True)
class Vector:
    """float32 lanes.

    A product that is added to something becomes one fused multiply-add here, rather than at LLVM's discretion, so
    that a formula rounds the same way in whatever code surrounds it.
    """

    code: Code
    register: str
    factors: tuple[Vector, Vector] | None = field(default=None, kw_only=True)
    mask: str | None = field(default=None, kw_only=True)  # of a comparison's result

    def __str__(self) -> str:
        return f"{self.code.floats} {self.register}"

    def rounded(self) -> Vector:
        """The same value as if it had been stored and loaded."""
        return Vector(self.code, self.register, mask=self.mask)

    def _lift(self, other: Lanes) -> Vector:
        return other if isinstance(other, Vector) else self.code.constant(other)

    def _make(self, text: str) -> Vector:
        return Vector(self.code, self.code.pure(self.code.floats, text))

    def intrinsic(self, name: str, *others: Vector) -> Vector:
        floats = self.code.floats
        function = f"{floats} @llvm.{name}.v{self.code.lanes}f32"
        self.code.declare(f"{function}({', '.join([floats] * (1 + len(others)))})")
        return self._make(f"call {function}({', '.join(map(str, (self, *others)))})")

    def multiply_add(self, factor: Vector, addend: Vector) -> Vector:
        return self.intrinsic("fmuladd", factor, addend)

    def __add__(self, other: Lanes) -> Vector:
        other = self._lift(other)
        for product, addend in ((self, other), (other, self)):
            if product.factors:
                return product.factors[0].multiply_add(product.factors[1], addend)
        return self._make(f"fadd {self}, {other.register}")

    __radd__ = __add__

    def __sub__(self, other: Lanes) -> Vector:
        return self + -other

    def __rsub__(self, other: float) -> Vector:
        return -self + other

    def __neg__(self) -> Vector:
        factors = self.factors and (-self.factors[0].rounded(), self.factors[1])
        return Vector(self.code, self._make(f"fneg {self}").register, factors=factors)

    def __mul__(self, other: Lanes) -> Vector:
        other = self._lift(other)
        return Vector(self.code, self._make(f"fmul {self}, {other.register}").register, factors=(self, other))

    __rmul__ = __mul__

    def __truediv__(self, other: Lanes) -> Vector:
        return self._make(f"fdiv {self}, {self._lift(other).register}")

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs")

    def compare(self, predicate: str, other: Lanes) -> Vector:
        """1 or 0 in each lane."""
        mask = self.code.pure(self.code.flags, f"fcmp {predicate} {self}, {self._lift(other).register}")
        return Vector(self.code, self._select(mask, 1.0, 0.0).register, mask=mask)

    def __lt__(self, other: Lanes) -> Vector:
        return self.compare("olt", other)

    def __gt__(self, other: Lanes) -> Vector:
        return self.compare("ogt", other)

    def _select(self, mask: str | None, yes: Lanes, no: Lanes) -> Vector:
        return self._make(f"select {self.code.flags} {mask}, {self._lift(yes)}, {self._lift(no)}")

    def choose(self, yes: Lanes, no: Lanes) -> Vector:
        """`yes` in the lanes that are not zero, and `no` in the others."""
        return self._select(self.mask or self.compare("une", 0.0).mask, yes, no)

    def first(self, count: int, others: float) -> Vector:
        """The first `count` lanes, and a constant in the rest."""
        return self if count >= self.code.lanes else (self.code.count_from(0).converted() < count).choose(self, others)

    def maximum(self, other: Lanes) -> Vector:
        return (self < other).choose(other, self)

    def minimum(self, other: Lanes) -> Vector:
        return (self > other).choose(other, self)

    def shuffle(self, other: Vector, lanes: Sequence[int]) -> Vector:
        """Pick from this vector's lanes followed by `other`'s."""
        picks = ", ".join(f"i32 {lane}" for lane in lanes)
        return self._make(f"shufflevector {self}, {other}, {self.code.words} <{picks}>")

    def bits(self) -> Words:
        return Words(self.code, self.code.pure(self.code.words, f"bitcast {self} to {self.code.words}"))


Lanes: TypeAlias = Vector | float


@dataclass(eq=False, slots=True)
class Words:
    """32-bit integer lanes, which wrap."""

    code: Code
    register: str

    def __str__(self) -> str:
        return f"{self.code.words} {self.register}"

    def combine(self, instruction: str, other: Words | Index) -> Words:
        other = other if isinstance(other, Words) else self.code.word(other)
        return Words(self.code, self.code.pure(self.code.words, f"{instruction} {self}, {other.register}"))

    def __add__(self, other: Words | Index) -> Words:
        return self.combine("add", other)

    def __mul__(self, other: int) -> Words:
        return self.combine("mul", other)

    def __and__(self, other: int) -> Words:
        return self.combine("and", other)

    def __xor__(self, other: Words | Index) -> Words:
        return self.combine("xor", other)

    def __lshift__(self, other: int) -> Words:
        return self.combine("shl", other)

    def __rshift__(self, other: int) -> Words:
        return self.combine("lshr", other)

    def _cast(self, instruction: str) -> Vector:
        return Vector(self.code, self.code.pure(self.code.floats, f"{instruction} {self} to {self.code.floats}"))

    def reinterpreted(self) -> Vector:
        return self._cast("bitcast")

    def converted(self) -> Vector:
        return self._cast("sitofp")
