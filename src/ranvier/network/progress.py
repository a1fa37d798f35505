"""Shows training on stderr: a bar in a terminal or a notebook, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from ranvier.network.history import Epoch

Report = Callable[[float, Epoch | None], None]  # the epochs done in this run, and the latest whole one
_BAR_SECONDS, _LINE_SECONDS = 0.1, 2.0


@contextmanager
def reporting(shown: bool, epochs: int | None) -> Iterator[Report]:
    if not shown:
        yield lambda done, latest: None
        return
    with _bar(epochs) if sys.stderr.isatty() or "ipykernel" in sys.modules else _lines() as (show, interval):
        due = 0.0
        last: tuple[float, Epoch | None] = (0.0, None)

        def report(done: float, latest: Epoch | None) -> None:
            nonlocal due, last
            last = done, latest
            if monotonic() >= due:
                show(*last)
                due = monotonic() + interval

        yield report
        show(*last)


@contextmanager
def _lines() -> Iterator[tuple[Report, float]]:
    printed = None

    def show(done: float, latest: Epoch | None) -> None:
        nonlocal printed
        if latest and latest is not printed:
            print(f"Epoch {latest.number}: {latest}", file=sys.stderr)
            printed = latest

    yield show, _LINE_SECONDS


@contextmanager
def _bar(epochs: int | None) -> Iterator[tuple[Report, float]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
    from rich.table import Column

    columns = (
        TextColumn("Epoch {task.completed:.0f}" + (f"/{epochs}" if epochs else "")),
        BarColumn(20),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.description}", table_column=Column(overflow="fold")),
    )
    # Redrawn from the training loop, since a drawing thread would compete with it for a core.
    with Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=epochs)
        yield (
            lambda done, latest: bar.update(task, completed=done, description=str(latest or ""), refresh=True),
            _BAR_SECONDS,
        )
