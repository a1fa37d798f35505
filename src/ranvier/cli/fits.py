"""Runs the fits that give a score, and then the one that is kept, within one time limit."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ranvier.data.wording import counted
from ranvier.network import journal
from ranvier.network.history import StopReason

_SECONDS_TO_START = 1.5  # encoding and compiling


class _Trained(Protocol):
    @property
    def training_(self) -> Any: ...

    def save(self, path: Path) -> None: ...


Model = TypeVar("Model", bound=_Trained)


class Fit(NamedTuple, Generic[Model]):
    rows: int
    run: Callable[[float | None], Model]  # given its time limit


class Series(NamedTuple, Generic[Model]):
    models: list[Model]
    ended: StopReason | None  # what cut it short
    learned: int  # the rows that the last model learned from

    @property
    def record(self) -> dict[str, Any]:
        seconds = sum(each.training_.seconds or 0 for each in self.models)
        return {"stopped": self.ended or self.models[-1].training_.stopped, "training_seconds": seconds}

    def ending(self, noun: str, is_saved: bool) -> list[str]:
        if self.ended:
            cause = "Ctrl-C" if self.ended == "interrupt" else "The time limit"
            learned = f" The model learned from {counted(self.learned, noun)}."
            return [f"{cause} ended training early." + learned * is_saved]
        if is_saved and len(self.models) > 1:
            return [f"A last model then learned from all {counted(self.learned, noun)}."]
        return []


def fit_in_turn(
    fits: Sequence[Fit[Model]], time_limit: float | None, clock: Callable[[], float] = monotonic
) -> Series[Model]:
    """A model that Ctrl-C cut short is kept only if there is no other."""
    models: list[Model] = []
    ended: StopReason | None = None
    deadline = time_limit and clock() + time_limit
    for number, fit in enumerate(fits):
        share = fit.rows / sum(each.rows for each in fits[number:])
        try:
            model = fit.run(deadline and _seconds(deadline - clock(), share))
        except KeyboardInterrupt:
            if not models:
                raise
            ended = "interrupt"
            break
        except TimeoutError:
            if not models:
                raise ValueError("The time ran out before the first step of training. Raise --time-limit.") from None
            ended = "time_limit"
            break
        if model.training_.stopped == "interrupt":
            models, ended = models or [model], "interrupt"
            break
        models.append(model)
    if ended:
        journal.note_ending(ended)
    return Series(models, ended, fits[len(models) - 1].rows)


def _seconds(left: float, share: float) -> float:
    if left <= 0:
        raise TimeoutError
    return max(left * share, min(left, _SECONDS_TO_START))
