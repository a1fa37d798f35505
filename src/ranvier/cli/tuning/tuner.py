"""Takes the place of each `fit` that `train` would make. The first is preceded by a search on its own rows."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.output import Result, exhibit, note
from ranvier.cli.tuning.arrays import ArraysProblem
from ranvier.data.rows import Rows
from ranvier.data.tasks import Task
from ranvier.estimators.base import cores_for
from ranvier.files import check_writable, write_atomically
from ranvier.tuning.exploring import Findings, explore, without_notes
from ranvier.tuning.plan import Plan
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.problems.choosing import problem_for
from ranvier.tuning.space import Params
from ranvier.tuning.summary import summary

_SCORED_FIT, _KEPT_FIT = 1.25, 1.55  # counted in fits on as many rows as a trial has
_FORMATS = (".png", ".svg", ".pdf")


@dataclass
class Tuner:
    plan: Plan
    refits: bool  # whether a second fit, on all the rows, may follow
    plot: Path | None
    _found: Findings = field(init=False)
    _chosen: Params | None = field(default=None, init=False)

    def fit(self, model: Any, *data: Any, **options: Any) -> None:
        share = 1.0
        if self._chosen is None:
            problem, rows = problem_for(model, self.plan), {name: options.get(name) for name in Cases._fields[2:]}
            with without_notes():
                problem.divide(Cases(*data, **rows), False, self.plan.folds, self.plan.random_state)
            fits = _SCORED_FIT + self.refits * _KEPT_FIT
            self._found = explore(problem, self.plan, cores_for(model.n_jobs), fits)
            self._chosen, share = problem.chosen(self._found.best, self._found.members), 0.55 if self.refits else 1
        model.set_params(**self._chosen, time_limit=self.plan.limit(share)).fit(*data, **options)

    def recipe(self, data: Rows, test: Rows | None, task: Task, given: Recipe) -> Recipe:
        """For arrays, which train a plain network."""
        problem = ArraysProblem(data, test, task, given)
        problem.admit([*(self.plan.space or ())])
        if self.plan.folds not in (None, 1):
            raise ValueError("--folds is not for plain arrays, whose trials share one set of validation rows.")
        self._found = explore(problem, self.plan, cores_for(given.threads), 1)
        params = self._found.best.params if self._found.best else {}
        return replace(given, **problem.arguments(params), time_limit=self.plan.limit(1))

    def result(self) -> Result:
        found, lines = self._found, summary(self._found)
        record = {
            "metric": found.metric,
            "best_trial": found.best and found.best.number,
            "blended_trials": [each.number for each in found.members],
            "trials": [each._asdict() for each in found.trials],
        }
        shown = exhibit(lambda report: report.search(len(found.trials), lines))
        return Result({"search": record}, [*lines, ""]).then(shown)

    def draw(self) -> None:
        if self.plot is not None and self._found.best:
            from ranvier.plot import search

            search(self._found).savefig(picture := io.BytesIO(), format=self.plot.suffix[1:].lower())
            write_atomically(self.plot, picture.getvalue())
            note(f"Wrote {self.plot}")


def check_plot(path: Path, others: Iterable[Path | None]) -> None:
    check_writable(path)
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot takes a name that ends in {', '.join(_FORMATS)}, not {path}.")
    if any(path.resolve().is_relative_to(each.resolve()) for each in others if each):
        raise ValueError(f"Cannot write {path}: it is the model, or among the data. Give --plot another name.")
