"""Twenty steps of training against Optax."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import optax
import pytest
from internals import override
from jax_reference import Reference
from support import Adamax, assert_close, assert_same_bits, fit, log_cosh, normal, swish, unsettle

import ranvier as rv


def matrices(weights):
    return {name: name.endswith(".weight") for name in weights}


def scaled(layer, factor):
    return optax.masked(optax.scale(factor), lambda weights: {name: name.startswith(layer) for name in weights})


@dataclass
class Case:
    ours: rv.Optimizer
    theirs: optax.GradientTransformation
    layers: list = field(default_factory=lambda: [rv.Dense(17)])
    loss: object = "mse"
    features: int = 7
    rows: int = 35
    batch_size: int = 7
    penalties: dict = field(default_factory=dict)
    frozen: tuple = ()
    options: dict = field(default_factory=dict)

    def network(self):
        network = unsettle(rv.Network(self.layers, self.features, self.loss, self.ours, seed=3, **self.penalties))
        network.freeze(*self.frozen)
        return network

    @cached_property
    def arguments(self):
        x, outputs = normal(self.rows, self.features), self.layers[-1].units
        y = np.tanh(x @ normal(self.features, outputs))
        y = {"cross_entropy": y.argmax(axis=1), "binary_cross_entropy": (y + 1) / 2}.get(self.loss, y)
        return x, y, 20 // -(-self.rows // self.batch_size), self.batch_size

    @cached_property
    def expected(self):
        reference = Reference(self.layers, self.loss, frozen=self.frozen, **self.penalties)
        return reference.train(self.network().weights, self.theirs, *self.arguments, seed=3, **self.options)

    def check(self):
        """Compares how far each weight moved, which is a harder test than where it ended."""
        network = self.network()
        start = network.weights
        assert fit(network, *self.arguments, **self.options).step == 20
        moved = [{name: end[name] - start[name] for name in end} for end in (network.weights, self.expected)]
        assert_close(*moved, 5e-4, floor=2e-6)
        return network


OPTIMIZERS = {
    "sgd": Case(rv.SGD(0.05), optax.sgd(0.05), rows=10, batch_size=1, loss="mae"),
    "momentum": Case(rv.SGD(0.05, 0.8), optax.sgd(0.05, 0.8), rows=129, batch_size=129, loss="rmse"),
    "nesterov": Case(rv.SGD(0.05, 0.8, nesterov=True), optax.sgd(0.05, 0.8, nesterov=True), loss="huber", features=1),
    "adagrad": Case(rv.AdaGrad(0.05), optax.adagrad(0.05, 0.0, 1e-20), loss="binary_cross_entropy"),
    "adadelta": Case(rv.AdaDelta(0.7, 0.8, 1e-4), optax.adadelta(0.7, 0.8, 1e-4), rows=68, batch_size=17),
    "rmsprop": Case(rv.RMSProp(0.01, 0.8, 1e-3), optax.rmsprop(0.01, 0.8, 1e-3, eps_in_sqrt=False)),
    "adam": Case(rv.Adam(0.01, 0.8, 0.95, 1e-3), optax.adam(0.01, 0.8, 0.95, 1e-3), loss="cross_entropy"),
    "adamw": Case(rv.AdamW(0.01, weight_decay=0.5), optax.adamw(0.01, weight_decay=0.5, mask=matrices)),
    "users_own": Case(
        Adamax(lambda epoch, horizon: 0.02 / (1 + epoch / horizon)),
        optax.adamaxw(lambda step: 0.02 / (1 + step / 20), weight_decay=0.1),
        [rv.Dense(7, swish)],
        log_cosh,
    ),
}

SMALL = [rv.Dense(17, "tanh"), rv.Dense(3)]
NORMALISED = [
    rv.Rescale(),
    rv.Dense(17, bias=False),
    rv.BatchNorm(decay=0.8),
    rv.Residual([rv.LayerNorm(), rv.Dense(17, "relu")]),
    rv.Dense(3),
]
WIDE = [rv.Dense(129, "tanh"), rv.Dense(150)]
WIDE_NORMALISED = [rv.Dense(129, bias=False), rv.BatchNorm(), rv.Activation("tanh"), rv.Dense(70)]
CLIPPED = (
    rv.SGD(0.05, 0.8, clip_norm=0.4, clip_value=0.05),
    optax.chain(optax.clip(0.05), optax.clip_by_global_norm(0.4), optax.sgd(0.05, 0.8)),
)
ADAM = rv.Adam(0.003, epsilon=1e-5), optax.adam(0.003, eps=1e-5)
# Large batches add up their sums in shards, wide layers are shared out by columns, and wide inputs by slices.
PLANS = {
    "every_layer_with_a_last_batch_of_one_row": Case(*CLIPPED, NORMALISED, "cross_entropy", rows=52, batch_size=17),
    "large_ragged_batches": Case(*ADAM, SMALL, rows=600 * 3 + 37, batch_size=600, loss="rmse"),
    "large_batches_normalised_and_clipped": Case(*CLIPPED, WIDE_NORMALISED, rows=2100 + 130, batch_size=2100),
    "wide": Case(*ADAM, WIDE, "cross_entropy", features=129, rows=33),
    "wide_normalised_and_clipped": Case(*CLIPPED, WIDE_NORMALISED, features=100, rows=80, batch_size=17),
    "wide_input": Case(*ADAM, SMALL, "cross_entropy", features=531, rows=160, batch_size=33),
    "wide_rescaled_input_clipped": Case(*CLIPPED, NORMALISED, features=1100, rows=63, batch_size=13),
}

FACTORS = [rv.Dense(17, "tanh", rate_factor=3, penalty_factor=0.25), rv.Dense(3)]
OPTIONS = {
    "cosine_with_warmup": Case(
        rv.SGD(rv.CosineDecay(0.1, warmup=1, final=0.01)),
        optax.sgd(optax.warmup_cosine_decay_schedule(0, 0.1, 5, 20, 0.01)),
    ),
    "clip_norm_alone": Case(
        rv.SGD(0.05, clip_norm=1.2), optax.chain(optax.clip_by_global_norm(1.2), optax.sgd(0.05)), SMALL
    ),
    "penalties_and_factors": Case(
        rv.SGD(0.02),
        optax.chain(optax.sgd(0.02), scaled("dense_1", 3)),
        FACTORS,
        penalties={"l1": 0.02, "l2": 0.1},
    ),
    "l1_factors": Case(
        rv.SGD(0.02),
        optax.sgd(0.02),
        [rv.Dense(17, "tanh", penalty_factor=0.5, l1_factor=3), rv.Dense(3, l1_factor=0)],
        penalties={"l1": 0.02, "l2": 0.1},
    ),
    "decay_and_factors": Case(
        rv.AdamW(0.005, weight_decay=0.8),
        optax.chain(
            optax.scale_by_adam(),
            optax.add_decayed_weights(0.2, lambda weights: {name: name == "dense_1.weight" for name in weights}),
            optax.add_decayed_weights(0.8, lambda weights: {name: name == "dense_2.weight" for name in weights}),
            optax.scale(-0.005),
            scaled("dense_1", 3),
        ),
        FACTORS,
    ),
    "frozen_layers": Case(*CLIPPED, NORMALISED, frozen=("batch_norm_1", "dense_2"), penalties={"l2": 0.1}),
    "sample_weights_in_order": Case(*ADAM, options={"sample_weight": np.linspace(0.1, 9, 35), "shuffle": False}),
    "one_unit": Case(*ADAM, [rv.Dense(1, "sigmoid"), rv.Dense(1)], features=1),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers_match_optax(name, lanes):
    OPTIMIZERS[name].check()


@pytest.mark.parametrize("name", PLANS)
def test_every_way_of_sharing_work_matches_optax_with_the_same_bits_on_any_number_of_threads(name, lanes):
    with override(threads=1):
        alone = PLANS[name].check()
    with override(threads={"neon": 2, "avx2": 3, "avx512": 8}[lanes]):
        shared = PLANS[name].check()
    assert_same_bits(shared.weights, alone.weights)
    assert shared.history == alone.history


def test_baseline_vectors_match_optax():
    with override(vectors="baseline"):
        PLANS["wide_normalised_and_clipped"].check()


@pytest.mark.parametrize("name", OPTIONS)
def test_training_options_match_optax(name):
    OPTIONS[name].check()
