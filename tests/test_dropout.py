"""Dropout's masks, recovered from a step of plain descent."""

import numpy as np
import pytest
from internals import override
from support import assert_close, fit, normal

import ranvier as rv

ROWS, WIDTH = 129, 70


def masks(rate, steps=1, seed=0, layers=1):
    """With one-hot rows and a loss that is the mean output, a weight's gradient is the factor on its own value."""
    stack = [rv.Dense(WIDTH, bias=False, init=rv.Normal(0)), *[rv.Dropout(rate)] * layers]
    network = rv.Network(stack, ROWS, lambda prediction, target: prediction, rv.SGD(ROWS * WIDTH), seed=seed)
    seen = [np.zeros((ROWS, WIDTH))]
    for _ in range(steps):
        fit(network, np.eye(ROWS, dtype=np.float32), np.zeros((ROWS, WIDTH), np.float32), 1, None)
        seen.append(-network.weights["dense_1.weight"])
    return np.diff(seen, axis=0)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_the_right_share_is_dropped_and_the_rest_scaled_up(rate):
    (mask,) = masks(rate)
    assert np.mean(mask == 0) == pytest.approx(rate, abs=0.02)
    np.testing.assert_allclose(mask[mask != 0], 1 / (1 - rate), rtol=1e-5)


def test_masks_are_independent_across_rows_features_steps_seeds_and_layers():
    first, second = masks(0.5, steps=2) != 0
    pairs = [(first, second), (first, masks(0.5, seed=1)[0] != 0)]
    pairs += [(first, np.roll(first, shift, axis)) for shift in (1, 4, 8, 16, 64) for axis in (0, 1)]
    for one, other in pairs:
        assert np.mean(one == other) == pytest.approx(0.5, abs=0.025)
    assert np.mean(masks(0.5, layers=2) != 0) == pytest.approx(0.25, abs=0.02)


def test_masks_depend_on_neither_lanes_nor_threads(lanes):
    with override(threads=3):
        mask = masks(0.5) != 0
    with override(vectors="avx2", threads=1):
        np.testing.assert_array_equal(mask, masks(0.5) != 0)


def test_both_passes_use_one_mask_and_prediction_uses_none(lanes):
    network = rv.Network([rv.Dense(WIDTH, "tanh", bias=False), rv.Dropout(0.25)], ROWS, "mse", rv.SGD(1000))
    x, y, start = np.eye(ROWS, dtype=np.float32), normal(ROWS, WIDTH), network.weights["dense_1.weight"]
    hidden = np.tanh(start.astype(float))
    assert_close(network.predict(x), hidden)
    history = fit(network, x, y, 1, None)
    moved = start - network.weights["dense_1.weight"]
    mask = (moved != 0) / 0.75
    assert np.mean(mask == 0) == pytest.approx(0.25, abs=0.02)
    assert history.loss[0] == pytest.approx(np.mean((hidden * mask - y) ** 2), rel=1e-5)
    assert_close(moved, 1000 * 2 * (hidden * mask - y) * mask * (1 - hidden**2) / y.size)
