"""Tunes an estimator through its public methods."""

from __future__ import annotations

import inspect
import math
from abc import abstractmethod
from collections.abc import Sequence
from time import monotonic
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.data.splits import ALWAYS_TRAINS
from ranvier.data.tables.table import Table
from ranvier.estimators.base import Estimator
from ranvier.estimators.images.course import usual_optimizer
from ranvier.optimizers import AdamW, Optimizer
from ranvier.tuning import shorthands
from ranvier.tuning.problems.base import Problem, Usual
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.space import Params, logarithmic
from ranvier.tuning.trials import Job, Outcome, Trial

FOLDS = 5
_NOT_TUNABLE = ("time_limit", "n_jobs", "device")


class EstimatorProblem(Problem):
    """Holds only the rows that the search may see."""

    enough_rows: ClassVar[int] = 300  # to tell trials apart by
    short_names: ClassVar[tuple[str, ...]] = shorthands.OF_OPTIMIZER

    def __init__(self, estimator: Estimator, metric: str | None) -> None:
        self.estimator = estimator
        if metric is not None:
            checks.one_of(f"metric for {type(estimator).__name__}", metric, [self.metric])

    # What differs between kinds

    @abstractmethod
    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        """The rows, decoded once for every trial, and `count` folds of them. With a time, fold 0 is the latest."""

    @abstractmethod
    def score(self, model: Any, cases: Cases) -> float: ...

    def _whole_space(self, epochs: int) -> Usual:
        """Before the settings that the user has fixed are taken out."""
        return Usual(self._optimizer_space() | {"epochs": epoch_range(epochs)})

    def _usual_optimizer(self, name: str | None) -> Optimizer:
        return usual_optimizer(name)

    def arguments(self, params: Params) -> Params:
        """With shorthands spelled out."""
        return shorthands.with_optimizer(params, getattr(self.estimator, "optimizer", None), self._usual_optimizer)

    # Rows

    def divide(self, given: Cases, holds_out: bool, folds: int | None, seed: int) -> Cases | None:
        """Keep the rows to search on, and give back any that are held out."""
        if given.sample_weight is not None and not has_fit_parameter(self.estimator, "sample_weight"):
            raise TypeError(f"{type(self.estimator).__name__} takes no sample_weight.")
        started = monotonic()
        cases, fold = self.read(given, max(FOLDS, folds or 0) + holds_out, seed)
        is_held_out, self.is_timed = (fold == 0) & holds_out, cases.time is not None
        self.cases = cases.take(np.flatnonzero(~is_held_out)) if holds_out else cases
        self.fold = np.where(fold == ALWAYS_TRAINS, fold, fold - holds_out)[~is_held_out]
        # In time, each fold learns only from those before it, and the earliest would have too little.
        available = int(self.fold.max()) + 1
        if available < 2:
            raise ValueError("The rows cannot be divided for a search: it needs more groups, times or rows of a class.")
        most = -(-available // 2) if self.is_timed else available
        self.folds = min(folds or math.ceil(self.enough_rows / np.count_nonzero(self.fold == 0)), most)
        self._prepare()
        self.preparing = monotonic() - started
        return cases.take(np.flatnonzero(is_held_out)) if holds_out else None

    def _prepare(self) -> None:
        """Work on `cases` that all trials share."""

    def left_out(self, fold: Indices, number: int) -> NDArray[np.bool_]:
        return np.isin(fold, range(number + 1) if self.is_timed else number)

    # Fitting

    def configured(self, arguments: Params, **running: Any) -> Any:
        """`running` is how to run, such as `n_jobs`, which not every estimator takes."""
        known = self.estimator.get_params(deep=False)
        return clone(self.estimator).set_params(**arguments | {k: v for k, v in running.items() if k in known})

    def chosen(self, best: Trial | None, members: Sequence[Trial]) -> Params:
        """The arguments of the model to keep."""
        if members:
            return {"ensemble": [self.arguments(each.params) for each in members]}
        return self.arguments(best.params) if best else {}

    def fit(self, model: Any, cases: Cases) -> Any:
        options = {"sample_weight": cases.sample_weight, "groups": cases.groups, "time": cases.time}
        options = {name: each for name, each in options.items() if each is not None}
        return model.fit(cases.x, cases.y, **{k: v for k, v in options.items() if has_fit_parameter(model, k)})

    def attempt(self, job: Job) -> Outcome:
        model = self.trial_model(job)
        self.fit(model, self.cases.take(np.flatnonzero(~self.left_out(self.fold, job.fold))))
        epochs = epochs_taken(model)
        return Outcome(self.sign * self.score(model, self.cases.take(np.flatnonzero(self.fold == job.fold))), epochs)

    def trial_model(self, job: Job) -> Any:
        model = self.configured(self.arguments(job.params), n_jobs=1, time_limit=job.time_limit)
        return model.set_params(epochs=job.epochs(model.epochs))

    # The space

    def admit(self, names: Sequence[str]) -> None:
        known = [name for name in self.estimator.get_params(deep=False) if name not in _NOT_TUNABLE]
        for name in names:
            checks.one_of(f"setting of {type(self.estimator).__name__}", name, [*known, *self.short_names])

    def usual(self, epochs: int) -> Usual:
        """Whatever the user has set stays as it is."""
        fixed, (space, openings) = self.given_arguments(), self._whole_space(epochs)
        if isinstance(fixed.get("optimizer"), Optimizer):
            fixed |= dict.fromkeys(shorthands.OF_OPTIMIZER)
        if fixed.keys() & {"hidden", "layers", "encoder", "decoder"}:
            fixed |= dict.fromkeys(shorthands.OF_HIDDEN)
        if not (space := {name: each for name, each in space.items() if name not in fixed}):
            raise ValueError("Every setting of the built-in space is already set. Leave some out, or give a space.")
        return Usual(space, openings)

    def given_arguments(self) -> Params:
        defaults = inspect.signature(type(self.estimator)).parameters
        arguments = self.estimator.get_params(deep=False)
        return {name: each for name, each in arguments.items() if repr(each) != repr(defaults[name].default)}

    @property
    def _named_optimizer(self) -> Optimizer:
        given = getattr(self.estimator, "optimizer", None)
        return self._usual_optimizer(given if isinstance(given, str) else None)

    def _optimizer_space(self, lower: float = 5, higher: float = 4) -> dict[str, Any]:
        """The rate ranges from the usual one by these factors."""
        rate = shorthands.peak_rate(optimizer := self._named_optimizer)
        space = {"learning_rate": logarithmic(rate / lower, rate * higher)}
        return space | {"weight_decay": (0.01, 1.0)} if isinstance(optimizer, AdamW) else space

    def identity(self) -> tuple[object, Sequence[object]]:
        arguments = {name: each for name, each in self.given_arguments().items() if name not in _NOT_TUNABLE}
        return (type(self.estimator).__name__, arguments), [*self._contents(), self.fold]

    def _contents(self) -> Sequence[object]:
        x, y, weights, *_ = self.cases
        if isinstance(x, Table):
            x = [each for name, column in x.columns.items() for each in (name, *vars(column).values())]
        return [*(x if isinstance(x, list) else [x]), np.asarray(y), np.asarray(weights)]


def epochs_taken(model: Any) -> int:
    """A trial that was cut short says nothing about its settings."""
    training = getattr(model, "training_", None)
    if training and training.stopped == "time_limit":
        raise TimeoutError
    return int(training.epochs if training else model.epochs)


def epoch_range(usual: int, least: float = 0.5, most: float = 3) -> tuple[int, int]:
    return max(int(least * usual), 1), math.ceil(most * usual)
