"""Explains a Network, in the terms of its own input."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from ranvier.data.rows import Indices
from ranvier.explaining import aims
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import attribute
from ranvier.explaining.path import Readout, like
from ranvier.explaining.results import Explanation
from ranvier.layers import Augment, Rescale
from ranvier.network import Network
from ranvier.network.examples import features
from ranvier.network.values import is_listed, refuse_not_finite
from ranvier.ragged import Rows, Sequences, values_of


def explain_network(network: Network, X: Any, request: Request) -> Explanation:
    x, width = features(network.model, X), network.output_shape[-1]
    baseline, usual = _usual_baseline(network, x)
    baseline = baseline if request.baseline is None else _baseline(network, request.baseline, x)
    predicted = network.predict(x, threads=request.effort.threads)
    outputs, link = at_the_end(predicted), link_of(network)
    if link == "softmax":
        numbers = aims.chosen_class(request.target, np.arange(width), outputs)
    else:
        numbers = aims.chosen(request.target, range(width), 0, len(x))
    found = attribute(network, x, baseline, Readout(direction_for(predicted, numbers)), request.effort)
    is_ragged = isinstance(X, Sequences) or (network.model.ragged and is_listed(X))
    values, inputs = (list(rows) if is_ragged else np.asarray(rows) for rows in (found.values, x))
    is_grey = not is_ragged and np.ndim(X) == len(network.input_shape) == 3
    if not is_ragged and np.ndim(X) > 1:  # an axis of one feature may have been left out
        values, inputs = np.reshape(values, np.shape(X)), inputs if is_grey else np.reshape(inputs, np.shape(X))
    return found.explanation(
        "picture" if is_grey else "array",
        values,
        inputs,
        numbers,
        "output" if link == "linear" else "probability",
        request.baseline_or(usual),
        tuple(map(str, getattr(X, "columns", ()))) if len(network.input_shape) == 1 else (),
        answers=outputs.argmax(axis=1) if link == "softmax" else None,
    )


def link_of(network: Network) -> str:
    """What makes probabilities of its outputs, if anything does."""
    last = getattr(network.model.layers[-1], "activation", None)
    return last if last in ("sigmoid", "softmax") else network.loss.link


def at_the_end(predicted: Rows) -> Any:
    """(rows, outputs): a sequence's last step, or a map's mean."""
    if not isinstance(predicted, Sequences):
        return predicted[:, -1] if predicted.ndim == 3 else predicted.mean(axis=tuple(range(1, predicted.ndim - 1)))
    if not predicted.lengths.all():
        raise ValueError(f"Sequence {predicted.lengths.argmin()} is empty, so it has no output to explain.")
    return predicted.values[predicted.starts + predicted.lengths - 1]


def direction_for(predicted: Rows, numbers: Indices) -> Rows:
    """That picks one of what `at_the_end` gives."""
    direction, rows = np.zeros(values_of(predicted).shape, np.float32), np.arange(len(numbers))
    if isinstance(predicted, Sequences):
        direction[np.cumsum(predicted.lengths) - 1, numbers] = 1
    elif predicted.ndim == 3:
        direction[rows, -1, numbers] = 1
    else:
        direction[rows, ..., numbers] = predicted.shape[-1] / predicted[0].size
    return like(predicted, direction)


def _usual_baseline(network: Network, x: Rows) -> tuple[Rows | None, str]:
    """Raw values may lie far from 0. A network that scales them itself knows their centre."""
    name, first = next((each for each in network.layers.items() if not isinstance(each[1], Augment)), ("", None))
    if isinstance(first, Rescale):
        return _filled(x, network.weights[f"{name}.offset"]), "the centre to which the network scales its inputs"
    return None, "zeros, after the first layer" if network.model.scope.entrances else "zeros"


def _filled(x: Rows, values: Any) -> Rows:
    filled = np.broadcast_to(values, values_of(x).shape)
    return x.with_values(filled) if isinstance(x, Sequences) else filled


def _baseline(network: Network, given: Any, x: Rows) -> Rows:
    """A number, one row, or a row for each."""
    if isinstance(given, Real):
        given = _filled(x, float(given))
    elif not network.model.ragged and network.input_shape in (np.shape(given), (*np.shape(given), 1)):
        given = np.asarray(given)[None]
    baseline = features(network.model, given, "baseline")
    if not network.model.layers[0].takes_missing:
        refuse_not_finite({"baseline": baseline})
    return aims.for_every_row(baseline, x)
