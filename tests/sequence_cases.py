"""What the tests of sequences share."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import optax
from internals import override
from jax_reference import Reference
from samples.make_recurrent_sample import Tiring
from support import assert_close, assert_same_bits, fit, normal, unsettle

import ranvier as rv

LONGEST = 9
ADAM = rv.Adam(0.003, epsilon=1e-5), optax.adam(0.003, eps=1e-5)


def steps_of(result):
    """Every sequence's steps in one array."""
    return np.concatenate(list(result)) if isinstance(result, rv.Sequences) else result


@dataclass
class Case:
    """Layers with random inputs and targets. Compiling is slow, so each case holds several awkward layers."""

    shape: tuple
    layers: list
    loss: str = "mse"
    labels: bool = False  # class numbers as targets
    vectors: str = "avx2"
    optimizers: tuple = ADAM
    penalties: dict = field(default_factory=dict)
    rows: int = 38

    @cached_property
    def network(self):
        return unsettle(rv.Network(self.layers, self.shape, self.loss, self.optimizers[0], **self.penalties))

    @cached_property
    def reference(self):
        return Reference(self.layers, self.loss, **self.penalties)

    @cached_property
    def lengths(self):
        """Every length from 0 up, in no order."""
        return (np.arange(self.rows) * 7 + 1) % (LONGEST + 1) if self.shape[0] is None else None

    @cached_property
    def padded(self):
        """(x, y), with every sequence at full length."""
        x, y = (
            normal(self.rows, *(size or LONGEST for size in shape), seed=seed)
            for seed, shape in enumerate([self.shape, self.network.output_shape])
        )
        if isinstance(first := self.layers[0], rv.Embedding):
            # A few ids are frequent and most are rare, as words are. The last is never used.
            x = (abs(x) ** 3 * first.entries / 8).astype(np.int32) % (first.entries - 1)
        if self.loss == "cross_entropy":
            y = y.argmax(axis=-1) if self.labels else np.exp(y) / np.exp(y).sum(axis=-1, keepdims=True)
        return x, y

    @property
    def scores_each_step(self):
        return self.network.output_shape[0] is None

    @property
    def valid(self):
        return np.arange(LONGEST) < self.lengths[:, None]

    def as_sequences(self, padded):
        """Between the sequences lie values that would be refused, or spoil everything, if they were read."""
        values = padded.copy()
        values[~self.valid] = np.nan if values.dtype.kind == "f" else -(10**9)
        return rv.Sequences(values.reshape(-1, *values.shape[2:]), self.lengths, np.arange(self.rows) * LONGEST)

    @cached_property
    def x(self):
        return self.padded[0] if self.lengths is None else self.as_sequences(self.padded[0])

    @cached_property
    def y(self):
        return self.as_sequences(self.padded[1]) if self.scores_each_step else self.padded[1]

    def check(self, *methods):
        """With a loss at every step, each step counts the same, so a row weighs as much as it is long."""
        weight = self.lengths if self.scores_each_step else None
        results = self.reference.results(self.network.weights, *self.padded, weight, methods, self.lengths)
        for name, expected in results.items():
            with override(vectors=self.vectors):
                if name == "loss":
                    actual = self.network.evaluate(self.x, self.y).loss
                else:
                    actual = getattr(self.network, name)(*([self.x] if name == "predict" else [self.x, self.y]))
            if isinstance(actual, rv.Sequences):
                np.testing.assert_array_equal(actual.lengths, self.lengths)
                actual, expected = steps_of(actual), expected[self.valid]
            assert_close(actual, expected, 1e-4, floor=1e-7, name=name)

    def trained(self, threads, batch_size=19):
        network = copy(self.network)
        with override(vectors=self.vectors, threads=threads):
            fit(network, self.x, self.y, 3, batch_size, shuffle=False)
        return network

    def check_training(self, batch_size=19):
        """Compares how far each weight moved, and then the bits on other numbers of threads."""
        start, (x, y), lengths, weight = self.network.weights, self.padded, self.lengths, None
        if self.scores_each_step:  # an empty row has no loss, and takes no place in a batch
            x, y, lengths = (array[self.lengths > 0] for array in (x, y, lengths))
            weight = lengths
        expected = self.reference.train(start, self.optimizers[1], x, y, 3, batch_size, weight, False, lengths=lengths)
        alone = self.trained(1, batch_size)
        moved = [{name: end[name] - start[name] for name in end} for end in (alone.weights, expected)]
        assert_close(*moved, 5e-4, floor=2e-6)
        for threads in (2, 3, 8):
            shared = self.trained(threads, batch_size)
            assert_same_bits(shared.weights, alone.weights)
            assert shared.history == alone.history
        return alone


EVERY_CELL = Case(
    (None, 3),
    [
        rv.RNN(5, sequences=True),
        rv.Bidirectional(rv.GRU(3, sequences=True)),
        rv.Recurrent(1, Tiring(), sequences=True),
        rv.Bidirectional(rv.LSTM(17)),
        rv.Dense(3),
    ],
    "cross_entropy",
    labels=True,
)
AMOUNTS_AT_EACH_STEP = Case(
    (None, 1),
    [
        rv.LSTM(3, sequences=True),
        rv.LayerNorm(epsilon=0.1),
        rv.Residual([rv.Recurrent(3, Tiring(), sequences=True)]),
        rv.GRU(33, sequences=True),
        rv.RNN(5, "relu", sequences=True),
    ],
)
TAGGER = Case(
    (None, 3),
    [rv.Embedding(150, 2), rv.Bidirectional(rv.LSTM(5, sequences=True)), rv.Dense(3)],
    "cross_entropy",
    labels=True,
    vectors="neon",
)
