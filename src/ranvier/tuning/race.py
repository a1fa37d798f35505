"""Runs trials in rounds. Each round screens new trials, and finishes those of the round before that did well.

Every decision waits for the end of a round, so neither the number of cores nor their speed changes it.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from time import monotonic

import numpy as np

from ranvier.backends.native import jit
from ranvier.cluster import Workers
from ranvier.network import DivergenceError
from ranvier.tuning.journal import Journal
from ranvier.tuning.problems.base import Problem
from ranvier.tuning.samplers import Sampler
from ranvier.tuning.space import Params, Points
from ranvier.tuning.trials import DIVERGED, SHORT_RUN, Job, Outcome, State, Trial

_SURVIVING_SHARE = 1 / 3
_EPOCHS_IF_UNKNOWN = 10


@dataclass
class Entrant:
    number: int
    params: Params
    point: Points | None = None  # the default is not in the space
    networks: int = 1  # that each job trains
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    is_pruned: bool = False

    @property
    def error(self) -> str | None:
        return next((each.error for _, each in sorted(self.outcomes.items()) if each.error), None)

    @property
    def fit_seconds(self) -> float:
        """Of a whole run of one network, once there has been one."""
        whole = [each.seconds for part, each in self.outcomes.items() if part != SHORT_RUN]
        return fmean(whole or [self.outcomes[SHORT_RUN].seconds]) / self.networks


class Race:
    def __init__(
        self, problem: Problem, workers: Workers[Problem], journal: Journal, prunes: bool, tell: Callable[[Race], None]
    ) -> None:
        self.problem, self.entrants = problem, list[Entrant]()
        self._workers, self._journal, self._tell = workers, journal, tell
        self._folds = list(range(problem.folds))
        # What every trial runs before it is judged.
        self._screen = (prunes and (self._folds[: problem.folds // 2] or [*problem.short_run])) or self._folds
        self.spared = 0  # the first trials, which are never pruned

    # What is known

    @property
    def usual_epochs(self) -> int:
        found = [each.epochs for entrant in self.entrants[:1] for _, each in sorted(entrant.outcomes.items())]
        return next(filter(None, found), _EPOCHS_IF_UNKNOWN)

    @property
    def compile_seconds(self) -> float:
        """For one shape of network. By the default, since the others may have waited for each other."""
        return max((each.compiling for entrant in self.entrants[:1] for each in entrant.outcomes.values()), default=0)

    def _loss(self, entrant: Entrant, parts: Sequence[int]) -> float:
        """NaN until they have all run."""
        if entrant.error:
            return math.inf
        return fmean(entrant.outcomes[part].loss if part in entrant.outcomes else math.nan for part in parts)

    def ranked(self) -> list[Entrant]:
        """The complete trials, best first."""
        complete = [each for each in self.entrants if math.isfinite(self._loss(each, self._folds))]
        return sorted(complete, key=lambda each: self._loss(each, self._folds))

    def _estimates(self) -> Points:
        """A trial that was only screened would have changed, from there on, as the complete ones did on average."""
        early, full = ([self._loss(each, parts) for each in self.entrants] for parts in (self._screen, self._folds))
        changes = [last - first for first, last in zip(early, full, strict=True) if math.isfinite(last - first)]
        return np.where(np.isnan(full), np.add(early, fmean(changes or [0])), full)

    def trials(self) -> list[Trial]:
        """The default, and the others that have an outcome."""
        trials = []
        for each, loss in zip(self.entrants, self._estimates().tolist(), strict=True):
            if each.number and not each.outcomes:
                continue
            is_complete = all(part in each.outcomes for part in self._folds)
            state: State = "complete" if is_complete else "pruned" if each.is_pruned else "unfinished"
            score = self.problem.sign * loss + 0.0 if math.isfinite(loss) else None  # never -0
            seconds = sum(outcome.seconds for outcome in each.outcomes.values())
            trials.append(
                Trial(each.number, each.params, "failed" if each.error else state, score, seconds, each.error)
            )
        return trials

    # Running

    def try_default(self, deadline: float) -> bool:
        """Whether there was time to."""
        self.entrants.append(Entrant(0, {}, None, self.problem.networks_in_a_job))
        return self._run(self._jobs(self.entrants, self._folds), deadline)

    def explore(
        self, sampler: Sampler, trials: float, round_size: Callable[[int], int], deadline: Callable[[], float]
    ) -> None:
        """Until there are this many trials, the space is used up, or the deadline passes."""
        survivors: list[Entrant] = []
        while True:
            wanted = min(round_size(len(self.entrants)), trials - len(self.entrants))
            newcomers = self._enter(sampler, int(wanted)) if wanted > 0 and monotonic() < deadline() else []
            # The longest first, so that the cores end together. If time runs out, survivors are worth the most.
            jobs = self._jobs(sorted(survivors, key=lambda each: -each.fit_seconds), self._folds)
            for each in newcomers:
                parts = self._folds * (each.number <= self.spared) + self._screen
                jobs += self._jobs([each], [*dict.fromkeys(parts)])
            if not self._run(jobs, deadline()) or not newcomers:
                return
            survivors = self._judge(newcomers)

    def _enter(self, sampler: Sampler, count: int) -> list[Entrant]:
        first = self.entrants[-1].number + 1 if self.entrants else 1
        if not (points := self._journal.points(first, count)):
            pairs = zip(self.entrants, self._estimates(), strict=True)
            tried = [(each.point, loss) for each, loss in pairs if each.point is not None]
            before = np.reshape([point for point, _ in tried], (-1, len(sampler.space)))
            points = sampler.propose(before, np.array([loss for _, loss in tried]), count)
            self._journal.add_points(first, points)
        params = sampler.space.params(np.reshape(points, (-1, len(sampler.space))))
        networks = self.problem.networks_in_a_job
        newcomers = [Entrant(first + place, params[place], point, networks) for place, point in enumerate(points)]
        self.entrants += newcomers
        return newcomers

    def _judge(self, newcomers: Sequence[Entrant]) -> list[Entrant]:
        losses = sorted(loss for each in self.entrants if not math.isnan(loss := self._loss(each, self._screen)))
        bar = losses[min(math.ceil(_SURVIVING_SHARE * len(losses)), len(losses) - 1)]
        for each in newcomers:
            each.is_pruned = each.number > self.spared and self._loss(each, self._screen) > bar
        return [each for each in newcomers if not each.is_pruned and not each.error]

    def _jobs(self, entrants: Sequence[Entrant], parts: Sequence[int]) -> list[Job]:
        epochs = self.usual_epochs
        pairs = [(each, part) for each in entrants for part in parts if part not in each.outcomes]
        return [Job(each.number, part, each.params, epochs) for each, part in pairs]

    def _run(self, jobs: Sequence[Job], deadline: float) -> bool:
        """Whether all were done. Each is handed over only when a core is free, so that it knows its time."""
        entrants, queued = {each.number: each for each in self.entrants}, deque[Job]()
        for job in jobs:
            if known := self._journal.outcome(job):
                entrants[job.number].outcomes[job.part] = known
            else:
                queued.append(job)
        waiting, free = deque[Job](), self._workers.size

        def hand_over() -> None:
            nonlocal free
            while queued and free and (left := deadline - monotonic()) > 0:
                waiting.append(queued.popleft()._replace(time_limit=None if left == math.inf else left))
                free -= 1

        hand_over()
        for ended in self._workers.drain(_attempt, waiting):
            free += len(ended)
            hand_over()
            for job, outcome in ended:
                if outcome:
                    self._journal.add_outcome(job, outcome)
                    entrants[job.number].outcomes[job.part] = outcome._replace(outputs=None)
            self._tell(self)
            if monotonic() > deadline:  # not every fit takes a time limit
                break
        return all(job.part in entrants[job.number].outcomes for job in jobs)


def _attempt(problem: Problem, job: Job) -> tuple[Job, Outcome | None]:
    """There is no outcome if the time ran out. Settings may be refused, but a refused default means bad input."""
    started, waits = monotonic(), list[float]()
    token = jit.waits.set(waits)
    try:
        outcome = problem.attempt(job)
        if not math.isfinite(outcome.loss):
            raise DivergenceError(f"{DIVERGED}: the score is {outcome.loss}")
    except TimeoutError:
        if job.time_limit is None:  # so it is a function's own error
            raise
        return job, None
    except DivergenceError as error:
        outcome = Outcome(math.inf, error=str(error).partition(". ")[0] + ".")
    except (ValueError, TypeError, MemoryError) as error:
        if not job.number:
            raise
        outcome = Outcome(math.inf, error=str(error) or type(error).__name__)
    finally:
        jit.waits.reset(token)
    return job, outcome._replace(seconds=max(monotonic() - started - sum(waits), 0), compiling=sum(waits))
