"""What Augment passes on, recovered from steps of plain descent."""

from itertools import product

import numpy as np
import pytest
from feature_maps import seen_in_training
from internals import override
from jax_reference import Reference
from support import assert_close, fit, normal, unsettle

import ranvier as rv

HEIGHT, WIDTH = 6, 11
X = np.random.default_rng(0).integers(1, 256, (128, HEIGHT, WIDTH, 3), dtype=np.uint8)
EVERYTHING = rv.Augment(shift=0.2, brightness=0.3, flip=True)
SHIFTS = list(product(range(-1, 2), range(-2, 3)))  # a fifth of each side, rounded


def moved(down, across, mirrored):
    rows, columns = (np.clip(np.arange(side) - by, 0, side - 1) for side, by in [(HEIGHT, down), (WIDTH, across)])
    return X[:, rows][:, :, columns[::-1] if mirrored else columns]


def explain(seen):
    """The (down, across, mirrored) and the factor that turn each image into what was seen, over all steps."""
    moves = [(*shift, mirrored) for shift in SHIFTS for mirrored in (False, True)]
    ratios = np.array([(seen / moved(*move)).reshape(len(seen) * len(X), -1) for move in moves])
    fits = np.ptp(ratios, axis=2) < 1e-5
    assert (fits.sum(axis=0) == 1).all(), "each image is moved as a whole, and multiplied by one factor"
    return [moves[index] for index in fits.argmax(axis=0)], ratios[:, :, 0].T[fits.T]


@pytest.fixture(scope="module")
def seen():
    return seen_in_training([EVERYTHING], X, steps=4)


def test_every_shift_and_flip_occurs_about_equally_often(seen):
    moves, _ = explain(seen)
    assert len(set(moves)) == 2 * len(SHIFTS)
    for draws in zip(*moves, strict=True):
        _, counts = np.unique(draws, return_counts=True)
        np.testing.assert_allclose(counts, counts.mean(), rtol=0.3)


def test_brightness_is_spread_over_its_range_whatever_the_move(seen):
    moves, factors = explain(seen)
    assert 0.7 <= factors.min() < 0.72
    assert 1.28 < factors.max() <= 1.3
    assert factors.mean() == pytest.approx(1, abs=0.03)
    assert abs(np.corrcoef(factors, np.transpose(moves))[0, 1:]).max() < 0.15


def test_images_are_mirrored_only_on_request():
    moves, factors = explain(seen_in_training([rv.Augment(shift=0.2, brightness=0)], X, steps=2))
    assert set(moves) == {(*shift, False) for shift in SHIFTS}
    np.testing.assert_array_equal(factors, 1)
    assert not rv.Augment().flip


def test_draws_follow_the_seed_and_the_step_but_neither_lanes_nor_threads(seen):
    with override(vectors="neon", threads=3):
        np.testing.assert_array_equal(seen_in_training([EVERYTHING], X)[0], seen[0])
    for other in (seen[1], seen_in_training([EVERYTHING], X, seed=1)[0]):
        assert (other != seen[0]).any(axis=(1, 2, 3)).all()


def test_a_convolution_learns_from_the_changed_images_and_predicts_from_the_originals(seen):
    layers = [EVERYTHING, rv.Rescale(), rv.Conv2D(5, 3, "tanh", padding="same")]
    network, y = unsettle(rv.Network(layers, X.shape[1:], "mse", rv.SGD(10))), normal(len(X), HEIGHT, WIDTH, 5)
    network.set_weights({"rescale_1.offset": [100, 120, 140], "rescale_1.scale": [0.01, 0.02, 0.005]})
    start, reference = network.weights, Reference(layers, "mse")
    assert_close(network.predict(X), reference.results(start, X, y, only=("predict",))["predict"])
    fit(network, X, y, 1, None)
    expected = reference.results(start, seen[0], y, only=("gradients",))["gradients"]
    assert_close({name: (start[name] - end) / 10 for name, end in network.weights.items()}, expected, 1e-4)
