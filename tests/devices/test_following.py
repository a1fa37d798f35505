"""The JAX path takes the same steps as the native one."""

import jax
import numpy as np
import pytest
from device_cases import CASES
from support import assert_close, differ, normal

from ranvier import layers, optimizers
from ranvier.backends.jax import indexing
from ranvier.ragged import values_of


@pytest.mark.parametrize("make", CASES)
def test_twenty_steps_and_a_prediction(make):
    native, lowered, first = make(), make(), make().network.weights
    expected, found = native.fit("cpu"), lowered.fit("jax")
    assert found.step == 20
    np.testing.assert_allclose([each.loss for each in found.epochs], [each.loss for each in expected.epochs], 1e-4)
    assert differ(lowered.network.weights, first)
    assert_close(lowered.network.weights, native.network.weights, 1e-4, 1e-5)
    predictions = (values_of(lowered.network.predict(lowered.x, device=device)) for device in ("jax", "cpu"))
    assert_close(*predictions)


def test_the_cases_have_every_layer_and_optimizer():
    networks = [make().network for make in CASES]
    exported = (getattr(layers, name) for name in layers.__all__)
    every = {kind for kind in exported if issubclass(kind, layers.Layer)} - {layers.Layer}
    assert {type(layer) for network in networks for layer in network.layers.values()} == every
    assert {type(network.optimizer) for network in networks} > set(optimizers.OPTIMIZERS.values())


def test_an_embeddings_gradient_needs_no_scatter():
    """Which on a GPU is either unordered or slow."""
    ids, slopes = np.random.default_rng(0).integers(1, 6, (37, 2)), normal(37, 3)
    expected = np.zeros((7, 3))
    np.add.at(expected, ids, slopes[:, None])
    compiled = jax.jit(indexing.scatter, static_argnums=2).lower(ids.astype(np.float32), slopes, (7, 3))
    assert "stablehlo.gather" in compiled.as_text()
    assert "stablehlo.scatter" not in compiled.as_text()
    assert_close(compiled.compile()(ids.astype(np.float32), slopes), expected)
