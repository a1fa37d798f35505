"""Functions for writing formulas: `def swish(x): return x * ops.sigmoid(x)`.

Formulas may also use `+ - * / **`, `abs` and comparisons, which give 1 or 0.
"""

import math

from ranvier.formula.scalar import Number, Scalar, call


def floor(x: Number) -> Scalar:
    return call("floor", x)


def sqrt(x: Number) -> Scalar:
    return call("sqrt", x)


def exp(x: Number) -> Scalar:
    return call("exp", x)


def expm1(x: Number) -> Scalar:
    """exp(x) - 1, accurate near zero."""
    return tanh(x / 2) * (exp(x) + 1)


def log(x: Number) -> Scalar:
    return call("log", x)


def log1p(x: Number) -> Scalar:
    """log(1 + x), accurate near zero."""
    return call("log1p", x)


def sin(x: Number) -> Scalar:
    return call("sin", x)


def cos(x: Number) -> Scalar:
    return sin(x + math.pi / 2)


def tanh(x: Number) -> Scalar:
    return call("tanh", x)


def erf(x: Number) -> Scalar:
    return call("erf", x)


def sigmoid(x: Number) -> Scalar:
    """1 / (1 + exp(-x))"""
    return call("sigmoid", x)


def softplus(x: Number) -> Scalar:
    """log(1 + exp(x)), without overflow."""
    return call("softplus", x)


def maximum(a: Number, b: Number) -> Scalar:
    """The larger. A NaN in `a` comes through; at a tie the gradient goes to `b`."""
    return call("maximum", a, b)


def minimum(a: Number, b: Number) -> Scalar:
    """The smaller. A NaN in `a` comes through; at a tie the gradient goes to `b`."""
    return call("minimum", a, b)


def clip(x: Number, low: Number, high: Number) -> Scalar:
    return minimum(maximum(x, low), high)


def blend(old: Scalar, new: Number, decay: Number) -> Scalar:
    """One step of a running mean, which keeps `decay` of the old value."""
    return decay * old + (1 - decay) * new


def sign(x: Number) -> Scalar:
    """-1, 0 or 1."""
    return where(x > 0, 1, where(x < 0, -1, 0))


def where(condition: Number, yes: Number, no: Number) -> Scalar:
    """`yes` where `condition` is not zero, otherwise `no`. The other branch affects neither value nor gradient."""
    return call("where", condition, yes, no)


def stop_gradient(x: Number) -> Scalar:
    """`x`, with a derivative of zero."""
    return call("stop_gradient", x)
