"""Layers that shift and scale."""

from collections.abc import Callable
from dataclasses import dataclass

from ranvier import checks
from ranvier.formula import Scalar, ops
from ranvier.graph import Node, apply, mean_over_features, reduce
from ranvier.initializers import Constant
from ranvier.layers.base import Layer, Scope


def _moments(x: Node, mean_of: Callable[[Node], Node]) -> tuple[Node, Node]:
    """In two passes, since the mean square less the squared mean cancels badly.

    The spread about the mean is least there, so it has no slope in it. Saying so spares the gradient a third pass.
    """
    mean = mean_of(x)
    return mean, mean_of(apply(lambda x, mean: (x - ops.stop_gradient(mean)) ** 2, x, mean))


def _normalizer(scope: Scope, x: Node, epsilon: float) -> Callable[[Node, Node], Node]:
    """Declares the learned scale and shift, and gives the output for a mean and a variance."""
    scale, shift = (
        scope.parameter("scale", x.shape[-1:], Constant(1)),
        scope.parameter("shift", x.shape[-1:], Constant(0)),
    )

    def normalize(x: Scalar, mean: Scalar, variance: Scalar, scale: Scalar, shift: Scalar) -> Scalar:
        # The last term is zero. It gives the mean its gradient from the sum that is taken for the shift in any case.
        centre, factor = ops.stop_gradient(mean), scale / ops.sqrt(variance + epsilon)
        return (x - centre) * factor + (shift + (centre - mean) * factor)

    return lambda mean, variance: apply(normalize, x, mean, variance, scale, shift)


@dataclass(frozen=True)
class LayerNorm(Layer):
    """(x - mean) / sqrt(variance + epsilon) * scale + shift, with the mean and variance of each row or pixel."""

    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        checks.positive("epsilon", self.epsilon)

    def expand(self, scope: Scope, x: Node) -> Node:
        return _normalizer(scope, x, self.epsilon)(*_moments(x, mean_over_features))


@dataclass(frozen=True)
class BatchNorm(Layer):
    """Like LayerNorm, but with each feature's mean and variance over the batch, and over a map's pixels.

    Prediction, and a frozen layer, use running means of both, which keep `decay` of their value at each step.
    """

    decay: float = 0.9
    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        checks.fraction("decay", self.decay)
        checks.positive("epsilon", self.epsilon)

    def expand(self, scope: Scope, x: Node) -> Node:
        normalize = _normalizer(scope, x, self.epsilon)
        running_mean = scope.parameter("mean", x.shape[-1:], Constant(0), learned=False)
        running_variance = scope.parameter("variance", x.shape[-1:], Constant(1), learned=False)
        if not scope.is_learning:
            return normalize(running_mean, running_variance)
        rows = scope.count_rows(x)
        mean, variance = _moments(x, lambda each: apply(lambda total, rows: total / rows, reduce(each, "rows"), rows))
        unbiased = apply(lambda variance, rows: variance * (rows / (rows - 1)), variance, rows)
        scope.updates[running_mean] = apply(self._follow, running_mean, mean, rows)
        scope.updates[running_variance] = apply(self._follow, running_variance, unbiased, rows)
        return normalize(mean, variance)

    def _follow(self, running: Scalar, latest: Scalar, rows: Scalar) -> Scalar:
        """A batch of one row says nothing about spread, so it is passed over."""
        return ops.where(rows > 1, ops.blend(running, latest, self.decay), running)


@dataclass(frozen=True)
class Rescale(Layer):
    """(x - offset) * scale, where both are fixed: give them with `set_weights`, and they are saved with the network."""

    def expand(self, scope: Scope, x: Node) -> Node:
        offset = scope.parameter("offset", x.shape[-1:], Constant(0), learned=False)
        scale = scope.parameter("scale", x.shape[-1:], Constant(1), learned=False)
        return apply(lambda x, offset, scale: (x - offset) * scale, x, offset, scale)
