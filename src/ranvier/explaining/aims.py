"""Which of a model's outputs is explained, and from what baseline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.wording import counted, listed
from ranvier.explaining.attribution import Effort
from ranvier.ragged import Rows, Sequences

GIVEN = "the one given"


class Request(NamedTuple):
    target: Any
    baseline: Any
    effort: Effort

    def baseline_or(self, usual: str) -> str:
        return usual if self.baseline is None else GIVEN

    def refuse_baseline(self, usual: str) -> None:
        if self.baseline is not None:
            raise ValueError(f"This model takes no baseline: it is always {usual}.")


def chosen(target: Any, names: Sequence[Any], usual: Any, rows: int) -> Indices:
    """For each row, the position among `names` of its target. One target serves every row."""
    if target is None:
        return np.full(rows, usual, np.intp)
    given = np.asarray(target, object)
    if given.shape not in ((), (rows,)):
        raise ValueError(f"target has shape {given.shape}. Give one, or one for each of {counted(rows, 'row')}.")
    # As text too, since that is all that a command line has.
    numbers = {key: number for spell in (str, lambda name: name) for number, key in enumerate(map(spell, names))}
    if unknown := [each for each in dict.fromkeys(given.ravel().tolist()) if each not in numbers]:
        raise ValueError(f"The model has no class or output {unknown[0]!r}. Choose the target from {listed(names)}.")
    return np.full(rows, [numbers[each] for each in given.ravel().tolist()], np.intp)


def chosen_class(target: Any, classes: NDArray[Any], chances: NDArray[Any]) -> Indices:
    """Of two classes it is the second, so that a sign means the same in every row. Of more, each row's likeliest."""
    return chosen(target, classes.tolist(), 1 if len(classes) == 2 else chances.argmax(axis=1), len(chances))


def one_hot(numbers: Indices, width: int) -> NDArray[np.bool_]:
    return np.asarray(numbers[:, None] == np.arange(width))


def require_rows(count: int) -> None:
    if not count:
        raise ValueError("X is empty, so there is nothing to explain.")


def as_rows(given: Any) -> Any:
    """A lone row may come as a flat array, or as a pandas Series such as `frame.median()`."""
    if hasattr(given, "columns") or np.ndim(np.asarray(given, object)) != 1:
        return given
    if hasattr(given, "to_frame"):
        return given.to_frame().T
    return given if len(given) and isinstance(given[0], dict) else [given]


def for_every_row(baseline: Rows, x: Rows) -> Rows:
    """A lone baseline is repeated, without a copy."""
    if len(baseline) not in (1, len(x)):
        raise ValueError(f"baseline has {counted(len(baseline), 'row')}. Give one, or one for each of {len(x):,}.")
    if not isinstance(baseline, Sequences):
        return np.broadcast_to(baseline, (len(x), *baseline.shape[1:]))
    repeated = baseline[np.arange(len(x)) % len(baseline)]
    if isinstance(x, Sequences) and not np.array_equal(repeated.lengths, x.lengths):
        raise ValueError("Each sequence's baseline must have as many steps as it has.")
    return repeated
