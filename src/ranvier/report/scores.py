"""The score beside those of the baselines. The figures are the command's own, read from its record."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ranvier import plot
from ranvier.assessment import baselines
from ranvier.assessment.answers import COVERAGE, Answers, Classified, Estimated, Floats
from ranvier.assessment.metrics import ACCURACY, METRICS, Metric
from ranvier.assessment.uncertainty import LEVEL, Sample, is_clearly_worse
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN
from ranvier.data.wording import counted, listed, printable
from ranvier.report.charts import axes, charts
from ranvier.report.page import Facts, Grid, Page, Tile, Topic
from ranvier.report.sampling import RESAMPLED, some, thinned

Record = Mapping[str, Any]
_ENTRANTS = {"": "This model", "linear_": "Linear baseline", "baseline_": "Trivial baseline"}
_MEANINGS = {
    "accuracy": "the share of answers that are right",
    "balanced_accuracy": "the share of right answers in each class, averaged over the classes",
    "f1": "a blend of the share of a class that is found, and the share of those answers that are right; 1 is perfect",
    "roc_auc": "how often a case of a class is ranked above another case; 0.5 is chance and 1 is perfect",
    "average_precision": "how clean the top of the ranking is; 1 is perfect",
    "log_loss": "how wrong the probabilities are; lower is better",
    "rmse": "the typical size of a miss, with large ones counting for more; lower is better",
    "mae": "the average size of a miss; lower is better",
    "r2": "the share of the variation that is explained; 1 is perfect",
}
_MOST_CLASSES, _MOST_TARGETS, _MOST_PLOTTED = 30, 4, 5_000_000


def add_headline(page: Page, record: Record, chief: Metric, where: str, trivial: str) -> None:
    """`trivial` says what that baseline does."""
    bounds = record.get("interval")
    remarks = {
        "": "{:.0%} interval {} to {}".format(LEVEL, *map(chief.written, bounds)) if bounds else "",
        "linear_": "a simple weighted sum of the same columns",
        "baseline_": trivial,
    }
    targets = len(record.get("per_target", ()))
    pooled = f", over the {targets:,} targets together" * (targets > 1)
    page.headline = f"{chief.title} on {where}{pooled}. This is {_MEANINGS[chief.name]}."
    if bounds:
        page.headline += " The interval is where the score on much more data of this kind would probably lie."
    page.tiles = [
        Tile(title, chief.written(record[prefix + chief.name]), remarks[prefix])
        for prefix, title in _ENTRANTS.items()
        if prefix + chief.name in record
    ]


def add_scores(
    page: Page, record: Record, target: Target, chief: Metric, answers: Answers, weights: Floats, where: str
) -> None:
    trivial = "always gives the same answer" if target.classes else "always gives the mean"
    add_headline(page, record, chief, where, trivial)
    metrics = [each for each in dict.fromkeys([chief, *METRICS[target.task]]) if each.name in record]
    parts = record.get("per_target", [record])
    for part in parts[:_MOST_TARGETS]:
        page.add(Topic.SCORE, _comparison(part, metrics))
        if (coverage := part.get("coverage")) is not None:
            page.add(Topic.SCORE, f"Its {COVERAGE:.0%} prediction intervals hold {coverage:.1%} of the true values.")
    if len(parts) > _MOST_TARGETS:
        page.add(Topic.SCORE, f"These are the first {_MOST_TARGETS} of {len(parts):,} targets.")
    page.add(Topic.SCORE, Facts([(each.title, _MEANINGS[each.name]) for each in metrics]))
    if len(target.classes) > 2 and "f1" in record:
        page.add(Topic.SCORE, "F1, ROC-AUC and average precision are averaged over the classes.")
    if answers.whole:
        page.examined = "in the sample"
        page.add(Topic.SCORE, f"The charts and mistakes are from a sample of {counted(len(weights), 'row')}.")
    if is_weighted := bool(np.ptp(weights)):
        page.add(Topic.SCORE, "Some rows count for more than others in the scores. In the charts, each counts once.")
    if isinstance(answers, Classified):
        _add_classes(page, record, target, answers, is_weighted)
    else:
        _add_residuals(page, target.names, answers)


def add_contest(page: Page, chief: Metric, entrants: Mapping[str, Answers], sample: Sample, seed: int) -> None:
    """Whether each baseline is beaten by more than chance, by resampling the same rows for both."""
    ours, (model, few) = chief(entrants[""], sample.weights), thinned(entrants[""], sample, RESAMPLED)
    for prefix in reversed([*filter(None, entrants)]):
        if ours is None or (theirs := chief(entrants[prefix], sample.weights)) is None:
            continue
        is_ahead, name = (ours < theirs) == chief.is_error, _ENTRANTS[prefix].lower()
        rival, _ = thinned(entrants[prefix], sample, RESAMPLED)
        behind, ahead = (rival, model) if is_ahead else (model, rival)
        figures = f"{chief.title}: {chief.written(ours)} against {chief.written(theirs)}."
        if ours == theirs or not is_clearly_worse(chief, behind, ahead, few, seed):
            is_part = bool(model.whole) or len(few.weights) < int(np.count_nonzero(sample.weights))
            tested = f", judging by {counted(len(few.weights), 'case')} drawn at random" * is_part
            text = f"The model is not clearly better or worse than the {name}{tested}. {figures}"
            page.find(text, tone="doubt" if prefix == "baseline_" else "plain")
        elif is_ahead:
            page.find(f"The model beats the {name} by more than chance. {figures}", tone="good")
        else:
            page.doubt(f"The model does worse than the {name}. {figures}")


def _comparison(record: Record, metrics: Sequence[Metric]) -> Grid:
    prefixes = [prefix for prefix in _ENTRANTS if any(prefix + each.name in record for each in metrics)]
    rows = [[each.title, *(each.written(record.get(prefix + each.name)) for prefix in prefixes)] for each in metrics]
    return Grid([record.get("target", ""), *map(_ENTRANTS.__getitem__, prefixes)], rows, range(1, len(prefixes) + 1))


def _add_classes(page: Page, record: Record, target: Target, answers: Classified, is_weighted: bool) -> None:
    if unknown := record.get("unknown_labels"):
        page.doubt(f"Some labels are unknown to the model, and count as wrong answers: {listed(unknown)}.")
    if per_class := record.get("per_class"):
        page.add(Topic.SCORE, _class_grid(per_class, record["positive"]))
    rows = some(len(answers.truth), max(_MOST_PLOTTED // len(target.classes), 1))
    names = [printable(str(label)) for label in target.classes]
    truth, positive = answers.truth[rows], None if answers.positive is None else names[answers.positive]
    part = f", of {counted(len(rows), 'case')} drawn at random" * (len(rows) < len(answers.truth))
    if (truth == UNKNOWN).all():
        return
    confusion = plot.confusion_matrix(truth, answers.chosen[rows], classes=names)
    figures = [(confusion, f"Which classes are taken for which{part}. Right answers lie on the diagonal.")]
    if not is_weighted:  # or shares of rows would not be what the probabilities stand for
        calibration = plot.calibration(truth, answers.probabilities[rows], classes=names, positive=positive)
        figures.append((calibration, "Its probabilities can be taken at their word if they lie near the dashed line."))
    page.add(Topic.SCORE, *charts(*figures))


def _class_grid(per_class: Sequence[Record], positive: object) -> Grid:
    title = "Class"
    if len(per_class) > _MOST_CLASSES:
        title = f"The {_MOST_CLASSES} hardest of {len(per_class):,} classes"
        per_class = sorted(per_class, key=lambda each: np.inf if each["recall"] is None else each["recall"])
    rows = [
        [
            str(each["class"]) + " (looked for)" * (each["class"] == positive),
            f"{each['rows']:,}",
            *(ACCURACY.written(each[name]) for name in ("recall", "precision")),
        ]
        for each in per_class[:_MOST_CLASSES]
    ]
    return Grid([title, "Cases", "Found (recall)", "Right when given (precision)"], rows, (1, 2, 3))


def _add_residuals(page: Page, names: Sequence[str], answers: Estimated) -> None:
    caption = "How far each prediction missed. Above the dashed line, it was too low."
    figures = (
        plot.residuals(answers.truth[:, number], answers.values[:, number], name=printable(name), ax=axes())
        for number, name in enumerate(names[:_MOST_TARGETS])
    )
    page.add(Topic.SCORE, *charts(*((figure, caption) for figure in figures)))


def trivial_answers(answers: Answers) -> Answers:
    """The commonest class or the mean of these same rows."""
    count = len(answers.truth)
    if isinstance(answers, Estimated):
        return Estimated(answers.truth, baselines.trivial(answers.truth, np.ones(count), 0, count))
    shares = baselines.trivial(answers.truth, np.ones(count), answers.probabilities.shape[1], 1)
    return Classified(
        answers.truth, np.broadcast_to(shares, answers.probabilities.shape), np.full(count, shares.argmax())
    )
