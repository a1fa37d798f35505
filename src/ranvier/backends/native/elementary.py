"""The operations of a formula, on vectors.

LLVM would compute exp, log and the like by one library call a lane, so they are approximated here, to within a few
units in the last place. The coefficients are minimax or Chebyshev fits, lowest power first. NaN always comes through.
"""

import math
import operator
from collections.abc import Callable, Sequence

from ranvier.backends.native.values import Vector

_ROUNDER = 1.5 * 2**23  # adding this leaves the nearest integer in the low bits
_LOG_2 = (0.693359375, -2.12194440e-4)  # parts short enough to be multiplied by an integer exactly
_PI = (3.140625, 9.67502593994140625e-4, 1.509957990978376432e-7)
_EXP = (1.0, 1.0, 0.5, 0.16666577, 0.04166655463, 0.00836317763, 0.001392618181)
_ATANH = (2 / 3, 2 / 5, 2 / 7, 2 / 9)
_SIN = (1.0, -0.1666665795, 0.008333050171, -0.0001980901741, 2.605107634e-06)
_TANH = (
    (1.0, 0.1338102491, 0.003495587304, 2.060907001e-05, 1.335464638e-08),
    (1.0, 0.467143405, 0.02587697897, 0.0003285633529, 7.776551722e-07),
)
_ERF = (
    (1.128379139, 0.1935458894, 0.05310186134, 0.003883381997, 0.0002845671965, 1.986781322e-06),
    (1.0, 0.5048581338, 0.1153503479, 0.01520732569, 0.001185581248, 3.7420233e-05),
)


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    result = x.code.constant(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result


def _remainder(x: Vector, period: Sequence[float], bias: int = 0) -> tuple[Vector, Vector]:
    """x less the nearest multiple n of the period; and a float whose low bits hold n + bias."""
    counted = x * (1 / sum(period)) + (_ROUNDER + bias)
    n = counted - (_ROUNDER + bias)
    for part in period:
        x = n * -part + x
    return x, counted


def floor(x: Vector) -> Vector:
    shift = (x < 0.0).choose(-(2.0**23), 2.0**23)  # floats from here on have no fraction
    nearest = (x.rounded() + shift) - shift
    return (abs(x) < 2.0**23).choose(nearest - (nearest > x), x)


def exp(x: Vector) -> Vector:
    """Overflows from 88.4, a little before float32 must."""
    # At these bounds the power of two has the exponent of zero, or of infinity.
    reduced, counted = _remainder(x.maximum(-88.0).minimum(88.8), _LOG_2, bias=127)
    return (_polynomial(reduced, _EXP) * (counted.bits() << 23).reinterpreted()).rounded()


def log(x: Vector) -> Vector:
    """x = 2^n * m with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1))."""
    root_half = 0x3F3504F3
    shifted = x.bits() + -root_half
    n = shifted.combine("ashr", 23).converted()
    m = ((shifted & 0x7FFFFF) + root_half).reinterpreted()
    s = (m - 1.0) / (m + 1.0)
    square = s * s
    result = n * _LOG_2[0] + (n * _LOG_2[1] + ((s * square) * _polynomial(square, _ATANH) + (s + s)))
    result = (x > 0.0).choose(result, x.compare("oeq", 0.0).choose(-math.inf, math.nan))
    return (x < math.inf).choose(result, x)


def sin(x: Vector) -> Vector:
    reduced, counted = _remainder(x, _PI)
    reduced = reduced.maximum(-2.0).minimum(2.0)  # only beyond the range in which floats can tell turns apart
    return ((reduced * _polynomial(reduced * reduced, _SIN)).bits() ^ (counted.bits() << 31)).reinterpreted()


def _saturating(x: Vector, limit: float, coefficients: Sequence[Sequence[float]]) -> Vector:
    """An odd rational function that stays within [-1, 1], and is exactly -1 or 1 past the limit."""
    near = x.maximum(-limit).minimum(limit)
    above, below = (_polynomial(near * near, part) for part in coefficients)
    return (abs(x) > limit).choose(x, near * above / below).maximum(-1.0).minimum(1.0)


OPERATIONS: dict[str, Callable[..., Vector]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "abs": abs,
    "floor": floor,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "exp": exp,
    "log": log,
    "tanh": lambda x: _saturating(x, 9.0, _TANH),
    "erf": lambda x: _saturating(x, 4.0, _ERF),
    "sin": sin,
    "maximum": Vector.maximum,
    "minimum": Vector.minimum,
    "less": operator.lt,
    "less_equal": lambda a, b: a.compare("ole", b),
    "equal": lambda a, b: a.compare("oeq", b),
    "where": Vector.choose,
}
LONG = frozenset({"exp", "log", "tanh", "erf", "sin"})  # tens of instructions each
