"""`tune`: a search, a model of its choice, and that choice's score on rows that it never saw."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ranvier.data.notes import DataNote
from ranvier.estimators.base import cores_for
from ranvier.files import PathLike
from ranvier.network import DivergenceError
from ranvier.tuning.exploring import Findings, explore, without_notes
from ranvier.tuning.plan import Plan
from ranvier.tuning.problems.base import FunctionProblem
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.problems.choosing import problem_for
from ranvier.tuning.problems.estimator import EstimatorProblem
from ranvier.tuning.progress import Progress
from ranvier.tuning.shorthands import for_an_estimator
from ranvier.tuning.space import Params
from ranvier.tuning.summary import summary
from ranvier.tuning.trials import Trial

_CLOSING_FITS = 1.5 + 1.25 + 0.25  # on all the rows, on those of the search, and about that of the default


@dataclass(frozen=True, repr=False)
class Search:
    """What `tune` found."""

    best_estimator_: Any  # fitted on all the rows
    best_params_: Params  # for `set_params`
    score_: float | None  # of those settings, on rows that neither their fit nor the search saw
    default_score_: float | None  # of the estimator as it was given, on the same rows
    findings: Findings

    @property
    def trials_(self) -> list[Trial]:
        return self.findings.trials

    @property
    def best_trial_(self) -> Trial | None:
        return self.findings.best

    @property
    def metric_(self) -> str:
        return self.findings.metric

    def __repr__(self) -> str:
        lines = summary(self.findings)
        if self.score_ is not None:
            default = "" if self.default_score_ is None else f", against {self.default_score_:.5g} for the default"
            lines.append(f"On rows that the search never saw: {self.metric_} {self.score_:.5g}{default}.")
        return "\n".join(lines)


def tune(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    *,
    space: Mapping[str, Any] | None = None,
    method: str = "bayesian",
    trials: int | None = None,
    time_limit: float | None = None,
    metric: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    folds: int | None = None,
    prune: bool = True,
    ensemble: bool = True,
    checkpoint: PathLike | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Search:
    """Search for an estimator's best settings, and fit them on all the rows. The estimator itself is left as it is.

    estimator: any of Ranvier's. Or a function to minimise, which takes the names in `space` as keywords.
    space: for each name, a list of values, a range as (low, high), or a distribution from scipy.stats. By default a
        built-in one, without the arguments that the estimator was given.
    method: "bayesian", "random" or "grid".
    trials, time_limit: the budget, by default 30 trials. The seconds cover the whole call.
    metric: such as "roc_auc" or "mae". By default "log_loss" for classes and "rmse" for amounts.
    groups, time: as in a table's `fit`. No group is split, and each trial is scored on later rows than it learns from.
    folds: how many each trial is scored on. By default more for fewer rows, up to 5.
    prune: stop the trials that start poorly.
    ensemble: for tables, blend the best trials into one model.
    checkpoint: a file that records the search, so that the same call takes it up again.
    n_jobs: the most cores to use, by default the estimator's. A search by trials is the same on any number.
    """
    is_function = callable(estimator) and not isinstance(estimator, type)
    if isinstance(space, Mapping) and not is_function:
        space = for_an_estimator(space)
    wishes = space, method, trials, time_limit, metric, folds, prune, ensemble, checkpoint, random_state, progress
    plan = Plan(*wishes, started=monotonic())
    if is_function:
        if any(each is not None for each in (X, y, metric, sample_weight, groups, time, folds)):
            raise TypeError("A function is tuned with no data, metric or folds. It returns its own loss.")
        found = explore(FunctionProblem(estimator), plan, cores_for(n_jobs), 0)
        return Search(None, found.best.params if found.best else {}, None, None, found)
    given, problem = Cases(X, y, sample_weight, groups, time), problem_for(estimator, plan)
    n_jobs = getattr(estimator, "n_jobs", None) if n_jobs is None else n_jobs
    with without_notes():
        test = problem.divide(given, True, folds, random_state)
    found = explore(problem, plan, cores_for(n_jobs), _CLOSING_FITS)
    chosen = problem.chosen(found.best, found.members)
    Progress(plan).say("Fitting the chosen model on all the rows, and then scoring the choice")
    model = _fit(problem, chosen, given, plan.limit(0.7 if found.best else 1), n_jobs)
    scores = _scores(problem, plan, n_jobs, model, chosen, given, test)
    return Search(model, chosen, *scores, found)


def _fit(problem: EstimatorProblem, arguments: Params, cases: Cases, seconds: float | None, n_jobs: int | None) -> Any:
    """The model is left with the estimator's own limits, for any later fit."""
    own = {name: getattr(problem.estimator, name, None) for name in ("time_limit", "n_jobs")}
    model = problem.configured(arguments, time_limit=seconds or own["time_limit"], n_jobs=n_jobs)
    return problem.fit(model, cases).set_params(**{name: each for name, each in own.items() if hasattr(model, name)})


def _scores(
    problem: EstimatorProblem,
    plan: Plan,
    n_jobs: int | None,
    model: Any,
    chosen: Params,
    given: Cases,
    test: Cases | None,
) -> tuple[float | None, float | None]:
    """Of the choice and of the default. With no `test`, a fit sets rows aside and scores itself."""

    def score(arguments: Params) -> float:
        if test is None and arguments is chosen:
            fitted = model
        else:
            fitted = _fit(problem, arguments, given if test is None else problem.cases, plan.limit(0.9), n_jobs)
        if hasattr(fitted, "training_") and fitted.training_.stopped in ("time_limit", "interrupt"):
            raise TimeoutError
        return problem.score(fitted, test or given)

    scores: list[float] = []
    if not hasattr(model, "training_") or model.training_.stopped != "interrupt":
        with without_notes(), suppress(TimeoutError, KeyboardInterrupt, DivergenceError):
            scores.append(score(chosen))
            scores.append(score({}) if chosen else scores[0])
    if not scores:
        warnings.warn("The fit that was to be scored did not finish, so score_ is None.", DataNote, stacklevel=3)
    first, second = (each if math.isfinite(each) else None for each in [*scores, math.nan, math.nan][:2])
    return first, second
