"""Data, networks and comparisons that many tests share. Sharing a network also shares its compiled code."""

import os
import pickle
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import ranvier as rv
from ranvier import ops


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def classes(rows=96, features=5, count=3, seed=0):
    """Labels that are the same linear function of the rows for every seed."""
    x = normal(rows, features, seed=seed)
    return x, (x @ normal(features, count, seed=99)).argmax(axis=1)


def classifier(learning_rate=0.02, **options):
    return rv.Network([rv.Dense(8, "tanh"), rv.Dense(3)], 5, "cross_entropy", rv.Adam(learning_rate), **options)


def regressor(learning_rate=0.02, **options):
    return rv.Network([rv.Dense(8, "relu"), rv.Dense(1)], 5, "mse", rv.SGD(learning_rate), **options)


def stateful(learning_rate=None):
    """A classifier with every kind of training state: moments, noise, running statistics and a schedule."""
    layers = [rv.Dense(8, bias=False), rv.BatchNorm(), rv.Activation("relu"), rv.Dropout(0.2), rv.Dense(3)]
    return rv.Network(layers, 5, "cross_entropy", rv.Adam(learning_rate or rv.CosineDecay(0.03, warmup=1)), seed=4)


def swish(x):
    return x * ops.sigmoid(x)


def log_cosh(prediction, target):
    miss = prediction - target
    return miss + ops.softplus(-2 * miss) - np.log(2)


@dataclass(frozen=True)
class Adamax(rv.Optimizer):
    """A user's optimizer, which reads both the step and the weight."""

    shrink: float = 0.1
    slots = ("mean", "peak")

    def direction(self, gradient, mean, peak, *, step, weight):
        mean = ops.blend(mean, gradient, 0.9)
        peak = ops.maximum(abs(gradient) + 1e-8, 0.999 * peak)
        return mean / (1 - 0.9**step) / peak + self.shrink * weight, mean, peak


def fit(network, *arguments, **options):
    return network.fit(*arguments, **{"progress": False} | options)


def unsettle(network):
    """Move biases, scales and statistics off 0 and 1, where a mistake in using them would not show."""
    generator = np.random.default_rng(1)
    vectors = {name: value for name, value in network.weights.items() if value.ndim == 1}
    network.set_weights({name: value + generator.uniform(-0.3, 0.3, value.shape) for name, value in vectors.items()})
    return network


def assert_same_bits(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(actual[name].view(np.uint32), expected[name].view(np.uint32), err_msg=name)


def assert_close(actual, expected, tolerance=2e-5, floor=1e-6, name=""):
    """To within `tolerance` of each array's largest value, since sums cancel."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_close(actual[key], expected[key], tolerance, floor, key)
        return
    assert np.shape(actual) == np.shape(expected)
    limit = tolerance * float(np.abs(expected).max()) + floor
    np.testing.assert_allclose(actual, expected, rtol=0, atol=limit, equal_nan=False, err_msg=name)


def differ(first, second):
    return any(not np.array_equal(first[name], second[name]) for name in first)


@contextmanager
def unchanged(network):
    """The definition, weights, moments, position and history are afterwards as they were."""
    before = pickle.dumps(network)
    yield
    assert pickle.dumps(network) == before


def python(script, *arguments, **environment):
    """Start a fresh process, which can import these helpers."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path} | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output.strip()
