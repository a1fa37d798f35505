"""The variational code: its loss, gradients and noise against JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_reference import double
from scipy import stats
from support import assert_close, fit, normal

import ranvier as rv
from ranvier.layers import Latent

ROWS, UNITS, WEIGHT = 70, 19, 0.3


def linear(weights, number, x):
    return x @ weights[f"dense_{number}.weight"] + weights[f"dense_{number}.bias"]


def objective(weights, x, y, noise):
    mean, deviation = linear(weights, 1, x), jax.nn.softplus(linear(weights, 2, x)) + 1e-4
    entropy = 0.5 * jnp.log(2 * jnp.pi * jnp.e * deviation**2)
    cross_entropy = 0.5 * (jnp.log(2 * jnp.pi) + mean**2 + deviation**2)
    return jnp.mean((mean + deviation * noise - y) ** 2) + WEIGHT * (cross_entropy - entropy).sum(axis=1).mean()


def network(kl_weight=WEIGHT, seed=0):
    return rv.Network([Latent(UNITS, kl_weight)], ROWS, "mse", rv.SGD(1), seed=seed)


def unsettled():
    made = network()
    made.set_weights(
        {name: normal(*each.shape, seed=len(name) + int(name[6])) / 8 for name, each in made.weights.items()}
    )
    return made


def noises(steps=1, seed=0):
    """From one-hot rows, a mean of 0 and a target of 0: each row of the mean's weights then moves by its own sample."""
    made, found = network(0, seed), []
    for _ in range(steps):
        made.set_weights({name: 0 * each for name, each in made.weights.items()})
        fit(made, np.eye(ROWS, dtype=np.float32), np.zeros((ROWS, UNITS), np.float32), 1, None)
        found.append(made.weights["dense_1.weight"] * (-ROWS * UNITS / 2) / (np.log(2) + 1e-4))
    return found


def test_without_noise_the_output_loss_and_gradients_match_jax():
    made, x, y = unsettled(), normal(ROWS, ROWS), normal(ROWS, UNITS)
    loss, gradients = jax.jit(jax.value_and_grad(objective))(*double((made.weights, x, y)), 0)
    assert_close(made.predict(x), linear(made.weights, 1, x))
    assert made.evaluate(x, y).loss == pytest.approx(float(loss), rel=1e-5)
    assert_close(made.gradients(x, y), gradients)


def test_a_training_step_follows_the_gradient_through_its_own_noise():
    made, x, y = unsettled(), normal(ROWS, ROWS), normal(ROWS, UNITS)
    start = made.weights
    loss, gradients = jax.jit(jax.value_and_grad(objective))(*double((start, x, y, *noises())))
    assert fit(made, x, y, 1, None).loss[0] == pytest.approx(float(loss), rel=1e-5)
    assert_close({name: start[name] - each for name, each in made.weights.items()}, gradients)


def test_the_noise_is_gaussian_and_new_for_each_unit_row_step_and_seed():
    steps = np.array(noises(20))
    assert stats.kstest(steps.ravel(), "norm").pvalue > 0.01
    for other in [*(np.roll(steps, 1, axis) for axis in range(3)), np.array(noises(20, seed=1))]:
        assert abs(np.corrcoef(steps.ravel(), other.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("spread", [-1e4, 1e4])
def test_an_extreme_deviation_keeps_the_gradients_finite(spread):
    made = network()
    made.set_weights({"dense_2.bias": np.full(UNITS, spread)})
    assert all(np.isfinite(each).all() for each in made.gradients(normal(ROWS, ROWS), normal(ROWS, UNITS)).values())


def test_a_network_with_one_is_saved(tmp_path):
    made, x, y = unsettled(), normal(ROWS, ROWS), normal(ROWS, UNITS)
    made.save(tmp_path / "model.rvn")
    assert rv.load(tmp_path / "model.rvn").evaluate(x, y) == made.evaluate(x, y)
