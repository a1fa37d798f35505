"""Activations, and the race of optimizers."""

import numpy as np
import pytest
from looking import read
from PIL import Image
from scipy.special import expit
from support import Adamax, fit, swish

import ranvier as rv
from ranvier import plot


def test_an_activation_is_drawn_with_its_derivative_and_a_gap_at_a_jump():
    figure = plot.activations({"$x^2$": swish, "_step": "step"}, limits=(-3, 5))
    (x, value), (_, slope) = (line.get_data() for line in figure.axes[0].lines)
    np.testing.assert_allclose(value, x * expit(x), atol=1e-12)
    np.testing.assert_allclose(slope, expit(x) * (1 + x * expit(-x)), atol=1e-12)
    (x, value), (_, slope) = (line.get_data() for line in figure.axes[1].lines)
    [gap] = np.flatnonzero(np.isnan(value))
    assert x[gap - 1] <= 0 < x[gap + 1] and not slope.any()
    assert {"$x^2$", "_step", "Input", "Slope"} <= set(read(figure))


@pytest.mark.parametrize(
    "optimizer",
    [
        rv.SGD(rv.CosineDecay(0.1, warmup=3), momentum=0.9, nesterov=True, clip_norm=1.5),
        rv.AdamW(0.1, weight_decay=0.3, clip_value=2.0),
        Adamax(0.1),
    ],
)
def test_a_racer_moves_as_the_engine_moves_two_weights(optimizer):
    network, places = rv.Network([rv.Dense(1, bias=False)], 2, "mse", optimizer), [[1.0, 1.5]]
    network.set_weights({"dense_1.weight": [[1.0], [1.5]]})
    note = [lambda network, _: places.append(network.weights["dense_1.weight"][:, 0])]
    fit(network, [[1, 2], [3, -1]], [1, -2], 12, callbacks=note)
    race = plot.optimizer_race(
        optimizer, surface=lambda x, y: ((x + 2 * y - 1) ** 2 + (3 * x - y + 2) ** 2) / 2, steps=12
    )
    np.testing.assert_allclose(*race.paths.values(), places, atol=1e-5)


def test_every_usual_racer_nears_the_lowest_point_of_beales_function():
    race = plot.optimizer_race()
    assert max(np.hypot(*(path[-1] - [3, 0.5])) for path in race.paths.values()) < 0.6
    assert {"Beale's function at step 300", "Nesterov", "Lowest point"} <= set(read(race.figure))


def test_a_race_plays_and_names_the_racer_that_diverges(tmp_path):
    race = plot.optimizer_race([rv.SGD(0.001), rv.SGD(1.0)], steps=20, frames=3)
    race.save(tmp_path / "race.gif", dpi=30)
    assert Image.open(tmp_path / "race.gif").n_frames == 3
    assert {"SGD, rate 0.001", "SGD, rate 1 (diverges)", "Beale's function at step 20"} <= set(read(race.figure))
    race.figure.set_dpi(30)
    assert race._repr_html_().count("data:image/png;base64") == 3


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plot.activations("softmax"), "no curve"),
        (lambda: plot.activations("rleu"), "Did you mean 'relu'"),
        (lambda: plot.activations("relu", limits=(1, 1)), "limits must be"),
        (lambda: plot.activations("relu", "tanh", ax=plot.panels(1)[1][0]), "room for one panel"),
        (lambda: plot.optimizer_race([]), "at least one"),
        (lambda: plot.optimizer_race(start=(1, np.nan)), "start must be"),
        (lambda: plot.optimizer_race(surface=lambda x, y: np.sin(x)), "ranvier.ops"),
        (lambda: plot.optimizer_race(surface=lambda x, y: 1, steps=1), "flat"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
