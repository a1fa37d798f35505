"""Three ways to learn from pictures: from scratch, on a frozen base, and by fine-tuning one."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.estimators.images import heads, recipe
from ranvier.estimators.images.course import Course, Sample, Trained
from ranvier.layers import Augment, BatchNorm, Layer, Rescale
from ranvier.network import Network
from ranvier.network.history import StopReason

_PIXELS_TO_MEASURE = 1 << 20
_WORK_BETWEEN_GLANCES = 6e10  # multiply-adds between looks at the clock
_MOST_ROWS_TO_SHIFT, _MOST_WORK_TO_SHIFT = 2000, 1e10


class Task(NamedTuple):
    sample: Sample
    validation: Sample | None
    classes: int
    augment: Augment
    layers: Sequence[Layer] | None  # the user's own


class Learner(ABC):
    inputs: NDArray[Any]  # what a network from `learn` reads, for each picture

    @abstractmethod
    def learn(self, rows: Indices, course: Course) -> Trained:
        """Nothing about the other rows reaches the network."""

    def whole(self, network: Network) -> Network:
        """What `learn` gave, as a network that reads pixels."""
        return network

    def out_of_fold(self, fold: Indices, classes: int, course: Course) -> tuple[NDArray[np.float64], StopReason]:
        """Each picture's probabilities, or NaN. The folds have equal shares of the time."""
        chances, numbers = np.full((len(fold), classes), np.nan), np.unique(fold[fold >= 0])
        stopped: StopReason = "epochs"
        for done, number in enumerate(numbers):
            try:
                network, training = self.learn(np.flatnonzero(fold != number), course.within(1 / (len(numbers) - done)))
                if training.stopped == "interrupt":
                    return chances, "interrupt"
                chances[fold == number] = network.predict(
                    self.inputs[fold == number], threads=course.threads, device=course.device
                )
                stopped = stopped if training.stopped == "epochs" else training.stopped
            except KeyboardInterrupt:
                return chances, "interrupt"
            except TimeoutError:
                stopped = "time_limit"
        return chances / chances.sum(axis=1, keepdims=True), stopped


class FromScratch(Learner):
    def __init__(self, task: Task) -> None:
        self._task, self.inputs = task, task.sample.x

    def learn(self, rows: Indices, course: Course) -> Trained:
        task, sample, shape = self._task, self._task.sample.take(rows), self.inputs.shape[1:]
        layers = recipe.convolutions(shape) if task.layers is None else recipe.flattened(task.layers)
        layers = recipe.with_output(layers, task.classes)
        network = Network([task.augment, Rescale(), *layers], shape, "cross_entropy", seed=course.seed)
        some = sample.x[:: min(-(-sample.x.size // _PIXELS_TO_MEASURE), max(len(rows) // 32, 1))]
        offset, scale = some.mean(axis=(0, 1, 2)), np.full(shape[-1], 1 / (some.std() or 1))
        network.set_weights({"rescale_1.offset": offset, "rescale_1.scale": scale})
        usual = recipe.from_scratch(len(rows), recipe.work_for_a_row(network))
        return course.train(network, sample, task.validation, usual)


class OnFrozenBase(Learner):
    """The base is run over the pictures once, however many heads are trained."""

    def __init__(self, task: Task, base: Network, groups: Indices | None, course: Course) -> None:
        self._task, self._base, self._groups = task, base, groups
        self._work, pixels, augment = recipe.work_for_a_row(base), task.sample.x, task.augment
        is_cheap = len(pixels) <= min(_MOST_ROWS_TO_SHIFT, _MOST_WORK_TO_SHIFT / self._work)
        # Half of the greatest shift, which is the mean size of the random ones.
        steps = [round(augment.shift * side / 2) * is_cheap for side in pixels.shape[1:3]]
        views = itertools.product(*(dict.fromkeys([0, -step, step]) for step in steps), [1, -1][: 1 + augment.flip])
        self._features = np.stack([self._run_base(_moved(pixels, *view), course) for view in views], axis=1)
        self._checks = task.validation and task.validation._replace(x=self._run_base(task.validation.x, course))
        self.inputs = self._features[:, 0]

    def _run_base(self, pixels: NDArray[np.uint8], course: Course) -> NDArray[np.float32]:
        parts = []
        for part in np.array_split(pixels, min(1 + int(len(pixels) * self._work / _WORK_BETWEEN_GLANCES), len(pixels))):
            if monotonic() > course.deadline:
                raise TimeoutError("time_limit ran out before the base had seen every picture. Allow longer.")
            parts.append(self._base.predict(part, threads=course.threads, device=course.device))
        return np.concatenate(parts)

    def learn(self, rows: Indices, course: Course) -> Trained:
        sample = self._task.sample._replace(x=self._features).take(rows)
        groups = None if self._groups is None else self._groups[rows]
        return heads.fit_head(self._head(), sample, self._checks, groups, course)

    def _head(self) -> list[Layer]:
        return [Rescale(), *recipe.with_output(self._task.layers or [], self._task.classes)]

    def whole(self, network: Network) -> Network:
        *_, last = self._base.layers
        whole = self._base.with_head(self._head(), "cross_entropy", keep=last, seed=network.seed)
        weights = list(network.weights.values())
        whole.set_weights(dict(zip(list(whole.model.weight_shapes)[-len(weights) :], weights, strict=True)))
        return whole


class FineTuned(Learner):
    """The head is trained first, since a random one's gradients would spoil the base (Kumar et al., 2022)."""

    def __init__(self, task: Task, base: Network, groups: Indices | None, course: Course) -> None:
        self._task, self.inputs = task, task.sample.x
        self._frozen = OnFrozenBase(task, base, groups, course)

    def learn(self, rows: Indices, course: Course) -> Trained:
        head = self._frozen.learn(rows, course.as_usual())
        network = self._frozen.whole(head.network)
        if head.training.stopped != "epochs":
            return head._replace(network=network)
        network.unfreeze()
        # Statistics from the base's many pictures are better than any from small batches of a few.
        network.freeze(*(name for name, layer in network.layers.items() if isinstance(layer, BatchNorm)))
        usual = recipe.for_fine_tuning(len(rows), recipe.work_for_a_row(network), network.n_parameters)
        try:
            return course.train(network, self._task.sample.take(rows), self._task.validation, usual)
        except (TimeoutError, KeyboardInterrupt) as error:
            return Trained(network, head.training).cut_short(error)


def _moved(pixels: NDArray[np.uint8], down: int, right: int, direction: int) -> NDArray[np.uint8]:
    """As Augment does it, but the same for every picture."""
    if (down, right, direction) == (0, 0, 1):
        return pixels
    rows, columns = np.arange(pixels.shape[1]) - down, np.arange(pixels.shape[2])[::direction] - right
    return pixels.take(rows, axis=1, mode="clip").take(columns, axis=2, mode="clip")
