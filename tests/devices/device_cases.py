"""Few networks, since XLA compiles slowly, that between them have every layer and optimizer. Each takes 20 steps."""

from typing import Any, NamedTuple

import jax
import numpy as np
from support import Adamax, fit, log_cosh, normal, swish, unsettle

import ranvier as rv
from ranvier import ops
from ranvier.layers import Average, Columns, FocusedDense, Latent, Lookback, Trend

# XLA compiles the same programs sooner, to slower code.
jax.config.update("jax_disable_most_optimizations", True)

ROWS, BATCH, EPOCHS = 97, 21, 4  # the last batch of each epoch has 13 rows
LABELS = np.arange(ROWS) % 3
LENGTHS = np.random.default_rng(0).integers(0, 12, ROWS)


class Case(NamedTuple):
    network: rv.Network
    x: Any
    y: Any
    sample_weight: Any = None

    def fit(self, device, epochs=EPOCHS, **options):
        network, x, y, weights = self
        return fit(network, x, y, epochs, BATCH, sample_weight=weights, device=device, **options)


class Leaky(rv.Cell):
    gates = ("keep", "new")

    def step(self, x, h, state):
        return ops.blend(state, ops.tanh(x[1] + h[1]), ops.sigmoid(x[0] + h[0]))


def dense():
    block = rv.Residual([rv.LayerNorm(), rv.Dense(7, "gelu")])
    normed = [rv.Dense(7, bias=False), rv.BatchNorm(), rv.Activation(swish)]
    layers = [rv.Rescale(), *normed, rv.Dropout(0.2), block, Latent(2, 0.1), rv.Dense(3)]
    optimizer = rv.Adam(rv.CosineDecay(0.01, warmup=1, epochs=EPOCHS), clip_norm=0.5)
    network = rv.Network(layers, 5, "cross_entropy", optimizer, l1=1e-3, l2=1e-3, seed=2**40)
    return Case(unsettle(network), normal(ROWS, 5).astype(np.float64), LABELS, np.arange(ROWS) % 20)


def pictures():
    first = [
        rv.Augment(0.2, flip=True),
        rv.Conv2D(3, (3, 2), stride=(2, 1), padding="same", bias=False),
        rv.BatchNorm(),
    ]
    pools = [rv.MaxPool2D(3, stride=2, padding="same"), rv.Conv2D(3, 2, "tanh"), rv.Dropout(0.2)]
    heads = [[rv.MaxPool2D(2), rv.GlobalAvgPool()], [rv.AvgPool2D(2, stride=1, padding=1), rv.GlobalMaxPool()]]
    optimizer = rv.SGD(0.02, momentum=0.9, nesterov=True)
    network = rv.Network([*first, *pools, Average(heads)], (13, 8, 2), "cross_entropy", optimizer)
    return Case(network, np.random.default_rng(0).integers(256, size=(ROWS, 13, 8, 2), dtype=np.uint8), LABELS)


def signals():
    layers = [rv.Conv1D(4, 3, "relu", stride=2), rv.MaxPool1D(2, stride=1), rv.AvgPool1D(2), rv.Dropout(0.1)]
    layers += [rv.RNN(3, sequences=True), rv.Flatten(), rv.Dense(2)]
    network = rv.Network(layers, (18, 2), "binary_cross_entropy", rv.AdaGrad(0.02))
    return Case(network, normal(ROWS, 18, 2), normal(ROWS, 2) > 0)


def words():
    layers = [rv.Embedding(11, 4), rv.Dropout(0.2), rv.Conv1D(4, 3, padding="same", bias=False), rv.BatchNorm()]
    layers += [Average([[rv.Bidirectional(rv.GRU(2))], [rv.GlobalMaxPool()], [rv.GlobalAvgPool()]]), rv.Dense(3)]
    ids = np.random.default_rng(0).integers(11, size=LENGTHS.sum())
    return Case(rv.Network(layers, (None, 1), "cross_entropy", rv.RMSProp(3e-3)), rv.Sequences(ids, LENGTHS), LABELS)


def every_step():
    layers = [rv.LSTM(3, sequences=True), rv.Dense(2)]
    x, y = (rv.Sequences(normal(20, width), LENGTHS, np.arange(ROWS) % 9) for width in (3, 2))
    return Case(rv.Network(layers, (None, 3), "rmse", rv.AdaDelta(clip_value=0.1)), x, y)


def table():
    layers = [Trend([Columns(8, 1, 4, 5), FocusedDense(6, "relu"), rv.Dense(1)], 0.5)]
    network = rv.Network(layers, 3, "huber", rv.AdamW(0.01, weight_decay=0.1))
    columns = {"source": [0, 0, 1, 1, 2, 0, 1, 2], "kind": [0, 1, 0, 3, 2, 3, 1, 0], "scale": [1] * 8, "gain": [1] * 8}
    columns |= {"id_source": [2], "place": [3, 4, 5, 6, 7]}
    network.set_weights({f"columns_1.{name}": values for name, values in columns.items()})
    network.set_weights({"trend_1.reach": np.ones(3), "trend_1.slopes": normal(3, 1)})
    x = np.column_stack([normal(ROWS, 2), np.arange(ROWS) % 4])
    x[::7, 1] = np.nan
    return Case(network, x, normal(ROWS))


def window():
    layers = [Lookback([rv.Recurrent(3, Leaky(), sequences=True)], 3, 2, steps=4)]
    network = rv.Network(layers, 8, log_cosh, Adamax(0.01))
    fixed = {"source": [7, 5, 2], "gain": np.ones(8), "spread": [1, 2], "last": [6, 7], "slopes": normal(3, 2)}
    network.set_weights({f"lookback_1.{name}": values for name, values in fixed.items()})
    return Case(network, normal(ROWS, 16)[:, ::2], normal(ROWS, 2))


CASES = [dense, pictures, signals, words, every_step, table, window]
