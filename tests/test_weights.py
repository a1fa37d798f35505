"""How weights start, and how they are read and replaced."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_same_bits, classes, classifier, fit, normal, swish

import ranvier as rv

XAVIER, HE = stats.uniform(-np.sqrt(6 / 400), 2 * np.sqrt(6 / 400)), stats.norm(0, np.sqrt(2 / 100))


@pytest.mark.parametrize(
    ("layers", "distribution"),
    [
        *(([rv.Dense(300, name)], XAVIER) for name in ("linear", "sigmoid", "tanh", "softmax", "step")),
        *(([rv.Dense(300, name)], HE) for name in ("relu", "leaky_relu", "gelu", swish)),
        ([rv.Dense(300), rv.Activation("relu")], HE),
        ([rv.Dense(300, "relu", init="xavier")], XAVIER),
        ([rv.Dense(300, init=rv.He())], HE),
        ([rv.Dense(300, init="normal")], stats.norm()),
        ([rv.Dense(300, init=rv.Normal(0.1))], stats.norm(0, 0.1)),
    ],
)
def test_first_weights_follow_their_distribution(layers, distribution):
    weights = rv.Network(layers, 100, "mse").weights
    assert stats.kstest(weights["dense_1.weight"].ravel(), distribution.cdf).statistic < 0.015
    assert not weights["dense_1.bias"].any()


def test_first_weights_depend_on_the_seed_and_the_layer_but_not_on_other_layers():
    def start(*middle, seed=0):
        return rv.Network([rv.Dense(5), *middle, rv.Dense(5)], 5, "mse", seed=seed).weights

    assert (start()["dense_1.weight"] != start()["dense_2.weight"]).all()
    assert (start()["dense_2.weight"] != start(seed=1)["dense_2.weight"]).all()
    assert (start()["dense_2.weight"] == start(rv.LayerNorm())["dense_2.weight"]).all()


@given(st.integers(1, 70), st.integers(1, 70))
def test_set_weights_is_the_inverse_of_weights(inputs, units):
    network = rv.Network([rv.Dense(units)], inputs, "mse")
    given = {"dense_1.weight": normal(inputs, units), "dense_1.bias": normal(units)}
    network.set_weights(given)
    assert_same_bits(network.weights, given)


def test_weights_are_copies():
    network = classifier()
    network.weights["dense_1.bias"][:] = 1
    assert not network.weights["dense_1.bias"].any()


def test_set_weights_replaces_the_best_weights_too():
    network = classifier()
    fit(network, *classes(), 2, validation=classes(seed=1))
    network.set_weights(classifier().weights)
    np.testing.assert_array_equal(network.predict(classes()[0]), classifier().predict(classes()[0]))
