"""Losses. Each gives a number for a row, averaged over the outputs; the network averages those over rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from ranvier import checks
from ranvier.activations import shifted_powers
from ranvier.formula import Formula, FormulaError, Number, Scalar, ops, trace
from ranvier.graph import Node, Position, apply, mean_over_features, reduce


class Loss(ABC):
    link: ClassVar[str] = "linear"  # the activation that turns what the loss sees into a prediction

    @abstractmethod
    def per_row(self, outputs: Node, targets: Node) -> Node: ...

    def from_mean(self, mean: Scalar) -> Number:
        """The loss, given the mean of `per_row`."""
        return mean

    def accuracy(self, outputs: Node, targets: Node) -> Node | None:
        """For each row, how much of it is classified correctly."""
        return None


class ElementwiseLoss(Loss):
    @abstractmethod
    def error(self, prediction: Scalar, target: Scalar) -> Number: ...

    def per_row(self, outputs: Node, targets: Node) -> Node:
        return mean_over_features(apply(self.error, outputs, targets))


@dataclass(frozen=True)
class MSE(ElementwiseLoss):
    """Mean squared error."""

    def error(self, prediction: Scalar, target: Scalar) -> Number:
        return (prediction - target) ** 2


@dataclass(frozen=True)
class RMSE(MSE):
    """The root of the batch's mean squared error."""

    def from_mean(self, mean: Scalar) -> Number:
        return ops.where(mean <= 0, 0, ops.sqrt(mean))  # the root's slope at a perfect fit is infinite


@dataclass(frozen=True)
class MAE(ElementwiseLoss):
    """Mean absolute error."""

    def error(self, prediction: Scalar, target: Scalar) -> Number:
        return abs(prediction - target)


@dataclass(frozen=True)
class Huber(ElementwiseLoss):
    """Half the squared error up to `delta`, and a straight line beyond."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        checks.positive("delta", self.delta)

    def error(self, prediction: Scalar, target: Scalar) -> Number:
        miss = prediction - target
        return ops.where(abs(miss) < self.delta, 0.5 * miss**2, self.delta * (abs(miss) - 0.5 * self.delta))


@dataclass(frozen=True)
class BinaryCrossEntropy(ElementwiseLoss):
    """Each output is the logit of its own yes-or-no question. Targets lie from 0 to 1."""

    link = "sigmoid"

    def error(self, prediction: Scalar, target: Scalar) -> Number:
        return ops.softplus(prediction) - target * prediction

    def accuracy(self, outputs: Node, targets: Node) -> Node:
        return mean_over_features(apply(lambda logit, target: (logit > 0) == (target > 0.5), outputs, targets))


@dataclass(frozen=True)
class CustomLoss(ElementwiseLoss):
    """The user's formula of (prediction, target)."""

    formula: Formula

    def __post_init__(self) -> None:
        if (self.formula.arity, len(self.formula.results)) != (2, 1):
            raise FormulaError("A loss must take (prediction, target) and return one number.")

    def error(self, prediction: Scalar, target: Scalar) -> Number:
        return self.formula(prediction, target)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """The outputs are the logits of exclusive classes. A target is a class number, or a row of probabilities."""

    link = "softmax"

    def per_row(self, outputs: Node, targets: Node) -> Node:
        largest, powers = shifted_powers(outputs)

        def gap(logit: Scalar, largest: Scalar, position: Scalar, target: Scalar) -> Scalar:
            behind = ops.stop_gradient(largest) - logit
            if targets.shape == outputs.shape:
                return ops.where(target > 0, target * behind, 0)
            return ops.where(position == target, behind, 0)

        gaps = apply(gap, outputs, largest, Position(shape=outputs.shape[-1:]), targets)
        return apply(lambda total, gap: ops.log(total) + gap, reduce(powers, "features"), reduce(gaps, "features"))

    def accuracy(self, outputs: Node, targets: Node) -> Node:
        label = _first_largest(targets) if targets.shape == outputs.shape else targets
        return apply(lambda chosen, label: abs(chosen) == abs(label), _first_largest(outputs), label)


def _first_largest(x: Node) -> Node:
    """Minus the position of each row's first maximum."""
    largest, positions = reduce(x, "features", "max"), Position(shape=x.shape[-1:])
    found = apply(lambda x, largest, position: ops.where(x == largest, -position, -math.inf), x, largest, positions)
    return reduce(found, "features", "max")


LOSSES: dict[str, Loss] = {
    "mse": MSE(),
    "rmse": RMSE(),
    "mae": MAE(),
    "huber": Huber(),
    "binary_cross_entropy": BinaryCrossEntropy(),
    "cross_entropy": CrossEntropy(),
}
LossLike = str | Loss | Callable[[Scalar, Scalar], Number]


def resolve(loss: LossLike) -> Loss:
    checks.not_a_class("loss", loss)
    if isinstance(loss, Loss):
        return loss
    return CustomLoss(trace(loss, 2, "the loss")) if callable(loss) else checks.named("loss", loss, LOSSES)


def name_of(loss: Loss) -> str:
    return next((name for name, known in LOSSES.items() if type(known) is type(loss)), "custom")
