"""Outputs and gradients of every layer and activation, against JAX."""

from functools import cache

import numpy as np
import pytest
from internals import override
from jax_reference import ACTIVATIONS, Reference
from support import assert_close, normal, swish, unsettle

import ranvier as rv


def every_layer(width):
    block = rv.Residual([rv.LayerNorm(epsilon=0.01), rv.Dense(width, "gelu"), rv.Dropout(0.3)])
    norm = rv.BatchNorm(epsilon=0.1)
    return [rv.Rescale(), rv.Dense(width, bias=False), norm, rv.Activation("tanh"), block, rv.Dense(width + 1)]


def every_activation(width):
    names = ["relu", "leaky_relu", "tanh", "gelu", swish, "softmax", "sigmoid", "step"]
    return [rv.Dense(width + 1), *(rv.Residual(rv.Activation(name)) for name in names)]


def random_layers(generator, count, width, depth=0):
    """Layers, and the width of their output."""
    layers = []
    for _ in range(count):
        activation = str(generator.choice(["linear", "relu", "leaky_relu", "sigmoid", "tanh", "gelu", "softmax"]))
        match generator.integers(6 if depth < 2 else 5):
            case 0 | 1:
                width = int(generator.choice([1, 2, 3, 8, 15, 16, 31, 33, 64, 70]))
                layers.append(rv.Dense(width, activation, bias=bool(generator.integers(2))))
            case 2:
                layers.append(rv.Activation(activation))
            case 3:
                layers.append(rv.BatchNorm(epsilon=0.1))
            case 4:
                layers.append(rv.LayerNorm(epsilon=0.1))
            case 5:
                inner, inner_width = random_layers(generator, generator.integers(1, 3), width, depth + 1)
                layers.append(rv.Residual(inner + [rv.Dense(width)] * (inner_width != width)))
    return layers, width


@cache
def case(make_layers, width, rows, only=None):
    layers = make_layers(width)
    network = unsettle(rv.Network(layers, width, "cross_entropy"))
    x, y = normal(rows, width), np.arange(rows) % (width + 1)
    return network, x, y, Reference(layers, "cross_entropy").results(network.weights, x, y, only=only)


def test_every_layer_matches_jax(lanes):
    network, x, y, expected = case(every_layer, 7, 129)
    assert_close(network.predict(x), expected["predict"])
    assert_close(network.gradients(x, y), expected["gradients"], 1e-4)
    assert_close(network.input_gradients(x, y), expected["input_gradients"], 1e-4)


@pytest.mark.parametrize(("width", "rows"), [(1, 17), (17, 1), (129, 7)])
def test_gradients_match_jax_at_awkward_sizes(width, rows, lanes):
    network, x, y, expected = case(every_layer, width, rows, ("gradients",))
    assert_close(network.gradients(x, y), expected["gradients"], 1e-4)


def test_every_activation_matches_jax(lanes):
    network, x, y, expected = case(every_activation, 6, 17, ("predict", "gradients"))
    assert_close(network.predict(x), expected["predict"])
    assert_close(network.gradients(x, y), expected["gradients"])


def test_activations_are_each_layers_output():
    network, x, _, expected = case(every_layer, 7, 129)
    assert_close(network.activations(x), expected["activations"])
    assert list(network.activations(x)) == list(network.layers)


@pytest.mark.parametrize("name", ["step", "sigmoid", "tanh", "relu", "leaky_relu", "gelu", "softmax"])
def test_activations_hold_at_extreme_inputs(name):
    x = np.array([[-1e30, -1e4, -100, -20, -1e-20, 0, 1e-20, 20, 100, 1e4, 1e30]], np.float32)
    x = np.concatenate([x, -abs(x) - 200])
    network = rv.Network([rv.Activation(name)], 11, "mae")
    np.testing.assert_allclose(network.predict(x), ACTIVATIONS[name](x.astype(float)), rtol=1e-5, atol=1e-30)


def test_slopes_stay_finite_at_extreme_inputs():
    network, x, y, _ = case(every_activation, 6, 17, ("predict", "gradients"))
    assert all(np.isfinite(gradient).all() for gradient in network.gradients(1e30 * x, y).values())


def test_normalisation_survives_a_mean_far_larger_than_the_spread():
    layers = [rv.BatchNorm(), rv.LayerNorm()]
    network, x, y = rv.Network(layers, 7, "mse"), normal(17, 7) + 3000, normal(17, 7, seed=1)
    expected = Reference(layers, "mse").results(network.weights, x, y, only=("gradients",))
    assert_close(network.gradients(x, y), expected["gradients"], 1e-3, floor=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_random_networks_match_jax(seed):
    generator = np.random.default_rng(seed)
    features, rows = int(generator.integers(1, 40)), int(generator.choice([2, 5, 16, 33, 100, 600]))
    layers = [*random_layers(generator, 4, features)[0], rv.Dense(3)]
    loss = ["mse", "rmse", "huber", "binary_cross_entropy"][seed % 4]
    network = unsettle(rv.Network(layers, features, loss, l2=0.01, seed=seed))
    x, y = normal(rows, features), generator.random((rows, 3), np.float32)
    expected = Reference(layers, loss, l2=0.01).results(network.weights, x, y, only=("predict", "gradients"))
    with override(vectors=["baseline", "neon", "avx2", "avx512"][seed % 4], threads=1 + seed % 3):
        assert_close(network.predict(x), expected["predict"])
        assert_close(network.gradients(x, y), expected["gradients"], 1e-4)
