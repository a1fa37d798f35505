"""Tells of a search on stderr: each new best trial, and now and then how far it has come."""

import sys
from time import monotonic

from ranvier.data.wording import counted, printable
from ranvier.tuning.plan import Plan
from ranvier.tuning.race import Race
from ranvier.tuning.trials import described

_GLANCE_SECONDS, _QUIET_SECONDS = 0.5, 10.0


class Progress:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._best = plan, -1
        self._looked = self._spoke = monotonic()

    def say(self, text: str) -> None:
        if self._plan.progress:
            print(printable(f"{monotonic() - self._plan.started:5.0f} s  {text}"), file=sys.stderr)
            self._spoke = monotonic()

    def glance(self, race: Race) -> None:
        if monotonic() > self._looked + _GLANCE_SECONDS:
            self.look(race)

    def look(self, race: Race) -> None:
        self._looked = monotonic()
        if not self._plan.progress:
            return
        if (ranked := race.ranked()) and ranked[0].number != self._best:
            self._best = ranked[0].number
            trial = next(each for each in race.trials() if each.number == self._best)
            self.say(f"Trial {trial.number}: {race.problem.metric} {trial.score:.5g} with {described(trial.params)}")
        elif self._looked > self._spoke + _QUIET_SECONDS:
            goal = f" of {self._plan.trials:,}" if self._plan.trials else ""
            self.say(f"{counted(len(race.trials()), 'trial')}{goal} begun, and {len(ranked):,} complete")
