"""Predicts a label for a picture."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ranvier import checks
from ranvier.data.images.duplicates import duplicate_groups
from ranvier.data.images.pixels import as_pixels, choose_shape
from ranvier.data.images.sources import as_sources
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.estimators import labelled
from ranvier.estimators.base import Estimator, Networks, Record, classes_from, classes_record, cores_for
from ranvier.estimators.fitting import Training, deadline_for
from ranvier.estimators.images import bases, resnet
from ranvier.estimators.images.course import Course, Sample
from ranvier.estimators.images.learners import FineTuned, FromScratch, Learner, OnFrozenBase, Task
from ranvier.layers import Augment, Layer
from ranvier.layers.base import as_layers
from ranvier.network import Network
from ranvier.optimizers import Optimizer

_CHUNK_BYTES = 1 << 25  # of pixels, decoded at a time for prediction
_FEW_PHOTOS, _SMALLEST_PHOTO = 5000, 48


class ImageClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A convolutional network for arrays, paths or Pillow images. Whatever is None is chosen from the data.

    layers: your own, to go between the scaled pixels (or the base's features) and the output layer.
    size: the side, or (height, width), that pictures are stretched to.
    base: what to start from: "resnet18", the path of its weights or of a saved model, or a fitted model.
    fine_tune: once the new layers are trained, train the base's too.
    augment: shift the pictures and vary their brightness in training. flip: mirror them, which suits photos.
    optimizer: a name, which gets a suitable learning rate and schedule; or one such as `rv.Adam(1e-3)`, used as it is.
    time_limit: in seconds.
    class_weight: "balanced", or a dict of labels and weights.
    n_jobs: the most cores to use. The model is the same on any number.
    device: "cpu", "gpu" or "jax", as in `Network.fit`. It is not saved with the model.
    """

    classes_: NDArray[Any]
    network_: Network
    training_: Training

    def __init__(
        self,
        layers: Sequence[Layer] | None = None,
        *,
        size: int | tuple[int, int] | None = None,
        base: Any = None,
        fine_tune: bool = False,
        augment: bool = True,
        flip: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: str | Optimizer | None = None,
        time_limit: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.layers, self.size, self.base, self.fine_tune = layers, size, base, fine_tune
        self.augment, self.flip, self.epochs, self.batch_size = augment, flip, epochs, batch_size
        self.optimizer, self.time_limit, self.class_weight = optimizer, time_limit, class_weight
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def __sklearn_clone__(self) -> Self:
        """The base is shared, since a clone of it would have forgotten what it is there for."""
        twin: Self = super(ImageClassifier, copy(self).set_params(base=None)).__sklearn_clone__()
        twin.base = self.base
        return twin

    # Training

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        validation: Sequence[Any] | None = None,
        groups: ArrayLike | None = None,
        progress: bool = False,
    ) -> Self:
        """Learn from pictures. If this raises, the estimator is as it was. Ctrl-C keeps what has been learned.

        validation: (X, y) or (X, y, sample_weight). The epoch that scores best on it is kept.
        groups: a value for each picture. Equal ones stay in one fold where a base's head is calibrated.
        """
        started, course = monotonic(), self._course(progress)
        with self._all_or_nothing(afresh=True):
            learner, kept = self._learner(X, y, sample_weight, validation, groups, course)
            network, training = learner.learn(np.arange(len(kept)), course)
            self.network_, self.training_ = learner.whole(network), training.ended(started)
        return self

    def fit_and_cross_validate(self, X: Any, y: Any, folds: ArrayLike, progress: bool = False) -> NDArray[np.float64]:
        """Fit as `fit` does, and give each picture's probabilities from a model that did not learn from its fold.

        They are NaN for a fold below 0, and for any that Ctrl-C or the time limit left undone.
        """
        started, course, fold = monotonic(), self._course(progress), np.asarray(folds)
        if fold.shape != (len(y),) or fold.dtype.kind not in "iu" or len(np.unique(fold)) < 2:
            raise ValueError(f"folds must give a whole number to each of {len(y):,} pictures, and not all the same.")
        with self._all_or_nothing(afresh=True):
            learner, kept = self._learner(X, y, None, None, None, course)
            network, training = learner.learn(np.arange(len(kept)), course.within(1 / 2))
            self.network_, chances = learner.whole(network), np.full((len(fold), len(self.classes_)), np.nan)
            if training.stopped != "interrupt":
                chances[kept], stopped = learner.out_of_fold(fold[kept], len(self.classes_), course)
                training = training if stopped == "epochs" else training._replace(stopped=stopped)
            self.training_ = training.ended(started)
        return chances

    def shape_for(self, X: Any) -> tuple[int, int, int]:
        """The (height, width, channels) that `fit` would bring these pictures to."""
        if self.base is None:
            return choose_shape(X, self.size)
        sources = as_sources(X)
        height, width, channels = bases.shape_for(self.base, len(sources), self.fine_tune)
        return (*choose_shape(sources[:1], (height, width) if self.size is None else self.size)[:2], channels)

    def _course(self, progress: bool) -> Course:
        for name in ("fine_tune", "augment", "flip"):
            checks.flag(name, getattr(self, name))
        if self.fine_tune and self.base is None:
            raise ValueError(f"There is nothing to fine-tune without a base. Give one, such as {resnet.NAME}.")
        cores, deadline = cores_for(self.n_jobs), deadline_for(self.time_limit)
        return Course(
            self.epochs, self.batch_size, self.optimizer, self._seed(), cores, deadline, progress, self.device
        )

    def _learner(
        self, X: Any, y: Any, sample_weight: Any, validation: Any, groups: Any, course: Course
    ) -> tuple[Learner, Indices]:
        """And which of the pictures it has: those with a label and a weight above 0. Sets `classes_`."""
        augment, layers = self._augment_and_layers()
        sources = as_sources(X)
        classes, used = labelled.for_training(len(sources), y, sample_weight, self.class_weight)
        self.classes_, sample, kept = classes.labels, _sample(sources, used), used.rows
        shape = self.shape_for(sample.x)
        base = None if self.base is None else bases.open_base(self.base, shape, [augment] if self.fine_tune else [])
        sample = _decoded(sample, shape, course)
        checks = None if validation is None else _decoded(_validation(validation, classes), shape, course)
        task = Task(sample, checks, len(self.classes_), augment, layers)
        together = None if groups is None else labelled.group_numbers(groups, len(sources), "pictures")
        if base is None:
            _suggest_a_base(sample.x)
            return FromScratch(task), kept
        together = duplicate_groups(sample.x) if together is None else together[kept]
        return (FineTuned if self.fine_tune else OnFrozenBase)(task, base, together, course), kept

    def _augment_and_layers(self) -> tuple[Augment, Sequence[Layer] | None]:
        """An Augment of the user's own takes the place of the usual one, ahead of the scaling."""
        layers = None if self.layers is None else as_layers(self.layers)
        if layers and isinstance(layers[0], Augment):
            return layers[0], layers[1:]
        return Augment(flip=bool(self.flip)) if self.augment else Augment(0, 0, bool(self.flip)), layers

    # A fitted model

    @property
    def shape_(self) -> tuple[int, int, int]:
        """The (height, width, channels) that pictures are brought to."""
        height, width, channels = self.network_.input_shape
        return height, width, channels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Shape (pictures, classes), in the order of `classes_`."""
        if not hasattr(self, "network_"):  # looked at first, since the check takes as long as a small picture does
            check_is_fitted(self, "network_")
        sources, shape = as_sources(X), self.shape_
        size, threads = max(_CHUNK_BYTES // math.prod(shape), 1), cores_for(self.n_jobs)
        chances = np.empty((len(sources), len(self.classes_)))
        for start in range(0, len(sources), size):
            try:
                pixels = as_pixels(sources[start : start + size], shape, threads=threads).array
            except ValueError as error:
                if len(sources) > size:
                    error.add_note(f"This concerns the {size:,} pictures that are counted from picture {start:,}.")
                raise
            chances[start : start + size] = self.network_.predict(pixels, threads=threads, device=self.device)
        return chances / chances.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label for each picture."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_.take(likeliest))

    def _saved_parameters(self) -> Record:
        """The network holds all that it took from the base, so a path or a whole model is left out."""
        return super()._saved_parameters() | {
            "base": self.base if self.base in (None, resnet.NAME) else bases.NOT_SAVED
        }

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        training = self.training_.to_record()
        return {"classes": classes_record(self.classes_), "training": training}, {"model": self.network_}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.classes_, self.network_ = classes_from(fitted["classes"]), networks["model"]
        self.training_ = Training(**fitted["training"])
        if self.base not in (None, resnet.NAME, bases.NOT_SAVED):
            raise ValueError(f"its base is {self.base!r}")
        if self.classes_.shape != self.network_.output_shape or len(self.network_.input_shape) != 3:
            raise ValueError("its network does not take pictures and give its classes")


def _sample(sources: Any, used: labelled.Labelled) -> Sample:
    if len(used.rows) < len(sources):
        sources = sources[used.rows] if isinstance(sources, np.ndarray) else [sources[row] for row in used.rows]
    return Sample(sources, used.y, used.weights)


def _validation(given: Any, classes: labelled.Classes) -> Sample:
    x, y, weights = checks.validation(given)
    sources = as_sources(x)
    return _sample(sources, labelled.for_validation(classes, len(sources), y, weights))


def _decoded(sample: Sample, shape: tuple[int, int, int], course: Course) -> Sample:
    return sample._replace(x=as_pixels(sample.x, shape, threads=course.threads, progress=course.progress).array)


def _suggest_a_base(pixels: NDArray[np.uint8]) -> None:
    count, height, width, channels = pixels.shape
    if count < _FEW_PHOTOS and channels == 3 and height * width >= _SMALLEST_PHOTO**2:
        note = f"{count:,} photos are few to learn from scratch. Starting from {resnet.NAME} is usually far better"
        how = f'base="{resnet.NAME}" in Python, or --from {resnet.NAME} (a download of 47 MB)'
        warnings.warn(f"{note}: {how}.", DataNote, stacklevel=4)
