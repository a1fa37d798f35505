"""Integrated gradients (Sundararajan et al., 2017) of a network, for each value of its input."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.wording import counted
from ranvier.explaining import graphs
from ranvier.explaining.path import (
    FIRST_STEPS,
    MOST_STEPS,
    PLACES_AT_ONCE,
    TOLERANCE,
    Floats,
    Lines,
    Readout,
    like,
    positions,
)
from ranvier.explaining.progress import Progress
from ranvier.explaining.results import Explanation, Kind
from ranvier.graph import Graph
from ranvier.layers import Columns, Embedding
from ranvier.machine import require_memory
from ranvier.network import Network
from ranvier.network.examples import inputs
from ranvier.ragged import Rows, Sequences, values_of

_VALUES_AT_ONCE = 1 << 18
_FEWEST_ROWS, _MOST_ROWS = 8, 4096  # at once: enough for each thread to have some, and few enough to stay in cache
_MOST_VALUES = 1 << 23
_GROUPS, _SMALL_GROUP = 4, 128  # fixed, since the grouping of rows decides the order of sums
_anatomies: WeakKeyDictionary[Network, graphs.Anatomy] = WeakKeyDictionary()  # each takes milliseconds to find


class Effort(NamedTuple):
    steps: int | None  # None for as many as each row needs
    threads: int
    progress: bool = False


class Attribution(NamedTuple):
    values: Rows  # in the shape of x
    base: Floats
    output: Floats
    steps: Indices

    def in_units(self, scale: Floats, shift: Floats) -> Attribution:
        """Of flat rows, whose outputs are each to be multiplied and then moved."""
        values = values_of(self.values) * scale[:, None]
        return Attribution(values, self.base * scale + shift, self.output * scale + shift, self.steps)

    def explanation(
        self,
        kind: Kind,
        values: Any,
        inputs: Any,
        target: NDArray[Any],
        quantity: str,
        baseline: str,
        names: tuple[str, ...] = (),
        **more: Any,
    ) -> Explanation:
        """With the values in the user's terms."""
        return Explanation(
            kind, values, inputs, names, self.output, self.base, target, quantity, baseline, self.steps, **more
        )


def attribute(
    network: Network, x: Rows, baseline: Rows | None, readout: Readout, effort: Effort, owners: Indices | None = None
) -> Attribution:
    """x and the baseline have been checked, and have the same shape. No baseline means zeros at every entrance.

    Rows with the same number in `owners`, which is sorted, are pieces of one thing.
    """
    parts, count = _Parts(network), len(x)
    owners = np.arange(count) if owners is None else owners
    lengths = x.lengths if isinstance(x, Sequences) else np.ones(count, np.intp)
    shape = int(lengths.sum()), *values_of(x).shape[1:]
    require_memory(4 * math.prod(shape), f"Explaining {counted(count, 'row')}", "Explain fewer at a time.")
    values = like(x, np.zeros(shape, np.float32))
    result = Attribution(values, np.empty(count), np.empty(count), np.empty(count, np.intp))

    sizes = lengths.clip(1) * parts.width
    usual = math.ceil(sizes.mean())
    room = min(max(_VALUES_AT_ONCE // usual, min(_FEWEST_ROWS, _MOST_VALUES // usual), 1), _MOST_ROWS)
    together = min(room, PLACES_AT_ONCE // (effort.steps or FIRST_STEPS), max(-(-count // _GROUPS), _SMALL_GROUP))
    calls = ((np.cumsum(sizes) - sizes) // (together * usual))[owners.searchsorted(owners)]
    groups = np.split(np.arange(count), np.flatnonzero(np.diff(calls)) + 1)
    # A call on light rows is too short to share among threads, so each thread takes groups of its own.
    at_once = min(effort.threads, len(groups)) if room > _FEWEST_ROWS else 1
    parts.threads = effort.threads // at_once
    read, progress = readout.arrays(), Progress(int(owners[-1]) + 1, effort.progress)

    def explain_group(rows: Indices) -> int:
        """Fills in their results, and gives how many missed."""
        some, others = _packed(x, rows), None if baseline is None else _packed(baseline, rows)
        ends = parts.entrances(some)
        starts = _each(np.zeros_like, ends) if others is None else parts.entrances(others)
        arrays = parts.line(starts, ends) | {name: _packed(array, rows) for name, array in read.items()}
        fitting = max(room * usual * len(rows) // int(sizes[rows].sum()), 1)
        lines = Lines(parts.compute, tuple(parts.anatomy.cuts), arrays, fitting, progress)
        integral = lines.integrate(effort.steps, owners[rows] - owners[rows[0]])
        for name, gradient in parts.back(integral.gradients).items():
            change = values_of(ends[name]) - values_of(starts[name])
            share = parts.share(name, values_of(gradient), change, some, others)
            values_of(values)[positions(values, rows)] += share
        result.base[rows], result.output[rows], result.steps[rows] = integral.base, integral.output, integral.steps
        return len(np.unique(owners[rows][integral.has_missed]))

    missed = 0
    with ThreadPoolExecutor(at_once) as pool, closing(progress):
        for rows, some in zip(groups, (pool.map if at_once > 1 else map)(explain_group, groups), strict=True):
            missed, progress.done = missed + some, int(owners[rows[-1]]) + 1
    if missed and effort.steps is None:
        warnings.warn(
            f"After {MOST_STEPS:,} steps, the attributions of {counted(missed, 'row')} still miss the change in output "
            f"by over {TOLERANCE:.0%}: it jumps on the way, or ends almost where it began. See the residual.",
            DataNote,
            stacklevel=4,
        )
    return result


class _Parts:
    """The ways from a network's input to its cuts, and back."""

    def __init__(self, network: Network) -> None:
        if network not in _anatomies:
            _anatomies[network] = graphs.Anatomy.of(network.model)
        self._network, self.anatomy, self.threads = network, _anatomies[network], 1
        self._made = [name for name in self.anatomy.entrances if name != graphs.INPUT]
        self._weights = network.weights if self._made else {}
        self._skips = self.anatomy.cuts != self.anatomy.entrances
        self.width = sum(math.prod(node.shape) for node in self.anatomy.cuts.values())  # of a row, or a ragged step
        self.width = max(self.width, sum(math.prod(node.shape) for node in self.anatomy.entrances.values()) // 8)

    def compute(self, graph: Callable[..., Graph], arrays: dict[str, Rows]) -> list[Any]:
        first = next(iter(arrays.values()))
        sequences = next((each for each in arrays.values() if isinstance(each, Sequences)), None)
        # The engine takes the rows' lengths from what is called x.
        return self._network.compute(graph, inputs(first if sequences is None else sequences) | arrays, self.threads)

    def entrances(self, x: Rows) -> dict[str, Rows]:
        found = dict(zip(self._made, self.compute(graphs.at_entrances, {"x": x}), strict=True)) if self._made else {}
        if graphs.INPUT in self.anatomy.entrances:
            found[graphs.INPUT] = like(x, values_of(x).astype(np.float32))
        return found

    def line(self, starts: dict[str, Rows], ends: dict[str, Rows]) -> dict[str, Rows]:
        if self._skips:
            starts, ends = (
                dict(zip(self.anatomy.cuts, self.compute(graphs.at_cuts, each), strict=True)) for each in (starts, ends)
            )
        changes = {name: like(end, values_of(end) - values_of(starts[name])) for name, end in ends.items()}
        parts = {"start": starts, "change": changes}
        return {f"{part} of {name}": rows for part, arrays in parts.items() for name, rows in arrays.items()}

    def back(self, gradients: dict[str, Rows]) -> dict[str, Rows]:
        if not self._skips:
            return gradients
        return dict(zip(self.anatomy.entrances, self.compute(graphs.back_to_entrances, gradients), strict=True))

    def share(
        self, name: str, gradient: NDArray[Any], change: NDArray[Any], x: Rows, baseline: Rows | None
    ) -> NDArray[Any]:
        """What goes through one entrance, in the shape of the values of x."""

        def weight(key: str) -> NDArray[Any]:
            return self._weights[f"{name}.{key}"]

        def of_ids(table: NDArray[Any], gradient: NDArray[Any], columns: Any, first: Any) -> NDArray[Any]:
            """Several ids' vectors are summed, so each one's share is its own vector's product with the gradient."""
            ids = [
                (values_of(each)[..., columns] + first).astype(np.intp) for each in (x, baseline) if each is not None
            ]
            dots = [
                np.stack([np.einsum("...j,...j", table[column], gradient) for column in np.moveaxis(each, -1, 0)], -1)
                for each in ids
            ]
            return np.asarray(dots[0] - sum(dots[1:]))

        layer = self._network.layers.get(name)
        if isinstance(layer, Embedding):
            return of_ids(weight("weight"), gradient, slice(None), 0)
        if not isinstance(layer, Columns):
            return np.asarray(gradient * change)
        coded, shares = gradient * change, np.zeros(values_of(x).shape, np.float32)
        if layer.embedded:
            columns, places = weight("id_source").astype(np.intp), weight("place").astype(np.intp)
            shares[:, columns] = of_ids(weight("embedding"), gradient[:, places], columns, weight("first_entry"))
            coded[:, places] = 0
        return np.asarray(shares + summed_by(coded, weight("source").astype(np.intp), values_of(x).shape[-1]))


def summed_by(values: NDArray[Any], groups: Any, count: int) -> NDArray[Any]:
    """Along the last axis, each of whose places belongs to one of `count` groups."""
    order = np.argsort(groups, kind="stable")
    present, firsts = np.unique(np.take(groups, order), return_index=True)
    sums: NDArray[Any] = np.zeros((*values.shape[:-1], count), values.dtype)
    sums[..., present] = np.add.reduceat(values[..., order], firsts, axis=-1)
    return sums


def _packed(rows: Rows, chosen: Indices) -> Rows:
    """A copy in the order that compiled code reads, which indexing alone does not promise."""
    values = np.ascontiguousarray(values_of(rows)[positions(rows, chosen)])
    return like(rows[chosen] if isinstance(rows, Sequences) else rows, values)


def _each(function: Callable[[NDArray[Any]], NDArray[Any]], arrays: dict[str, Rows]) -> dict[str, Rows]:
    return {name: like(rows, function(values_of(rows))) for name, rows in arrays.items()}
