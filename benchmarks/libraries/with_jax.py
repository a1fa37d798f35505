"""JAX and Optax, compiled a step at a time or as one scan over the epoch."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload

Layers = list[dict[str, jax.Array]]

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "gelu": partial(jax.nn.gelu, approximate=False)}
NORM_MOMENTUM = 0.1
NORM_EPSILON = 1e-5


class State(NamedTuple):
    weights: Layers
    moments: optax.OptState
    statistics: Layers  # batch norm's running averages, which the other libraries also pay for
    key: jax.Array | None  # None without dropout, so that other networks carry nothing extra


def initial_state(workload: Workload, adam: optax.GradientTransformation) -> State:
    weights = [{"w": jnp.asarray(w), "bias": jnp.zeros(w.shape[1])} for w in workload.initial_weights()]
    statistics = []
    if workload.batch_norm:
        for layer, units in zip(weights[:-1], workload.hidden, strict=True):
            layer.update(scale=jnp.ones(units), shift=jnp.zeros(units))
            statistics.append({"mean": jnp.zeros(units), "variance": jnp.ones(units)})
    return State(weights, adam.init(weights), statistics, jax.random.key(0) if workload.dropout else None)


def loss(
    weights: Layers, a: jax.Array, labels: jax.Array, key: jax.Array | None, workload: Workload
) -> tuple[jax.Array, tuple[Layers, jax.Array | None]]:
    """The mean loss, with the batch's statistics and the next step's key."""
    *hidden, last = weights
    statistics = []
    for layer in hidden:
        a = a @ layer["w"] + layer["bias"]
        if workload.batch_norm:
            mean, variance = a.mean(0), a.var(0)
            statistics.append({"mean": mean, "variance": variance})
            a = (a - mean) * (layer["scale"] * jax.lax.rsqrt(variance + NORM_EPSILON)) + layer["shift"]
        a = ACTIVATIONS[workload.activation](a)
        if key is not None:
            key, mask_key = jax.random.split(key)
            keep = 1 - workload.dropout
            a = jnp.where(jax.random.bernoulli(mask_key, keep, a.shape), a / keep, 0)
    logits = a @ last["w"] + last["bias"]
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), (statistics, key)


def trainer(workload: Workload, x: Inputs, y: Labels, scanned: bool = False, unroll: int = 1) -> Call:
    rng = np.random.default_rng(0)
    adam = optax.adam(LEARNING_RATE)
    state = initial_state(workload, adam)
    inputs, labels = jnp.asarray(x), jnp.asarray(y)

    # The data is an argument because a captured array would be compiled in as a constant.
    def step(state: State, rows: jax.Array, x: jax.Array, y: jax.Array) -> State:
        gradients, (seen, key) = jax.grad(loss, has_aux=True)(state.weights, x[rows], y[rows], state.key, workload)
        updates, moments = adam.update(gradients, state.moments)
        statistics = optax.incremental_update(seen, state.statistics, NORM_MOMENTUM)
        return State(optax.apply_updates(state.weights, updates), moments, statistics, key)

    def all_steps(state: State, batches: jax.Array, x: jax.Array, y: jax.Array) -> State:
        return jax.lax.scan(lambda state, rows: (step(state, rows, x, y), None), state, batches, unroll=unroll)[0]

    run = jax.jit(all_steps if scanned else step, donate_argnums=0)

    def epoch() -> None:
        nonlocal state
        batches = rng.permutation(len(x)).astype(np.int32).reshape(-1, workload.batch)
        for rows in [batches] if scanned else batches:
            state = run(state, rows, inputs, labels)
        jax.block_until_ready(state)

    return epoch
