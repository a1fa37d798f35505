"""The rate of every step, read from how far plain descent moves a weight whose gradient is always 1."""

from dataclasses import dataclass

import numpy as np
import optax
import pytest
from support import fit

import ranvier as rv

ROWS = 4


def slope(learning_rate):
    network = rv.Network([rv.Dense(1)], 1, lambda prediction, target: prediction, rv.SGD(learning_rate))
    return network, lambda epochs=None, **options: fit(network, np.zeros(ROWS), np.zeros(ROWS), epochs, 1, **options)


def rates(history):
    return [epoch.learning_rate for epoch in history]


@dataclass(frozen=True)
class InverseTime(rv.Schedule):
    initial: float

    def rate(self, epoch, horizon):
        return self.initial / (1 + epoch)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (rv.ExponentialDecay(0.1, 0.5), optax.exponential_decay(0.1, 4, 0.5)),
        (rv.StepDecay(0.1, 0.5, every=2), optax.exponential_decay(0.1, 8, 0.5, staircase=True)),
        (
            rv.LinearDecay(0.1, warmup=1, final=0.02),
            optax.join_schedules([optax.linear_schedule(0, 0.1, 4), optax.linear_schedule(0.1, 0.02, 16)], [4]),
        ),
        (rv.CosineDecay(0.1), optax.cosine_decay_schedule(0.1, 20)),
        (rv.CosineDecay(0.1, 1, 0.01, epochs=3), optax.warmup_cosine_decay_schedule(0, 0.1, 4, 12, 0.01)),
        (rv.OneCycle(0.1, rise=0.4), optax.cosine_onecycle_schedule(20, 0.1, 0.4)),
        (InverseTime(0.1), lambda step: 0.1 / (1 + step / 4)),
        (lambda epoch, horizon: 0.1 * (1 - epoch / horizon) ** 2, optax.polynomial_schedule(0.1, 0, 2, 20)),
    ],
)
def test_schedules_match_optax(ours, theirs):
    (_, train), moved = slope(ours), []
    history = train(5, callbacks=[lambda network, _: moved.append(-network.weights["dense_1.bias"][0])])
    expected = np.array([theirs(step) for step in range(20)]).reshape(5, ROWS)
    np.testing.assert_allclose(moved, expected.sum(axis=1).cumsum(), rtol=1e-5)
    np.testing.assert_allclose(rates(history), expected[:, -1], rtol=1e-4)


def test_a_finished_schedule_starts_again_in_the_next_fit():
    _, train = slope(rv.CosineDecay(0.1))
    assert rates(train(3)) == pytest.approx(rates(train(3)))


def test_a_new_schedule_starts_from_its_beginning():
    network, train = slope(0.5)
    train(2)
    network.optimizer = rv.SGD(rv.StepDecay(0.1, 0.5, every=1))
    assert rates(train(2)) == pytest.approx([0.1, 0.05])


def test_a_schedule_with_no_horizon_is_refused():
    with pytest.raises(ValueError, match="CosineDecay needs a horizon"):
        slope(rv.CosineDecay(0.1))[1](patience=2)


def test_a_negative_rate_is_refused_and_the_fit_undone():
    network, train = slope(lambda epoch, horizon: 1 - epoch)
    with pytest.raises(ValueError, match="epoch 2, the schedule gave a learning rate of -"):
        train(3)
    assert not network.history
    assert network.weights["dense_1.bias"] == 0


def test_training_on_at_a_rate_of_zero_is_pointed_out():
    network = rv.Network([rv.Dense(1)], 1, "mse", rv.SGD(rv.CosineDecay(0.1, epochs=2)))
    fit(network, [[1.0]], [1.0], 2)
    with pytest.warns(UserWarning, match="nothing is learned"):
        fit(network, [[1.0]], [1.0], 1)
