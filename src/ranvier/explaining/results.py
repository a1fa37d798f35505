"""What explaining a model gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.explaining import wording

Floats = NDArray[np.float64]
Kind = Literal["table", "picture", "text", "characters", "sequence", "sound", "forecast", "array"]
_PARTS_OF_A_PICTURE = [
    f"{down} {across}".replace("middle centre", "centre")
    for down in ("top", "middle", "bottom")
    for across in ("left", "centre", "right")
]
_STRETCHES = 12  # of a long sequence, when reasons are given


class Reason(NamedTuple):
    name: str  # a column, a word, a part of a picture or a stretch of time
    held: str  # what the row has there, if that is one value
    value: float


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """For each row, `base + values[row].sum() + residual == output`.

    | kind             | values[row]                      | inputs[row]                  | names    |
    | table            | (columns,)                       | the cells                    | columns  |
    | picture          | (height, width)                  | (height, width, channels)    |          |
    | text, characters | (words,) or (characters,)        | those, as a list of strings  |          |
    | sequence         | (time, features)                 | the same shape               | features |
    | sound            | (frames, bands), from low to high | loudness, from 0 to 1       | pitches  |
    | forecast         | (lookback + horizon, columns)    | NaN but for the targets' past | columns |
    | array            | a row of a Network's input       | that row                     |          |

    `values` and `inputs` are arrays, or lists where rows may differ in length.
    """

    kind: Kind
    values: Any
    inputs: Any
    names: tuple[str, ...]
    output: Floats  # the explained quantity, as the model predicts it
    base: Floats  # the same at the baseline
    target: NDArray[Any]  # for each row, the class or output that is explained
    quantity: str  # what `output` is, of the target: "probability", "prediction", "forecast" and so on
    baseline: str  # in words
    steps: NDArray[np.intp]  # that each row's integral took; 0 where it needs none
    answers: NDArray[Any] | None = None  # of a classifier: each row's predicted class
    labels: Sequence[str] | None = None  # of the rows, where they are not simply those of X
    times: Sequence[Sequence[str]] | None = None  # of a forecast or a sound: each row's steps

    def __len__(self) -> int:
        return len(self.output)

    def label(self, row: int) -> str:
        return f"Row {row}" if self.labels is None else self.labels[row]

    @cached_property
    def residual(self) -> Floats:
        """The part of each row's change in output that the attributions miss."""
        return np.asarray(self.output - self.base - self._summed(1)[:, 0])

    def _summed(self, width: int) -> Floats:
        """Each row's values, added up in as many columns."""
        if isinstance(self.values, np.ndarray):
            return np.asarray(self.values.reshape(len(self), -1, width).sum(axis=1, dtype=np.float64))
        return np.array([row.reshape(-1, width).sum(axis=0, dtype=np.float64) for row in self.values])

    def parts(self, row: int) -> list[Reason]:
        """The row's attributions in order, gathered into parts that have names. They add up as `values[row]` does."""
        values, held = np.asarray(self.values[row], np.float64), self.inputs[row]
        if self.kind in ("text", "characters"):
            return [Reason(word, "", value) for word, value in zip(held, values.tolist(), strict=True)]
        if values.ndim == 1:
            names = self.names or [f"x[{number}]" for number in range(len(values))]
            return list(map(Reason, names, map(wording.cell, held), values.tolist()))
        if self.kind == "picture" or values.ndim == 3:
            ninths = [part for band in np.array_split(values, 3) for part in np.array_split(band, 3, axis=1)]
            return [Reason(name, "", float(part.sum())) for name, part in zip(_PARTS_OF_A_PICTURE, ninths, strict=True)]
        return self._stretches(row, values)

    def _stretches(self, row: int, values: Floats) -> list[Reason]:
        times = self.times[row] if self.times else [f"step {number}" for number in range(len(values))]
        names: Sequence[str] = self.names if self.kind != "sound" and self.names else [""]
        values = values if len(names) == values.shape[1] else values.sum(axis=1, keepdims=True)
        size = 1 if self.kind == "forecast" else max(-(-len(values) // _STRETCHES), 1)
        reasons = []
        for start in range(0, len(values), size):
            span = " to ".join(dict.fromkeys([times[start], times[min(start + size, len(values)) - 1]]))
            sums = values[start : start + size].sum(axis=0).tolist()
            held = self.inputs[row][start] if size == 1 and len(names) == self.inputs[row].shape[1] else None
            for number, name in enumerate(names):
                shown = "" if held is None or np.isnan(held[number]) else wording.cell(held[number])
                reasons.append(Reason(f"{name} at {span}" if name else span, shown, sums[number]))
        return reasons

    def reasons(self, row: int = 0, count: int = 5) -> list[Reason]:
        """The `count` parts that move this row's output most, either way."""
        moving = [each for each in self.parts(checks.whole("row", row, -len(self), len(self) - 1)) if each.value]
        return sorted(moving, key=lambda each: -abs(each.value))[: checks.whole("count", count)]

    def importance(self) -> dict[str, float]:
        """The mean size over the rows of each column's, word's or part's attribution, largest first."""
        sizes: defaultdict[str, float] = defaultdict(float)
        if self.names:
            sizes.update(zip(self.names, abs(self._summed(len(self.names))).sum(axis=0).tolist(), strict=True))
        else:
            for row in range(len(self)):
                for name, _, value in self.parts(row):
                    sizes[name] += abs(value)
        return {name: size / len(self) for name, size in sorted(sizes.items(), key=lambda pair: -pair[1])}

    def __repr__(self) -> str:
        return wording.of_explanation(self)


@dataclass(frozen=True, eq=False, repr=False)
class Importance:
    """How much worse the model scores when one column is shuffled among the rows. Columns are in the table's order."""

    names: tuple[str, ...]
    values: Floats  # the mean loss of score, so more is more important under any metric
    deviations: Floats  # of that, among the repeats
    metric: str  # its title, such as "Log-loss"
    score: float  # with nothing shuffled
    rows: int

    def ranked(self) -> dict[str, float]:
        """Largest first."""
        return {self.names[at]: float(self.values[at]) for at in np.argsort(-self.values, kind="stable")}

    def __repr__(self) -> str:
        return wording.of_importance(self)


@dataclass(frozen=True, eq=False, repr=False)
class Dependence:
    """The model's output when every row is given each of a column's values in turn."""

    column: str
    grid: NDArray[Any]  # floats, datetime64 values, or objects for categories, where None is the missing value
    values: Floats  # (grid, targets): the mean over the rows
    low: Floats  # likewise, with a tenth of the rows below it
    high: Floats  # and a tenth above
    targets: tuple[Any, ...]  # classes or outputs. Of two classes, only the second
    quantity: str  # as in Explanation
    rows: int

    @property
    def is_categorical(self) -> bool:
        return self.grid.dtype == object

    def __repr__(self) -> str:
        return wording.of_dependence(self)
