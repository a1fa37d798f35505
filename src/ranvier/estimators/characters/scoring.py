"""How unexpected a network finds some text."""

import numpy as np
from numpy.typing import NDArray

from ranvier.data.text.characters import Spans
from ranvier.network import Network
from ranvier.ragged import Sequences

_WINDOW, _CONTEXT = 512, 128
_CHUNK_CHANCES = 1 << 23
_LEAST_CHANCE = np.finfo(np.float32).tiny


def inputs(spans: Spans) -> Sequences:
    return Sequences(spans.ids[:-1], spans.lengths, spans.starts)


def targets(spans: Spans) -> Sequences:
    return Sequences(spans.ids[1:], spans.lengths, spans.starts)


def nats(network: Network, spans: Spans, threads: int, device: str) -> NDArray[np.float64]:
    """The total for each span. A long one is read in windows, which overlap so that no character lacks context."""
    windows, owners = spans.windows(_WINDOW, _WINDOW - _CONTEXT)
    repeated = np.append(0, (windows.starts + windows.lengths)[:-1] - windows.starts[1:])
    size = max(_CHUNK_CHANCES // (windows.lengths.max(initial=1) * network.output_shape[-1]), 1)
    totals = np.zeros(len(owners))
    for first in range(0, len(owners), size):
        some = windows.take(chunk := slice(first, first + size))
        predicted = network.predict(inputs(some), threads=threads, device=device)
        rows, places = some.positions()
        chances = predicted.values[predicted.starts[rows] + places, some.ids[some.starts[rows] + places + 1]]
        losses = -np.log(chances.clip(_LEAST_CHANCE), dtype=np.float64) * (places >= repeated[chunk][rows])
        totals[chunk] = np.bincount(rows, losses, len(some.starts))
    return np.bincount(owners, totals, len(spans.starts)).astype(np.float64)
