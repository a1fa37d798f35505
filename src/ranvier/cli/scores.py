"""Lays out a model's scores beside those of its baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

from ranvier.assessment import metrics
from ranvier.assessment.answers import COVERAGE, Answers, Classified, Estimated, Floats
from ranvier.assessment.metrics import METRICS, Metric
from ranvier.assessment.uncertainty import LEVEL, Sample, interval
from ranvier.cli.output import Result, aligned, exhibit
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN, Label
from ranvier.data.tasks import Task
from ranvier.data.wording import counted, listed

_TITLES = {"": "Model", "linear_": "Linear", "baseline_": "Trivial"}
_MOST_CLASSES_SHOWN = 10

Entrants = Mapping[str, Answers]  # by the prefix of their keys in the record, with "" for the model


def scorecard(
    target: Target, chief: Metric, entrants: Entrants, sample: Sample, where: str, unknown: list[Label], seed: int = 0
) -> Result:
    answers = entrants[""]
    card = headline(chief, answers, sample, where, seed)
    if isinstance(answers, Estimated):
        card = card.then(_quantity_scores(entrants, sample.weights, target.names))
    else:
        card = card.then(_class_scores(entrants, sample.weights, chief))
        card = card.then(_per_class(answers, sample.weights, target.classes))
        card = card.then(unknown_labels(int(answers.counts[UNKNOWN]), unknown))
    shown = exhibit(lambda report: report.scores(card.record, target, chief, answers, sample.weights, where))
    return card.then(shown).then(exhibit(lambda report: report.contest(chief, entrants, sample, seed)))


def headline(metric: Metric, answers: Answers, sample: Sample, where: str, seed: int) -> Result:
    value, bounds = metric(answers, sample.weights), interval(metric, answers, sample, seed)
    if value is None:
        line = f"{metric.title} is undefined on {where}, since they all have the same target."
    elif bounds is None:
        line = f"{metric.title}: {metric.written(value)} on {where}. They are too few, or too alike, for an interval."
    else:
        low, high = map(metric.written, bounds)
        line = f"{metric.title}: {metric.written(value)} ({LEVEL:.0%} interval {low} to {high}) on {where}"
    rows = answers.whole.rows if answers.whole else len(answers.truth)
    return Result({"rows": rows, "metric": metric.name, "score": value, "interval": bounds}, [line])


def _class_scores(entrants: Entrants, weights: Floats, chief: Metric) -> Result:
    shown = dict.fromkeys([chief, metrics.ACCURACY, metrics.ROC_AUC, metrics.AVERAGE_PRECISION, metrics.LOG_LOSS])
    record = _record(entrants, weights, METRICS[Task.CLASSIFICATION])
    return Result(record, ["", *_comparison("", record, entrants, [*shown])])


def _per_class(answers: Classified, weights: Floats, classes: Sequence[Label]) -> Result:
    right, actual, given = (answers.whole and answers.whole.totals) or answers.totals(weights)
    counts = answers.counts[:UNKNOWN].tolist()
    per_class: list[dict[str, Any]] = [
        {"class": label, "rows": rows, "recall": _share(hits, had), "precision": _share(hits, told)}
        for label, rows, hits, had, told in zip(classes, counts, right, actual, given, strict=True)
    ]
    positive = None if answers.positive is None else classes[answers.positive]
    return Result({"positive": positive, "per_class": per_class}, ["", *_class_table(per_class, positive)])


def _quantity_scores(entrants: Entrants, weights: Floats, names: Sequence[str]) -> Result:
    shown, estimates = METRICS[Task.REGRESSION], {k: v for k, v in entrants.items() if isinstance(v, Estimated)}
    per_target, lines = [], []
    for number, name in enumerate(names):
        parts = {prefix: answers.of_target(number) for prefix, answers in estimates.items()}
        record, coverage = _record(parts, weights, shown), metrics.COVERAGE(parts[""], weights)
        per_target.append({"target": name, **record, "coverage": coverage})
        lines += ["", *_comparison(name, record, parts, shown)]
        if coverage is not None:
            lines.append(f"Its {COVERAGE:.0%} prediction intervals hold {coverage:.1%} of the true values.")
    overall = _record(entrants, weights, shown) | {"coverage": metrics.COVERAGE(entrants[""], weights)}
    return Result(overall | {"per_target": per_target}, lines)


def unknown_labels(count: int, unknown: list[Label]) -> Result:
    rows = counted(count, "row")
    line = f"Counted as wrong: {rows} with labels that the model does not know: {listed(unknown)}"
    return Result({"unknown_labels": unknown}, [line] if unknown else [])


def _record(entrants: Entrants, weights: Floats, wanted: Sequence[Metric]) -> dict[str, Any]:
    return {prefix + metric.name: metric(each, weights) for prefix, each in entrants.items() for metric in wanted}


def _comparison(title: str, record: Mapping[str, Any], entrants: Entrants, shown: Sequence[Metric]) -> list[str]:
    rows = [[metric.title, *(metric.written(record[prefix + metric.name]) for prefix in entrants)] for metric in shown]
    return aligned([[title, *(_TITLES[prefix] for prefix in entrants)], *rows])


def _class_table(per_class: list[dict[str, Any]], positive: Label | None) -> list[str]:
    title, written = "Class", metrics.ACCURACY.written
    if len(per_class) > _MOST_CLASSES_SHOWN:
        title = f"Hardest of {len(per_class):,} classes"
        per_class = sorted((each for each in per_class if each["recall"] is not None), key=lambda each: each["recall"])
        per_class = per_class[: _MOST_CLASSES_SHOWN // 2]
    rows = [
        [f"{label}{' (positive)' * (label == positive)}", f"{count:,}", written(recall), written(precision)]
        for label, count, recall, precision in map(dict.values, per_class)
    ]
    return aligned([[title, "Rows", "Recall", "Precision"], *rows])


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
