"""Activations. Any formula of one number is one; softmax alone looks at the whole row."""

import math
from collections.abc import Callable

from ranvier import checks
from ranvier.formula import Formula, FormulaError, Number, Scalar, ops, trace
from ranvier.graph import Node, apply, reduce

ActivationLike = str | Callable[[Scalar], Number]

FORMULAS: dict[str, Callable[[Scalar], Number]] = {
    "linear": lambda x: x,
    "step": lambda x: x > 0,
    "sigmoid": ops.sigmoid,
    "tanh": ops.tanh,
    "relu": lambda x: ops.maximum(x, 0),
    "leaky_relu": lambda x: ops.maximum(x, 0.01 * x),
    "gelu": lambda x: x * (0.5 + 0.5 * ops.erf(x * math.sqrt(0.5))),
}
NAMES = (*FORMULAS, "softmax")


def resolve(activation: ActivationLike) -> str | Formula:
    """A known name, or the user's function as data."""
    if not callable(activation):
        return checks.one_of("activation", activation, NAMES)
    formula = trace(activation, 1, f"the activation {getattr(activation, '__name__', '')}".strip())
    if len(formula.results) != 1:
        raise FormulaError(f"An activation must return one number, not {len(formula.results)}.")
    # Known by name, a loss can see that it would apply the same function again.
    return "sigmoid" if formula == trace(ops.sigmoid, 1) else formula


def as_function(activation: ActivationLike) -> Callable[[Scalar], Number]:
    return FORMULAS[activation] if isinstance(activation, str) else activation


def activate(activation: ActivationLike, x: Node) -> Node:
    if activation != "softmax":
        return apply(as_function(activation), x)
    if x.shape[-1] == 1:
        raise ValueError("softmax of a single unit is always 1. Use 'sigmoid', or a unit for each class.")
    _, powers = shifted_powers(x)
    return apply(lambda power, total: power / total, powers, reduce(powers, "features"))


def shifted_powers(logits: Node) -> tuple[Node, Node]:
    """Each row's largest logit, and exp(logit - largest), which cannot overflow."""
    largest = reduce(logits, "features", "max")
    return largest, apply(lambda logit, largest: ops.exp(logit - ops.stop_gradient(largest)), logits, largest)


def is_rectifier(activation: ActivationLike) -> bool:
    """Whether it passes large inputs and blocks most of negative ones, as ReLU does."""
    if activation == "softmax":
        return False
    formula = trace(as_function(activation), 1)
    low, high = formula.evaluate(-20.0), formula.evaluate(20.0)
    return bool(high > 10 and abs(low) < high / 2)
