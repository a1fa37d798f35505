"""The derivative of each operation, and the definitions of those that are built from others."""

import math
from collections.abc import Callable

from ranvier.formula import ops
from ranvier.formula.scalar import Scalar


def _log1p(x: Scalar) -> Scalar:
    rounded = 1 + x
    return ops.log(rounded) + ops.where(abs(x) < 1, (x - (rounded - 1)) / rounded, 0)


def _scaled(change: Scalar, slope: Scalar) -> Scalar:
    """For a slope that is infinite at 0, where `sqrt(maximum(x, 0))` rests for every negative x."""
    return ops.where(change == 0, 0, change * slope)


# These stay whole until a back end emits them, because their own derivatives are cheaper or more stable than
# the derivatives of their definitions.
DEFINITIONS: dict[str, Callable[..., Scalar]] = {
    "sigmoid": lambda x: 1 / (1 + ops.exp(-x)),
    "softplus": lambda x: ops.maximum(x, 0) + _log1p(ops.exp(-abs(x))),
    "log1p": _log1p,
    "power": lambda base, exponent: ops.where(exponent == 0, 1, ops.exp(exponent * ops.log(base))),
    "stop_gradient": lambda x: x,
}

# For each operand: (its change d, the result y, *the operands) -> the change of the result, or None for no change.
# Rules use y where they can, so that a layer need keep only its output for the backward pass.
DERIVATIVES: dict[str, tuple[Callable[..., Scalar] | None, ...]] = {
    "add": (lambda d, y, a, b: d, lambda d, y, a, b: d),
    "subtract": (lambda d, y, a, b: d, lambda d, y, a, b: -d),
    "multiply": (lambda d, y, a, b: d * b, lambda d, y, a, b: d * a),
    "divide": (lambda d, y, a, b: d / b, lambda d, y, a, b: -d * y / b),
    "power": (
        lambda d, y, a, b: _scaled(d, b * a ** (b - 1)),
        lambda d, y, a, b: ops.where(a == 0, 0, d * y * ops.log(a)),
    ),
    "negative": (lambda d, y, x: -d,),
    "abs": (lambda d, y, x: d * ops.sign(x),),
    "sqrt": (lambda d, y, x: _scaled(d, 0.5 / y),),
    "exp": (lambda d, y, x: d * y,),
    "log": (lambda d, y, x: d / x,),
    "log1p": (lambda d, y, x: d / (1 + x),),
    "tanh": (lambda d, y, x: d * (1 - y * y),),
    "erf": (lambda d, y, x: d * (2 / math.sqrt(math.pi) * ops.exp(-x * x)),),
    "sin": (lambda d, y, x: d * ops.cos(x),),
    "sigmoid": (lambda d, y, x: d * (y * (1 - y)),),
    "softplus": (lambda d, y, x: d * ops.sigmoid(x),),
    "maximum": (lambda d, y, a, b: ops.where(y > b, d, 0), lambda d, y, a, b: ops.where(y > b, 0, d)),
    "minimum": (lambda d, y, a, b: ops.where(y < b, d, 0), lambda d, y, a, b: ops.where(y < b, 0, d)),
    "where": (None, lambda d, y, c, a, b: ops.where(c, d, 0), lambda d, y, c, a, b: ops.where(c, 0, d)),
    "floor": (None,),
    "less": (None, None),
    "less_equal": (None, None),
    "equal": (None, None),
    "stop_gradient": (None,),
}
