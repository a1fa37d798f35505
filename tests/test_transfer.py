"""A new head on a trained network."""

import numpy as np
import pytest
from support import assert_close, assert_same_bits, classes, differ, fit, normal, unchanged, unsettle

import ranvier as rv

X, Y = classes()
AMOUNTS = X[:, 0] * X[:, 1]


@pytest.fixture(scope="module")
def base():
    layers = [rv.Dense(8, "tanh"), rv.Residual([rv.Dense(8), rv.BatchNorm()]), rv.Dense(3)]
    return unsettle(rv.Network(layers, 5, "cross_entropy", rv.SGD(0.05), l2=1e-3, seed=3))


def kept(network):
    return {name: values for name, values in network.weights.items() if not name.startswith("dense_3")}


def test_the_new_head_reads_the_old_features(base):
    new = base.with_head([rv.Dense(1)], "mse")
    features = base.activations(X)["residual_1"]
    assert_close(new.predict(X), features @ new.weights["dense_3.weight"] + new.weights["dense_3.bias"])
    assert (new.optimizer, new.seed, new.history) == (base.optimizer, 3, ())


def test_kept_layers_and_their_statistics_learn_only_once_unfrozen(base):
    with unchanged(base):
        new = base.with_head([rv.Dense(1)], "mse")
        history = fit(new, X, AMOUNTS, 5)
        assert history.loss[-1] < history.loss[0]
        assert_same_bits(kept(new), kept(base))
        new.unfreeze()
        fit(new, X, AMOUNTS, 1)
    assert all((values != base.weights[name]).any() for name, values in kept(new).items() if name != "dense_2.bias")


def test_a_head_of_the_same_shape_starts_afresh(base):
    first, second = (base.with_head([rv.Dense(3)], optimizer="adam", freeze=False, seed=seed) for seed in (1, 2))
    assert (first.loss, first.optimizer, first.frozen) == (base.loss, rv.Adam(), ())
    assert differ(first.weights, second.weights)
    assert not first.weights["dense_3.bias"].any()


def test_keep_names_the_last_layer_kept(base):
    new = base.with_head([rv.Dense(8), rv.Dense(2)], keep="dense_1", seed=4)
    assert (list(new.layers), new.frozen) == (["dense_1", "dense_2", "dense_3"], ("dense_1",))
    assert (new.weights["dense_2.weight"] != base.weights["dense_2.weight"]).all()
    np.testing.assert_array_equal(new.weights["dense_1.weight"], base.weights["dense_1.weight"])


def test_the_weights_that_predict_are_the_ones_kept(base):
    network = base.with_head([rv.Dense(1)], "mse", freeze=False)
    history = fit(network, X, AMOUNTS + 3, 4, validation=(normal(20, 5), np.full(20, -9)))
    assert history.best_epoch < 4
    assert_same_bits(kept(network.with_head([rv.Dense(1)])), kept(network))


@pytest.mark.parametrize(
    ("layers", "keep", "message"),
    [
        ([rv.Dense(2)], "dense1", "Did you mean 'dense_1'"),
        ([rv.Dense(2)], "dense_2", "inside residual_1.*keep='residual_1'"),
        ([], None, "at least one layer"),
    ],
)
def test_a_bad_request_is_named(base, layers, keep, message):
    with pytest.raises(ValueError, match=message):
        base.with_head(layers, keep=keep)


def test_a_network_that_is_all_head_needs_keep():
    with pytest.raises(ValueError, match="keep='dense_1'"):
        rv.Network([rv.Dense(3)], 5, "mse").with_head([rv.Dense(1)])
