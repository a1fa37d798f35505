"""The score that leads a report, and the class that is looked for."""

import numpy as np

from ranvier import checks
from ranvier.assessment import metrics
from ranvier.assessment.metrics import METRICS, Metric
from ranvier.data.rows import Indices
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN
from ranvier.data.wording import listed

_RARE_SHARE = 2 / 3  # of an equal share. With a class rarer than this, accuracy misleads


def find_positive(target: Target, y: Indices, given: str | None) -> int | None:
    if given is None:
        return int(np.sum(y == 1) <= np.sum(y == 0)) if len(target.classes) == 2 else None
    require_two_classes(target, "--positive")
    if (number := target.class_called(given)) == UNKNOWN:
        raise ValueError(f"--positive must be one of the classes, {listed(target.classes)}, not {given!r}.")
    return number


def find_metric(target: Target, y: Indices, given: str | None) -> Metric:
    if given is not None:
        known = {metric.name: metric for metric in METRICS[target.task]}
        return checks.named(f"{target.task} metric", as_name(given), known)
    if not target.classes:
        return metrics.RMSE if len(target.names) == 1 else metrics.R2  # several targets may have several units
    _, counts = np.unique(y, return_counts=True)
    if counts.min() >= _RARE_SHARE * counts.mean():
        return metrics.ACCURACY
    return metrics.ROC_AUC if len(target.classes) == 2 else metrics.BALANCED_ACCURACY


def as_name(text: str) -> str:
    return text.lower().replace("-", "_")


def require_two_classes(target: Target, option: str) -> None:
    if len(target.classes) != 2:
        found = f"has {len(target.classes):,}" if target.classes else "is a quantity"
        raise ValueError(f"{option} is for a target with two classes, and {target.names[0]!r} {found}.")
