"""Layers that shift and scale."""

from collections.abc import Callable
from dataclasses import dataclass

from ranvier import checks
from ranvier.formula import Scalar, ops
from ranvier.graph import ROWS, Node, apply, mean_over_features, mean_over_rows
from ranvier.initializers import Constant
from ranvier.layers.base import Layer, Scope


def _moments(x: Node, mean_of: Callable[[Node], Node]) -> tuple[Node, Node]:
    """In two passes, since the mean square less the squared mean cancels badly."""
    mean = mean_of(x)
    return mean, mean_of(apply(lambda centred: centred**2, _centred(x, mean)))


def _centred(x: Node, mean: Node) -> Node:
    return apply(lambda x, mean: x - mean, x, mean)


def _normalizer(scope: Scope, x: Node, epsilon: float) -> Callable[[Node, Node], Node]:
    """Declares the learned scale and shift, and gives the output for a mean and a variance."""
    scale, shift = scope.parameter("scale", x.shape, Constant(1)), scope.parameter("shift", x.shape, Constant(0))

    def normalize(centred: Scalar, variance: Scalar, scale: Scalar, shift: Scalar) -> Scalar:
        return centred * (scale / ops.sqrt(variance + epsilon)) + shift

    return lambda mean, variance: apply(normalize, _centred(x, mean), variance, scale, shift)


@dataclass(frozen=True)
class LayerNorm(Layer):
    """(x - mean) / sqrt(variance + epsilon) * scale + shift, with the mean and variance of each row."""

    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        checks.positive("epsilon", self.epsilon)

    def expand(self, scope: Scope, x: Node) -> Node:
        return _normalizer(scope, x, self.epsilon)(*_moments(x, mean_over_features))


@dataclass(frozen=True)
class BatchNorm(Layer):
    """Like LayerNorm, but with each feature's mean and variance over the batch.

    Prediction, and a frozen layer, use running means of both, which keep `decay` of their value at each step.
    """

    decay: float = 0.9
    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        checks.fraction("decay", self.decay)
        checks.positive("epsilon", self.epsilon)

    def expand(self, scope: Scope, x: Node) -> Node:
        normalize = _normalizer(scope, x, self.epsilon)
        running_mean = scope.parameter("mean", x.shape, Constant(0), learned=False)
        running_variance = scope.parameter("variance", x.shape, Constant(1), learned=False)
        if not scope.is_learning:
            return normalize(running_mean, running_variance)
        mean, variance = _moments(x, mean_over_rows)
        unbiased = apply(lambda variance, rows: variance * (rows / (rows - 1)), variance, ROWS)
        scope.updates[running_mean] = apply(self._follow, running_mean, mean, ROWS)
        scope.updates[running_variance] = apply(self._follow, running_variance, unbiased, ROWS)
        return normalize(mean, variance)

    def _follow(self, running: Scalar, latest: Scalar, rows: Scalar) -> Scalar:
        """A batch of one row says nothing about spread, so it is passed over."""
        return ops.where(rows > 1, ops.blend(running, latest, self.decay), running)


@dataclass(frozen=True)
class Rescale(Layer):
    """(x - offset) * scale, where both are fixed: give them with `set_weights`, and they are saved with the network."""

    def expand(self, scope: Scope, x: Node) -> Node:
        offset = scope.parameter("offset", x.shape, Constant(0), learned=False)
        scale = scope.parameter("scale", x.shape, Constant(1), learned=False)
        return apply(lambda x, offset, scale: (x - offset) * scale, x, offset, scale)
