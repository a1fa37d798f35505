"""The layers and the length of training for a set of sequences, wherever the user has not chosen them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain

from ranvier.estimators.images.course import Usual
from ranvier.estimators.images.recipe import with_output
from ranvier.layers import Activation, BatchNorm, Conv1D, Dropout, GlobalAvgPool, GlobalMaxPool, Layer
from ranvier.layers.base import as_layers
from ranvier.network import Network, Sequences

_MANY_ROWS = 5000
_FEWEST_STEPS, _MOST_EPOCHS = 200, 100


def network_for(pieces: Sequences, classes: int, own: Sequence[Layer] | None, seed: int) -> Network:
    shape: tuple[int | None, int] = (None, pieces.values.shape[1])
    layers = _usual_layers(len(pieces)) if own is None else list(as_layers(own))
    try:
        trunk = Network(layers or [Activation("linear")], shape, "mse")
    except ValueError:  # some layers, such as Flatten, need a fixed length
        if pieces.lengths.min() < pieces.lengths.max():
            raise
        shape = (int(pieces.lengths[0]), shape[1])
        trunk = Network(layers, shape, "mse")
    pooling = [GlobalAvgPool()] * (len(trunk.output_shape) > 1)
    return Network(with_output([*layers, *pooling], classes), shape, "cross_entropy", seed=seed)


def _usual_layers(rows: int) -> list[Layer]:
    width = 64 if rows < _MANY_ROWS else 128
    blocks = [[Conv1D(width, size, padding="same", bias=False), BatchNorm(), Activation("relu")] for size in (5, 5, 3)]
    return [*chain(*blocks), GlobalMaxPool(), Dropout(0.2)]


def usual(pieces: Sequences, network: Network) -> Usual:
    """Fewer sequences get more epochs."""
    rows = len(pieces)
    size = 16 if rows < _MANY_ROWS else 64
    epochs = max(30 * (600 / rows) ** 0.4, _FEWEST_STEPS / math.ceil(rows / size), 5)
    return Usual(round(min(epochs, _MOST_EPOCHS)), size, 1)
