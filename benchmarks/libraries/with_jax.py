"""JAX and Optax, compiled a step at a time or as one scan over the epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks import layers as spec
from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload, as_images, initial_weight

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "gelu": partial(jax.nn.gelu, approximate=False)}
Carry = tuple[jax.Array, jax.Array]

LAYOUT = ("NHWC", "HWIO", "NHWC")
NORM_MOMENTUM = 0.1
NORM_EPSILON = 1e-5


class Data(NamedTuple):
    x: jax.Array
    y: jax.Array
    lengths: jax.Array | None


class State(NamedTuple):
    weights: list[Any]
    moments: optax.OptState
    statistics: list[Any]  # batch norm's running averages, which the other libraries also pay for
    key: jax.Array | None  # None without dropout, so that other networks carry nothing extra


def initial_weights(layers: Sequence[spec.Layer], shape: spec.Shape) -> list[Any]:
    """An entry for each layer."""
    return [layer_weights(*placed) for placed in spec.with_shapes(spec.pooling_first(layers), shape)]


def layer_weights(layer: spec.Layer, shape: spec.Shape) -> Any:
    match layer:
        case spec.Dense(units):
            return jnp.asarray(initial_weight((*shape, units), shape[0])), jnp.zeros(units)
        case spec.Conv(filters, bias=bias):
            window = (*spec.planar_window(layer, shape)[0], shape[-1])
            return jnp.asarray(initial_weight((*window, filters), prod(window))), jnp.zeros(filters) if bias else None
        case spec.Recurrent(cell, units):
            width = spec.GATES[cell] * units
            return *(jnp.asarray(initial_weight((rows, width), rows)) for rows in (shape[-1], units)), jnp.zeros(width)
        case spec.BatchNorm():
            return jnp.ones(shape[-1]), jnp.zeros(shape[-1])
        case spec.Residual(layers, shortcut):
            return initial_weights(layers, shape), initial_weights(shortcut, shape)
    return None


def max_pool(a: jax.Array, size: spec.Shape, stride: spec.Shape, padding: spec.Shape) -> jax.Array:
    """By reshaping, which XLA differentiates far faster than `reduce_window`."""
    if size != stride or any(padding):
        raise ValueError("JAX is timed only on pools that neither overlap nor pad.")
    height, width = a.shape[1] // size[0], a.shape[2] // size[1]
    return a[:, : height * size[0], : width * size[1]].reshape(len(a), height, size[0], width, size[1], -1).max((2, 4))


def advance(cell: str, matrix: jax.Array, carry: Carry, given: jax.Array) -> tuple[Carry, jax.Array]:
    """One step through time. `given` is the input's product, which is made for all steps at once."""
    (hidden, memory), recurring, sigmoid = carry, carry[0] @ matrix, jax.nn.sigmoid
    if cell == "RNN":
        hidden = jnp.tanh(given + recurring)
    elif cell == "GRU":
        x, h = jnp.split(given, 3, 1), jnp.split(recurring, 3, 1)
        keep = sigmoid(x[1] + h[1])
        hidden = keep * hidden + (1 - keep) * jnp.tanh(x[2] + sigmoid(x[0] + h[0]) * h[2])
    else:
        admit, forget, candidate, output = jnp.split(given + recurring, 4, 1)
        memory = sigmoid(forget) * memory + sigmoid(admit) * jnp.tanh(candidate)
        hidden = sigmoid(output) * jnp.tanh(memory)
    return (hidden, memory), hidden


@dataclass
class Forward:
    """One pass, which uses up random keys and collects the batch's statistics."""

    key: jax.Array | None
    lengths: jax.Array | None
    unroll: int
    statistics: list[Any] = field(default_factory=list)

    def chain(self, layers: Sequence[spec.Layer], shape: spec.Shape, weights: list[Any], a: jax.Array) -> jax.Array:
        for placed, own in zip(spec.with_shapes(spec.pooling_first(layers), shape), weights, strict=True):
            a = self.through(*placed, own, a)
        return a

    def recur(self, layer: spec.Recurrent, own: Any, a: jax.Array) -> jax.Array:
        """Padding comes after a sequence, so it needs no mask: each state is simply read where its sequence ends."""
        zeros = jnp.zeros((len(a), layer.units))
        step, given = partial(advance, layer.cell, own[1]), a.swapaxes(0, 1) @ own[0] + own[2]
        (last, _), states = jax.lax.scan(step, (zeros, zeros), given, unroll=self.unroll)
        if layer.sequences:
            return states.swapaxes(0, 1)
        return last if self.lengths is None else states[self.lengths - 1, jnp.arange(len(a))]

    def through(self, layer: spec.Layer, shape: spec.Shape, own: Any, a: jax.Array) -> jax.Array:
        match layer:
            case spec.Dense():
                return a @ own[0] + own[1]
            case spec.Conv(bias=bias):
                _, stride, padding = spec.planar_window(layer, shape)
                a = jax.lax.conv_general_dilated(a, own[0], stride, [(p, p) for p in padding], dimension_numbers=LAYOUT)
                return a + own[1] if bias else a
            case spec.MaxPool():
                return max_pool(a, *spec.planar_window(layer, shape))
            case spec.Recurrent():
                return self.recur(layer, own, a)
            case spec.Activation(name):
                return ACTIVATIONS[name](a)
            case spec.Dropout(rate):
                self.key, mask_key = jax.random.split(self.key)
                return jnp.where(jax.random.bernoulli(mask_key, 1 - rate, a.shape), a / (1 - rate), 0)
            case spec.Residual(layers, shortcut):
                return self.chain(layers, shape, own[0], a) + self.chain(shortcut, shape, own[1], a)
            case spec.BatchNorm():
                axes = tuple(range(a.ndim - 1))
                mean, variance = a.mean(axes), a.var(axes)
                self.statistics.append((mean, variance))
                return (a - mean) * (own[0] * jax.lax.rsqrt(variance + NORM_EPSILON)) + own[1]
            case spec.GlobalAvgPool():
                return a.mean((1, 2))
            case spec.Flatten():
                return a.reshape(len(a), -1)


def loss(
    weights: list[Any], batch: Data, key: jax.Array | None, workload: Workload, unroll: int = 1
) -> tuple[jax.Array, tuple[list[Any], jax.Array | None]]:
    """The mean loss, with the batch's statistics and the next step's key."""
    forward = Forward(key, batch.lengths, unroll)
    logits = forward.chain(workload.layers, workload.shape, weights, batch.x)
    return optax.softmax_cross_entropy_with_integer_labels(logits, batch.y).mean(), (forward.statistics, forward.key)


def initial_state(workload: Workload, adam: optax.GradientTransformation, data: Data) -> State:
    weights = initial_weights(workload.layers, workload.shape)
    key = jax.random.key(0) if any(isinstance(layer, spec.Dropout) for layer in workload.layers) else None
    _, (statistics, _) = jax.eval_shape(partial(loss, workload=workload), weights, data, key)
    return State(weights, adam.init(weights), jax.tree.map(jnp.zeros_like, statistics), key)


def trainer(workload: Workload, x: Inputs, y: Labels, scanned: bool = False, unroll: int = 1) -> Call:
    rng = np.random.default_rng(0)
    adam = optax.adam(LEARNING_RATE)
    lengths = jnp.asarray(workload.lengths()) if workload.mixed else None
    data = Data(jnp.asarray(x if workload.is_recurrent else as_images(x)), jnp.asarray(y), lengths)
    state = initial_state(workload, adam, data)

    # The data is an argument because a captured array would be compiled in as a constant.
    def step(state: State, rows: jax.Array, data: Data) -> State:
        batch = jax.tree.map(lambda array: array[rows], data)
        gradients, (seen, key) = jax.grad(loss, has_aux=True)(state.weights, batch, state.key, workload, unroll)
        updates, moments = adam.update(gradients, state.moments)
        statistics = optax.incremental_update(seen, state.statistics, NORM_MOMENTUM)
        return State(optax.apply_updates(state.weights, updates), moments, statistics, key)

    def all_steps(state: State, batches: jax.Array, data: Data) -> State:
        return jax.lax.scan(lambda state, rows: (step(state, rows, data), None), state, batches, unroll=unroll)[0]

    run = jax.jit(all_steps if scanned else step, donate_argnums=0)

    def epoch() -> None:
        nonlocal state
        batches = rng.permutation(len(x)).astype(np.int32).reshape(-1, workload.batch)
        for rows in [batches] if scanned else batches:
            state = run(state, rows, data)
        jax.block_until_ready(state)

    return epoch
