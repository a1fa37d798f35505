"""The layers and the length of training for a set of sequences, wherever the user has not chosen them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ranvier.estimators.images.course import Usual
from ranvier.estimators.images.recipe import with_output
from ranvier.layers import (
    GRU,
    Activation,
    BatchNorm,
    Bidirectional,
    Conv1D,
    Dropout,
    GlobalAvgPool,
    GlobalMaxPool,
    Layer,
)
from ranvier.layers.base import as_layers
from ranvier.network import Network
from ranvier.ragged import Sequences

_MANY_ROWS, _MOST_STEPS_IF_WIDE = 5000, 1_000_000
_FEW_ROWS, _THEIR_EPOCHS, _MOST_EPOCHS = 600, 30, 100


def network_for(pieces: Sequences, classes: int, own: Sequence[Layer] | None, seed: int) -> Network:
    shape: tuple[int | None, int] = (None, pieces.values.shape[1])
    layers = _usual_layers(pieces) if own is None else list(as_layers(own))
    try:
        trunk = Network(layers, shape, "mse")
    except ValueError:  # some layers, such as Flatten, need a fixed length
        if pieces.lengths.min() < pieces.lengths.max():
            raise
        shape = (int(pieces.lengths[0]), shape[1])
        trunk = Network(layers, shape, "mse")
    pooling = [GlobalAvgPool()] * (len(trunk.output_shape) > 1)
    return Network(with_output([*layers, *pooling], classes), shape, "cross_entropy", seed=seed)


def _usual_layers(pieces: Sequences) -> list[Layer]:
    """Convolutions find short patterns, the GRU their order, and the pooling finds either wherever it comes."""
    width = 128 if len(pieces) >= _MANY_ROWS and len(pieces.values) <= _MOST_STEPS_IF_WIDE else 64
    block = [Conv1D(width, 5, padding="same", bias=False), BatchNorm(), Activation("relu")]
    return [*block, *block, Bidirectional(GRU(width // 2, sequences=True)), GlobalMaxPool(), Dropout(0.2)]


def usual(rows: int) -> Usual:
    """Fewer sequences get more epochs."""
    epochs = min(_THEIR_EPOCHS * math.sqrt(_FEW_ROWS / rows), _MOST_EPOCHS)
    return Usual(math.ceil(epochs), 16 if rows < _MANY_ROWS else 64, 1)
