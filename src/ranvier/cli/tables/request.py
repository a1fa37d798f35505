"""What the user asks of a table, and the columns and classes that those words name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ranvier import checks
from ranvier.cli.criteria import as_name, require_two_classes
from ranvier.data.tables import cells
from ranvier.data.tables.roles import Role
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target
from ranvier.data.tasks import Task
from ranvier.data.wording import listed
from ranvier.estimators.calibration import THRESHOLD_METRICS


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


def find_threshold(target: Target, given: str | None) -> float | str | None:
    if given is None:
        return None
    require_two_classes(target, "--threshold")
    if as_name(given) in THRESHOLD_METRICS:
        return as_name(given)
    if given.replace(".", "", 1).isdecimal() and 0 < float(given) < 1:
        return float(given)
    raise ValueError(f"--threshold takes a number between 0 and 1, or {listed([*THRESHOLD_METRICS])}; not {given!r}.")
