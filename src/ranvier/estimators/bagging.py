"""Trains the members of an ensemble, each on one core of this machine or of a cluster."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.cluster import Workers
from ranvier.network import Epoch, Network, devices, file, journal
from ranvier.network.file import Contents
from ranvier.network.history import StopReason
from ranvier.network.progress import reporting
from ranvier.network.stopping import Interrupts

_TURNS, _STEPS_IN_A_SHORT_TURN = 8, 128
_LONGEST_KEPT_TURN = 10.0  # seconds: what a kill, or a lost worker, may cost
_COUNTS = "epochs", "steps", "is_done", "_summed"
_CLEARLY_WORSE = 1.02


class Course(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any]
    epochs: int
    batch_size: int
    cores: int
    deadline: float  # by `monotonic`
    progress: bool = False
    ends_early: bool = False  # once a member has overfitted for as long as it took to reach its best
    averages: bool = False  # its weights over that time
    device: devices.Device = "cpu"
    stretches: int = 1  # of these epochs make one pass over a table that is on disk


class Member:
    """A network with its own rows: `weights` is 0 for those that it must not train on.

    Averaging members removes much of the noise that overfitting adds, so an ensemble is at its best later than any one
    of them. Hence the mean of the weights from the best epoch to twice that.
    """

    def __init__(
        self, network: Network, weights: NDArray[Any] | None, validation: Sequence[NDArray[Any]] | None
    ) -> None:
        self.network, self._weights, self._validation = network, weights, validation
        self.epochs = self.steps = 0
        self.is_done = False
        self._best: Epoch | None = None
        self._sums: dict[str, NDArray[np.float64]] = {}
        self._summed = 0

    @property
    def best_epoch(self) -> int | None:
        return self._best and self._best.number

    def paced(self, course: Course) -> Course:
        """As this member follows it."""
        return course

    def take_turn(self, course: Course, epochs: int, threads: int, halted: threading.Event) -> None:
        course = self.paced(course)
        history = self.network.fit(
            course.x,
            course.y,
            min(epochs, course.epochs - self.epochs),
            course.batch_size,
            sample_weight=self._weights,
            validation=self._validation,
            time_limit=None if course.deadline == math.inf else max(course.deadline - monotonic(), 1e-6),
            threads=threads,
            device=course.device,
            callbacks=[lambda _, epoch: self._review(epoch, course) or halted.is_set()],
            progress=False,
        )
        self.steps = history.step

    def _review(self, epoch: Epoch, course: Course) -> bool:
        self.epochs += 1
        self.is_done = self.epochs == course.epochs
        if (loss := epoch.validation_loss) is None:
            return self.is_done
        if self._best is None or loss < (self._best.validation_loss or 0):
            self._best, self._sums, self._summed = epoch, {}, 0
        if course.averages and epoch.number <= 2 * self._best.number:
            for name, values in self.network.weights.items():
                self._sums[name] = self._sums.get(name, 0) + values.astype(np.float64)
            self._summed += 1
        has_waited = epoch.number >= max(2 * self._best.number + 3, course.epochs // 4)
        self.is_done |= course.ends_early and has_waited and loss > _CLEARLY_WORSE * (self._best.validation_loss or 0)
        return self.is_done

    @property
    def rows(self) -> tuple[Any, ...]:
        return self._weights, self._validation

    def state(self) -> Contents:
        """All that training changes."""
        counts = {name: getattr(self, name) for name in _COUNTS} | {"best": self._best}
        sums = Contents({}, dict(self._sums))  # type: ignore[arg-type]
        return file.bundle(counts, {"network": self.network.to_contents(True), "sums": sums})

    def resume(self, state: Contents) -> None:
        parts, best = file.unbundle(state), state.description["best"]
        vars(self).update({name: state.description[name] for name in _COUNTS})
        self._best, self._sums = best and Epoch(*best), dict(parts["sums"].tensors)  # type: ignore[arg-type]
        self.network.resume(parts["network"])

    def settle(self) -> None:
        if self._summed:
            self.network.set_weights({name: total / self._summed for name, total in self._sums.items()})


class _Turn(NamedTuple):
    member: int
    epochs: int
    seconds: float
    threads: int
    device: devices.Device
    state: Contents | None  # for a worker on a cluster, whose copy of the member is out of date


class _Shared(NamedTuple):
    members: Sequence[Member]
    course: Course


def train(members: Sequence[Member], course: Course) -> StopReason:
    """Members take turns, so that five keep two cores busy to the end, and a time limit leaves them equally trained.

    A fit resumes exactly, so neither the turns nor where and on how many cores they run changes a bit of the result.
    """
    interrupts, kept = Interrupts(), journal.current()
    # On a GPU the members take their steps in the same calls, so each needs a thread, in which it mostly waits.
    at_once = min(course.cores, len(members)) if course.device == "cpu" else len(members)
    with Workers(_Shared(members, course), at_once) as workers:
        states = [member.state() for member in members] if kept or workers.are_remote else []
        was_finished = kept is not None and _take_up(kept, members, states, course)
        with interrupts.deferred(), reporting(course.progress, course.epochs // course.stretches) as report:
            for has_news in _turns(workers, members, states, course, interrupts):
                done = sum(course.epochs if each.is_done else each.epochs for each in members)
                report(done / len(members) / course.stretches, None)
                if kept and has_news:
                    kept.keep()
    is_done = all(member.is_done for member in members)
    stopped: StopReason = "interrupt" if interrupts.heard else "epochs" if is_done else "time_limit"
    if kept and not was_finished:
        kept.keep(stopped)
    for member in members:
        member.settle()
    return stopped


def _take_up(kept: journal.Journal, members: Sequence[Member], states: list[Contents], course: Course) -> bool:
    """Bring the members to where an earlier run left them. Gives whether that run had finished."""
    course = course._replace(cores=0, deadline=0, progress=False, device="cpu")
    identity = course.x, course.y, [(member.paced(course)[2:], member.rows) for member in members]
    saved = kept.begin(lambda: file.bundle({}, {str(number): each for number, each in enumerate(states)}), identity)
    if saved:
        states[:] = file.unbundle(saved.state).values()
        for member, state in zip(members, states, strict=True):
            member.resume(state)
    return bool(saved and saved.finished)


def _turns(
    workers: Workers[_Shared], members: Sequence[Member], states: list[Contents], course: Course, interrupts: Interrupts
) -> Iterator[bool]:
    """Yields often whether a turn has ended. `states`, unless empty, follows each member from turn to turn."""
    size, halted = min(workers.size, len(members)), threading.Event()
    epochs = math.ceil(_STEPS_IN_A_SHORT_TURN * course.batch_size / len(course.x))
    if course.deadline == math.inf or (course.device != "cpu" and size == len(members)):
        epochs = max(epochs, course.epochs // _TURNS) if states or size < len(members) else course.epochs
    threads = 1 if workers.are_remote else max(course.cores // size, 1)
    designs = [member.network.model for member in members]
    places = [course.device] * len(members) if workers.are_remote else devices.for_members(course.device, designs)
    idle, running = deque(number for number, each in enumerate(members) if not each.is_done), 0
    waiting: deque[_Turn] = deque()

    def deal() -> None:
        """No more than can start at once, since each is told how much time is left."""
        nonlocal running
        while idle and running < size and not halted.is_set() and (left := course.deadline - monotonic()) > 0:
            number, seconds = idle.popleft(), min(left, _LONGEST_KEPT_TURN) if states else left
            state = states[number] if workers.are_remote else None
            waiting.append(_Turn(number, epochs, seconds, threads, places[number], state))
            running += 1

    try:
        deal()
        for ended in workers.drain(partial(_take_turn, halted=None if workers.are_remote else halted), waiting):
            for number, state in ended:
                running -= 1
                if state:
                    members[number].resume(state)
                if states:
                    states[number] = state or members[number].state()
                if not members[number].is_done:
                    idle.append(number)
            if interrupts.heard:
                halted.set()
            deal()
            yield bool(ended)
    finally:
        halted.set()


def _take_turn(shared: _Shared, turn: _Turn, halted: threading.Event | None) -> tuple[int, Contents | None]:
    member = shared.members[turn.member]
    if turn.state:
        member.resume(turn.state)
    course = shared.course._replace(deadline=monotonic() + turn.seconds, device=turn.device)
    member.take_turn(course, turn.epochs, turn.threads, halted or threading.Event())
    return turn.member, turn.state and member.state()
