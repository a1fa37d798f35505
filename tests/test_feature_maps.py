"""Pooling and the other layers on feature maps, the arrays that hold images, and what is refused."""

import numpy as np
import pytest
from feature_maps import Stack, seen_in_training, times
from internals import override
from jax_reference import Reference
from support import assert_close, assert_same_bits, fit, normal, unchanged

import ranvier as rv

STACKS = {
    "pools": Stack(
        (23, 27, 3),
        [
            rv.Conv2D(17, 1),  # with no ReLU, so that padding with zeros would win some maxima
            rv.MaxPool2D(3, stride=2, padding=1),
            rv.AvgPool2D((2, 3), stride=1, padding="same"),
            rv.MaxPool2D((1, 2), stride=(1, 3)),
            rv.AvgPool2D(3, stride=2, padding=1),
            rv.MaxPool2D(padding="same"),
            rv.Flatten(),
            rv.Dense(2),
        ],
    ),
    "pools_of_sequences": Stack(
        (47, 5),
        [
            rv.AvgPool1D(3),
            rv.Conv1D(8, 2, "tanh", padding="same"),
            rv.MaxPool1D(),
            rv.BatchNorm(),
            rv.Residual([rv.MaxPool1D(4, stride=1, padding="same")], [rv.AvgPool1D(3, stride=1, padding=1)]),
            rv.GlobalMaxPool(),
        ],
        methods=("gradients", "input_gradients"),
    ),
    "normalisation": Stack(
        (5, 7, 3),
        [
            rv.Rescale(),
            rv.Conv2D(17, 2, padding="same", bias=False),  # pads what has been rescaled
            rv.BatchNorm(epsilon=0.1),
            rv.Activation("relu"),
            rv.Residual([rv.LayerNorm(epsilon=0.01), rv.Conv2D(17, 1, "softmax"), rv.Dropout(0.3)]),
            rv.GlobalAvgPool(),
        ],
        rows=9,
        methods=("activations", "gradients"),
    ),
}
SMALL = Stack((6, 5, 3), [rv.Conv2D(4, 3, "relu", padding="same"), rv.MaxPool2D()])


@pytest.mark.parametrize(("name", "vectors"), list(zip(STACKS, ["avx2", "neon", "avx512"], strict=True)))
def test_layers_on_maps_match_jax(name, vectors):
    with override(vectors=vectors):
        STACKS[name].check()


def test_a_maximums_gradient_goes_to_the_first_of_equals():
    apart = [rv.MaxPool2D(), rv.GlobalMaxPool()]
    overlapping = [rv.MaxPool2D(3, stride=2, padding="same"), rv.GlobalAvgPool()]
    layers = [rv.Residual(apart, overlapping)]
    network, x, y = rv.Network(layers, (7, 9, 5), "mse"), np.sign(normal(4, 7, 9, 5)) - 2, normal(4, 5)
    expected = Reference(layers, "mse").results(network.weights, x, y, only=("input_gradients",))
    assert_close(network.input_gradients(x, y), expected["input_gradients"])


def test_dropout_draws_for_every_value_and_uses_one_mask_in_both_passes():
    (mask,) = seen_in_training([rv.Dropout(0.5)], np.ones((64, 6, 5, 17), np.float32))
    assert set(np.unique(mask)) == {0, 2}
    for axis in range(4):
        assert np.mean(mask == np.roll(mask, 1, axis)) == pytest.approx(0.5, abs=0.015)

    network = rv.Network([rv.Conv2D(17, 3, "tanh"), rv.Dropout(0.5)], (8, 7, 3), times, rv.SGD(1000))
    x, y, start = normal(64, 8, 7, 3), normal(*mask.shape), network.weights
    expected = network.gradients(x, mask * y)
    fit(network, x, y, 1, None)
    assert_close({name: (start[name] - end) / 1000 for name, end in network.weights.items()}, expected)


LAYOUTS = {
    "uint8": lambda x: x,
    "float64": lambda x: x.astype(np.float64),
    "channels_first": lambda x: np.ascontiguousarray(x.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1),
    "cropped": lambda x: np.pad(x, 1, constant_values=99)[1:-1, 1:-1, 1:-1, 1:-1],
    "reversed": lambda x: np.flip(np.flip(x).astype(np.float32, order="C")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_type_and_layout_of_pixels_gives_the_same_bits(layout):
    def trained(x):
        network = SMALL.network.restarted(seed=0)
        fit(network, x, y, 2, 4)
        return network.weights

    pixels, y = np.random.default_rng(0).integers(256, size=(9, *SMALL.shape), dtype=np.uint8), normal(9, 3, 2, 4)
    assert_same_bits(trained(LAYOUTS[layout](pixels)), trained(pixels.astype(np.float32)))


def test_grey_images_need_no_axis_for_their_channel():
    network, x = rv.Network([rv.Flatten()], (5, 7, 1), "mse"), np.arange(70, dtype=np.uint8).reshape(2, 5, 7)
    np.testing.assert_array_equal(network.predict(x), x.reshape(2, 35))


@pytest.mark.parametrize("value", [np.nan, -np.inf])
@pytest.mark.parametrize("place", [(0, 0, 0, 0), (2, 5, 4, 2)])
def test_a_pixel_that_is_not_finite_is_named(place, value):
    """ReLU and max-pooling can both hide one."""
    network, x = SMALL.network, SMALL.x.copy()
    x[place] = value
    for call in (network.predict, lambda x: fit(network, x, SMALL.y, 2, 4)):
        with unchanged(network), pytest.raises(ValueError, match=f"is {value}") as caught:
            call(x)
        assert f"x{list(place)}" in str(caught.value)


def test_images_of_another_shape_are_refused_with_both_shapes():
    with pytest.raises(ValueError, match=r"\(3, 3, 6, 5\).*\(rows, 6, 5, 3\)"):
        SMALL.network.predict(SMALL.x.transpose(0, 3, 1, 2))
    with pytest.raises(ValueError, match=r"\(3, 24\).*3 x 2 x 4"):
        fit(SMALL.network, SMALL.x, SMALL.y.reshape(3, 24))


@pytest.mark.parametrize(
    ("layers", "shape", "words"),
    [
        ([rv.Conv2D(4, 9)], (8, 28, 3), ["conv2d_1", "9", "8", "28"]),
        ([rv.Conv2D(4, (3, 9), padding=1)], (28, 6, 3), ["conv2d_1", "9", "6"]),
        ([rv.Conv2D(4, 3), rv.MaxPool2D(), rv.Conv2D(4, 7)], (12, 12, 1), ["conv2d_2", "7", "5"]),
        ([rv.Conv1D(4, 17)], (16, 3), ["conv1d_1", "17", "16"]),
        ([rv.MaxPool2D(7)], (6, 9, 3), ["max_pool2d_1", "7", "6", "9"]),
        ([rv.Conv2D(4, 3)], (784,), ["conv2d_1", "784"]),
        ([rv.Conv1D(4, 3)], (28, 28, 3), ["conv1d_1", "28"]),
        ([rv.GlobalAvgPool()], (784,), ["global_avg_pool_1", "784"]),
        ([rv.Conv2D(4, 3), rv.Dense(2)], (8, 8, 1), ["dense_1", "Flatten"]),
        ([rv.Residual([rv.Conv2D(3, 3)])], (8, 8, 3), ["residual_1", "(8, 8, 3)", "(6, 6, 3)"]),
    ],
)
def test_a_layer_that_does_not_fit_its_input_is_refused_with_the_sizes(layers, shape, words):
    with pytest.raises(ValueError) as caught:
        rv.Network(layers, shape, "mse")
    assert [word for word in words if word not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: rv.Conv2D(0, 3), "filters.*0"),
        (lambda: rv.Conv2D(4, 0), "size.*0"),
        (lambda: rv.Conv2D(4, 2.5), r"size.*2\.5"),
        (lambda: rv.Conv2D(4, (3, 3, 3)), r"size.*\(3, 3, 3\)"),
        (lambda: rv.Conv1D(4, (3, 3)), r"size.*\(3, 3\)"),
        (lambda: rv.Conv2D(4, 3, stride=(1, 0)), "stride.*0"),
        (lambda: rv.Conv2D(4, 3, padding="full"), "padding.*full"),
        (lambda: rv.Conv2D(4, 3, padding=-1), "padding.*-1"),
        (lambda: rv.MaxPool2D(stride=0), "stride.*0"),
        (lambda: rv.MaxPool2D(2, padding=2), "padding.*2"),  # a window would hold no pixel
        (lambda: rv.Augment(shift=-0.1), r"shift.*-0\.1"),
        (lambda: rv.Augment(shift=4), "shift.*4"),
        (lambda: rv.Augment(brightness=1.5), r"brightness.*1\.5"),
    ],
)
def test_a_bad_argument_is_named_with_its_value(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        rv.Network([make()], (8, 8, 3), "mse")


def test_padding_does_not_excuse_a_window_far_larger_than_its_input():
    with pytest.raises(ValueError, match="window of 10000 x 10000, which is larger than its input of 8 x 8"):
        rv.Network([rv.MaxPool2D(10_000, padding="same")], (8, 8, 3), "mse")
