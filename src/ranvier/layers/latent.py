"""The middle of a variational autoencoder."""

import math
from dataclasses import dataclass

from ranvier import checks
from ranvier.formula import Scalar, ops
from ranvier.graph import Node, apply, reduce
from ranvier.initializers import Normal
from ranvier.layers.base import Layer, Mode, Scope
from ranvier.layers.core import MOST_UNITS, Dense

_LEAST_DEVIATION = 1e-4  # keeps its logarithm finite


def _divergence(mean: Scalar, deviation: Scalar) -> Scalar:
    """Kullback and Leibler's, of a Gaussian from the standard one."""
    return 0.5 * (mean**2 + deviation**2 - 1) - ops.log(deviation)


def _sample(mean: Scalar, deviation: Scalar, radius: Scalar, angle: Scalar) -> Scalar:
    """Box and Muller's Gaussian number from two uniform ones."""
    return mean + deviation * ops.sqrt(-2 * ops.log(1 - radius)) * ops.cos(2 * math.pi * angle)


@dataclass(frozen=True)
class Latent(Layer):
    """A Gaussian code of `units` numbers (Kingma and Welling, 2014): a sample of it in training, otherwise its mean.

    One Dense layer gives the mean, and a second the deviation through softplus, which cannot overflow as exp can.
    Each row's loss gains `kl_weight` times the code's KL divergence from the standard Gaussian.
    """

    units: int
    kl_weight: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", checks.whole("units", self.units, most=MOST_UNITS))
        checks.non_negative("kl_weight", self.kl_weight)

    def expand(self, scope: Scope, x: Node) -> Node:
        mean, spread = scope.chain([Dense(self.units)], x), scope.chain([Dense(self.units, init=Normal(0))], x)
        deviation = apply(lambda spread: ops.softplus(spread) + _LEAST_DEVIATION, spread)
        divergence = reduce(apply(_divergence, mean, deviation), "features")
        if scope.mode is Mode.PREDICT:  # where there are no settings
            scope.add_loss(apply(lambda divergence: divergence * self.kl_weight, divergence))
        else:
            weight = scope.setting("kl_weight", self.kl_weight)
            scope.add_loss(apply(lambda divergence, weight: divergence * weight, divergence, weight))
        if scope.mode is not Mode.TRAIN:
            return mean
        return apply(_sample, mean, deviation, scope.random(mean.shape), scope.random(mean.shape))
