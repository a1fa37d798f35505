"""Formulas and matrix products."""

import operator
from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ranvier.formula import Formula
from ranvier.graph import Form

# Left to itself, a recent GPU multiplies in TensorFloat-32, which keeps 10 bits of each factor.
PRECISION = lax.Precision.HIGHEST


def _as_number(comparison: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda a, b: comparison(a, b).astype(jnp.float32)


_OPERATIONS: dict[str, Callable[..., Array]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "abs": lax.abs,
    "floor": lax.floor,
    "sqrt": lax.sqrt,
    "exp": lax.exp,
    "log": lax.log,
    "tanh": lax.tanh,
    "erf": lax.erf,
    "sin": lax.sin,
    "maximum": lambda a, b: jnp.where(a < b, b, a),  # unlike JAX's own, they pass over a NaN in b
    "minimum": lambda a, b: jnp.where(a > b, b, a),
    "less": _as_number(operator.lt),
    "less_equal": _as_number(operator.le),
    "equal": _as_number(operator.eq),
    "where": lambda condition, yes, no: jnp.where(condition != 0, yes, no),
    # XLA would simplify (1 + x) - 1 in the definitions of these, and lose their accuracy near 0.
    "log1p": lax.log1p,
    "softplus": lambda x: jnp.logaddexp(x, 0),
}


def _constant(value: float) -> Array:
    with np.errstate(over="ignore"):
        return jnp.asarray(np.float32(value))


def evaluate(formula: Formula, arguments: Sequence[Array]) -> list[Array]:
    return formula.emit(arguments, _constant, _OPERATIONS)


def multiply(form: Form, a: Array, b: Array) -> Array:
    """All of a's axes but the last are its rows."""
    rows, last = tuple(range(a.ndim - 1)), (a.ndim - 1,)
    axes = {Form.PLAIN: (last, (0,)), Form.TRANSPOSED: (last, (1,)), Form.OUTER: (rows, rows)}[form]
    return lax.dot_general(a, b, (axes, ((), ())), PRECISION)
