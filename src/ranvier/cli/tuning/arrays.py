"""Tunes the plain network that `train` makes for arrays, on the rows that would choose its best epoch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ranvier import checks
from ranvier.cli.arrays.fitting import fit
from ranvier.cli.arrays.recipe import Recipe
from ranvier.data.rows import Rows
from ranvier.data.tasks import Task
from ranvier.tuning import shorthands
from ranvier.tuning.problems.base import Problem, Usual
from ranvier.tuning.problems.estimator import epoch_range
from ranvier.tuning.space import Params, logarithmic
from ranvier.tuning.trials import Job, Outcome

_OF_TRAINING = ("optimizer", "learning_rate", "epochs", "batch_size")
_OF_LAYERS = ("hidden", "width", "depth", "activation", "dropout", "l1", "l2")


class ArraysProblem(Problem):
    def __init__(self, data: Rows, test: Rows | None, task: Task, recipe: Recipe) -> None:
        self._data, self._test, self._task = data, test, task
        self._recipe = replace(recipe, tuner=None, threads=1, is_quiet=True)
        self._names = _OF_TRAINING + _OF_LAYERS * (recipe.base is None)
        self.metric = "log_loss" if task is Task.CLASSIFICATION else "scaled_mse"

    def admit(self, names: Sequence[str]) -> None:
        for name in names:
            checks.one_of("setting of this network", name, self._names)

    def arguments(self, params: Params) -> Params:
        arguments = shorthands.with_hidden(params, self._recipe.hidden)
        return arguments | {"hidden": (size,)} if isinstance(size := arguments.get("hidden"), int) else arguments

    def attempt(self, job: Job) -> Outcome:
        recipe = replace(self._recipe, **self.arguments(job.params), time_limit=job.time_limit)
        history = fit(self._data, self._test, self._task, replace(recipe, epochs=job.epochs(recipe.epochs))).history
        if history.stopped == "time_limit":
            raise TimeoutError
        if history.best is None:
            raise ValueError("There are too few rows to set some aside for a search. Use ranvier train.")
        return Outcome(history.best.loss, len(history))

    def usual(self, epochs: int) -> Usual:
        rate = shorthands.peak_rate(self._recipe.optimizer_for(len(self._data.x)))
        space: dict[str, Any] = {
            "width": [32, 64, 128, 256, 512],
            "depth": [1, 2, 3],
            "dropout": (0.0, 0.5),
            "l2": (1e-7, 1e-2),
            "learning_rate": logarithmic(rate / 8, rate * 5),
            "epochs": epoch_range(epochs, 0.3, 2),
            "batch_size": [32, 64, 128],
        }
        given = vars(self._recipe) | dict.fromkeys(("width", "depth"), self._recipe.hidden)
        if not (space := {name: each for name, each in space.items() if name in self._names and given[name] is None}):
            raise ValueError("Every setting of the built-in space is already given. Leave some out, or use --vary.")
        return Usual(space)

    def identity(self) -> tuple[object, Sequence[object]]:
        return (self._recipe, self._task), (self._data.x, self._data.y, self._test is None)
