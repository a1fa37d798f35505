"""Scores a network's predictions, beside the best answer that ignores the inputs."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Answers, Classified, Estimated
from ranvier.assessment.metrics import MAE, R2, RMSE
from ranvier.cli.output import Result, exhibit
from ranvier.cli.scores import unknown_labels
from ranvier.cli.source import is_picture_shape
from ranvier.data.rows import Indices, Rows
from ranvier.data.targets import UNKNOWN, Label, class_numbers, quantities
from ranvier.data.tasks import Task
from ranvier.data.wording import counted
from ranvier.network import Network
from ranvier.network.classes import classes_of

if TYPE_CHECKING:
    from ranvier.report import Report


def task_of(network: Network) -> Task:
    return Task.REGRESSION if network.loss.link == "linear" else Task.CLASSIFICATION


def class_probabilities(predictions: NDArray[np.float32]) -> NDArray[np.float32]:
    """A single output is the probability of the second of two classes."""
    return predictions if predictions.shape[1] > 1 else np.hstack([1 - predictions, predictions])


class _Answers(Protocol):
    def mark(self, predictions: NDArray[np.float32], where: str) -> Result: ...

    def beside(self, predictions: NDArray[np.float32]) -> Answers: ...


class Exam:
    """Rows to score a network on. Making one checks that they suit it, which can be done before it trains."""

    def __init__(
        self, network: Network, rows: Rows, source: str, description: str, places: Indices | None = None
    ) -> None:
        """`places` are the rows' positions in the user's array, if they are only some of it."""
        self._network, self._source, self._description, self._places = network, source, description, places
        self._x, self._row_shape = rows.shaped(network.input_shape), rows.row_shape
        self._answers: _Answers
        if classes := classes_of(network):
            self._answers = _Classes(classes, *class_numbers(rows, classes))
        else:
            kind = _Quantities if task_of(network) is Task.REGRESSION else _YesOrNo
            self._answers = kind(quantities(rows, math.prod(network.output_shape)))

    @classmethod
    def of_test_split(cls, network: Network, rows: Rows) -> Self:
        return cls(network, rows, "test", "the data's own test split")

    def score(
        self, threads: int | None = None, device: str = "cpu", learned: tuple[Rows, Indices] | None = None
    ) -> Result:
        """`learned` is some data, and those of its rows that trained the network."""
        where = f"{counted(len(self._x), 'row')} ({self._description})"
        network, predictions = self._network, self._predictions(threads, device)
        marks = self._answers.mark(predictions, where)

        def show(report: "Report") -> None:
            answers, classes = self._answers.beside(predictions), classes_of(network) or ()
            shape = self._row_shape
            are_pictures = self._x.dtype == np.uint8 and is_picture_shape(shape)
            report.arrays(network, self._x, shape, are_pictures, self._places, classes, answers, marks.record, where)
            if learned:
                seen = Exam(network, learned[0].take(report.rows_to_check(network, learned[1])), "", "")
                report.arrays_fit(network, seen._answers.beside(seen._predictions(threads, device)), answers)

        return Result({"scored_on": self._source, "rows": len(self._x)}, []).then(marks).then(exhibit(show))

    def _predictions(self, threads: int | None, device: str) -> NDArray[np.float32]:
        return np.reshape(self._network.predict(self._x, threads=threads, device=device), (len(self._x), -1))


def _accuracy(accuracy: float, baseline: float, where: str, answer: str) -> Result:
    lines = [f"Accuracy: {accuracy:.2%} on {where}", f"Baseline: {baseline:.2%} by always answering {answer}"]
    return Result({"accuracy": float(accuracy), "baseline_accuracy": float(baseline)}, lines)


@dataclass(frozen=True)
class _Classes:
    classes: list[Label]
    numbers: NDArray[np.intp]
    unknown: list[Label]

    def mark(self, predictions: NDArray[np.float32], where: str) -> Result:
        chosen = class_probabilities(predictions).argmax(axis=1)
        counts = np.bincount(self.numbers[self.numbers >= 0])
        commonest = repr(self.classes[counts.argmax()])
        accuracy = _accuracy(np.mean(chosen == self.numbers), counts.max() / len(chosen), where, commonest)
        return accuracy.then(unknown_labels(int(np.sum(self.numbers == UNKNOWN)), self.unknown))

    def beside(self, predictions: NDArray[np.float32]) -> Answers:
        chances = class_probabilities(predictions)
        return Classified(self.numbers, chances, chances.argmax(axis=1))


@dataclass(frozen=True)
class _Numbers:
    y: NDArray[np.float64]

    def beside(self, predictions: NDArray[np.float32]) -> Answers:
        return Estimated(self.y, predictions)


class _YesOrNo(_Numbers):
    """Each output answers its own question."""

    def mark(self, predictions: NDArray[np.float32], where: str) -> Result:
        yes = self.y > 0.5
        baseline = np.maximum(yes.mean(axis=0), 1 - yes.mean(axis=0)).mean()
        return _accuracy(np.mean((predictions > 0.5) == yes), baseline, where, "each output's commoner value")


class _Quantities(_Numbers):
    def mark(self, predictions: NDArray[np.float32], where: str) -> Result:
        rmse, mae, r2 = (metric(Estimated(self.y, predictions)) for metric in (RMSE, MAE, R2))
        baseline = float(np.sqrt((self.y - self.y[0]).var(axis=0).mean()))  # shifted, so that constants give 0
        lines = [
            f"Error (RMSE): {rmse:,.5g} on {where}",
            f"Baseline: {baseline:,.5g} by always answering their mean",
            f"Mean absolute error: {mae:,.5g}" + ("" if r2 is None else f"; share of variance explained: {r2:.3f}"),
        ]
        return Result({"rmse": rmse, "baseline_rmse": baseline, "mae": mae, "r2": r2}, lines)
