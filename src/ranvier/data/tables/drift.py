"""A few statistics of a column in training, and whether new rows still agree with them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ranvier.data.tables.parsing import Floats
from ranvier.data.wording import counted

_TAIL = 0.05
_STANDARD_ERRORS = 4.5  # high, since every column is tested several times
_FAR = 3  # whole ranges beyond the range


@dataclass(frozen=True)
class Share:
    count: int
    rows: int

    def __post_init__(self) -> None:
        if not 0 <= self.count <= self.rows:
            raise ValueError(f"{self.count} of {self.rows} rows is no share.")

    @property
    def fraction(self) -> float:
        return self.count / max(self.rows, 1)

    def differs_from(self, other: Share, at_least: float) -> bool:
        """By enough to matter, and by more than chance: on the arcsine scale, a share's variance is 1 / rows."""
        if not (self.rows and other.rows) or abs(self.fraction - other.fraction) < at_least:
            return False
        gap = 2 * abs(math.asin(math.sqrt(self.fraction)) - math.asin(math.sqrt(other.fraction)))
        return gap > _STANDARD_ERRORS * math.sqrt(1 / self.rows + 1 / other.rows)


def missing_drift(name: str, before: Share, now: Share) -> Iterator[str]:
    if now.differs_from(before, at_least=0.05):
        yield f"Column {name!r} is missing in {now.fraction:.0%} of rows, against {before.fraction:.0%} in training."


@dataclass(frozen=True)
class Range:
    least: float
    low: float  # about one value in twenty is below this, and as many are above `high`
    high: float
    most: float
    below: Share
    above: Share

    @classmethod
    def of(cls, ordered: Floats) -> Range:
        rows, tail = len(ordered), int(_TAIL * len(ordered))
        least, low, high, most = ordered[[0, tail, -1 - tail, -1]].tolist()
        below, above = int(ordered.searchsorted(low)), rows - int(ordered.searchsorted(high, "right"))
        return cls(least, low, high, most, Share(below, rows), Share(above, rows))

    def drift(self, name: str, values: Floats) -> Iterator[str]:
        values = values[~np.isnan(values)]
        margin = _FAR * (self.most - self.least)
        far = values[(values < self.least - margin) | (values > self.most + margin)]
        if len(far) > 0.02 * len(values):  # a long tail sets the odd record by chance
            yield (
                f"Column {name!r} has {counted(len(far), 'value')}, such as {far[0]:.7g}, "
                f"far outside its range in training, {self.least:.7g} to {self.most:.7g}."
            )
            return
        for side, limit, before, beyond in (
            ("below", self.low, self.below, values < self.low),
            ("above", self.high, self.above, values > self.high),
        ):
            now = Share(int(beyond.sum()), len(values))
            if now.fraction > before.fraction and now.differs_from(before, at_least=0.15):
                yield (
                    f"Column {name!r} is {side} {limit:.7g} in {now.fraction:.0%} of rows, "
                    f"against {before.fraction:.0%} in training."
                )
