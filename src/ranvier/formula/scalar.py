"""The symbolic number that stands in for a formula's arguments while it is traced."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any, NoReturn, TypeAlias

import numpy as np

# What every operation means. A back end must implement these, except for those in `rules.DEFINITIONS`.
MEANINGS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "negative": np.negative,
    "abs": np.abs,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "sin": np.sin,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "less": lambda a, b: np.less(a, b) * 1.0,
    "less_equal": lambda a, b: np.less_equal(a, b) * 1.0,
    "equal": lambda a, b: np.equal(a, b) * 1.0,
    "where": lambda condition, yes, no: np.where(condition != 0, yes, no),
}
_NEUTRAL = {"add": 0.0, "subtract": 0.0, "multiply": 1.0, "divide": 1.0}


class Scalar:
    """A node of an expression. Arithmetic and comparisons build more nodes; a comparison gives 1 or 0."""

    __slots__ = ("operands", "operation", "value")
    __array_ufunc__ = None  # makes `np.float32(2) * x` defer to us, and `np.exp(x)` fail at once
    __hash__ = object.__hash__

    def __init__(self, operation: str, operands: tuple[Scalar, ...] = (), value: Any = None) -> None:
        self.operation, self.operands, self.value = operation, operands, value

    def __add__(self, other: Number) -> Scalar:
        return call("add", self, other)

    def __radd__(self, other: Number) -> Scalar:
        return call("add", other, self)

    def __sub__(self, other: Number) -> Scalar:
        return call("subtract", self, other)

    def __rsub__(self, other: Number) -> Scalar:
        return call("subtract", other, self)

    def __mul__(self, other: Number) -> Scalar:
        return call("multiply", self, other)

    def __rmul__(self, other: Number) -> Scalar:
        return call("multiply", other, self)

    def __truediv__(self, other: Number) -> Scalar:
        return call("divide", self, other)

    def __rtruediv__(self, other: Number) -> Scalar:
        return call("divide", other, self)

    def __neg__(self) -> Scalar:
        return call("negative", self)

    def __pos__(self) -> Scalar:
        return self

    def __and__(self, other: Number) -> Scalar:
        return call("where", self, lift(other) != 0, 0)

    def __or__(self, other: Number) -> Scalar:
        return call("where", self, 1, lift(other) != 0)

    def __abs__(self) -> Scalar:
        return call("abs", self)

    def __pow__(self, exponent: Number) -> Scalar:
        exponent = lift(exponent)
        if exponent.is_constant(0.5):
            return call("sqrt", self)
        if exponent.operation == "constant" and exponent.value.is_integer():
            return self._whole_power(int(exponent.value))
        return call("power", self, exponent)

    def __rpow__(self, base: Number) -> Scalar:
        return call("power", base, self)

    def _whole_power(self, exponent: int) -> Scalar:
        """By multiplication, which is exact for small powers and works for a negative base."""
        if exponent < 0:
            return 1 / self._whole_power(-exponent)
        if exponent == 0:
            return lift(1)
        half = self._whole_power(exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __lt__(self, other: Number) -> Scalar:
        return call("less", self, other)

    def __le__(self, other: Number) -> Scalar:
        return call("less_equal", self, other)

    def __gt__(self, other: Number) -> Scalar:
        return call("less", other, self)

    def __ge__(self, other: Number) -> Scalar:
        return call("less_equal", other, self)

    def __eq__(self, other: Number) -> Scalar:  # type: ignore[override]
        return call("equal", self, other)

    def __ne__(self, other: Number) -> Scalar:  # type: ignore[override]
        return 1 - call("equal", self, other)

    def __bool__(self) -> NoReturn:
        raise TypeError("it branches on a value (if, and, or, max, min); use ops.where, ops.maximum or ops.minimum")

    def is_constant(self, value: float) -> bool:
        return self.operation == "constant" and bool(self.value == value)


Number: TypeAlias = Scalar | float


def argument(key: Hashable) -> Scalar:
    """An unknown, told apart from others by `key`."""
    return Scalar("argument", value=key)


def lift(number: object) -> Scalar:
    if isinstance(number, Scalar):
        return number
    if isinstance(number, Real):
        return Scalar("constant", value=float(number))
    raise TypeError(f"a formula works on single numbers, not on {type(number).__name__}")


def call(operation: str, *numbers: Number) -> Scalar:
    """Build one operation, folding constants and dropping additions of 0 and multiplications by 1."""
    operands = tuple(map(lift, numbers))
    if operation in MEANINGS and all(operand.operation == "constant" for operand in operands):
        with np.errstate(all="ignore"):
            return lift(float(MEANINGS[operation](*(operand.value for operand in operands))))
    if operation in _NEUTRAL:
        if operands[1].is_constant(_NEUTRAL[operation]):
            return operands[0]
        if operation in ("add", "multiply") and operands[0].is_constant(_NEUTRAL[operation]):
            return operands[1]
    return Scalar(operation, operands)
