"""Explains a classifier of sequences or sounds, by step and feature."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.sounds.mel import HOP_SECONDS
from ranvier.estimators import SequenceClassifier
from ranvier.estimators.sequences.encoder import Encoder
from ranvier.estimators.sequences.sources import as_sources
from ranvier.explaining import aims
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import Attribution, attribute, summed_by
from ranvier.explaining.path import Readout
from ranvier.explaining.results import Explanation
from ranvier.network.examples import features
from ranvier.ragged import values_of


def explain_sequences(model: SequenceClassifier, X: Any, request: Request) -> Explanation:
    """A very long sequence's probabilities are the mean of its pieces', and so its attributions are too."""
    encoder, network, is_sound = model.encoder_, model.network_, model.encoder_.rate is not None
    inputs = _read(encoder, X)
    pieces, owners = encoder.encoded(inputs)
    x, baseline, counts = features(network.model, pieces), None, np.bincount(owners)
    if (starts := _starts(encoder, inputs, request)) is not None:
        baseline = features(network.model, encoder.encoded(starts).pieces)
    chances = summed_by(network.predict(pieces, threads=request.effort.threads).T, owners, len(inputs)).T
    numbers = aims.chosen_class(request.target, model.classes_, chances)
    direction = aims.one_hot(numbers[owners], len(model.classes_)) / counts[owners, None]
    found = attribute(network, x, baseline, Readout(direction), request.effort, owners)
    steps = np.zeros(len(inputs), np.intp)
    np.maximum.at(steps, owners, found.steps)
    base, output = (summed_by(each, owners, len(inputs)) for each in (found.base, found.output))
    whole = Attribution(found.values, base, output, steps)
    longest = max(map(len, inputs))
    return whole.explanation(
        "sound" if is_sound else "sequence",
        _by_step(encoder, values_of(found.values).reshape(-1, encoder.width), inputs),
        [each.reshape(-1, encoder.features) for each in inputs],
        model.classes_[numbers],
        "probability",
        request.baseline_or("silence" if is_sound else "every feature held at its mean in training"),
        names=_names(encoder),
        answers=model.classes_[chances.argmax(axis=1)],
        times=[[f"{frame * HOP_SECONDS:.2f} s" for frame in range(longest)]] * len(inputs) if is_sound else None,
    )


def _read(encoder: Encoder, given: Any) -> list[NDArray[Any]]:
    aims.require_rows(len(sources := as_sources(given)))
    return encoder.read(sources, np.arange(len(sources)))


def _starts(encoder: Encoder, inputs: list[NDArray[Any]], request: Request) -> list[NDArray[Any]] | None:
    if request.baseline is None:
        return None if encoder.rate is None else list(map(np.zeros_like, inputs))
    given = _read(encoder, request.baseline)
    starts = given * len(inputs) if len(given) == 1 else given
    if list(map(len, starts)) != list(map(len, inputs)):
        raise ValueError("baseline must be a list of one sequence, or of one for each, with as many steps as those.")
    return starts


def _by_step(encoder: Encoder, values: NDArray[Any], inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """A feature gets what its statistics and its flag of gaps got. The steps that a stride joins share evenly."""
    sources = [*np.arange(encoder.width - len(encoder.flagged)) % encoder.features, *encoder.flagged]
    blocks = [np.arange(len(steps)) // encoder.stride for steps in inputs]
    ends = np.cumsum([-(-len(steps) // encoder.stride) for steps in inputs])
    parts = np.split(summed_by(values, sources, encoder.features), ends[:-1])
    return [part[block] / np.bincount(block)[block, None] for part, block in zip(parts, blocks, strict=True)]


def _names(encoder: Encoder) -> tuple[str, ...]:
    if encoder.rate is not None:
        return tuple(f"{hertz:,.0f} Hz" for hertz in encoder.pitches)
    return tuple(encoder.columns or (f"feature {number}" for number in range(encoder.features)))
