"""A formula's operations. Those on weights alone are worked out now, so a runtime can fold the rest into a product."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.onnx.tensors import CONSTANT, Tensor, as_tensor, op, where
from ranvier.formula import Formula
from ranvier.formula.scalar import MEANINGS

Value: TypeAlias = Tensor | NDArray[np.float32]


def as_floats(value: Value) -> Tensor:
    """A comparison stays boolean until something needs it as a number."""
    return as_tensor(value, np.float32).astype(np.float32)


def _subtract(a: Tensor, b: Tensor) -> Tensor:
    """Runtimes fold an addition into a convolution, but not a subtraction."""
    return a + -b.attributes["value"] if b.kind == CONSTANT else a - b


_OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "add": Tensor.__add__,
    "subtract": _subtract,
    "multiply": Tensor.__mul__,
    "divide": Tensor.__truediv__,
    "negative": partial(op, "Neg"),
    **{name: partial(op, name.title()) for name in ("abs", "floor", "sqrt", "exp", "log", "tanh", "erf", "sin")},
    "maximum": Tensor.at_least,
    "minimum": Tensor.at_most,
    "less": Tensor.__lt__,
    "less_equal": Tensor.__le__,
    "equal": lambda a, b: ~a.is_nan() if a is b else a.equals(b),
}


def _operate(name: str, may_be_missing: bool, *values: Value) -> Value:
    if not any(isinstance(value, Tensor) for value in values):
        with np.errstate(all="ignore"):
            return np.asarray(MEANINGS[name](*values), np.float32)
    first, last = values[0], values[-1]
    if name == "where":
        is_boolean = isinstance(first, Tensor) and first.dtype == bool
        return where(as_tensor(first, bool) if is_boolean else ~as_floats(first).equals(0), *map(as_floats, values[1:]))
    if name == "maximum" and not may_be_missing and isinstance(last, np.ndarray) and not last.ndim and last == 0:
        return op("Relu", as_floats(first))  # which is quicker, but may lose a NaN
    return _OPERATIONS[name](*map(as_floats, values))


def emit(formula: Formula, arguments: Sequence[Value], may_be_missing: bool = False) -> list[Value]:
    operations = {name: partial(_operate, name, may_be_missing) for name in MEANINGS}
    return formula.emit(arguments, lambda number: np.asarray(number, np.float32), operations)
