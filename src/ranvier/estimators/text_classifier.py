"""Predicts a label for a text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.data.splits import folds
from ranvier.data.tables.values import text_of
from ranvier.data.text.scorer import Scorer
from ranvier.data.text.sources import as_texts
from ranvier.data.text.vocabulary import Vocabulary
from ranvier.estimators import labelled
from ranvier.estimators.base import Estimator, Networks, Record, classes_from, classes_record, cores_for, finite_from
from ranvier.estimators.fitting import Training, deadline_for
from ranvier.estimators.images.course import Course, Sample
from ranvier.estimators.targets import Vector
from ranvier.estimators.texts import confidence, networks, pooled
from ranvier.layers import Layer
from ranvier.network import Network
from ranvier.optimizers import Optimizer

_FOLDS, _FOLDS_FOR_A_NETWORK, _FEWEST_HELD_OUT = 5, 10, 20
_USUAL_WORDS, _MOST_WORDS = 512, 1 << 14


class _Texts(NamedTuple):
    texts: list[str]
    y: Indices
    weights: Vector

    @staticmethod
    def of(texts: list[str], used: labelled.Labelled) -> _Texts:
        return _Texts([texts[row] for row in used.rows.tolist()], used.y, used.weights)

    def take(self, rows: Indices) -> _Texts:
        return _Texts.of(self.texts, labelled.Labelled(rows, self.y[rows], self.weights[rows]))


class TextClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """For raw strings in any script, with calibrated probabilities. Whatever is None is chosen from the data.

    layers: by default there are none, and learned weights of words, stems and word pairs are pooled. "lstm", "gru" and
        "conv" read the words in order. So do your own layers, which go between the embedded words and the output layer.
        If they start with an Embedding, it takes the place of the usual one, and its entries limit the vocabulary.
    max_words: with layers, a text of more words than this, 512 by default, loses its middle.
    batch_size, optimizer: with layers. A name gets a suitable rate and schedule; `rv.Adam(1e-3)` is used as it is.
    time_limit: in seconds.
    class_weight: "balanced", or a dict of labels and weights.
    n_jobs: the most cores to use. The model is the same on any number.
    device: "cpu", "gpu" or "jax", as in `Network.fit`. It is not saved with the model.
    """

    classes_: NDArray[Any]
    training_: Training
    scorer_: Scorer  # without layers: the logits are its scores plus `biases_`
    biases_: Vector
    network_: Network  # with layers: it takes the ids of up to `max_words_` words in `vocabulary_`
    vocabulary_: Vocabulary
    max_words_: int

    def __init__(
        self,
        layers: str | Sequence[Layer] | None = None,
        *,
        max_words: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: str | Optimizer | None = None,
        time_limit: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.layers, self.max_words, self.epochs, self.batch_size = layers, max_words, epochs, batch_size
        self.optimizer, self.time_limit, self.class_weight = optimizer, time_limit, class_weight
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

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
        """Learn from texts. If this raises, the estimator is as it was. Ctrl-C keeps what has been learned.

        validation: (X, y) or (X, y, sample_weight), to calibrate and choose a network's epoch on, in place of folds.
        groups: a value for each text. Equal ones stay in one fold. By default, equal texts do.
        """
        started, cores, deadline = monotonic(), cores_for(self.n_jobs), deadline_for(self.time_limit)
        course = Course(
            self.epochs, self.batch_size, self.optimizer, self._seed(), cores, deadline, progress, self.device
        )
        with self._all_or_nothing(afresh=True):
            texts = as_texts(X)
            classes, used = labelled.for_training(len(texts), y, sample_weight, self.class_weight)
            self.classes_, sample = classes.labels, _Texts.of(texts, used)
            if not any(map(str.strip, sample.texts)):
                raise ValueError("Every text is empty or missing, so there is nothing to learn from.")
            given = None if groups is None else labelled.group_numbers(groups, len(texts), "texts")
            together = _copies(sample.texts) if given is None else given[used.rows]
            count = _FOLDS if self.layers is None else _FOLDS_FOR_A_NETWORK
            fold = folds(count, len(sample.y), sample.y, together, None, np.random.default_rng(course.seed))
            held = None if validation is None else _validation(validation, classes)
            learn = self._pool if self.layers is None else self._read_in_order
            self.training_ = learn(sample, fold, held, course).ended(started)
        return self

    def _pool(self, sample: _Texts, fold: Indices, held: _Texts | None, course: Course) -> Training:
        for name in ("max_words", "batch_size", "optimizer"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is for a network. Leave it out, or give layers, such as layers='lstm'.")
        if held and len(np.unique(held.y)) < len(self.classes_):
            held = None  # since biases fitted to it would rule out the classes that it lacks
        pace = pooled.Pace(course.threads, course.deadline, course.epochs or pooled.PASSES, course.progress)
        targets = pooled.targets_for(sample.y, len(self.classes_))
        scorer, scores, stopped = pooled.learn(sample.texts, targets, sample.weights, None if held else fold, pace)
        if held:
            sample, scores = held, scorer.scores(held.texts)
        slope, self.biases_ = confidence.slope_and_biases(confidence.for_each_class(scores), sample.y, sample.weights)
        self.scorer_ = replace(scorer, weights=slope * scorer.weights)
        return Training(int(pace.passes), len(fold), stopped, None)

    def _read_in_order(self, sample: _Texts, fold: Indices, held: _Texts | None, course: Course) -> Training:
        hidden = networks.hidden_layers(self.layers or ())
        self.max_words_ = _checked_words(_USUAL_WORDS if self.max_words is None else self.max_words)
        if held is None and np.count_nonzero(fold == 0) >= _FEWEST_HELD_OUT:
            sample, held = sample.take(np.flatnonzero(fold != 0)), sample.take(np.flatnonzero(fold == 0))
        words = networks.words_in(sample.texts, self.max_words_)
        self.vocabulary_ = networks.vocabulary_for(words, hidden)
        steps = Sample(networks.as_steps(words, self.vocabulary_), sample.y, sample.weights)
        checks = None if held is None else Sample(self._steps(held.texts), held.y, held.weights)
        entries, classes = len(self.vocabulary_), len(self.classes_)
        self.network_, training = networks.train(hidden, entries, classes, steps, checks, course)
        return training

    # A fitted model

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Shape (texts, classes), in the order of `classes_`."""
        if not hasattr(self, "training_"):  # looked at first, since the check takes as long as a short text does
            check_is_fitted(self, "training_")
        if not (texts := as_texts(X)):
            return np.empty((0, len(self.classes_)))
        if hasattr(self, "scorer_"):
            return np.asarray(softmax(confidence.for_each_class(self.scorer_.scores(texts)) + self.biases_, axis=1))
        chances = self.network_.predict(self._steps(texts), threads=cores_for(self.n_jobs), device=self.device).astype(
            np.float64
        )
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label for each text."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_.take(likeliest))

    def _steps(self, texts: list[str]) -> Any:
        return networks.as_steps(networks.words_in(texts, self.max_words_), self.vocabulary_)

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        record = {"classes": classes_record(self.classes_), "training": self.training_.to_record()}
        if hasattr(self, "scorer_"):
            return record | self.scorer_.tensors() | {"biases": self.biases_}, {}
        return record | self.vocabulary_.tensors() | {"max_words": self.max_words_}, {"model": self.network_}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.classes_, self.training_ = classes_from(fitted["classes"]), Training(**fitted["training"])
        if networks:
            self.network_, self.vocabulary_ = networks["model"], Vocabulary.from_tensors(fitted)
            self.max_words_ = _checked_words(fitted["max_words"])
            is_whole = getattr(self.network_.model.layers[0], "entries", 0) >= len(self.vocabulary_)
            shape = self.network_.output_shape
        else:
            self.scorer_, self.biases_ = Scorer.from_tensors(fitted), finite_from(fitted["biases"])
            shape = confidence.for_each_class(self.scorer_.weights[:1]).shape[1:]
            is_whole = self.biases_.shape == shape
        if not is_whole or shape != self.classes_.shape:
            raise ValueError("its weights do not match its terms and classes")


def _checked_words(value: object) -> int:
    return checks.whole("max_words", value, most=_MOST_WORDS)


def _validation(given: Any, classes: labelled.Classes) -> _Texts:
    x, y, weights = checks.validation(given)
    texts = as_texts(x)
    return _Texts.of(texts, labelled.for_validation(classes, len(texts), y, weights))


def _copies(texts: list[str]) -> Indices:
    return text_of(texts).codes.astype(np.intp)
