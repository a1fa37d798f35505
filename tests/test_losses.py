"""Every loss against Optax: several outputs, sample weights, soft targets and extreme inputs."""

from functools import cache

import numpy as np
import pytest
from jax_reference import Reference
from scipy.special import softmax
from support import assert_close, assert_same_bits, classes, classifier, fit, log_cosh, normal, regressor, unsettle

import ranvier as rv

ROWS, WIDTH = 17, 7
VALUES, UNIT = normal(ROWS, WIDTH, seed=1), np.random.default_rng(0).random((ROWS, WIDTH), np.float32)
CASES = {
    "mse": ("mse", VALUES),
    "rmse": ("rmse", VALUES),
    "mae": ("mae", VALUES),
    "huber": (rv.Huber(0.3), VALUES),
    "custom": (log_cosh, VALUES),
    "binary": ("binary_cross_entropy", np.where(UNIT < 0.5, VALUES > 0, UNIT).astype(np.float32)),
    "labels": ("cross_entropy", np.arange(ROWS) % WIDTH),
    "soft": ("cross_entropy", softmax(np.where(UNIT < 0.3, -np.inf, VALUES), axis=1).astype(np.float32)),
}
WEIGHTS = np.random.default_rng(1).uniform(0.1, 5, ROWS)


@cache
def case(name):
    (loss, y), layers = CASES[name], [rv.Dense(WIDTH)]
    network, x = unsettle(rv.Network(layers, 3, loss)), normal(ROWS, 3)
    reference = Reference(layers, loss)
    return network, y, [(rows, reference.results(network.weights, rows, y, WEIGHTS)) for rows in (x, 1e6 * x)]


@pytest.mark.parametrize("name", CASES)
def test_weighted_loss_and_gradients_match_optax_at_ordinary_and_extreme_inputs(name, lanes):
    network, y, inputs = case(name)
    for x, expected in inputs:
        assert_close(network.evaluate(x, y, WEIGHTS).loss, expected["loss"])
        assert_close(network.gradients(x, y, WEIGHTS), expected["gradients"])


@pytest.mark.parametrize("name", ["rmse", "binary", "soft"])
def test_predictions_and_input_gradients_match_jax(name):
    network, y, inputs = case(name)
    for x, expected in inputs:
        assert_close(network.predict(x), expected["predict"])
        assert_close(network.input_gradients(x, y), expected["input_gradients"])


@pytest.mark.parametrize("name", ["binary", "labels", "soft"])
def test_accuracy_is_the_weighted_share_classified_correctly(name):
    network, y, [(x, expected), _] = case(name)
    if name == "binary":
        correct = ((expected["predict"] > 0.5) == (y > 0.5)).mean(axis=1)
    else:
        correct = expected["predict"].argmax(axis=1) == (y if y.ndim == 1 else y.argmax(axis=1))
    assert network.evaluate(x, y, WEIGHTS).accuracy == pytest.approx(np.average(correct, weights=WEIGHTS))


def test_tied_logits_count_as_the_first_class():
    network, (x, y) = classifier(), classes()
    network.set_weights({"dense_2.weight": np.zeros((8, 3))})
    assert network.evaluate(x, y) == pytest.approx((np.log(3), np.mean(y == 0)))


def test_rmse_has_no_slope_at_a_perfect_fit():
    network = rv.Network([rv.Dense(WIDTH)], 3, "rmse")
    x, y = np.zeros((ROWS, 3), np.float32), np.zeros((ROWS, WIDTH), np.float32)
    assert network.evaluate(x, y, WEIGHTS) == (0, None)
    assert not any(gradient.any() for gradient in network.gradients(x, y, WEIGHTS).values())


@pytest.mark.parametrize(("name", "link"), [("labels", "softmax"), ("binary", "sigmoid")])
def test_a_last_activation_that_the_loss_applies_is_not_applied_twice(name, link):
    plain, y, inputs = case(name)
    network = rv.Network([rv.Dense(WIDTH, link)], 3, CASES[name][0])
    network.set_weights(plain.weights)
    for x, expected in inputs:
        assert_close(network.predict(x), expected["predict"])
        assert_close(network.gradients(x, y, WEIGHTS), expected["gradients"])


def test_rows_of_weight_zero_have_no_influence():
    (x, y), kept = classes(), np.arange(96) % 4 > 0
    with_them, without = classifier(), classifier()
    fit(with_them, np.where(kept[:, None], x, 1e6), y, 2, sample_weight=kept)
    fit(without, x[kept], y[kept], 2, sample_weight=np.full(72, 7.0))
    assert_same_bits(with_them.weights, without.weights)
    assert with_them.evaluate(x, y, kept) == pytest.approx(without.evaluate(x[kept], y[kept]))


@pytest.mark.parametrize("make", [classifier, regressor])
def test_a_vector_and_a_column_of_targets_train_the_same_model(make):
    (x, y), vector, column = classes(), make(), make()
    fit(vector, x, y, 2)
    fit(column, x, y[:, None], 2)
    assert_same_bits(vector.weights, column.weights)
