"""Compares a model on what it learned from, and on what it has not seen."""

from collections.abc import Mapping

import numpy as np

from ranvier import plot
from ranvier.assessment.answers import Answers, Classified
from ranvier.assessment.doubts import is_overfitted
from ranvier.assessment.metrics import ACCURACY, R2, ROC_AUC, Metric
from ranvier.assessment.uncertainty import Sample, interval
from ranvier.data.wording import counted
from ranvier.plot.learning import histories
from ranvier.report.charts import axes, charts
from ranvier.report.page import Grid, Page, Topic
from ranvier.report.sampling import RESAMPLED, thinned

Marked = tuple[Answers, Sample]
_MOST_RANKED = 4_000_000  # rows times classes
_WIDE_GAP = 1.25


def add_fit(page: Page, chief: Metric, learned: Marked, unseen: Marked, noun: str, overfits: bool = False) -> None:
    """`overfits` is whether the command has already said so."""
    chances = {R2: 0.0}
    if isinstance(unseen[0], Classified):  # among many classes, ROC-AUC stays near 1 while accuracy collapses
        chances = {ROC_AUC: 0.5, ACCURACY: 1 / unseen[0].probabilities.shape[1]}
    unseen = thinned(*unseen, _MOST_RANKED)
    figures = {
        each: [each(answers, sample.weights) for answers, sample in (learned, unseen)] for each in (chief, *chances)
    }
    if not overfits:
        _judge(page, chances, figures, unseen, noun)
    sizes = [counted(len(sample.weights), noun) for _, sample in (learned, unseen)]
    header = ["", f"On {sizes[0]} that it learned from", f"On {sizes[1]} that it had not seen"]
    page.add(
        Topic.VERDICT, Grid(header, [[each.title, *map(each.written, both)] for each, both in figures.items()], (1, 2))
    )


def _judge(
    page: Page,
    chances: Mapping[Metric, float],
    figures: Mapping[Metric, list[float | None]],
    unseen: Marked,
    noun: str,
) -> None:
    gaps, wide = [], []
    for metric, chance in chances.items():
        before, after = figures[metric]
        if before is None or after is None:
            page.find(f"Overfitting could not be checked, since {metric.title} is undefined on these {noun}s.")
            return
        high, low = map(metric.written, (before, after))
        gaps.append(gap := f"its {metric.title} is {high} on {noun}s that it learned from, and {low} on others")
        if is_overfitted(before, after, after, chance):
            _, top = interval(metric, *thinned(*unseen, RESAMPLED), seed=0) or (after, np.inf)
            if is_overfitted(before, after, top, chance):
                page.doubt(f"The model overfits: {gap}. More {noun}s may help.")
                return
            wide.append(gap)
    if wide:
        page.doubt(f"The model may overfit, but too few {noun}s were scored to be sure: {wide[0]}.")
    else:
        page.find(f"It passes the check for overfitting: {gaps[0]}. Some gap is normal.", tone="good")


def add_gap(page: Page, measure: str, learned: float, unseen: float, noun: str) -> None:
    """For an error with no level of chance to go by."""
    gap = f"its {measure} is {learned:,.4g} on some {noun} that it learned from, and {unseen:,.4g} on {noun} set aside."
    if unseen > _WIDE_GAP * learned:
        page.doubt(f"The model may overfit: {gap}")
    else:
        page.find(f"It passes the check for overfitting: {gap} Some gap is normal.", tone="good")


def add_curves(page: Page, model: object) -> None:
    runs = histories(model)
    if any(len(run) > 1 for run in runs):
        is_checked = any(np.isfinite(run[-1].validation_loss or np.nan) for run in runs)
        caption = "The error in each pass over the data" + ", with a line for each network" * (len(runs) > 1)
        advice = " A validation line that turns upward shows where overfitting begins." * is_checked
        page.add(Topic.RUN, *charts((plot.learning_curves(model, "loss", ax=axes(3.2)), f"{caption}.{advice}")))
