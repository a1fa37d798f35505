"""A scan through time, on sequences that have their steps first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import jax.numpy as jnp
from jax import Array, lax

from ranvier.backends.jax.operations import evaluate, multiply
from ranvier.graph import Form, Node, Scan, Scanned


def scan(
    node: Scan, values: Mapping[Node, Array], wanted: Sequence[Scanned], present: Array | None
) -> dict[Scanned, Array]:
    """Where a sequence's step is not `present`, its states pass through unchanged."""
    kept, new_states = [each for each in wanted if not each.last], node.formula.results[: node.states]
    formula, gates = replace(node.formula, results=(*new_states, *(each.step for each in kept))), len(node.matrices)
    inputs = [values[each] for each in node.inputs]
    matrix = jnp.concatenate([values[each] for each in node.matrices], 1)  # so that a step takes one product
    zeros = jnp.zeros((inputs[0].shape[1], node.shape[-1]), jnp.float32)
    initial = {state: values[each] for state, each in zip(node.given, node.initial, strict=True)}

    def step(states: list[Array], now: tuple[list[Array], Array | None]) -> tuple[list[Array], list[Array]]:
        given, exists = now
        if node.transposed:
            products = [multiply(Form.TRANSPOSED, jnp.concatenate(states[-gates:], 1), matrix)]
        else:
            products = jnp.split(multiply(Form.PLAIN, states[0], matrix), gates, 1)
        results = [jnp.broadcast_to(each, zeros.shape) for each in evaluate(formula, [*given, *products, *states])]
        pairs = zip(results, states, strict=False)
        return [new if exists is None else jnp.where(exists, new, old) for new, old in pairs], results[node.states :]

    first = [initial.get(state, zeros) for state in range(node.states)]
    last, history = lax.scan(step, first, (inputs, present), reverse=node.reverse)
    ends = {each: last[new_states.index(each.step)] for each in wanted if each.last}
    return ends | dict(zip(kept, history, strict=True))
