"""Tunes the classifiers of pictures, texts and sequences, and the perceptron."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_array

from ranvier.data.images import sources as pictures
from ranvier.data.images.duplicates import duplicate_groups
from ranvier.data.images.pixels import as_pixels
from ranvier.data.rows import Indices
from ranvier.data.tables.values import text_of
from ranvier.data.tasks import Task
from ranvier.data.text.sources import as_texts
from ranvier.estimators import labelled
from ranvier.estimators.base import Estimator, cores_for
from ranvier.estimators.sequences import sources as sequences
from ranvier.estimators.sequences.encoder import Encoder
from ranvier.tuning.journal import digest
from ranvier.tuning.problems.base import Usual
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.problems.estimator import EstimatorProblem, epoch_range
from ranvier.tuning.problems.judging import Judge
from ranvier.tuning.trials import Job, Outcome


class ClassifierProblem(EstimatorProblem):
    metric = "log_loss"

    def __init__(self, estimator: Estimator, metric: str | None) -> None:
        super().__init__(estimator, None)
        self._judge = Judge.of(Task.CLASSIFICATION, metric or self.metric)
        self.metric, self.sign = self._judge.name, self._judge.sign

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        rows = given.x.shape[0] if hasattr(given.x, "shape") else len(given.x)
        balance = getattr(self.estimator, "class_weight", None)
        classes, used = labelled.for_training(rows, given.y, given.sample_weight, balance)
        self._judge = self._judge.knowing(classes, used.y)
        return given, given.deal(count, rows, used.rows, used.y, seed)

    def score(self, model: Any, cases: Cases) -> float:
        return self._judge.of_model(model, cases)

    def attempt(self, job: Job) -> Outcome:
        outcome = super().attempt(job)
        self._judge.require_defined(outcome.loss)
        return outcome

    def _whole_space(self, epochs: int) -> Usual:
        return Usual(super()._whole_space(epochs).space | {"batch_size": [16, 32, 64, 128]})


class ImageProblem(ClassifierProblem):
    """Pictures are decoded once, and a frozen base sees them once, unless the space changes how."""

    _varied: frozenset[str] = frozenset()

    def admit(self, names: Sequence[str]) -> None:
        super().admit(names)
        self._varied = frozenset(names) - {"epochs", "batch_size", "optimizer", *self.short_names}

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        sources, estimator = pictures.as_sources(given.x), self.estimator
        shape = estimator.shape_for(sources)
        pixels = as_pixels(sources, shape, threads=cores_for(estimator.n_jobs)).array
        groups = duplicate_groups(pixels) if given.groups is None else given.groups
        if not self._varied & {"size", "base", "fine_tune"}:
            sources, estimator.size = pixels, shape[:2]  # or fewer pictures might be given another size
        return super().read(given._replace(x=sources, groups=groups), count, seed)

    def _prepare(self) -> None:
        if not self._varied:
            model, (x, y, weights, groups, _) = self.configured({}, time_limit=None), self.cases
            self._learner, kept = model._learner(x, y, weights, None, groups, model._course(False))
            self._used = labelled.for_training(len(x), y, weights, model.class_weight)[1]
            self._dealt = self.fold[kept]

    def attempt(self, job: Job) -> Outcome:
        if self._varied:
            return super().attempt(job)
        course, is_checked = self.trial_model(job)._course(False), self._dealt == job.fold
        network, training = self._learner.learn(np.flatnonzero(~self.left_out(self._dealt, job.fold)), course)
        if training.stopped == "time_limit":
            raise TimeoutError
        chances = network.predict(self._learner.inputs[is_checked], threads=1, device=course.device)
        score = self._judge.of_guesses(self._used.y[is_checked], chances, self._used.weights[is_checked])
        return Outcome(self.sign * self._judge.require_defined(score), training.epochs)

    def _whole_space(self, epochs: int) -> Usual:
        space = super()._whole_space(epochs).space
        if self.estimator.fine_tune:  # the more weights move, the less each may
            space |= self._optimizer_space(lower=250, higher=0.3)
        return Usual(space)

    def _contents(self) -> Sequence[object]:
        """A file may change under the same name."""
        return [
            digest(Path(each).read_bytes()) if isinstance(each, str | os.PathLike) else np.asarray(each)
            for each in super()._contents()
        ]


class TextProblem(ClassifierProblem):
    enough_rows = 1000

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        texts = as_texts(given.x)
        groups = text_of(texts).codes if given.groups is None else given.groups
        return super().read(given._replace(x=texts, groups=groups), count, seed)

    def _whole_space(self, epochs: int) -> Usual:
        """Pooled weights have no setting but their passes."""
        if self.estimator.layers is None:
            return Usual({"epochs": epoch_range(epochs, 0.2, 4)})
        return super()._whole_space(epochs)


class SequenceProblem(ClassifierProblem):
    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        """Sounds are heard once. Their bands are then sequences like any others."""
        sources = sequences.as_sources(given.x)
        if sources and sequences.are_paths(sources):
            rows = np.arange(len(sources))
            sources = Encoder.fit(sources, rows, None)[0].read(sources, rows)
        return super().read(given._replace(x=sources), count, seed)

    def _contents(self) -> Sequence[object]:
        return [np.asarray(each) for each in super()._contents()]


class PerceptronProblem(ClassifierProblem):
    metric, enough_rows, short_names = "accuracy", 2000, ()

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        x = check_array(given.x, accept_sparse="csr")
        return super().read(given._replace(x=x.toarray() if hasattr(x, "toarray") else x), count, seed)

    def _whole_space(self, epochs: int) -> Usual:
        return Usual({"epochs": (1, 4 * epochs), "shuffle": [True, False]})
