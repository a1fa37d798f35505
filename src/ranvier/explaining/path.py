"""Integrates a network's gradient along each row's line, by the midpoint rule on a grid that adapts to the row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.explaining import graphs
from ranvier.explaining.progress import Progress
from ranvier.graph import Graph
from ranvier.ragged import Rows, Sequences, values_of

Floats = NDArray[np.float64]
Compute = Callable[[Callable[..., Graph], dict[str, Rows]], list[Any]]

TOLERANCE = 0.01  # of the change in output
FIRST_STEPS, MOST_STEPS = 32, 1 << 13
_AIM = 0.9 * TOLERANCE  # the rest is room for rounding
_ROUNDING = 3e-7  # of the outputs: a smaller change is lost in float32
_EVEN_SHARE = 0.25  # of a refined grid's steps, in case the last grid stepped over something
PLACES_AT_ONCE = 1 << 17  # rows times steps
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


class _Trace(NamedTuple):
    """What some rows' outputs do along their lines."""

    edges: Floats  # of the steps, from 0 to 1
    values: Floats  # at 0, in the middle of each step, and at 1
    rises: Floats  # over each step, by the slope in its middle

    def refined(self) -> Floats:
        """Twice the steps, crowded where neighbouring tangents fail to meet: at kinks and steep bends."""
        edges, values, halves = self.edges, self.values, np.pad(self.rises / 2, [(0, 0), (1, 1)])
        gaps = abs((values - halves)[:, 1:] - (values + halves)[:, :-1])
        need = np.sqrt(gaps[:, :-1] + gaps[:, 1:])
        need /= need.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
        shares = np.pad(((1 - _EVEN_SHARE) * need + _EVEN_SHARE * np.diff(edges)).cumsum(axis=1), [(0, 0), (1, 0)])
        wanted = np.linspace(0, 1, 2 * need.shape[1] + 1)
        return np.array([np.interp(wanted * share[-1], share, old) for share, old in zip(shares, edges, strict=True)])


class Lines(NamedTuple):
    """Those of a few rows. `room` is how many rows one call should take."""

    compute: Compute
    cuts: tuple[str, ...]
    arrays: Mapping[str, Rows]
    room: int
    progress: Progress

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
        for turn, (place, weight) in enumerate(schedule.reshape(found.shape).swapaxes(0, 1)):
            self.progress.glance(min(turn * copies, steps - 2), steps - 2)  # the ends are no steps
            arrays |= {"place": place, "weight": weight} | {
                f"sum of {name}": total for name, total in zip(self.cuts, sums, strict=True)
            }
            found[0, turn], found[1, turn], *sums = self.compute(graphs.step_on_path, arrays)
        values, slopes = found.reshape(2, -1, rows)[:, :steps].swapaxes(1, 2)
        split = [each.reshape(copies, len(each) // copies, *each.shape[1:]) for each in map(values_of, sums)]
        return values, slopes, [each.sum(axis=0) if copies > 1 else each[0] for each in split]

    def along(self, edges: Floats) -> tuple[_Trace, list[NDArray[np.float32]]]:
        """Through the middle of each step, and the two ends."""
        widths, ends = np.diff(edges), [(0, 0), (1, 1)]
        places = np.pad(edges[:, :-1] + widths / 2, ends, constant_values=(0, 1))
        values, slopes, sums = self.walk(places, np.pad(widths, ends))
        return _Trace(edges, values, widths * slopes[:, 1:-1]), sums

    def integrate(self, steps: int | None, owners: Indices) -> Integral:
        """Without `steps`, rows that miss the tolerance are done again with twice as many.

        Rows with the same owner will be added up, so they share the tolerance of their sum.
        """
        count = len(owners)
        edges = np.tile(np.linspace(0, 1, (steps or FIRST_STEPS) + 1), (count, 1))
        first, sums = self.along(edges)
        gradients = {
            name: like(self.arrays[f"change of {name}"], total) for name, total in zip(self.cuts, sums, strict=True)
        }
        base, output = first.values[:, [0, -1]].T
        allowed = _AIM * abs(np.bincount(owners, output - base)[owners]) / np.bincount(owners)[owners]
        allowed = np.maximum(allowed, _ROUNDING * (abs(output) + abs(base)))
        taken, has_missed = np.zeros(count, np.intp), np.zeros(count, np.bool_)

        def settle(rows: Indices, trace: _Trace) -> None:
            taken[rows] = used = trace.rises.shape[1]
            has_missed[rows] = abs(output[rows] - base[rows] - trace.rises.sum(axis=1)) > allowed[rows]
            missing = np.flatnonzero(has_missed[rows] & (steps is None and used < MOST_STEPS))
            size = PLACES_AT_ONCE // used
            for some in (missing[start : start + size] for start in range(0, len(missing), size)):
                finer, sums = self.take(rows[some]).along(_Trace(*(each[some] for each in trace)).refined())
                for gradient, total in zip(gradients.values(), sums, strict=True):
                    values_of(gradient)[positions(gradient, rows[some])] = total
                settle(rows[some], finer)

        settle(np.arange(count), first)
        return Integral(gradients, base, output, taken, has_missed)


def positions(rows: Rows, chosen: Indices) -> Indices:
    """Of those rows' values: for sequences, of each of their steps in turn."""
    if not isinstance(rows, Sequences):
        return chosen
    lengths = rows.lengths[chosen]
    moves = np.repeat(rows.starts[chosen] - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(moves + np.arange(len(moves)))


def like(rows: Rows, values: NDArray[Any]) -> Rows:
    """With these values, which lie end to end."""
    return Sequences(values, rows.lengths) if isinstance(rows, Sequences) else values


def _zeros_like(rows: Rows) -> Rows:
    count = int(rows.lengths.sum()) if isinstance(rows, Sequences) else len(rows)
    return like(rows, np.zeros((count, *values_of(rows).shape[1:]), np.float32))
