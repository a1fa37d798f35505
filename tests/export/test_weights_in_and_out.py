"""Weights as plain arrays, and networks taken over from scikit-learn."""

import re
from pathlib import Path

import numpy as np
import pytest
from export.runtime import Exported, agree
from export.test_exported_networks import FIXED, RAGGED
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from support import assert_same_bits, classes, fit, unsettle

import ranvier as rv

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = classes()
STACKS = {name: FIXED[name] for name in ("dense", "images", "signals")}
STACKS |= {name: (RAGGED[name], (None, 2)) for name in ("steps", "last")}


@pytest.mark.parametrize("name", STACKS)
def test_weights_go_through_a_numpy_file(name, tmp_path):
    first, second = (rv.Network(*STACKS[name], "mse", seed=seed) for seed in (0, 1))
    np.savez(tmp_path / "weights.npz", **unsettle(first).weights)
    with np.load(tmp_path / "weights.npz") as arrays:
        second.set_weights(arrays)
    assert_same_bits(second.weights, first.weights)


def test_the_manual_gives_the_layout_of_every_weight():
    page = (Path(__file__).parents[2] / "docs" / "weights.md").read_text("utf-8")
    for stack, shape in [*STACKS.values(), ([rv.Embedding(3, 2)], (1,))]:
        network = rv.Network(stack, shape, "mse")
        for name in network.weights:
            kind = type(network.layers[name.partition(".")[0]]).__name__
            assert re.search(rf"^\|[^|]*`{kind}`[^|]*\| [^|]*\b{name.rpartition('.')[2]}`", page, re.MULTILINE), name


def agrees(network, expected):
    np.testing.assert_allclose(network.predict(X), expected.reshape(len(X), -1), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (np.take(["ant", "bee", "蝶"], Y), {"hidden_layer_sizes": (7, 4)}),
        (Y * 5, {"hidden_layer_sizes": (), "solver": "lbfgs"}),
        (Y == 1, {"hidden_layer_sizes": 7, "activation": "logistic", "solver": "sgd"}),
    ],
)
def test_a_classifier_is_taken_over_with_its_labels(y, options, tmp_path):
    mlp = MLPClassifier(max_iter=20, learning_rate_init=0.05, random_state=0, **options).fit(X, y)
    rv.Network.from_sklearn(mlp).save(tmp_path / "model.rvn")
    network = rv.load(tmp_path / "model.rvn")
    agrees(network, mlp.predict_proba(X)[:, int(len(mlp.classes_) == 2) :])
    agree(Exported(network)(X)["label"], mlp.predict(X))


def test_a_multilabel_classifier_has_a_probability_for_each_label():
    mlp = MLPClassifier(7, "tanh", max_iter=20, random_state=0).fit(X, X[:, :2] > 0)
    network = rv.Network.from_sklearn(mlp)
    agrees(network, mlp.predict_proba(X))
    assert [*Exported(network)(X)] == ["probabilities"]


@pytest.mark.parametrize(
    ("y", "options"), [(X[:, 0], {}), (X[:, :2], {"activation": "identity"}), (Y * 1.0, {"loss": "poisson"})]
)
def test_a_regressor_is_taken_over(y, options):
    if not options.keys() <= MLPRegressor().get_params().keys():
        pytest.skip("needs scikit-learn 1.7")
    mlp = MLPRegressor(hidden_layer_sizes=7, max_iter=20, random_state=0, **options).fit(X, y)
    agrees(rv.Network.from_sklearn(mlp), mlp.predict(X))


def test_training_goes_on_from_there():
    mlp = MLPClassifier(8, "tanh", learning_rate_init=0.02, max_iter=2, random_state=0).fit(X, Y)
    network = rv.Network.from_sklearn(mlp)
    before = network.evaluate(X, Y).loss
    fit(network, X, Y, 10)
    assert network.optimizer == rv.Adam(0.02)
    assert network.evaluate(X, Y).loss < before / 2


def test_anything_else_is_refused():
    with pytest.raises(NotFittedError):
        rv.Network.from_sklearn(MLPClassifier())
    with pytest.raises(TypeError, match=r"not a Pipeline.*pipeline\[-1\]"):
        rv.Network.from_sklearn(make_pipeline(MLPClassifier()))
