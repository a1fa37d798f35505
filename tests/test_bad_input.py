"""A mistake gets an error that names its cause, and changes neither the network nor any file."""

import re

import numpy as np
import pytest
from internals import override
from scipy import sparse
from support import classes, classifier, fit, regressor, unchanged

import ranvier as rv

X, Y = classes()


def spoilt(array, place, value, dtype=np.float32):
    array = array.astype(dtype)
    array[place] = value
    return array


def refused(cause):
    return pytest.raises((ValueError, TypeError), match=re.escape(cause))


BAD_X = [
    (X[:, :4], "x has shape (96, 4), but the network takes (rows, 5)"),
    (X[0], "pass x[None]"),
    (X[:, :, None], "x.reshape(len(x), -1)"),
    (X[:0], "x has no rows"),
    ([], "x has no rows"),
    (None, "x must be an array of real numbers, not None"),
    ([[1, 2], [3]], "x must be a rectangular array"),
    (np.full((96, 5), "a"), "x must be an array of real numbers"),
    (X * 1j, "complex"),
    (sparse.csr_array(X), "x is a sparse matrix"),
    (np.ma.masked_less(X, 0), "x has masked values"),
    (spoilt(X, (95, 4), np.nan), "x[95, 4] is nan"),
    (spoilt(X, (0, 0), -np.inf), "x[0, 0] is -inf"),
    (spoilt(X, (40, 2), 1e300, float), "x[40, 2] is 1e+300"),
    (spoilt(X, (7, 1), None, object), "x[7, 1] is nan"),
]
BAD_FITS = [
    *(({"x": x}, cause) for x, cause in BAD_X),
    ({"y": Y[:-1]}, "y has shape (95,), but x has 96 rows"),
    ({"y": spoilt(Y, 5, 3, int)}, "y[5] is 3. With 3 outputs, labels are whole numbers from 0 to 2"),
    ({"y": spoilt(Y, 5, -1, int)}, "y[5] is -1"),
    ({"y": spoilt(Y, 5, 0.5)}, "y[5] is 0.5"),
    ({"y": spoilt(Y, 5, np.nan)}, "y[5] is nan"),
    ({"y": np.array(["cat"] * 96)}, "such as cat"),
    ({"y": np.ones((96, 2))}, "the network has 3 outputs"),
    ({"y": np.ones((96, 3))}, "must add up to 1"),
    ({"y": spoilt(np.eye(3)[Y], (2, 1), np.nan)}, "y[2, 1] is nan"),
    ({"sample_weight": np.ones(95)}, "sample_weight has shape (95,)"),
    ({"sample_weight": np.ones((96, 2))}, "one number for each row"),
    ({"sample_weight": spoilt(np.ones(96), 3, -1)}, "sample_weight[3] is -1"),
    ({"sample_weight": spoilt(np.ones(96), 3, np.inf)}, "sample_weight[3] is inf"),
    ({"sample_weight": np.zeros(96)}, "Every sample_weight is 0"),
    ({"validation": 0.2}, "validation must be (x, y)"),
    ({"validation": (X[:, :4], Y)}, "validation x has shape (96, 4)"),
    ({"validation": (X, Y + 1)}, "validation y["),
    ({"validation": (spoilt(X, (1, 2), np.nan), Y)}, "validation x[1, 2] is nan"),
    ({"epochs": -1}, "epochs must be at least 0, not -1"),
    ({"epochs": 2.5}, "epochs must be a whole number"),
    ({"batch_size": 0}, "batch_size must be at least 1"),
    ({"threads": 0}, "threads must be at least 1"),
    ({"patience": 0}, "patience must be at least 1"),
    ({"time_limit": np.nan}, "time_limit must be finite"),
    ({"target_accuracy": 95}, "0.95 for 95%"),
    ({"monitor": "val_loss"}, "Did you mean 'loss'?"),
    ({"callbacks": ["early_stopping"]}, "callbacks must be functions of (network, epoch), not 'early_stopping'"),
]


@pytest.fixture(scope="module")
def network():
    network = classifier()
    fit(network, X, Y, 2, validation=(X, Y))
    return network


@pytest.mark.parametrize(("mistake", "cause"), BAD_FITS, ids=[cause for _, cause in BAD_FITS])
def test_a_bad_fit_changes_nothing(network, mistake, cause, tmp_path):
    (path := tmp_path / "old.rvn").write_text("old")
    with unchanged(network), refused(cause):
        fit(network, **{"x": X, "y": Y, "checkpoint": path} | mistake)
    assert path.read_text() == "old"


@pytest.mark.parametrize(("x", "cause"), BAD_X, ids=[cause for _, cause in BAD_X])
def test_bad_rows_are_not_predicted(network, x, cause):
    before = network.predict(X)
    with refused(cause):
        network.predict(x)
    np.testing.assert_array_equal(network.predict(X), before)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_method_finds_a_value_that_is_not_finite(threads):
    network, x = regressor(), spoilt(X, (90, 3), np.nan)
    with override(threads=threads):
        with refused("x[90, 3] is nan"):
            network.activations(x)
        with refused("x[0, 3] is nan"):
            network.predict(x[90:91])
        for method in (network.fit, network.evaluate, network.gradients, network.input_gradients):
            with unchanged(network), refused("x[90, 3] is nan"):
                method(x, X[:, 0])
            with unchanged(network), refused("y[90, 0] is nan"):
                method(X, x[:, 3])


def build(layers=None, input_shape=5, loss="mse", **options):
    return rv.Network([rv.Dense(1)] if layers is None else layers, input_shape, loss, **options)


class Forgetful(rv.Optimizer):
    slots = ("mean",)

    def direction(self, gradient, mean):
        return gradient


BAD_DEFINITIONS = [
    (lambda: rv.Dense(0), "units must be from 1"),
    (lambda: rv.Dense(3, "rleu"), "Did you mean 'relu'?"),
    (lambda: rv.Dense(3, init="glorot"), "no initializer called 'glorot'"),
    (lambda: rv.Dropout(1), "rate must be at least 0 and below 1"),
    (lambda: rv.BatchNorm(16), "decay must be"),
    (lambda: rv.LayerNorm(0), "epsilon must be"),
    (lambda: rv.Adam(-1), "learning_rate must be"),
    (lambda: rv.Adam(beta2=1), "beta2 must be"),
    (lambda: rv.SGD(nesterov=True), "needs a momentum"),
    (lambda: rv.SGD(clip_norm=0), "clip_norm must be"),
    (lambda: rv.SGD(lambda epoch: 0.1), "a function of (epoch, horizon)"),
    (lambda: build([]), "at least one layer"),
    (lambda: build([rv.Dense(2), "relu"]), "layers[1] must be a layer"),
    (lambda: build([rv.Dense(2), rv.LayerNorm]), "Add parentheses: LayerNorm()"),
    (lambda: build(optimizer=rv.Adam), "Add parentheses: Adam()"),
    (lambda: build(loss=rv.Huber), "Add parentheses: Huber()"),
    (lambda: build([rv.Residual(rv.Dense(4))]), "End it with Dense(5)"),
    (lambda: build(input_shape=(28, 28, 1)), "Put Flatten()"),
    (lambda: build(loss="crossentropy"), "Did you mean 'cross_entropy'?"),
    (lambda: build(loss="cross_entropy"), "binary_cross_entropy"),
    (lambda: build([rv.Dense(3, "sigmoid")], loss="cross_entropy"), "Leave out the last activation"),
    (lambda: build([rv.Dense(1, rv.ops.sigmoid), rv.Dense(1, "softmax")]), "softmax of a single unit"),
    (lambda: build([rv.Dense(1, "relu")], loss="binary_cross_entropy"), "could never answer no"),
    (lambda: build([rv.Dense(3, rv.ops.sigmoid)], loss="cross_entropy"), "already been through sigmoid"),
    (lambda: build([rv.BatchNorm()]).set_weights({"batch_norm_1.variance": -np.ones(5)}), "cannot be negative"),
    (lambda: build().predict(np.array([[1, 2, "n/a", 4, 5]], object)), "x[0, 2] is n/a"),
    (lambda: fit(build(optimizer=rv.SGD(rv.CosineDecay(0.1, warmup=9))), X, Y, 5), "longer than the horizon"),
    (lambda: build(optimizer="adm"), "Did you mean 'adam'?"),
    (lambda: build(optimizer=Forgetful()), "Forgetful.direction must return"),
    (lambda: build(l2=-1), "l2 must be"),
    (lambda: build(seed=None), "seed must be"),
    (lambda: fit(build(), X, Y, target_accuracy=0.9), "Only a cross-entropy loss has an accuracy"),
    (lambda: fit(build(loss="binary_cross_entropy"), X, Y), "targets lie from 0 to 1"),
    (lambda: fit(build([rv.Dense(1, "step")]), X, Y), "No weight can learn"),
]


@pytest.mark.parametrize(("make", "cause"), BAD_DEFINITIONS, ids=[cause for _, cause in BAD_DEFINITIONS])
def test_a_bad_definition_is_explained(make, cause):
    with refused(cause):
        make()


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"dense_2.bais": np.ones(3)}, "Did you mean 'dense_2.bias'?"),
        ({"dense_2.weight": np.ones((3, 8))}, "must have shape (8, 3), not (3, 8)"),
        ({"dense_2.bias": [0, np.nan, 0]}, "dense_2.bias[1] is nan"),
    ],
)
def test_one_bad_weight_keeps_all_from_being_set(network, weights, cause):
    with unchanged(network), refused(cause):
        network.set_weights({"dense_1.bias": np.ones(8)} | weights)


@pytest.mark.parametrize("method", ["freeze", "unfreeze"])
@pytest.mark.parametrize("frozen", [(), ("dense_1", "dense_2")])
def test_an_unknown_layer_is_refused_whatever_is_frozen(method, frozen):
    network = classifier()
    network.freeze(*frozen)
    with unchanged(network), refused("no layer called 'dense_3'"):
        getattr(network, method)("dense_1", "dense_3")


def test_a_network_too_large_for_memory_is_refused_before_it_is_made():
    with pytest.raises(MemoryError, match=r"1,000,001,000,000 parameters needs [\d,.]+ GB"):
        build([rv.Dense(10**6)], 10**6)


def test_a_batch_too_large_for_memory_is_refused():
    network, x = build([rv.Dense(10**6, "relu"), rv.BatchNorm(), rv.Dense(1)], 1), np.zeros(10**6, np.float32)
    with pytest.raises(MemoryError, match="Use a smaller batch"):
        fit(network, x, x, 1, None)
    assert not network.history


@pytest.mark.parametrize(("name", "cause"), [("missing/model.rvn", "does not exist"), ("", "it is a folder")])
def test_a_checkpoint_that_cannot_be_written_is_refused_before_training(network, name, cause, tmp_path):
    with pytest.raises(OSError, match=cause):
        fit(network, X, Y, checkpoint=tmp_path / name, callbacks=[lambda *_: pytest.fail("trained")])
