"""Results go to stdout and notes to stderr. Both are plain text, so paths and labels appear as they are."""

import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ranvier.data.notes import DataNote
from ranvier.data.tasks import Decision
from ranvier.data.wording import printable
from ranvier.files import check_writable
from ranvier.network.history import StopReason

if TYPE_CHECKING:
    from ranvier.report import Report

ENDINGS: dict[StopReason, str] = {
    "patience": "; stopped when it no longer improved",
    "target": "; stopped at the accuracy asked for",
    "time_limit": "; stopped at the time limit",
    "interrupt": "; stopped by Ctrl-C",
}


class Result(NamedTuple):
    record: dict[str, Any]
    lines: list[str]
    evidence: tuple[Callable[["Report"], None], ...] = ()  # each adds to the page of --report, if one is asked for

    def then(self, other: "Result") -> "Result":
        return Result(self.record | other.record, self.lines + other.lines, self.evidence + other.evidence)


def exhibit(add: Callable[["Report"], None]) -> Result:
    """Only for the page."""
    return Result({}, [], (add,))


def doubting(*lines: str) -> Result:
    """Lines that belong in the page's verdict too."""
    return Result({}, [*lines], (lambda report: report.doubt(*lines),))


NO_SCORE = Result({"scored_on": None}, ["No score: there are too few rows to set any aside."])


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class Caution(DataNote):
    """A note that the score may mislead, which the page of --report puts first."""


def caution(text: str) -> None:
    warnings.warn(text, Caution, stacklevel=2)


def note_task(decision: Decision, is_inferred: bool) -> None:
    note(f"This is {decision.task}, because {decision.reason}." + " To overrule that, use --task." * is_inferred)


def show(result: Result, as_json: bool) -> None:
    print(json.dumps(result.record, indent=2) if as_json else printable("\n".join(result.lines)), flush=True)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, and the figures to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["   ".join([name.ljust(first), *map(str.rjust, figures, widths)]).rstrip() for name, *figures in rows]


@contextmanager
def printing_notes() -> Iterator[None]:
    """The library's notes about the data, each once and without Python's source lines."""
    printed: set[str] = set()
    usual = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, DataNote):
            usual(message, category, *where, **more)
        elif str(message) not in printed:
            printed.add(str(message))
            note(str(message))

    with warnings.catch_warnings(action="always", category=DataNote):
        warnings.filterwarnings("ignore", "Interrupted")  # its advice is for callers of fit
        warnings.showwarning = show_warning
        yield


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    check_writable(output)
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"Cannot write {output}: it is one of the data files. Give -o another name.")
