"""Trains the layers that follow a frozen base, on its features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ranvier.data.rows import Indices
from ranvier.data.scaling import column_moments
from ranvier.data.splits import folds
from ranvier.estimators import calibration
from ranvier.estimators.images import recipe
from ranvier.estimators.images.course import Course, Sample, Trained
from ranvier.layers import Dense, Layer
from ranvier.network import Network

# On the squared weights, for each feature, against the loss summed over the pictures. The first would silence a head
# that has hidden layers.
_LINEAR_PENALTY, _DEEP_PENALTY = 1 / 16, 1 / 160
_FOLDS, _ENOUGH_TO_CALIBRATE = 5, 2000


def fit_head(
    layers: Sequence[Layer], sample: Sample, validation: Sample | None, groups: Indices | None, course: Course
) -> Trained:
    """`sample.x` is (pictures, views, features), and each picture's first view is the plain one.

    A penalty that suits few pictures leaves the head too doubtful, so its scores are then scaled to suit pictures
    that it has not learned from.
    """
    rows, _, width = sample.x.shape
    penalty = _LINEAR_PENALTY if sum(isinstance(layer, Dense) for layer in layers) == 1 else _DEEP_PENALTY
    untrained = Network(layers, width, "cross_entropy", l2=penalty * width / rows, seed=course.seed)
    head = _train(untrained, sample, validation, course)
    if head.training.stopped != "epochs":
        return head
    try:
        held = [_scored(head.network, validation)] if validation else _out_of_fold(untrained, sample, groups, course)
    except (TimeoutError, KeyboardInterrupt) as error:
        return head.cut_short(error)
    if held:
        factor = calibration.sharpness(*map(np.concatenate, zip(*held, strict=True)))
        calibration.sharpen(head.network, factor)
    return head


def _train(untrained: Network, sample: Sample, validation: Sample | None, course: Course) -> Trained:
    _, views, width = sample.x.shape
    rows = Sample(sample.x.reshape(-1, width), sample.y.repeat(views), sample.weights.repeat(views))
    moments = column_moments(rows.x, np.arange(len(rows.y)))
    # One scale for all, since a feature that is nearly always silent must not be magnified.
    spread = np.sqrt(np.mean(moments.deviation**2)) or 1.0
    network = untrained.restarted(course.seed)
    network.set_weights({"rescale_1.offset": moments.mean, "rescale_1.scale": np.full(width, 1 / spread)})
    return course.train(network, rows, validation, recipe.for_a_head(len(rows.y)))


def _out_of_fold(untrained: Network, sample: Sample, groups: Indices | None, course: Course) -> list[Sample]:
    fold = folds(_FOLDS, len(sample.y), sample.y, groups, None, np.random.default_rng(course.seed))
    held: list[Sample] = []
    for number in range(fold.max() + 1):
        head = _train(untrained, sample.take(np.flatnonzero(fold != number)), None, replace(course, progress=False))
        if head.training.stopped != "epochs":
            raise KeyboardInterrupt if head.training.stopped == "interrupt" else TimeoutError
        held.append(_scored(head.network, sample._replace(x=sample.x[:, 0]).take(np.flatnonzero(fold == number))))
        if sum(len(each.y) for each in held) >= _ENOUGH_TO_CALIBRATE:
            break
    return held


def _scored(network: Network, sample: Sample) -> Sample:
    """With logits in place of the features."""
    return sample._replace(x=calibration.logits_of(network.predict(sample.x, threads=1)))
