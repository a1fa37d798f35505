"""Whole networks learn real tasks."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from support import fit

import ranvier as rv

MNIST = Path(__file__).resolve().parents[2] / "shared" / "data" / "mnist"


@pytest.fixture(scope="module")
def mnist():
    if not MNIST.is_dir():
        pytest.skip("MNIST is not beside the repository")

    def read(name, header):
        return np.frombuffer(gzip.decompress((MNIST / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)

    return [
        (read(f"{part}-images-idx3", 16).reshape(-1, 784), read(f"{part}-labels-idx1", 8)) for part in ("train", "t10k")
    ]


def digit_reader(hidden, optimizer):
    network = rv.Network([rv.Rescale(), *hidden, rv.Dense(10)], 784, "cross_entropy", optimizer)
    network.set_weights({"rescale_1.scale": np.full(784, 1 / 255)})
    return network


def accuracy(network, x, y):
    return np.mean(network.predict(x).argmax(axis=1) == y)


def test_two_hidden_layers_of_sixteen_have_13002_parameters():
    assert digit_reader([rv.Dense(16, "sigmoid")] * 2, "adam").n_parameters == 13_002


def test_the_small_sigmoid_network_reads_94_percent_of_digits(mnist):
    network = digit_reader([rv.Dense(16, "sigmoid")] * 2, rv.Adam(1e-3))
    fit(network, *mnist[0], 20)
    assert accuracy(network, *mnist[1]) >= 0.94


def test_a_larger_network_reads_98_percent_of_digits(mnist):
    network = digit_reader([rv.Dense(256, "relu"), rv.Dense(128, "relu")], rv.Adam(rv.CosineDecay(4e-3)))
    fit(network, *mnist[0], 6, 128)
    assert accuracy(network, *mnist[1]) >= 0.98


def spirals(seed):
    generator = np.random.default_rng(seed)
    radius, arm = generator.uniform(0.1, 1, 1000), generator.integers(2, size=1000)
    angle = 4 * np.pi * radius + np.pi * arm
    return 3 * radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1), arm


@pytest.mark.parametrize(("depth", "least", "most"), [(2, 0.99, 1), (0, 0.4, 0.7)])
def test_two_spirals_need_a_hidden_layer(depth, least, most):
    network = rv.Network([*[rv.Dense(32, "tanh")] * depth, rv.Dense(2)], 2, "cross_entropy", rv.Adam(0.01))
    fit(network, *spirals(0), 150)
    assert least <= accuracy(network, *spirals(1)) <= most
