"""Outputs and gradients of convolutions, against JAX."""

from copy import copy

import numpy as np
import pytest
from feature_maps import Stack
from internals import override
from jax_reference import Reference
from support import assert_close, assert_same_bits, fit, normal

import ranvier as rv

WITH_INPUTS = ("predict", "gradients", "input_gradients")

CHANNELS = Stack(
    (9, 7, 3),
    [
        rv.Conv2D(17, 3, "tanh", padding="same"),
        rv.Conv2D(5, 2, "relu"),
        rv.Conv2D(33, 1, "gelu"),
        rv.Conv2D(1, 3, bias=False),
    ],
    rows=5,
)
# With this many channels at stride 1, a convolution is quicker by transforming patches than by the direct sum.
WIDE = Stack(
    (14, 11, 33),
    [rv.Conv2D(48, 3, "tanh", padding="same"), rv.Conv2D(35, 5, "tanh", padding=1), rv.Conv2D(64, (3, 1))],
    rows=5,
)
STACKS = {
    "even_and_oblong_kernels": Stack(
        (11, 13, 1),
        [
            rv.Conv2D(3, 4, "tanh", padding="same"),
            rv.Conv2D(8, (1, 5), "leaky_relu", padding=(0, 3)),
            rv.Conv2D(16, (6, 1), "tanh"),
            rv.Conv2D(17, (2, 3), padding="same"),
        ],
        rows=1,
        methods=WITH_INPUTS,
    ),
    # "same" pads unevenly at a stride, and a stride leaves pixels unread: between windows, and past the last.
    "strides": Stack(
        (37, 46, 5),
        [
            rv.Conv2D(16, 3, "tanh", stride=2, padding="same"),
            rv.Conv2D(3, 2, "tanh", stride=(1, 3)),
            rv.Conv2D(8, 5, "relu", stride=(3, 1), padding=2),
            rv.Conv2D(5, 1, stride=2),
        ],
        methods=WITH_INPUTS,
    ),
    "kernels_as_large_as_the_input": Stack(
        (3, 5, 17),
        [
            rv.Conv2D(5, 7, "tanh", padding="same"),
            rv.Conv2D(33, 6, "tanh", padding=5),
            rv.Conv2D(3, (8, 10), "tanh"),
            rv.Conv2D(8, 3, "softmax", padding=1),
            rv.Flatten(),
            rv.Dense(2),
        ],
        rows=17,
    ),
    "sequences": Stack(
        (41, 3),
        [
            rv.Conv1D(17, 4, "relu", padding="same"),
            rv.Conv1D(1, 5, "tanh", stride=2, padding=3),
            rv.Conv1D(16, 2, "tanh", stride=3),
            rv.Conv1D(5, 7),
        ],
        rows=7,
        methods=WITH_INPUTS,
    ),
}


def test_awkward_numbers_of_channels_match_jax(lanes):
    CHANNELS.check()


@pytest.mark.parametrize(("name", "vectors"), list(zip(STACKS, ["avx512", "avx2", "neon", "baseline"], strict=True)))
def test_kernels_strides_and_paddings_match_jax(name, vectors):
    with override(vectors=vectors):
        STACKS[name].check()


def test_wide_convolutions_match_jax():
    WIDE.check()


def test_predictions_follow_every_change_of_weights():
    """Transformed weights are kept between calls, in memory that copies of a network share."""
    network, before = copy(WIDE.network), WIDE.network.predict(WIDE.x)
    reference = Reference(WIDE.layers, "mse")
    for change in (
        lambda: network.set_weights({"conv2d_2.weight": -network.weights["conv2d_2.weight"]}),
        lambda: fit(network, WIDE.x, WIDE.y, 2, validation=(WIDE.x, WIDE.y)),
    ):
        network.predict(WIDE.x)
        change()
        expected = reference.results(network.weights, WIDE.x, WIDE.y, only=WIDE.methods)
        assert_close(network.predict(WIDE.x), expected["predict"], 1e-4)
        np.testing.assert_array_equal(WIDE.network.predict(WIDE.x), before)


@pytest.mark.parametrize("stack", [CHANNELS, WIDE], ids=["narrow", "wide"])
def test_an_images_prediction_depends_on_no_other_image(stack):
    network, x = stack.network, normal(700, *stack.shape)
    together = network.predict(x)
    for rows in [slice(0, 1), slice(699, 700), slice(3, 20), slice(None, None, -1)]:
        np.testing.assert_array_equal(network.predict(x[rows].copy()), together[rows])
    x[1::2] *= 1e30
    np.testing.assert_array_equal(network.predict(x)[::2], together[::2])


@pytest.mark.parametrize("stack", [CHANNELS, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize("threads", [2, 3, 8])
def test_outputs_and_gradients_have_the_same_bits_on_any_number_of_threads(threads, stack):
    def results(count):
        with override(threads=count):
            return stack.network.gradients(stack.x, stack.y) | {"outputs": stack.network.predict(stack.x)}

    assert_same_bits(results(threads), results(1))
