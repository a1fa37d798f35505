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
    _is_size_tuned = False

    def admit(self, names: Sequence[str]) -> None:
        super().admit(names)
        self._is_size_tuned = bool({"size", "base", "fine_tune"} & {*names})

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        sources, estimator = pictures.as_sources(given.x), self.estimator
        shape = estimator.shape_for(sources)
        pixels = as_pixels(sources, shape, threads=cores_for(estimator.n_jobs)).array
        groups = duplicate_groups(pixels) if given.groups is None else given.groups
        if not self._is_size_tuned:
            sources, estimator.size = pixels, shape[:2]  # or fewer pictures might be given another size
        return super().read(given._replace(x=sources, groups=groups), count, seed)

    def _whole_space(self, epochs: int) -> Usual:
        space = super()._whole_space(epochs).space
        if self.estimator.fine_tune:  # the more weights move, the less each may
            space |= self._optimizer_space(lower=250, higher=0.3)
        return Usual(space)

    def _contents(self) -> Sequence[object]:
        return [_content(each) for each in super()._contents()]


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
        return super().read(given._replace(x=sequences.as_sources(given.x)), count, seed)

    def _contents(self) -> Sequence[object]:
        return [_content(each) for each in super()._contents()]


class PerceptronProblem(ClassifierProblem):
    metric, enough_rows, short_names = "accuracy", 2000, ()

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        x = check_array(given.x, accept_sparse="csr")
        return super().read(given._replace(x=x.toarray() if hasattr(x, "toarray") else x), count, seed)

    def _whole_space(self, epochs: int) -> Usual:
        return Usual({"epochs": (1, 4 * epochs), "shuffle": [True, False]})


def _content(source: Any) -> object:
    """A file may change under the same name."""
    return digest(Path(source).read_bytes()) if isinstance(source, str | os.PathLike) else np.asarray(source)
