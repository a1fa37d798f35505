"""Trains the members of an ensemble, each on one core."""

from __future__ import annotations

import contextvars
import math
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.network import Epoch, Network
from ranvier.network.history import StopReason
from ranvier.network.progress import reporting
from ranvier.network.stopping import Interrupts

_TURNS, _STEPS_IN_A_SHORT_TURN = 8, 128
_GLANCE_SECONDS = 0.05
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


class Member:
    """A network with its own rows: `weights` is 0 for those that it must not train on.

    Averaging members removes much of the noise that overfitting adds, so an ensemble is at its best later than any one
    of them. Hence the mean of the weights from the best epoch to twice that.
    """

    def __init__(self, network: Network, weights: NDArray[Any], validation: Sequence[NDArray[Any]] | None) -> None:
        self.network, self._weights, self._validation = network, weights, validation
        self.epochs = self.steps = 0
        self.is_done = False
        self._best: Epoch | None = None
        self._sums: dict[str, NDArray[np.float64]] = {}
        self._summed = 0

    @property
    def best_epoch(self) -> int | None:
        return self._best and self._best.number

    def take_turn(self, course: Course, epochs: int, threads: int, halted: threading.Event) -> None:
        history = self.network.fit(
            course.x,
            course.y,
            min(epochs, course.epochs - self.epochs),
            course.batch_size,
            sample_weight=self._weights,
            validation=self._validation,
            time_limit=None if course.deadline == math.inf else max(course.deadline - monotonic(), 1e-6),
            threads=threads,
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

    def settle(self) -> None:
        if self._summed:
            self.network.set_weights({name: total / self._summed for name, total in self._sums.items()})


def train(members: Sequence[Member], course: Course) -> StopReason:
    """Members take turns, so that five keep two cores busy to the end, and a time limit leaves them equally trained.

    A fit resumes exactly, so neither the turns nor the number of cores changes a bit of the result.
    """
    workers, waiting, halted = min(course.cores, len(members)), deque(members), threading.Event()
    turn = math.ceil(_STEPS_IN_A_SHORT_TURN * course.batch_size / len(course.x))
    if course.deadline == math.inf:
        turn = max(turn, course.epochs // _TURNS) if workers < len(members) else course.epochs

    def work() -> None:
        while not halted.is_set() and monotonic() < course.deadline and (member := _next(waiting)):
            member.take_turn(course, turn, course.cores // workers, halted)
            if not member.is_done:
                waiting.append(member)

    interrupts = Interrupts()
    with (
        interrupts.deferred(),
        reporting(course.progress, course.epochs) as report,
        ThreadPoolExecutor(workers) as pool,
    ):
        futures = [pool.submit(contextvars.copy_context().run, work) for _ in range(workers)]
        try:
            running = set(futures)
            while running and not interrupts.heard:
                ended, running = wait(running, _GLANCE_SECONDS, FIRST_COMPLETED)
                for future in ended:
                    future.result()
                report(sum(course.epochs if each.is_done else each.epochs for each in members) / len(members), None)
        finally:
            halted.set()
    for future in futures:
        future.result()
    for member in members:
        member.settle()
    if interrupts.heard:
        return "interrupt"
    return "epochs" if all(member.is_done for member in members) else "time_limit"


def _next(waiting: deque[Member]) -> Member | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
