"""Integrates a network's gradient along each row's line, by the midpoint rule on a grid that adapts to the row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.explaining import graphs
from ranvier.graph import Graph
from ranvier.ragged import Rows, Sequences, values_of

Floats = NDArray[np.float64]
Compute = Callable[[Callable[..., Graph], dict[str, Rows]], list[Any]]

TOLERANCE = 0.01  # of the change in output
FIRST_STEPS, MOST_STEPS = 32, 1 << 13
_AIM = 0.9 * TOLERANCE  # the rest is room for rounding
_ROUNDING = 3e-7  # of the outputs: a smaller change is lost in float32
_EVEN_SHARE = 0.25  # of a refined grid's steps, in case the last grid stepped over something
_LARGEST = float(np.finfo(np.float32).max)


class Readout(NamedTuple):
    """What is explained: each row's prediction times its `direction`, summed, and kept within bounds."""

    direction: Rows
    least: Any = -_LARGEST
    greatest: Any = _LARGEST

    def arrays(self) -> dict[str, Rows]:
        bounds = {"least": self.least, "greatest": self.greatest}
        bounds = {name: np.clip(bound, -_LARGEST, _LARGEST) for name, bound in bounds.items()}
        return {"direction": self.direction} | {
            name: np.full(len(self.direction), bound, np.float32) for name, bound in bounds.items()
        }


class Integral(NamedTuple):
    gradients: dict[str, Rows]  # the mean along the line, at each cut
    base: Floats
    output: Floats
    steps: Indices
    has_missed: NDArray[np.bool_]


class Lines(NamedTuple):
    """Those of a few rows. `room` is how many rows one call should take."""

    compute: Compute
    cuts: tuple[str, ...]
    arrays: Mapping[str, Rows]
    room: int

    def take(self, rows: Indices) -> Lines:
        return self._replace(arrays={name: array[rows] for name, array in self.arrays.items()})

    def walk(self, places: Floats, weights: Floats) -> tuple[Floats, Floats, list[NDArray[np.float32]]]:
        """The value and the slope at each of (rows, steps) places, and each cut's weighted sum of gradients.

        Compiled code adds to the sums, a step at a time. Rows too few to fill a call take several steps at once.
        """
        rows, steps = places.shape
        turns = -(-steps // min(max(self.room // rows, 1), steps))
        copies = -(-steps // turns)
        arrays = dict(self.take(np.tile(np.arange(rows), copies)).arrays if copies > 1 else self.arrays)
        schedule = np.zeros((2, turns * copies, rows), np.float32)
        schedule[:, :steps] = places.T, weights.T
        found = np.empty((2, turns, copies * rows))
        sums = [_zeros_like(arrays[f"change of {name}"]) for name in self.cuts]
        for turn, (place, weight) in enumerate(schedule.reshape(*found.shape, 1).swapaxes(0, 1)):
            arrays |= {"place": place, "weight": weight} | {
                f"sum of {name}": total for name, total in zip(self.cuts, sums, strict=True)
            }
            found[0, turn], found[1, turn], *sums = self.compute(graphs.step_on_path, arrays)
        values, slopes = found.reshape(2, -1, rows)[:, :steps].swapaxes(1, 2)
        split = [each.reshape(copies, len(each) // copies, *each.shape[1:]) for each in map(values_of, sums)]
        return values, slopes, [each.sum(axis=0) for each in split]

    def integrate(self, steps: int | None, owners: Indices) -> Integral:
        """Without `steps`, rows that miss the tolerance are done again with twice as many.

        Rows with the same owner will be added up, so they share the tolerance of their sum.
        """
        count = len(owners)
        base, output = self.walk(np.tile([0.0, 1.0], (count, 1)), np.zeros((count, 2)))[0].T
        allowed = _AIM * abs(np.bincount(owners, output - base)[owners]) / np.bincount(owners)[owners]
        allowed = np.maximum(allowed, _ROUNDING * (abs(output) + abs(base)))
        gradients = {name: _zeros_like(self.arrays[f"change of {name}"]) for name in self.cuts}
        taken, has_missed = np.zeros(count, np.intp), np.zeros(count, np.bool_)
        pending = [(np.arange(count), np.tile(np.linspace(0, 1, (steps or FIRST_STEPS) + 1), (count, 1)))]
        while pending:
            rows, edges = pending.pop()
            widths = np.diff(edges)
            lines = self if len(rows) == count else self.take(rows)
            values, slopes, sums = lines.walk(edges[:, :-1] + widths / 2, widths)
            for gradient, total in zip(gradients.values(), sums, strict=True):
                values_of(gradient)[positions(gradient, rows)] = total
            rises = widths * slopes
            misses = abs(output[rows] - base[rows] - rises.sum(axis=1)) > allowed[rows]
            taken[rows], has_missed[rows] = widths.shape[1], misses
            if steps is None and widths.shape[1] < MOST_STEPS and misses.any():
                ends = base[rows][misses], output[rows][misses]
                finer = _refined(edges[misses], values[misses], rises[misses], *ends)
                parts = min(1 + (finer.size >> 20), len(finer))  # so that the grids of many rows are never all held
                pending += zip(np.array_split(rows[misses], parts), np.array_split(finer, parts), strict=True)
        return Integral(gradients, base, output, taken, has_missed)


def _refined(edges: Floats, values: Floats, rises: Floats, base: Floats, output: Floats) -> Floats:
    """Twice the steps, crowded where the tangents at neighbouring midpoints fail to meet: at kinks and steep bends."""
    gaps = abs(np.column_stack([values - rises / 2, output]) - np.column_stack([base, values + rises / 2]))
    need = np.sqrt(gaps[:, :-1] + gaps[:, 1:])
    need /= need.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    shares = np.pad(((1 - _EVEN_SHARE) * need + _EVEN_SHARE * np.diff(edges)).cumsum(axis=1), [(0, 0), (1, 0)])
    wanted = np.linspace(0, 1, 2 * values.shape[1] + 1)
    return np.array([np.interp(wanted * share[-1], share, old) for share, old in zip(shares, edges, strict=True)])


def positions(rows: Rows, chosen: Indices) -> Indices:
    """Of those rows' values: for sequences, of each of their steps in turn."""
    if not isinstance(rows, Sequences):
        return chosen
    lengths = rows.lengths[chosen]
    return np.repeat(rows.starts[chosen] - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def like(rows: Rows, values: NDArray[Any]) -> Rows:
    """With these values, which lie end to end."""
    return Sequences(values, rows.lengths) if isinstance(rows, Sequences) else values


def _zeros_like(rows: Rows) -> Rows:
    count = int(rows.lengths.sum()) if isinstance(rows, Sequences) else len(rows)
    return like(rows, np.zeros((count, *values_of(rows).shape[1:]), np.float32))
