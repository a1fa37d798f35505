"""What protects a network's training from errors, divergence and kills."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ranvier.files import PathLike
from ranvier.machine import require_memory
from ranvier.network import file, journal
from ranvier.network.examples import Examples
from ranvier.network.history import History
from ranvier.network.training import Course, DivergenceError, Run

if TYPE_CHECKING:
    from ranvier.network.network import Network

TOO_LARGE = "Use fewer or narrower layers."


def run_safely(network: Network, course: Course) -> History:
    """One fit at a time, and undone if it raises."""
    if not network._fitting.acquire(blocking=False):
        raise RuntimeError("This network is already being fitted. Give each fit its own copy.deepcopy of it.")
    try:
        state, engine = network._state, network._engine
        require_memory(3 * state.weights.nbytes + state.moments.nbytes, "Training this network", TOO_LARGE)
        before = state.copy()
        try:
            kept = journal.current()
            return Run(network, course).train() if kept is None else _run_resumably(network, course, kept)
        except BaseException as error:
            network._state, network._engine = before, engine
            rows = course.data.whole or course.validation
            if isinstance(error, DivergenceError) and course.checkpoint and course.checkpoint.saves and rows:
                _replace_if_worse(network, course.checkpoint.path, rows)
            raise
    finally:
        network._engine.release()
        network._fitting.release()


def _run_resumably(network: Network, course: Course, kept: journal.Journal) -> History:
    def keep() -> None:
        if network._state.weights.is_finite() and network._state.moments.is_finite():
            kept.keep()

    if course.data.whole is None:
        raise TypeError("resumable() cannot tell whether batches are those of an earlier run. Use checkpoint=.")
    first, stopping = len(network._state.history), replace(course.stopping, time_limit=None)
    identity = course.data.whole, course.validation, course.batch_size, course.shuffle, stopping
    if saved := kept.begin(partial(network._describe, True, {}), *identity):
        network.resume(saved.state)
    run = Run(network, replace(course, between_calls=keep), first)
    if saved and saved.finished:
        return run.recall(saved.finished)
    history = run.train()
    kept.keep(history.stopped)
    return history


def _replace_if_worse(network: Network, path: PathLike, data: Examples) -> None:
    """Weights run away for some epochs before they overflow, so a diverged run's checkpoint may hold such ones."""
    theirs, ours = (
        each._engine.evaluate(each._state.weights, data, None).loss
        for each in (network.from_contents(file.read(path).contents), network)
    )
    if not theirs <= ours:
        network.save(path)
