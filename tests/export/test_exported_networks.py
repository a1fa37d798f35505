"""Every layer and formula in onnxruntime, against our own predictions."""

from dataclasses import dataclass

import numpy as np
import pytest
from export.runtime import Exported, agree
from support import normal, swish, unsettle

import ranvier as rv
from ranvier import graph, layers, ops
from ranvier.formula.scalar import MEANINGS
from ranvier.graph import apply


def every_operation(x):
    smooth = ops.erf(x) + ops.cos(x) * ops.tanh(x) - ops.log1p(abs(x)) + ops.log(ops.sigmoid(8 * x)) / 8
    rough = ops.where((x > 0.3) | (x <= -1), ops.floor(x), ops.sign(x)) + (x == 0) + ops.where(ops.floor(x), 1, x)
    return smooth + rough + ops.clip(x, -0.5, 0.7) + ops.sqrt(abs(x)) + 1.5**x + ops.softplus(x) + ops.expm1(-(x**2))


class Leaky(rv.Cell):
    gates, states = ("a", "b"), ("hidden", "trace", "started")

    def step(self, x, h, hidden, trace, started):
        trace = 0.8 * trace + ops.sin(x[1] + h[1]) * started
        return swish(x[0] + h[0]) / 2 + 0.1 * trace, trace, 1


@dataclass(frozen=True)
class Nudged(layers.Layer):
    """Nodes that no layer of ours predicts with."""

    def expand(self, scope, x):
        largest = graph.reduce(graph.flatten(x), "features", "max")
        down, right = (apply(lambda value, k=k: ops.floor(k * value) - 5, largest) for k in (2, 3))
        moved = graph.shift(x, down, right, apply(lambda value: value > 2, largest))
        peaks = graph.Repeat(shape=x.shape, batched=True, operands=(graph.summarise(moved, "max"),))
        moved = apply(lambda value, place: value + place, moved, graph.Position(shape=x.shape[-1:]))
        return graph.join(graph.cut(moved, 1, 2), apply(lambda a, b, c: a - b * c, moved, peaks, largest))


NORMS = [rv.BatchNorm(), rv.Dropout(0.5), rv.LayerNorm(), rv.Rescale()]
FIXED = {
    "dense": (
        [rv.Dense(7, name) for name in ("relu", "leaky_relu", "gelu", "tanh")]
        + [*NORMS, rv.Residual([rv.Dense(7, "step")]), rv.Residual([rv.Dense(3, "softmax")], [rv.Dense(3, "sigmoid")])],
        (5,),
    ),
    "formula": ([rv.Activation(every_operation)], (9,)),
    "ensemble": ([layers.Average([[layers.FocusedDense(6), layers.Latent(2)]] * 2)], (5,)),
    "images": (
        [
            rv.Augment(),
            rv.Conv2D(5, (2, 3), "relu", stride=(1, 2), padding="same"),
            rv.MaxPool2D(3, stride=2, padding=1),
            *NORMS,
            rv.AvgPool2D(2, padding="same"),
            rv.Activation("softmax"),
        ],
        (9, 11, 3),
    ),
    "cropped": ([rv.Conv2D(3, 2), rv.AvgPool2D(3), rv.Flatten(), rv.Dense(2)], (9, 8, 1)),
    "nudged": ([Nudged(), rv.Residual([rv.GlobalAvgPool()], [rv.GlobalMaxPool()])], (5, 6, 3)),
    "moved": ([Nudged()], (5, 6, 3)),
    "signals": (
        [rv.Conv1D(4, 4, stride=2, padding=1), rv.MaxPool1D(), rv.AvgPool1D(3, padding="same"), rv.RNN(3, "relu")],
        (21, 2),
    ),
}
RAGGED = {
    "steps": [
        rv.Bidirectional(rv.GRU(3, sequences=True)),
        rv.Conv1D(5, 4, padding="same"),
        *NORMS,
        rv.Recurrent(3, Leaky(), sequences=True),
        rv.Dense(2),
    ],
    "last": [rv.Bidirectional(rv.LSTM(5))],
    "pooled": [rv.Dense(3), rv.Residual([rv.GlobalMaxPool()], [rv.GlobalAvgPool()])],
}


def test_the_formula_has_every_operation():
    assert set(rv.Activation(every_operation).activation.operations()) == set(MEANINGS)


@pytest.mark.parametrize("name", FIXED)
def test_layers_agree(name):
    stack, shape = FIXED[name]
    network, x = unsettle(rv.Network(stack, shape, "mse")), normal(7, *shape)
    x.flat[:2] = 0, -2
    agree(Exported(network)(x)["prediction"], network.predict(x))


@pytest.mark.parametrize("name", RAGGED)
def test_a_recurrent_model_works_at_any_batch_size_and_length(name):
    """Whatever the padding holds."""
    network = unsettle(rv.Network(RAGGED[name], (None, 2), "mse"))
    exported = Exported(network)
    for lengths in ([1], [3, 0, 60, 1, 17], [0, 0], [2] * 33):
        x = [normal(length, 2, seed=row) for row, length in enumerate(lengths)]
        expected, feed = network.predict(x), network.onnx_inputs(x)
        if name == "steps":
            expected = np.array([np.pad(each, [(0, max(lengths) - len(each)), (0, 0)]) for each in expected])
        agree(exported(x)["prediction"], expected)
        feed["x"][np.arange(max(lengths)) >= feed["lengths"][:, None]] = np.nan
        agree(exported.run(feed)["prediction"], expected)


def test_ids_are_integers_and_classes_are_labels():
    network = rv.Network([rv.Embedding(9, 5), rv.GlobalAvgPool(), rv.Dense(3)], (None, 2), "cross_entropy")
    network.metadata["classes"] = ["ant", "蝶", "bee"]
    x = [np.random.default_rng(row).integers(9, size=(row, 2)) for row in range(12)]
    outputs = Exported(network)(x)
    assert network.onnx_inputs(x)["x"].dtype == np.int64
    agree(outputs["probabilities"], network.predict(x))
    agree(outputs["label"], np.take(["ant", "蝶", "bee"], network.predict(x).argmax(axis=1)))


def test_one_output_is_the_chance_of_the_second_class():
    network, x = rv.Network([rv.Dense(1)], 5, "binary_cross_entropy"), normal(9, 5)
    network.metadata["classes"] = [False, True]
    outputs = Exported(network)(x)
    agree(outputs["probabilities"], network.predict(x))
    assert outputs["label"].dtype == bool
    agree(outputs["label"], network.predict(x)[:, 0] > 0.5)


def test_a_convolutional_network_is_made_of_the_operators_that_runtimes_tune():
    block = [rv.Conv2D(4, 3, bias=False), rv.BatchNorm(), rv.Activation("relu")]
    exported = Exported(rv.Network([*block, *block, rv.MaxPool2D(), rv.Flatten(), rv.Dense(2)], (8, 8, 3), "mse"))
    counts = [exported.operators.count(name) for name in ("Conv", "Relu", "MaxPool", "MatMul", "Transpose", "Sqrt")]
    assert counts == [2, 2, 1, 1, 2, 0]
    assert (exported.proto.ir_version, [each.version for each in exported.proto.opset_import]) == (8, [18])


def test_a_layer_that_mixes_rows_is_refused(tmp_path):
    class Centred(layers.Layer):
        def expand(self, scope, x):
            return apply(lambda x, total: x - total, x, graph.reduce(x, "rows"))

    with pytest.raises(ValueError, match="Reduce"):
        rv.Network([Centred()], 3, "mse").to_onnx(tmp_path / "model.onnx")
    assert not any(tmp_path.iterdir())
