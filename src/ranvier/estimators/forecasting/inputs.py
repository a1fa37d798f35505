"""Which values of a window the line and the default network read."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats

MOST_INPUTS = 4096
_RECENT_STEPS = 3
_VALUES_OF_OTHER_COLUMNS = 128  # the more columns, the fewer of their steps


class Group(IntEnum):
    RECENT = 0  # the targets' last few steps
    OLDER = 1
    KNOWN = 2
    CALENDAR = 3
    LEVEL = 4  # the last values themselves, which help only if the series returns to its mean
    PAST = 5  # other columns' last few steps
    OLDER_PAST = 6


class Inputs(NamedTuple):
    """For each input, as in `Lookback`. The first are the targets: step by step, from the last backwards."""

    source: Indices
    anchor: Indices
    relative: NDArray[np.bool_]
    group: Indices

    @classmethod
    def of(cls, windows: Windows) -> Self:
        channels, lookback, horizon = windows.channels, windows.lookback, windows.horizon

        def back(columns: Indices, start: int, stop: int) -> Indices:
            return np.add.outer((lookback - 1 - np.arange(start, min(stop, lookback))) * windows.width, columns).ravel()

        depth = max(_VALUES_OF_OTHER_COLUMNS // max(len(channels.past) + len(channels.known), 1), 1)
        recent = min(_RECENT_STEPS, depth)
        parts = [
            (Group.LEVEL, back(channels.targets, 0, 1)),
            (Group.RECENT, back(channels.targets, 1, _RECENT_STEPS)),
            (Group.OLDER, back(channels.targets, _RECENT_STEPS, lookback)),
            (Group.KNOWN, back(channels.ahead, 0, horizon)),
            (Group.KNOWN, back(channels.known, 0, recent)),
            (Group.OLDER, back(channels.known, recent, depth)),
            (Group.CALENDAR, back(channels.calendar, 0, 1)),
            (Group.PAST, back(channels.gaps, 0, 1)),
            (Group.PAST, back(channels.past, 0, recent)),
            (Group.OLDER_PAST, back(channels.past, recent, depth)),
        ]
        source = np.concatenate([places for _, places in parts])
        if len(source) > MOST_INPUTS:
            raise ValueError(
                f"A window would have {len(source):,} inputs, and the limit is {MOST_INPUTS:,}. Use a shorter lookback "
                "or horizon, or fewer targets or other columns."
            )
        anchor, is_target = anchors(windows)
        group = np.concatenate([np.full(len(places), group) for group, places in parts])
        return cls(source, anchor[source], is_target[source] & (group != Group.LEVEL), group)

    def read(self, windows: Windows, places: Indices) -> tuple[Floats, Floats, Floats]:
        """The inputs, for each output its target's last value, and the excess that was taken off the levels."""
        x = windows.x[places[:, None], self.source].astype(np.float64)
        targets = len(windows.channels.targets)
        lags = x[:, : windows.lookback * targets].reshape(len(x), -1, targets)
        lags[:, 1:] -= lags[:, :1].copy()
        last, excess = np.tile(x[:, :targets], windows.horizon), windows.excess(places)
        x[:, :targets] -= excess
        return x, last, excess


def anchors(windows: Windows) -> tuple[Indices, NDArray[np.bool_]]:
    """For each value of a window: where its column's last one is, and whether that column is a target."""
    columns = np.tile(np.arange(windows.width), windows.lookback)
    return columns + (windows.lookback - 1) * windows.width, np.isin(columns, windows.channels.targets)
