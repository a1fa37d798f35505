"""The training loop: epochs, validation, stopping and reporting. The steps themselves run in the back end."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from time import monotonic
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import Crew
from ranvier.network import devices
from ranvier.network.checkpoint import Checkpoint
from ranvier.network.engine import Engine, naming_bad_values
from ranvier.network.examples import Examples
from ranvier.network.feeds import Block, Feed, Place
from ranvier.network.history import Epoch, History, Score, StopReason
from ranvier.network.progress import Report, reporting
from ranvier.network.state import State
from ranvier.network.stopping import Interrupts, Stopping
from ranvier.network.updates import RATE, STEP
from ranvier.schedules import LinearDecay, Schedule

Asked = TypeVar("Asked")
Rates = Callable[[NDArray[np.float64]], NDArray[np.float64] | float]
_CALL_SECONDS = 0.04  # between looks at the clock and at Ctrl-C


class DivergenceError(ArithmeticError):
    """The loss or the weights stopped being finite."""


class Trainee(Protocol):
    """Read afresh for each epoch, since a callback may change the optimizer or what is frozen."""

    seed: int
    _engine: Engine
    _state: State


@dataclass(frozen=True)
class Course:
    """The checked arguments of `fit`."""

    data: Feed
    validation: Examples | None
    batch_size: int | None  # None for a step on each whole block
    shuffle: bool
    threads: int | None
    stopping: Stopping
    progress: bool
    callbacks: Sequence[Callable[[Epoch], object]]
    checkpoint: Checkpoint | None
    device: devices.Device
    between_calls: Callable[[], None] = lambda: None  # when the state is whole, and training is about to go on

    def __post_init__(self) -> None:
        if self.stopping.has_target and self.validation is None and self.data.whole is None:
            raise ValueError("With batches, target_accuracy and target_loss need validation data to be checked on.")
        if self.data.has_one_pass and (self.stopping.epochs or 0) > 1:
            raise ValueError(
                f"An iterator, such as a generator, gives one epoch, not {self.stopping.epochs:,}. "
                "Pass batches that can be iterated again, or call fit with a new one for each epoch."
            )

    @property
    def most_epochs(self) -> int | None:
        return 1 if self.data.has_one_pass and self.stopping.epochs is None else self.stopping.most_epochs


class Run:
    """One call of `fit`. If it takes up a killed one, `first_epoch` is where that began."""

    def __init__(self, trainee: Trainee, course: Course, first_epoch: int | None = None) -> None:
        self._trainee, self._course, self._state = trainee, course, trainee._state
        self._started = monotonic()
        self._first_epoch = len(self._state.history) if first_epoch is None else first_epoch
        self._interrupts = Interrupts()
        self._best: Score | None = None
        self._rate = 0.0

    @property
    def _engine(self) -> Engine:
        return self._trainee._engine.on(self._course.device)

    def train(self) -> History:
        course, state = self._course, self._state
        most = course.most_epochs
        if most != 0:
            self._resume()
        stopped: StopReason | None = None
        with (
            self._interrupts.deferred(),
            devices.holding(course.device),
            Crew(course.threads) as crew,
            reporting(course.progress, None if course.stopping.is_open_ended else most) as report,
        ):
            while not stopped and len(state.history) - self._first_epoch != most:
                stopped = self._finish_epoch(crew, report) or self._close_epoch(report)
                if course.checkpoint:
                    course.checkpoint.save(is_last=bool(stopped) or len(state.history) - self._first_epoch == most)
        if stopped == "interrupt":
            warnings.warn(f"Interrupted at step {state.position.step:,}. Call fit again to continue.", stacklevel=4)
        return self._history(stopped or "epochs")

    def recall(self, stopped: StopReason) -> History:
        """What `train` gave, for a run that had finished."""
        self._resume()
        return self._history(stopped)

    def _history(self, stopped: StopReason) -> History:
        state = self._state
        epochs, position = tuple(state.history[self._first_epoch :]), state.position
        best = self._best if state.best else None
        best_epoch = position.best_epoch if best else None
        return History(epochs, stopped, position.step, monotonic() - self._started, best_epoch, best)

    def _resume(self) -> None:
        course, state, position = self._course, self._state, self._state.position
        if course.data.has_one_pass or position.epoch_rows != (course.data.rows_in(len(state.history)) or 0):
            position.rows_done, position.sums = 0, {}
            position.renew_patience()
        if course.validation is None:
            if state.best and position.best_epoch != len(state.history):
                warnings.warn(
                    f"With no validation data, the best weights (epoch {position.best_epoch}) are dropped and training "
                    "continues from the last ones. To continue from the best, first call net.set_weights(net.weights).",
                    stacklevel=5,
                )
            state.forget_best()
        elif state.best:
            # Scored again, since these may not be the rows that chose it.
            self._best = self._engine.evaluate(state.best, course.validation, course.threads)

    def _rates(self) -> Rates:
        """The learning rate at fractions of the epoch under way."""
        schedule, position = self._trainee._engine.model.optimizer.learning_rate, self._state.position
        if not isinstance(schedule, Schedule):
            return lambda _: schedule  # type: ignore[return-value]
        formula, epoch, stopping = schedule.formula(), len(self._state.history), self._course.stopping
        if schedule.epochs is not None:
            position.horizon = schedule.epochs
        elif formula.reads(1) and epoch >= position.schedule_start + position.horizon:
            # A used-up horizon would leave the rate at or near zero, so the schedule starts over.
            if stopping.is_open_ended:
                raise ValueError(f"{type(schedule).__name__} needs a horizon: give it, or fit, a number of epochs.")
            position.schedule_start, position.horizon = epoch, self._first_epoch + (stopping.most_epochs or 0) - epoch

        if not formula.evaluate(epoch - position.schedule_start + np.array([0, 0.5, 1]), position.horizon).any():
            message = "The schedule has reached a learning rate of 0, so nothing is learned. Assign a new optimizer."
            warnings.warn(message, stacklevel=6)

        if isinstance(schedule, LinearDecay) and schedule.warmup > position.horizon:
            raise ValueError(
                f"The warm-up, {schedule.warmup:g} epochs, is longer than the horizon, {position.horizon:g}."
            )

        def rates(fractions: NDArray[np.float64]) -> NDArray[np.float64]:
            values = formula.evaluate(epoch - position.schedule_start + fractions, position.horizon)
            if not (np.isfinite(values) & (values >= 0)).all():
                raise ValueError(f"In epoch {epoch + 1}, the schedule gave a learning rate of {values.min()}.")
            return values

        return rates

    def _finish_epoch(self, crew: Crew, report: Report) -> StopReason | None:
        """Take the epoch's remaining steps, unless something cuts them short."""
        course, state, position = self._course, self._state, self._state.position
        feed, epoch, rates = course.data, len(state.history), self._rates()
        rows = position.epoch_rows = feed.rows_in(epoch) or 0
        if isinstance(self._trainee._engine.model.optimizer.learning_rate, Schedule):
            rows = self._from_feed(lambda: feed.count(epoch)) or 0
        shuffles = course.shuffle and (course.batch_size or math.inf) < (position.epoch_rows or math.inf)
        stopped = None
        with closing(feed.blocks(Place(self._trainee.seed, epoch, position.rows_done, shuffles))) as blocks:
            while not stopped and not self._interrupts.heard and (block := self._from_feed(lambda: next(blocks, None))):
                stopped = self._take_steps(block, rates, rows, crew, report)
        self._require_finite(state.weights.is_finite() and state.moments.is_finite(), "the weights or moments are")
        is_cut_short = self._interrupts.heard and not 0 < position.epoch_rows == position.rows_done
        return "interrupt" if is_cut_short else stopped

    def _from_feed(self, ask: Callable[[], Asked]) -> Asked | None:
        """None if Ctrl-C broke in."""
        with self._interrupts.allowed() if self._course.data.runs_users_code else nullcontext():
            return ask()
        return None

    def _take_steps(self, block: Block, rates: Rates, epoch_rows: int, crew: Crew, report: Report) -> StopReason | None:
        state, position, (data, order, origin) = self._state, self._state.position, block
        engine, seed, size = self._engine, self._trainee.seed, self._course.batch_size or len(data)
        program, epoch_steps = engine.trainer(state, data, size), max(-(-epoch_rows // size), 1)
        while len(order):
            if stopped := self._outside_reason():
                return stopped
            self._course.between_calls()
            parts, steps = program.steps_for(crew, data.arrays, size, -(-len(order) // size), self._seconds_to_spend())
            rows, order, counted = order[: steps * size], order[steps * size :], np.arange(steps)
            rate = rates(np.minimum((position.rows_done // size + counted) / epoch_steps, 1))
            settings = engine.model.settings | {STEP.name: counted + (position.optimizer_step + 1), RATE.name: rate}
            stores = [state.weights, state.moments]
            with naming_bad_values(origin, data.label):
                sums = program.run(stores, data.arrays, rows, size, settings, crew, parts, seed, position.step)
            for name, values in zip(Score._fields, sums, strict=False):
                position.sums[name] = _added_in_turn(position.sums.get(name, 0.0), values)
            self._require_finite(math.isfinite(position.sums["loss"]), "the loss is")
            position.step += steps
            position.optimizer_step += steps
            position.rows_done += len(rows)
            self._rate = float(np.ravel(rate)[-1])
            self._report(report)
        return None

    def _seconds_to_spend(self) -> float:
        limit = self._course.stopping.time_limit
        return _CALL_SECONDS if limit is None else min(_CALL_SECONDS, self._started + limit - monotonic())

    def _outside_reason(self) -> StopReason | None:
        if self._interrupts.heard:
            return "interrupt"
        return "time_limit" if self._seconds_to_spend() <= 0 else None

    def _report(self, report: Report) -> None:
        history, position = self._state.history, self._state.position
        done = len(history) - self._first_epoch
        report(done + position.rows_done / (position.epoch_rows or math.inf), history[-1] if done else None)

    def _require_finite(self, is_finite: bool, what: str) -> None:
        if is_finite:
            return
        raise DivergenceError(
            f"Training diverged in epoch {len(self._state.history) + 1}: {what} not finite. Lower the learning rate, "
            "scale x and y to be near 1, or give the optimizer a clip_norm. In a formula of your own, look for a log "
            "or root of a negative number. The network is as it was before this call."
        )

    def _close_epoch(self, report: Report) -> StopReason | None:
        course, state, position, engine = self._course, self._state, self._state.position, self._engine
        stopping = course.stopping
        training = engine.score([total / position.rows_done for total in position.sums.values()])
        validation = engine.evaluate(state.weights, course.validation, course.threads) if course.validation else None
        self._require_finite(validation is None or math.isfinite(validation.loss), "the validation loss is")
        # The running training score belongs to no one set of weights, so a target is checked on the final ones.
        final = validation
        if stopping.has_target and not final and (whole := course.data.whole):
            final = engine.evaluate(state.weights, whole, course.threads)
        reached = final is not None and stopping.reaches_target(final)
        loss, accuracy = validation or (None, None)
        epoch = Epoch(len(state.history) + 1, position.step, *training, loss, accuracy, self._rate)
        state.history.append(epoch)
        position.rows_done, position.sums = 0, {}
        self._keep_best(training, validation, reached)
        self._report(report)

        tired = stopping.patience is not None and position.stale_epochs >= stopping.patience
        if tired or stopping.patience is None:
            position.renew_patience()  # only a wait still under way carries over, since the next fit may be a new task
        asked = self._call_back(epoch)
        reasons: dict[StopReason, bool] = {
            "interrupt": self._interrupts.heard,
            "target": reached,
            "patience": tired,
            "callback": asked,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _call_back(self, epoch: Epoch) -> bool:
        """Whether any callback asks to stop."""
        answers = []
        self._state.in_callback = True
        for callback in self._course.callbacks:
            with self._interrupts.allowed():
                answers.append(callback(epoch))
        self._state.in_callback = False
        return any(isinstance(answer, bool | np.bool_) and answer for answer in answers)

    def _keep_best(self, training: Score, validation: Score | None, reached_target: bool) -> None:
        state, position, badness = self._state, self._state.position, self._course.stopping.badness
        if validation is None:
            improved = position.best_training_score is None or badness(training) < position.best_training_score
            if improved:
                position.best_training_score = badness(training)
        else:
            improved = reached_target or not (state.best and self._best) or badness(validation) < badness(self._best)
            if improved:
                self._best, state.best, position.best_epoch = validation, state.weights.copy(), len(state.history)
        position.stale_epochs = 0 if improved else position.stale_epochs + 1


def _added_in_turn(total: float, values: NDArray[np.float32]) -> float:
    """One by one, so that an epoch's total does not depend on where the calls happened to end."""
    running = values.astype(np.float64)
    running[0] += total
    return float(np.add.accumulate(running)[-1])
