"""Predicts a label for a sequence of numbers, or for a sound."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ranvier import checks
from ranvier.estimators import labelled
from ranvier.estimators.base import Estimator, Networks, Record, classes_from, classes_record, cores_for
from ranvier.estimators.fitting import Training, deadline_for
from ranvier.estimators.images.course import Course, Sample
from ranvier.estimators.sequences import recipe
from ranvier.estimators.sequences.encoder import Encoded, Encoder
from ranvier.estimators.sequences.sources import as_sources
from ranvier.layers import Layer
from ranvier.network import Network
from ranvier.optimizers import Optimizer


class SequenceClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """For arrays of (time, features) of any length, or paths of WAV files. Whatever is None is chosen from the data.

    layers: your own, to go between the scaled steps and the output layer.
    stride: how many steps are summarised as one. By default 1, unless the sequences are long.
    optimizer: a name, which gets a suitable learning rate and schedule; or one such as `rv.Adam(1e-3)`, used as it is.
    time_limit: in seconds.
    class_weight: "balanced", or a dict of labels and weights.
    n_jobs: the most cores to use. The model is the same on any number.
    device: "cpu", "gpu" or "jax", as in `Network.fit`. It is not saved with the model.
    """

    classes_: NDArray[Any]
    encoder_: Encoder
    network_: Network
    training_: Training

    def __init__(
        self,
        layers: Sequence[Layer] | None = None,
        *,
        stride: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: str | Optimizer | None = None,
        time_limit: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.layers, self.stride, self.epochs, self.batch_size = layers, stride, epochs, batch_size
        self.optimizer, self.time_limit, self.class_weight = optimizer, time_limit, class_weight
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        validation: Sequence[Any] | None = None,
        progress: bool = False,
    ) -> Self:
        """Learn from sequences. If this raises, the estimator is as it was. Ctrl-C keeps what has been learned.

        validation: (X, y) or (X, y, sample_weight). The epoch that scores best on it is kept.
        """
        started, cores, deadline = monotonic(), cores_for(self.n_jobs), deadline_for(self.time_limit)
        course = Course(
            self.epochs, self.batch_size, self.optimizer, self._seed(), cores, deadline, progress, self.device
        )
        with self._all_or_nothing(afresh=True):
            sources = as_sources(X)
            classes, cases = labelled.for_training(len(sources), y, sample_weight, self.class_weight)
            self.classes_ = classes.labels
            self.encoder_, encoded = Encoder.fit(sources, cases.rows, self.stride)
            sample = _sample(encoded, cases)
            checks = None if validation is None else self._validation(validation, classes)
            network = recipe.network_for(encoded.pieces, len(self.classes_), self.layers, course.seed)
            self.network_, training = course.train(network, sample, checks, recipe.usual(len(encoded.pieces)))
            self.training_ = training.ended(started)
        return self

    def _validation(self, given: Any, classes: labelled.Classes) -> Sample:
        x, y, weights = checks.validation(given)
        sources = as_sources(x)
        cases = labelled.for_validation(classes, len(sources), y, weights)
        return _sample(self.encoder_.encode(sources, cases.rows), cases)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Shape (sequences, classes), in the order of `classes_`."""
        check_is_fitted(self, "network_")
        sources = as_sources(X)
        chances = np.zeros((len(sources), len(self.classes_)))
        if sources:
            pieces, owners = self.encoder_.encode(sources, np.arange(len(sources)))
            np.add.at(
                chances, owners, self.network_.predict(pieces, threads=cores_for(self.n_jobs), device=self.device)
            )
        return chances / chances.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label for each sequence."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_.take(likeliest))

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        training = self.training_.to_record()
        fitted = {"classes": classes_record(self.classes_), "encoder": asdict(self.encoder_), "training": training}
        return fitted, {"model": self.network_}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.classes_, self.network_ = classes_from(fitted["classes"]), networks["model"]
        self.encoder_, self.training_ = Encoder.from_record(fitted["encoder"]), Training(**fitted["training"])
        if self.network_.input_shape[1:] != (self.encoder_.width,) or self.network_.output_shape != self.classes_.shape:
            raise ValueError("its network does not take its sequences and give its classes")


def _sample(encoded: Encoded, cases: labelled.Labelled) -> Sample:
    """A sequence's weight is shared among its pieces."""
    pieces: Any = encoded.pieces
    weights = cases.weights / np.bincount(encoded.owners)
    return Sample(pieces, cases.y[encoded.owners], weights[encoded.owners])
