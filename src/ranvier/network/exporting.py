"""A network as an ONNX model, alone or as the middle of an estimator's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ranvier.backends.onnx import Export, Tensor, lower
from ranvier.backends.onnx.export import STEPS
from ranvier.backends.onnx.tensors import TEXT, constant
from ranvier.network.classes import classes_of
from ranvier.network.examples import Given, features
from ranvier.network.model import Model
from ranvier.ragged import Sequences

if TYPE_CHECKING:
    from ranvier.network.network import Network

Inputs = dict[str, NDArray[Any]]
LABEL, PROBABILITIES, PREDICTION = "label", "probabilities", "prediction"
LENGTHS_MEANING = "how many steps of each row are real; the rest may hold anything"
_MOST_SHOWN = 5  # classes


def predicted(network: Network, x: Tensor, lengths: Tensor | None = None) -> Tensor:
    """What `network.predict` gives."""
    return lower(network.model.prediction(), network.weights, {"x": x}, lengths)["prediction"]


def add_label(export: Export, classes: ArrayLike, chosen: Tensor, meaning: str = "the likeliest class") -> None:
    """Booleans and numbers keep their kind, and anything else is text."""
    labels = np.asarray(classes)
    if labels.dtype == object and all(isinstance(each, bool | int) for each in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "biuf":
        labels = labels.astype(
            np.int64 if np.can_cast(labels.dtype, np.int64) and labels.dtype != bool else labels.dtype
        )
    else:
        labels = np.array([*map(str, labels)], TEXT)
    export.details["classes"] = labels.tolist()
    export.output(LABEL, constant(labels).take(chosen.astype(np.int64)), (), meaning)


def add_classes(export: Export, classes: NDArray[Any], chances: Tensor, threshold: float | None = None) -> None:
    shown = [*map(repr, classes[:_MOST_SHOWN].tolist())]
    if threshold is None:
        add_label(export, classes, chances.argmax(1))
    else:
        meaning = f"{shown[1]} where its probability is above {threshold:g}, and otherwise {shown[0]}"
        add_label(export, classes, chances.take(1, axis=1).astype(np.float64) > threshold, meaning)
    meaning = f"of {', '.join(shown)}" + " and the rest of the metadata's classes" * (len(classes) > len(shown))
    export.output(PROBABILITIES, chances.astype(np.float32), classes.shape, f"{meaning}, in that order")


def export_network(network: Network) -> Export:
    model, export = network.model, Export("Network")
    takes, gives = ([size or STEPS for size in shape] for shape in (network.input_shape, network.output_shape))
    meaning = "the network's input" if model.scope.most_id is None else f"ids from 0 to {model.scope.most_id}"
    x = export.input("x", _type_of(model), takes, meaning)
    outputs = predicted(network, x, export.input("lengths", np.int64, (), LENGTHS_MEANING) if model.ragged else None)
    if len(gives) == 1 and (classes := classes_of(network)):
        add_label(export, classes, outputs.squeeze(1) > 0.5 if gives == [1] else outputs.argmax(1))
    meaning = "what predict gives" + "; 0 past each row's length" * (STEPS in gives)
    export.output(PREDICTION if model.loss.link == "linear" else PROBABILITIES, outputs, gives, meaning)
    return export


def network_inputs(model: Model, x: Given) -> Inputs:
    rows, dtype = features(model, x), _type_of(model)
    if isinstance(rows, Sequences):
        return {"x": padded(rows, model.input_shape[1:], 0, dtype), "lengths": rows.lengths.copy()}
    return {"x": rows.astype(dtype)}


def padded(rows: Iterable[NDArray[Any]], step: tuple[int, ...], padding: float, dtype: DTypeLike) -> NDArray[Any]:
    """`step` is the shape of one."""
    listed = list(rows)
    batch = np.full((len(listed), max(map(len, listed), default=0), *step), padding, dtype)
    for room, row in zip(batch, listed, strict=True):
        room[: len(row)] = row.reshape(len(row), *step)
    return batch


def _type_of(model: Model) -> DTypeLike:
    return np.float32 if model.scope.most_id is None else np.int64
