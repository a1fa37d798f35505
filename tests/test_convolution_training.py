"""Twenty steps of training convolutional networks against Optax, and the same bits however they are run."""

from functools import cached_property

import numpy as np
import optax
import pytest
from internals import override, record_thread_counts
from support import assert_same_bits, fit, normal
from test_trajectories import ADAM, CLIPPED, Case, scaled

import ranvier as rv


class MapCase(Case):
    @cached_property
    def arguments(self):
        shape = self.network().output_shape
        y = np.arange(self.rows) % shape[0] if self.loss == "cross_entropy" else normal(self.rows, *shape, seed=1)
        return normal(self.rows, *self.features), y, 20 // -(-self.rows // self.batch_size), self.batch_size


POOLED = [rv.Conv2D(6, 3, "relu"), rv.MaxPool2D(), rv.Conv2D(17, 2, "relu"), rv.MaxPool2D(), rv.Flatten(), rv.Dense(3)]
NORMALISED = [
    rv.Conv2D(5, 3, padding="same", bias=False),
    rv.BatchNorm(decay=0.8),
    rv.Activation("tanh"),
    rv.Residual([rv.Conv2D(8, 3, stride=2, padding=1, bias=False), rv.BatchNorm()], [rv.Conv2D(8, 1, stride=2)]),
    rv.GlobalAvgPool(),
    rv.Dense(3),
]
PLANS = {
    "pooled_with_a_short_last_batch": MapCase(*ADAM, POOLED, "cross_entropy", (13, 12, 1), rows=40, batch_size=23),
    "normalised_and_clipped_with_a_last_batch_of_one_image": MapCase(
        *CLIPPED, NORMALISED, "cross_entropy", (7, 6, 3), rows=28, batch_size=9
    ),
    "wide": MapCase(
        *ADAM, [rv.Conv2D(33, 3, "tanh", padding="same"), rv.Conv2D(40, 3)], features=(9, 10, 32), rows=28, batch_size=6
    ),
    "large_weighted_batches_and_a_map_as_the_output": MapCase(
        *ADAM,
        [rv.Conv2D(5, 3, "tanh", padding="same"), rv.AvgPool2D(), rv.Conv2D(3, 2)],
        features=(6, 5, 3),
        rows=600 + 37,
        batch_size=600,
        options={"sample_weight": np.linspace(0.1, 9, 637)},
    ),
}
OPTIONS = {
    "frozen_layers": MapCase(
        *CLIPPED, NORMALISED, features=(7, 6, 3), frozen=("batch_norm_1", "conv2d_2"), penalties={"l2": 0.1}
    ),
    "penalties_and_factors_on_single_sequences": MapCase(
        rv.SGD(0.02),
        optax.chain(optax.sgd(0.02), scaled("conv1d_1", 3)),
        [rv.Conv1D(5, 3, "tanh", rate_factor=3, penalty_factor=0.25, l1_factor=2), rv.Conv1D(3, 2, stride=2)],
        features=(11, 17),
        rows=10,
        batch_size=1,
        penalties={"l1": 0.02, "l2": 0.1},
    ),
}


@pytest.mark.parametrize(("name", "vectors"), list(zip(PLANS, ["avx2", "neon", "avx512", "neon"], strict=True)))
def test_training_matches_optax_with_the_same_bits_on_any_number_of_threads(name, vectors, monkeypatch):
    counts = record_thread_counts(monkeypatch)
    with override(vectors=vectors, threads=1):
        alone = PLANS[name].check()
    for threads in (2, 3, 8):
        with override(vectors=vectors, threads=threads):
            shared = PLANS[name].check()
        assert_same_bits(shared.weights, alone.weights)
        assert shared.history == alone.history
    assert counts() >= {1, 2, 3}


@pytest.mark.parametrize("name", OPTIONS)
def test_training_options_match_optax(name):
    OPTIONS[name].check()


def test_a_saved_network_continues_with_the_same_bits(tmp_path):
    layers = [
        rv.Augment(0.2, 0.3, flip=True),
        rv.Conv2D(5, (3, 2), stride=(1, 2), padding=1, bias=False),
        rv.BatchNorm(),
        rv.Residual([rv.MaxPool2D(3, stride=2, padding="same")], [rv.AvgPool2D(padding="same")]),
        rv.Dropout(0.2),
        rv.GlobalMaxPool(),
        rv.Dense(3),
    ]
    x, y = np.random.default_rng(0).integers(256, size=(30, 9, 8, 3), dtype=np.uint8), np.arange(30) % 3
    network = rv.Network(layers, (9, 8, 3), "cross_entropy", rv.Adam(0.01), seed=5)
    fit(network, x, y, 2, 8)
    network.save(tmp_path / "model.rvn")
    loaded = rv.load(tmp_path / "model.rvn")
    assert loaded.layers == network.layers
    fit(network, x, y, 2, 8)
    with override(threads=3):
        fit(loaded, x, y, 2, 8)
    assert_same_bits(loaded.weights, network.weights)
    assert loaded.history == network.history
