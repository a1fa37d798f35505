"""What the tests of convolutions, pooling and augmentation share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jax_reference import Reference
from support import assert_close, fit, normal, unsettle

import ranvier as rv


@dataclass
class Stack:
    """Layers with random inputs and targets. Compiling is slow, so each stack holds several awkward layers."""

    shape: tuple
    layers: list
    rows: int = 3
    methods: tuple = ("predict", "gradients")

    @cached_property
    def network(self):
        return unsettle(rv.Network(self.layers, self.shape, "mse"))

    @cached_property
    def x(self):
        return normal(self.rows, *self.shape)

    @cached_property
    def y(self):
        return normal(self.rows, *self.network.output_shape, seed=1)

    @cached_property
    def expected(self):
        return Reference(self.layers, "mse").results(self.network.weights, self.x, self.y, only=self.methods)

    def check(self):
        for name in self.methods:
            arguments = (self.x, self.y) if "gradients" in name else (self.x,)
            assert_close(getattr(self.network, name)(*arguments), self.expected[name], 1e-4, floor=1e-7, name=name)


def times(prediction, target):
    """A loss whose gradient in the output is the target."""
    return prediction * target


def seen_in_training(layers, x, steps=1, seed=0):
    """What `layers`, which keep the shape of x, pass on at each step: (steps, *x.shape).

    With one-hot targets, each column of a following Dense layer's gradient is one row of its input.
    """
    rows = len(x)
    probe = rv.Dense(rows, bias=False, init=rv.Normal(0))
    network = rv.Network([*layers, rv.Flatten(), probe], x.shape[1:], times, rv.SGD(rows * rows), seed=seed)
    seen = []
    for _ in range(steps):
        fit(network, x, np.eye(rows, dtype=np.float32), 1, None)
        weight = network.weights["dense_1.weight"]
        seen.append(-weight.T.reshape(x.shape))
        network.set_weights({"dense_1.weight": 0 * weight})
    return np.array(seen)
