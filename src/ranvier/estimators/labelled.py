"""The labels, weights and groups that a classifier is given, for inputs of any kind."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.data.rows import Indices
from ranvier.data.splits import ranks
from ranvier.estimators import targets


class Labelled(NamedTuple):
    """The rows that have a label and a weight above 0. Nothing is fitted on any others."""

    rows: Indices
    y: Indices  # class numbers
    weights: targets.Vector


class Classes(NamedTuple):
    labels: NDArray[Any]
    factors: Mapping[Any, float]  # on the weights of each one's rows


def for_training(count: int, y: Any, sample_weight: ArrayLike | None, class_weight: object) -> tuple[Classes, Labelled]:
    """Of `count` rows."""
    labels, missing = targets.as_labels(y)
    weights = targets.row_weights(sample_weight, missing, count)
    used = weights > 0
    found = targets.find_classes(labels[used])
    classes = Classes(found, targets.class_weights(class_weight or {}, found, labels[used], weights[used]))
    return classes, _labelled(classes, labels, weights)


def for_validation(classes: Classes, count: int, y: Any, sample_weight: ArrayLike | None = None) -> Labelled:
    labels, missing = targets.as_labels(y)
    return _labelled(classes, labels, targets.row_weights(sample_weight, missing, count))


def group_numbers(given: ArrayLike, count: int, things: str) -> Indices:
    """`things` is what the rows are, such as "pictures"."""
    if np.shape(given) != (count,):
        raise ValueError(f"groups has shape {np.shape(given)}, but needs one value for each of {count:,} {things}.")
    return ranks(np.asarray(given).astype(str))


def _labelled(classes: Classes, labels: NDArray[Any], weights: targets.Vector) -> Labelled:
    if classes.factors:
        weights = weights * [classes.factors.get(label, 1.0) for label in labels.tolist()]
    if not len(rows := np.flatnonzero(weights)):
        raise ValueError("Every row has a weight of zero, so there are none to use.")
    return Labelled(rows, targets.class_numbers(labels[rows], classes.labels), weights[rows])
