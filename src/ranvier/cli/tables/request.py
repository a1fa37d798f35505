"""What the user asks of a table, and the columns and classes that those words name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ranvier import checks
from ranvier.assessment import metrics
from ranvier.assessment.metrics import METRICS, Metric
from ranvier.data.rows import Indices
from ranvier.data.tables import cells
from ranvier.data.tables.roles import Role
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN
from ranvier.data.tasks import Task
from ranvier.data.wording import listed
from ranvier.estimators.calibration import THRESHOLD_METRICS

_RARE_SHARE = 2 / 3  # of an equal share. With a class rarer than this, accuracy misleads


@dataclass(frozen=True)
class Request:
    """As typed."""

    targets: Sequence[str]
    task: Task | None = None
    drop: Sequence[str] = ()
    roles: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    metric: str | None = None
    positive: str | None = None
    threshold: str | None = None
    balanced: bool = False
    ensemble: int | None = None


def find_columns(table: Table, given: Iterable[str], option: str) -> list[str]:
    """Each may be a list with commas, unless a column has that very name."""
    whole = {name.strip().casefold() for name in table.columns}
    words = [word for text in given for word in ([text] if text.strip().casefold() in whole else text.split(","))]
    return list(dict.fromkeys(cells.find_column(table, word, option) for word in words))


def find_rule(table: Table, given: str | None, option: str) -> str | bool:
    """A column; or whether to look for one."""
    if given is None or (given.lower() == "none" and given not in table.columns):
        return given is None
    return cells.find_column(table, given, option)


def find_roles(table: Table, given: Iterable[str]) -> dict[str, Role]:
    roles = {}
    for text in given:
        column, _, role = text.rpartition("=")
        if not column:
            raise ValueError(f"--role takes COLUMN=ROLE, such as zip=category, not {text!r}.")
        roles[cells.find_column(table, column, "--role")] = Role(checks.one_of("role", role.strip().lower(), [*Role]))
    return roles


def find_positive(target: Target, y: Indices, given: str | None) -> int | None:
    if given is None:
        return int(np.sum(y == 1) <= np.sum(y == 0)) if len(target.classes) == 2 else None
    _require_two_classes(target, "--positive")
    if (number := target.class_called(given)) == UNKNOWN:
        raise ValueError(f"--positive must be one of the classes, {listed(target.classes)}, not {given!r}.")
    return number


def find_metric(target: Target, y: Indices, given: str | None) -> Metric:
    if given is not None:
        known = {metric.name: metric for metric in METRICS[target.task]}
        return checks.named(f"{target.task} metric", _as_name(given), known)
    if not target.classes:
        return metrics.RMSE if len(target.names) == 1 else metrics.R2  # several targets may have several units
    _, counts = np.unique(y, return_counts=True)
    if counts.min() >= _RARE_SHARE * counts.mean():
        return metrics.ACCURACY
    return metrics.ROC_AUC if len(target.classes) == 2 else metrics.BALANCED_ACCURACY


def find_threshold(target: Target, given: str | None) -> float | str | None:
    if given is None:
        return None
    _require_two_classes(target, "--threshold")
    if _as_name(given) in THRESHOLD_METRICS:
        return _as_name(given)
    if given.replace(".", "", 1).isdecimal() and 0 < float(given) < 1:
        return float(given)
    raise ValueError(f"--threshold takes a number between 0 and 1, or {listed([*THRESHOLD_METRICS])}; not {given!r}.")


def _as_name(text: str) -> str:
    return text.lower().replace("-", "_")


def _require_two_classes(target: Target, option: str) -> None:
    if len(target.classes) != 2:
        found = f"has {len(target.classes):,}" if target.classes else "is a quantity"
        raise ValueError(f"{option} is for a target with two classes, and {target.names[0]!r} {found}.")
