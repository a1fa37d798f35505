"""Scores the probabilities that a classifier gave some pictures or sounds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from ranvier.assessment import baselines
from ranvier.assessment.answers import Classified, Floats
from ranvier.assessment.doubts import is_near_chance
from ranvier.assessment.metrics import Metric
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.criteria import find_metric, find_positive
from ranvier.cli.images.division import place
from ranvier.cli.images.items import Items
from ranvier.cli.output import Result, doubting, exhibit
from ranvier.cli.scores import scorecard
from ranvier.data.rows import Indices
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN, Label
from ranvier.data.tasks import Task
from ranvier.data.wording import counted, listed

if TYPE_CHECKING:
    from ranvier.report import Report
    from ranvier.report.fit import Marked
    from ranvier.report.items import Classifier

_MISTAKES_SHOWN, _MISTAKES_RECORDED = 5, 100


@dataclass(frozen=True)
class Judge:
    target: Target
    metric: Metric
    positive: int | None
    y: Indices  # what the trivial baseline learns from

    @classmethod
    def of(cls, classes: list[Label], known: Items, metric: str | None, positive: str | None) -> Self:
        """Making one checks the options, which can be done before any training."""
        target, (y, _) = Target((known.origin,), tuple(classes)), known.class_numbers(classes)
        return cls(target, find_metric(target, y, metric), find_positive(target, y, positive), y)

    def score(
        self,
        classifier: "Classifier",
        items: Items,
        probabilities: Floats,
        sample: Sample,
        where: str,
        seed: int = 0,
        learned: Items | None = None,
    ) -> Result:
        """`learned` is what the classifier was trained on, if that is known."""
        truth, unknown = items.class_numbers(self.target.classes)
        trivial = baselines.trivial(self.y, np.ones(len(self.y)), len(self.target.classes), len(truth))
        model, baseline = (
            Classified(truth, each, each.argmax(axis=1), self.positive) for each in (probabilities, trivial)
        )
        card = scorecard(self.target, self.metric, {"": model, "baseline_": baseline}, sample, where, unknown, seed)
        card = card.then(exhibit(lambda report: report.items(classifier, items.x, items.names, model)))
        if learned:
            card = card.then(exhibit(partial(self._show_fit, classifier, learned, (model, sample))))
        if absent := [self.target.classes[number] for number in np.setdiff1d(self.y[self.y != UNKNOWN], truth)]:
            card = card.then(
                doubting(f"The score says nothing about {listed(absent)}, with no {items.medium.noun} scored.")
            )
        if is_near_chance(model, sample, seed):
            doubt = "The model is hardly better than always giving the same answer. It may need more examples."
            return card.then(Result({"doubts": ["no_better_than_trivial"], "mistakes": []}, [""])).then(doubting(doubt))
        return card.then(Result({"doubts": []}, [])).then(self._mistakes(items, model))

    def _show_fit(self, model: "Classifier", learned: Items, unseen: "Marked", report: "Report") -> None:
        y, _ = learned.class_numbers(self.target.classes)
        report.items_fit(model, np.asarray(learned.x), y, self.metric, unseen)

    def _mistakes(self, items: Items, answers: Classified) -> Result:
        """The surest first, since those are often wrong labels."""
        classes, truth, chosen = self.target.classes, answers.truth, answers.chosen
        wrong = np.flatnonzero((chosen != truth) & (truth != UNKNOWN))
        worst = wrong[np.argsort(answers.probabilities[wrong, truth[wrong]], kind="stable")][:_MISTAKES_RECORDED]
        mistakes = [
            {
                "path": items.names[row],
                "label": classes[truth[row]],
                "predicted": classes[chosen[row]],
                "probability": float(answers.probabilities[row, chosen[row]]),
            }
            for row in worst
        ]
        wording = "{path}: {label}, taken for {predicted} ({probability:.0%})"
        lines = [f"  {wording.format_map(each)}" for each in mistakes[:_MISTAKES_SHOWN]]
        return Result({"mistakes": mistakes}, ["", "The worst mistakes:", *lines] if lines else [])


def examine(
    model: "Classifier",
    scored_on: str,
    items: Items,
    answer: Callable[[Items], tuple[Items, Floats]],
    metric: str | None,
    positive: str | None,
    noun: str,
) -> Result:
    """The report of `evaluate`. `answer` gives the items that could be read, and their probabilities."""
    classes = model.classes_.tolist()
    items = items.spelled_as(classes)
    judge = Judge.of(classes, items, metric, positive)
    items, probabilities = answer(items)
    where = place(scored_on, counted(len(items), noun))
    card = judge.score(model, items, probabilities, Sample(np.ones(len(items))), where)
    return Result({"task": Task.CLASSIFICATION, "scored_on": scored_on}, []).then(card)
