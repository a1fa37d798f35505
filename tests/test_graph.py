"""Graphs that no stack of layers makes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from internals import run_graph
from jax_reference import double
from support import assert_close, normal

from ranvier import graph, ops


def test_two_named_inputs_that_share_a_weight_have_their_own_gradients(lanes):
    arrays = {"left": normal(17, 7), "right": (np.arange(17 * 7) % 3).reshape(17, 7).astype(np.uint8)}
    left, right = (graph.Input(name, shape=(7,)) for name in arrays)
    weight, values = graph.Variable("weight", shape=(7, 9)), normal(7, 9) / 3
    joined = graph.apply(lambda a, b: ops.tanh(a) * b, graph.product(left, weight), graph.product(right, weight))
    score = graph.reduce(joined, "features")
    slopes = graph.gradients(score, [left, right])
    found = run_graph({"score": score, "left": slopes[left], "right": slopes[right]}, arrays, {"weight": values})

    @jax.jit
    def reference(arrays):
        scores, back = jax.vjp(lambda a: (jnp.tanh(a["left"] @ values) * (a["right"] @ values)).sum(axis=1), arrays)
        return back(jnp.ones(17))[0] | {"score": scores}

    assert_close(found, reference(double({name: array.astype(np.float32) for name, array in arrays.items()})))


def test_shapes_that_do_not_fit_are_refused():
    x = graph.Input("x", shape=(3,))
    with pytest.raises(ValueError, match="cannot be combined"):
        graph.apply(lambda a, b: a + b, x, graph.Input("y", shape=(4,)))
    with pytest.raises(ValueError, match="Cannot multiply"):
        graph.product(x, graph.Variable("weight", shape=(4, 2)))
