"""Writes the sample of a recurrent network. Never replace an old sample.

PYTHONPATH=tests python tests/samples/make_recurrent_sample.py
"""

import json
from pathlib import Path

from support import fit

import ranvier as rv
from ranvier import ops

X, Y = [[1, 2, 3], [], [4], [0, 0, 2, 1, 4], [3, 1]], [0, 1, 2, 1, 0]


class Tiring(rv.Cell):
    """A user's cell: a minimal gated unit, whose gate closes after it has been active."""

    gates = ("keep", "candidate")
    states = ("hidden", "fatigue")

    def step(self, x, h, hidden, fatigue):
        keep = ops.sigmoid(x[0] + h[0] + fatigue)
        return keep * hidden + (1 - keep) * ops.tanh(x[1] + keep * h[1]), 0.5 * fatigue + hidden**2


def every_layer():
    layers = [
        rv.Embedding(5, 2, init=rv.Normal(0.7), rate_factor=2, penalty_factor=0.5),
        rv.Recurrent(2, Tiring(), sequences=True),
        rv.Dropout(0.2),
        rv.Bidirectional(rv.RNN(1, "sigmoid", sequences=True)),
        rv.GRU(2, sequences=True),
        rv.LSTM(2, forget_bias=2),
        rv.Dense(3),
    ]
    network = rv.Network(layers, (None, 1), "cross_entropy", rv.SGD(0.3, 0.5), l2=1e-3, seed=7)
    fit(network, X, Y, 5, 3)
    return network


if __name__ == "__main__":
    path, network = Path(__file__).with_name("recurrent-1.rvn"), every_layer()
    network.save(path)
    expected = {"predictions": network.predict(X)}
    fit(network, X, Y, 3, 3)
    expected["after_three_more_epochs"] = network.predict(X)
    rounded = {name: array.astype(float).round(7).tolist() for name, array in expected.items()}
    path.with_suffix(".json").write_text(json.dumps(rounded) + "\n")
