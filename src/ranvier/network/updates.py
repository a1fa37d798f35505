"""From the loss's gradients to new weights: penalties, clipping and the optimizer's rule, as nodes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ranvier.formula import Formula, Scalar, ops
from ranvier.graph import Node, Setting, Variable, apply, apply_many, total
from ranvier.layers import Parameter
from ranvier.optimizers import Optimizer

STEP, RATE = Setting("step"), Setting("learning_rate")
_L1, _L2, _DECAY = Setting("l1"), Setting("l2"), Setting("weight_decay")
_CLIP_NORM, _CLIP_VALUE = Setting("clip_norm"), Setting("clip_value")


@dataclass(frozen=True)
class Updater:
    optimizer: Optimizer
    l1: float
    l2: float

    @cached_property
    def rule(self) -> Formula:
        return self.optimizer.formula()

    @property
    def settings(self) -> dict[str, float]:
        """All but STEP and RATE."""
        optimizer = self.optimizer
        values = {_L1: self.l1, _L2: self.l2, _DECAY: optimizer.decoupled_decay}
        values |= {_CLIP_NORM: optimizer.clip_norm or 0.0, _CLIP_VALUE: optimizer.clip_value or 0.0}
        return {setting.name: value for setting, value in values.items()}

    def penalised(self, parameter: Parameter, gradient: Node) -> Node:
        def add(gradient: Scalar, weight: Scalar, l1: Scalar, l2: Scalar) -> Scalar:
            if self.l1 and parameter.l1_factor:
                gradient += parameter.penalty_factor * parameter.l1_factor * l1 * ops.sign(weight)
            return gradient + 2 * parameter.penalty_factor * l2 * weight if self.l2 else gradient

        return apply(add, gradient, parameter.variable, _L1, _L2) if parameter.penalty_factor else gradient

    def updates(self, plain: dict[Parameter, Node]) -> dict[Variable, Node]:
        """The new value of each weight and moment, given the gradients without penalties."""
        found = {parameter: self.penalised(parameter, gradient) for parameter, gradient in plain.items()}
        if self.optimizer.clip_value:
            clip = partial(apply, lambda gradient, limit: ops.clip(gradient, -limit, limit))
            found = {parameter: clip(gradient, _CLIP_VALUE) for parameter, gradient in found.items()}
        if self.optimizer.clip_norm:
            found = _within_norm(found)
        updates: dict[Variable, Node] = {}
        for parameter, gradient in found.items():
            variables = [parameter.variable, *(beside(parameter, slot) for slot in self.optimizer.slots)]
            rule, operands = partial(self._update, parameter), [gradient, STEP, RATE, _DECAY, *variables]
            if parameter.sparse:
                new = apply_many(partial(_unless_unused, rule), plain[parameter], *operands)
            else:
                new = apply_many(rule, *operands)
            updates |= zip(variables, new, strict=True)
        return updates

    def _update(
        self, parameter: Parameter, gradient: Scalar, step: Scalar, rate: Scalar, decay: Scalar, *state: Scalar
    ) -> tuple[Scalar, ...]:
        weight, *slots = state
        results: Any = self.rule(gradient, weight, step, *slots)
        direction, *slots = results if slots else [results]
        if self.optimizer.decoupled_decay and parameter.penalty_factor:
            direction += parameter.penalty_factor * decay * weight
        return weight - parameter.rate_factor * rate * direction, *slots


def _unless_unused(update: Callable[..., Sequence[Scalar]], plain: Scalar, *arguments: Scalar) -> list[Scalar]:
    """The variables, which are the last arguments, change only where the loss itself has a gradient."""
    new = update(*arguments)
    return [ops.where(plain == 0, old, value) for old, value in zip(arguments[-len(new) :], new, strict=True)]


def beside(parameter: Parameter, suffix: str) -> Variable:
    return Variable(f"{parameter.variable.name}/{suffix}", shape=parameter.variable.shape)


def _within_norm(found: dict[Parameter, Node]) -> dict[Parameter, Node]:
    squares, *others = (total(apply(lambda gradient: gradient**2, gradient)) for gradient in found.values())
    for other in others:
        squares = apply(lambda a, b: a + b, squares, other)

    def shrinkage(squares: Scalar, limit: Scalar) -> Scalar:
        """NaN if the norm overflows: that is divergence, which a factor of 0 would hide."""
        return ops.where(squares < math.inf, limit / ops.maximum(ops.sqrt(squares), limit), math.nan)

    factor = apply(shrinkage, squares, _CLIP_NORM)
    return {each: apply(lambda gradient, factor: gradient * factor, node, factor) for each, node in found.items()}
