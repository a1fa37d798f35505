"""From padded sequences, with their gaps, to labels. The steps are those of `sequences/encoder.py`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ranvier.backends.onnx import Export, Tensor
from ranvier.backends.onnx.export import STEPS
from ranvier.backends.onnx.tensors import arange, concat, constant, op, where
from ranvier.data.sounds import mel
from ranvier.estimators import SequenceClassifier
from ranvier.estimators.exporting.gaps import changes, first_known, neighbours
from ranvier.estimators.sequences.encoder import HEARD_SHARE, MOST_DEVIATIONS, MOST_STEPS, Encoder
from ranvier.estimators.sequences.sources import as_sources
from ranvier.network import Network
from ranvier.network.exporting import Inputs, add_classes, padded, predicted


def write_classifier(export: Export, model: SequenceClassifier) -> None:
    encoder, network = model.encoder_, model.network_
    meaning = "sequences, with NaN for a missing value and as padding at the end"
    x = export.input("x", np.float64, (STEPS, encoder.features), meaning)
    if encoder.columns:
        export.details["features"] = encoder.columns
    if encoder.rate is not None:
        export.leave(_hearing(HEARD_SHARE * encoder.rate))
    if not network.model.ragged:
        export.leave("This network needs every sequence to be as long as those that it was trained on.")
    add_classes(export, model.classes_, _over_pieces(network, *_encoded(encoder, x)))


def sequence_inputs(model: SequenceClassifier, X: Any) -> Inputs:
    sources = as_sources(X)
    sequences = model.encoder_.read(sources, np.arange(len(sources))) if sources else []
    return {"x": padded(sequences, (model.encoder_.features,), np.nan, np.float64)}


def _hearing(highest: float) -> str:
    return (
        "Decode each sound into log-mel frames, at its own sample rate. Subtract each channel's mean. A frame has "
        f"N = round({mel.FRAME_SECONDS} * rate) samples, and there are max(round(seconds / {mel.HOP_SECONDS}), 1). "
        f"Frame k starts at sample round(k * {mel.HOP_SECONDS} * rate) - floor(N / 4), with zeros outside the sound. "
        "Multiply its sample i by sin(pi * (i + 0.5) / N) ** 2, take the power of its N-point DFT, and add the "
        f"channels' powers. Sum that under {mel.BANDS} triangles of height 1, linear in Hz: band b rises from edge b "
        f"to edge b + 1 and falls to edge b + 2, and the edges run from {mel.LOWEST_HERTZ} to {highest:g} Hz, evenly "
        f"spaced in log(700 + Hz). Give log(1 + {1 / mel.RANGE:.0f} * power / the sound's largest) / "
        f"log({1 / mel.RANGE:.0f}), or 0 throughout for silence."
    )


def _encoded(encoder: Encoder, x: Tensor) -> tuple[Tensor, Tensor]:
    """The steps that the network reads, and how many each row has."""
    stride, deviation = encoder.stride, np.array(encoder.deviation)
    blocks = ((x.size(1) + stride - 1) / stride).at_least(1)
    x = x.pad(1, 0, blocks * stride - x.size(1), np.nan)
    places, gaps = arange(x.size(1)), x.is_nan().astype(np.float64)
    lengths = ((gaps.sum(2) < encoder.features).astype(np.int64) * (places + 1)).max(1)
    scale = np.divide(1, deviation, out=np.zeros(encoder.features), where=deviation > 0)
    before, after, share = neighbours(((x - encoder.mean) * scale).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS))
    steps = first_known(before + share * (after - before), before, after, 0)
    flags = [gaps.take(encoder.flagged, axis=2)] if encoder.flagged else []
    if stride == 1:
        return concat([steps, *flags], 2), lengths
    exists = (places < lengths.unsqueeze(1)).astype(np.float64).unsqueeze(2)

    def total(values: Tensor) -> Tensor:
        return (values * exists).reshape(x.size(0), blocks, stride, values.size(2)).sum(2)

    sizes, change = total(exists).at_least(1), changes(steps)
    level, squares, motion, *flags = (total(each) / sizes for each in (steps, steps * steps, change * change, *flags))
    spread = op("Sqrt", (squares - level * level).at_least(0))
    return concat([level, spread, op("Sqrt", motion), *flags], 2), (lengths + stride - 1) / stride


def _over_pieces(network: Network, steps: Tensor, lengths: Tensor) -> Tensor:
    """A very long sequence is cut into even pieces, whose probabilities are averaged."""
    counts = ((lengths + MOST_STEPS - 1) / MOST_STEPS).at_least(1).unsqueeze(1)
    most = (steps.size(1) + MOST_STEPS - 1) / MOST_STEPS
    exists = arange(most) < counts  # (rows, pieces)
    sizes = where(exists, (lengths.unsqueeze(1) + arange(most)) / counts, 0)
    starts = sizes.cumsum(1) - sizes + (arange(steps.size(0)) * steps.size(1)).unsqueeze(1)
    (longest, width), last = network.input_shape, steps.size(0) * steps.size(1) - 1
    longest = steps.size(1).at_most(MOST_STEPS) if longest is None else constant([longest], np.int64)
    sources = (starts.reshape(-1).unsqueeze(1) + arange(longest)).at_most(last)
    pieces = steps.astype(np.float32).reshape(last + 1, width).take(sources)
    chances = predicted(network, pieces, sizes.reshape(-1) if network.model.ragged else None)
    chances = where(exists.unsqueeze(2), chances.reshape(steps.size(0), most, *network.output_shape), 0)
    return chances.sum(1) / counts.astype(np.float32)
