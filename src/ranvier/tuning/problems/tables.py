"""Tunes the table estimators. The rows are encoded once, and a job trains a network or two on one fold of them."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ranvier.assessment.answers import Floats
from ranvier.data.rows import Indices
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.grouping import natural_groups
from ranvier.data.tasks import Task
from ranvier.estimators import calibration
from ranvier.estimators.bagging import Course
from ranvier.estimators.base import Estimator
from ranvier.estimators.labelled import Classes
from ranvier.estimators.members import FEWEST_TO_CHOOSE_AN_EPOCH, OwnPace
from ranvier.estimators.recipe import OF_A_MEMBER, Recipe, usual_optimizer
from ranvier.estimators.samples import roles_without_target
from ranvier.optimizers import Optimizer
from ranvier.tuning import blending, shorthands
from ranvier.tuning.problems import table_space
from ranvier.tuning.problems.base import Usual
from ranvier.tuning.problems.cases import Cases, require_enough, spread, without_copies_held_out
from ranvier.tuning.problems.estimator import EstimatorProblem
from ranvier.tuning.problems.judging import Judge
from ranvier.tuning.space import Params, Points
from ranvier.tuning.trials import Job, Outcome

_MOST_KEPT_ROWS = 20_000  # of a fold, for blending
_BLENDED_NETWORKS = 20


class TableProblem(EstimatorProblem):
    enough_rows, short_names = 5000, (*shorthands.OF_OPTIMIZER, *shorthands.OF_HIDDEN)

    def __init__(self, estimator: Estimator, metric: str | None) -> None:
        super().__init__(estimator, None)
        self._recipe = estimator._recipe()
        if isinstance(estimator.ensemble, Sequence):
            raise ValueError("This estimator lists its members' settings. To tune it, give ensemble a number instead.")
        task, usual = (Task.CLASSIFICATION, "log_loss") if self._recipe.classifies else (Task.REGRESSION, "rmse")
        self._judge = Judge.of(task, metric or usual)
        self.metric, self.sign, self.networks = self._judge.name, self._judge.sign, estimator.ensemble
        self._perfect = min(self.sign, 0)  # the loss for an error of 0, or a score of 1
        self._varies_members_only = True

    def admit(self, names: Sequence[str]) -> None:
        """A setting such as `roles` changes the encoding, so then each trial is a whole fit."""
        super().admit(names)
        self._varies_members_only = {*names} <= {*OF_A_MEMBER, *self.short_names}
        self.networks = self.networks if self._varies_members_only else 1

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        cases = given._replace(x=as_table(given.x))
        sample = self.configured({})._sample(cases.x, cases.y, cases.sample_weight)
        require_enough(len(sample.y))
        roles = roles_without_target(sample, cases.y, self.estimator.roles)
        decisions = ColumnEncoder.fit(sample.table, roles).decisions
        fold = sample.deal(count, self._recipe.classifies, cases.groups, cases.time, decisions, seed)
        if cases.groups is None and cases.time is None and (found := natural_groups(sample.table, decisions, sample.y)):
            fold = without_copies_held_out(fold, found.groups, sample.y if self._recipe.classifies else None, seed)
        return cases, spread(fold, np.flatnonzero(sample.kept), len(cases.x))

    def _prepare(self) -> None:
        self._model = model = self.configured({}, time_limit=None)
        sample = model._sample(self.cases.x, self.cases.y, self.cases.sample_weight)
        model._fit_target(sample)
        self._dealt, rows = self.fold[sample.kept], model._fit_encoder(sample, self.cases.y)
        self._designer = model._designer(model._learn_text(model._recipe(), sample, rows, self._dealt, monotonic()))
        self._truth = rows[1] if self._recipe.classifies else sample.y
        if self._recipe.classifies:
            self._judge = self._judge.knowing(Classes(model.classes_, model.class_weight_), rows[1])

    def attempt(self, job: Job) -> Outcome:
        if not self._varies_members_only:
            return super().attempt(job)
        deadline, recipe = monotonic() + (job.time_limit or math.inf), self.trial_model(job)._recipe()
        checked = np.flatnonzero(self._dealt == job.fold)
        twins = [self._outputs(job, recipe, checked, twin, deadline) for twin in range(self.networks_in_a_job)]
        outputs = np.stack(twins, axis=1)
        loss = self._judge.require_defined(self._expected_loss(outputs, checked))
        kept = _thinned(outputs).astype(np.float32) if self.networks > 1 else None
        return Outcome(loss, recipe.epochs_for(len(self._dealt)), outputs=kept)

    def _outputs(self, job: Job, recipe: Recipe, checked: Indices, twin: int, deadline: float) -> Floats:
        """Twins choose their epochs on different rows, as members do."""
        (x, y, weights), own = self._designer.rows, checked[twin :: self.networks_in_a_job]
        # A seed for each job, since a blend gains from members whose luck differs.
        seed = int(np.random.default_rng([self.estimator.random_state, job.number, job.fold, twin]).integers(2**62))
        [network], unseen = self._designer.networks([recipe], seed), self.left_out(self._dealt, job.fold)
        check = (x[own], y[own], weights[own]) if len(own) >= FEWEST_TO_CHOOSE_AN_EPOCH else None
        member = OwnPace(network, recipe, weights, np.flatnonzero(unseen), check)
        epochs, size = recipe.epochs_for(len(x)), recipe.batch_size_for(len(x))
        final = replace(recipe, ensemble=[{}] * self.networks) if self.blends else recipe
        course = Course(x, y, epochs, size, 1, deadline, averages=final.averages_weights, device=self.estimator.device)
        member.take_turn(course, epochs, 1, threading.Event())
        if not member.is_done:
            raise TimeoutError
        member.settle()
        outputs: Floats = network.predict(x[checked], threads=1).astype(np.float64)
        if recipe.classifies:
            outputs = calibration.logits_of(outputs)
            outputs *= calibration.sharpness(outputs, y[checked], weights[checked])
        return outputs

    def _expected_loss(self, outputs: Floats, rows: Indices) -> float:
        """Of the whole model, from outputs of (rows, twins, outputs)."""
        together = self._loss(outputs.mean(axis=1), rows)
        if self.networks_in_a_job == 1:
            return together
        alone = fmean(self._loss(each, rows) for each in outputs.swapaxes(0, 1))
        perfect = self._perfect
        return perfect + blending.error_of_many(alone - perfect, together - perfect, self.blended_networks)

    def _loss(self, outputs: Floats, rows: Indices) -> float:
        guesses = softmax(outputs, axis=1) if self._recipe.classifies else self._model.units_.restore(outputs)
        return self.sign * self._judge.of_guesses(self._truth[rows], guesses, self._designer.rows[2][rows])

    def score(self, model: Any, cases: Cases) -> float:
        return self._judge.of_model(model, cases)

    # Blending

    @property
    def networks_in_a_job(self) -> int:
        """The best network alone is seldom the best to average. Two show how much of its error averaging removes."""
        return 2 if self.blends and self.networks > 1 else 1

    @property
    def blended_networks(self) -> int:
        return _BLENDED_NETWORKS if self.networks > 1 and "ensemble" not in self.given_arguments() else self.networks

    def shares(self, outputs: Sequence[NDArray[np.float32]], seed: int) -> Points:
        rows = np.concatenate([_thinned(np.flatnonzero(self._dealt == fold)) for fold in range(self.folds)])
        stacked = np.reshape(outputs, (len(outputs), len(rows), self.networks_in_a_job, -1))
        generator = np.random.default_rng(seed)
        found = blending.shares(stacked, lambda blend, some: self._expected_loss(blend, rows[some]), generator)
        pair = stacked[0].astype(np.float64), np.tensordot(found, stacked, 1)
        default, blended = (self._expected_loss(each, rows) - self._perfect for each in pair)
        return blending.cautious(found, default, blended, len(rows))

    # The space

    def _usual_optimizer(self, name: str | None) -> Optimizer:
        return usual_optimizer(name)

    def arguments(self, params: Params) -> Params:
        return shorthands.with_hidden(super().arguments(params), self.estimator.hidden)

    def _whole_space(self, epochs: int) -> Usual:
        space, openings = table_space.usual(self._recipe, len(self._dealt), shorthands.peak_rate(self._named_optimizer))
        return Usual(space | self._optimizer_space(lower=3, higher=5), openings)

    def work(self, params: Params, epochs: int) -> float:
        return self._operations(params) / self._operations({})

    def _operations(self, params: Params) -> float:
        arguments = self.arguments({name: each for name, each in params.items() if name not in shorthands.OF_OPTIMIZER})
        return float(self._designer.operations(replace(self._recipe, **arguments)))


def _thinned(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: math.ceil(len(rows) / _MOST_KEPT_ROWS)]
