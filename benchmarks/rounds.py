"""Interleave measurements, so that a machine whose speed drifts slows every entrant alike."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.processes import MeasurementError

CONTENDER = 1.3  # a peer that screens at more than this times the fastest is not measured again


@dataclass
class Entrant:
    """One way to do a job, with the seconds that it has taken so far."""

    name: str
    measure: Callable[[], float]
    times: list[float] = field(default_factory=list)
    failure: str | None = None

    @property
    def median(self) -> float:
        return median(self.times)

    def run(self, job: str) -> None:
        if self.failure:
            return
        try:
            self.times.append(self.measure())
        except MeasurementError as error:
            self.failure = str(error)
        outcome = f"failed, {self.failure}" if self.failure else f"{self.times[-1]:.4g} s"
        print(f"{job}: {self.name}: {outcome}", file=sys.stderr)


@dataclass(frozen=True)
class Race:
    """Ranvier's entrants and the peers on one job, which is one row of a table."""

    job: str
    ours: Sequence[Entrant]
    peers: Sequence[Entrant] = ()

    @property
    def entrants(self) -> list[Entrant]:
        return [*self.peers, *self.ours]

    @property
    def fastest_peer(self) -> Entrant | None:
        """The best of the peers that went through the most rounds: one figure cannot beat a median."""
        finished = [peer for peer in self.peers if not peer.failure]
        return min(finished, key=lambda peer: (-len(peer.times), peer.median), default=None)

    def run(self, rounds: int) -> None:
        """The first round screens every peer. Later rounds leave out those that are far behind."""
        for entrant in self.entrants:
            entrant.run(f"{self.job}, round 1")
        fastest = self.fastest_peer
        limit = CONTENDER * fastest.median if fastest else 0
        contenders = [peer for peer in self.peers if not peer.failure and peer.median <= limit]
        for number in range(2, rounds + 1):
            for entrant in [*contenders, *self.ours]:
                entrant.run(f"{self.job}, round {number}")
