"""A search from its first trial to its choice."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ranvier.cluster import Workers
from ranvier.data.notes import DataNote
from ranvier.data.wording import counted
from ranvier.network import DivergenceError
from ranvier.network.stopping import halting
from ranvier.tuning import blending, journal
from ranvier.tuning.journal import Journal, digest
from ranvier.tuning.plan import Budget, Plan
from ranvier.tuning.problems.base import Problem
from ranvier.tuning.progress import Progress
from ranvier.tuning.race import Entrant, Race
from ranvier.tuning.samplers import Sampler
from ranvier.tuning.space import Params, Space
from ranvier.tuning.trials import Trial
from ranvier.version import __version__

_TYPICAL_OF_A_BLEND = 4  # best trials


class Findings(NamedTuple):
    trials: list[Trial]
    best: Trial | None  # None if the time ran out before any was complete
    members: list[Trial]  # one for each network of a blend, if there is one
    metric: str
    is_error: bool  # so a lower score is better


def explore(problem: Problem, plan: Plan, cores: int, closing_fits: float) -> Findings:
    """Leaves time for `closing_fits` of the chosen model, counted in fits on as many rows as a trial has."""
    progress, networks = Progress(plan), problem.blended_networks if plan.ensemble else 1
    with journal.opened(plan.checkpoint, _about(problem, plan)) as record:
        # With one thread, NumPy's sums have one order and leave the cores to the trials.
        with without_notes(), threadpool_limits(1), Workers(problem, cores) as workers, halting():
            race = Race(problem, workers, record, plan.prune, progress.glance)
            budget = Budget(plan, closing_fits, workers.size, problem.preparing)
            try:
                if not problem.has_default or race.try_default(plan.default_deadline):
                    budget = replace(budget, compiling=race.compile_seconds)
                    _run(race, plan, budget, networks)
            except KeyboardInterrupt:
                if not race.ranked():
                    raise
                networks = min(networks, problem.networks)  # so that the wait is no longer than a few usual fits
                progress.say("Interrupted: the best so far is kept. Ctrl-C again cuts its fit short.")
            progress.look(race)
        trials, ranked = {each.number: each for each in race.trials()}, race.ranked()
        _review([*trials.values()], bool(ranked))
        members = _blend(race, record, budget, networks) if networks > 1 and len(ranked) > 1 else []
    best = trials[ranked[0].number] if ranked else None
    return Findings(
        [*trials.values()], best, [trials[each.number] for each in members], problem.metric, problem.sign > 0
    )


@contextmanager
def without_notes() -> Iterator[None]:
    """The fit on all the rows gives them, once. A trial that is halted leaves no model to tell of."""
    with warnings.catch_warnings(action="ignore", category=DataNote):
        warnings.filterwarnings("ignore", "Interrupted")
        yield


def _run(race: Race, plan: Plan, budget: Budget, networks: int) -> None:
    problem, epochs = race.problem, race.usual_epochs

    def is_affordable(params: Params) -> bool:
        work = problem.work(params, epochs)
        return work <= 1 or budget.allows([work * race.entrants[0].fit_seconds] * problem.networks)

    def deadline() -> float:
        best = [each.fit_seconds for each in race.ranked()[: _TYPICAL_OF_A_BLEND if networks > 1 else 1]]
        return budget.deadline(best, problem.networks, max(networks, problem.networks))

    if plan.space is None:
        space, openings = problem.usual(epochs)
        # A trial that is poor alone may still be what a blend lacks.
        race.spared = len(openings) if networks > 1 and plan.method == "bayesian" else 0
        check = is_affordable if plan.time_limit else None
        sampler = Sampler(Space(space), plan.method, plan.random_state, openings, check)
    else:
        sampler = Sampler(Space(plan.space), plan.method, plan.random_state)
    race.explore(sampler, plan.most_trials(sampler.space), partial(plan.round_size, budget.cores), deadline)


def _blend(race: Race, record: Journal, budget: Budget, networks: int) -> list[Entrant]:
    """The best trials of a long search are much alike, so its unlike first ones stay among the candidates.

    There is no blend if even the smallest would be late, and later than the best trial alone.
    """
    candidates = sorted(race.ranked(), key=lambda each: (each.number > race.spared, each.number > 0))
    del candidates[blending.MOST_CANDIDATES :]
    shares = race.problem.shares([record.outputs(each.number) for each in candidates], budget.plan.random_state)
    members = [candidates[each] for each in blending.seating(shares, networks)]

    def closing(chosen: list[Entrant]) -> float:
        return budget.closing([each.fit_seconds for each in chosen], len({each.number for each in chosen}))

    while len(members) > race.problem.networks and closing(members) > budget.plan.left:
        members.pop()
    return members if closing(members) <= max(budget.plan.left, closing(race.ranked()[:1] * len(members))) else []


def _review(trials: list[Trial], has_a_result: bool) -> None:
    failed = [each for each in trials if each.error]
    if failed and not has_a_result:
        kind = DivergenceError if all(each.has_diverged for each in failed) else ValueError
        raise kind(f"No trial succeeded, and trial {failed[0].number} ended so: {failed[0].error}")
    if refused := [each for each in failed if not each.has_diverged]:
        message = f"{counted(len(refused), 'trial')} could not run, such as trial {refused[0].number}"
        warnings.warn(f"{message}: {refused[0].error}", DataNote, stacklevel=4)
    if not has_a_result:
        message = "The time limit left no room for a whole trial, so no setting is changed. Allow longer."
        warnings.warn(message, DataNote, stacklevel=4)


def _about(problem: Problem, plan: Plan) -> dict[str, str]:
    """Each key ends the sentence "it holds a search with"."""
    if plan.checkpoint is None:
        return {}
    model, data = problem.identity()
    return {
        "another version of Ranvier": __version__,
        "another model": digest(model),
        "another space": digest(plan.space and Space(plan.space).outline),
        "another method, metric or seed": digest(plan.method, problem.metric, plan.random_state),
        "other data or folds": digest(*data, problem.folds),
    }
