"""Trains the members of an ensemble, each on one core."""

from __future__ import annotations

import contextvars
import math
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from time import monotonic
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ranvier.network import Network
from ranvier.network.history import StopReason
from ranvier.network.progress import reporting
from ranvier.network.stopping import Interrupts

_TURNS = 8
_STEPS_IN_A_SHORT_TURN = 256
_GLANCE_SECONDS = 0.05


@dataclass(eq=False)
class Member:
    network: Network
    weights: NDArray[Any]  # of each row: 0 for those that it must not train on
    validation: tuple[NDArray[Any], ...] | None
    epochs: int = 0  # done so far
    steps: int = 0
    best_epoch: int | None = None


class Course(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any]
    epochs: int
    batch_size: int
    cores: int
    deadline: float  # by `monotonic`
    progress: bool


def train(members: Sequence[Member], course: Course) -> StopReason:
    """Members take turns, so that five keep two cores busy to the end, and a time limit leaves them equally trained.

    A fit resumes exactly, so neither the turns nor the number of cores changes a bit of the result.
    """
    workers, waiting, halted = min(course.cores, len(members)), deque(members), threading.Event()
    short_turn = math.ceil(_STEPS_IN_A_SHORT_TURN * course.batch_size / len(course.x))
    turn = short_turn if course.deadline < math.inf else max(short_turn, course.epochs // _TURNS)

    def work() -> None:
        while not halted.is_set() and monotonic() < course.deadline and (member := _next(waiting)):
            _take_turn(member, course, turn, course.cores // workers, halted)
            if member.epochs < course.epochs:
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
                report(sum(member.epochs for member in members) / len(members), None)
        finally:
            halted.set()
    for future in futures:
        future.result()
    if interrupts.heard:
        return "interrupt"
    return "epochs" if all(member.epochs == course.epochs for member in members) else "time_limit"


def _next(waiting: deque[Member]) -> Member | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _take_turn(member: Member, course: Course, epochs: int, threads: int, halted: threading.Event) -> None:
    history = member.network.fit(
        course.x,
        course.y,
        min(epochs, course.epochs - member.epochs),
        course.batch_size,
        sample_weight=member.weights,
        validation=member.validation,
        time_limit=None if course.deadline == math.inf else max(course.deadline - monotonic(), 1e-6),
        threads=threads,
        callbacks=[lambda *_: halted.is_set()],
        progress=False,
    )
    member.epochs += len(history)
    member.steps, member.best_epoch = history.step, history.best_epoch
