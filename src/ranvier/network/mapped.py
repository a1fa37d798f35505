"""Shuffles the rows of a large memory map in runs, since a row at a time would wait on the disk for every one."""

from __future__ import annotations

import mmap
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.backends.native import permutation
from ranvier.network.examples import Examples, examples
from ranvier.network.feeds import Batches, Block, Feed, Held, Place, from_storage
from ranvier.network.model import Model

# Fixed, and not a share of the memory, so that a run gives the same bits on any machine.
LARGEST_AT_RANDOM = 1 << 30
_BLOCK_BYTES, _RUNS, _FEWEST_BATCHES = 64 << 20, 256, 8
_RUNS_BETWEEN_RELEASES = 16


def feed_for(model: Model, x: Any, y: Any, weight: ArrayLike | None, batch_size: int | None) -> Feed:
    """The way to read what `fit` was given."""
    if isinstance(x, Feed):
        return x
    if y is None and isinstance(x, Iterable) and not hasattr(x, "shape"):
        if weight is not None:
            raise ValueError("With batches, give the weights in each of them: (x, y, sample_weight).")
        return Batches(model, x)
    if y is None:
        raise TypeError("fit needs y, the targets; or else, in place of x, an iterable of (x, y) batches.")
    data = examples(model, x, y, weight)
    arrays = [each for each in data.arrays.values() if isinstance(each, np.ndarray)]
    if (
        batch_size is None
        or model.ragged
        or sum(each.nbytes for each in arrays if _map_of(each) is not None) <= LARGEST_AT_RANDOM
    ):
        return Held(data)
    return Mapped(data, batch_size)


class Mapped(Held):
    """The rows are cut into sections, and those into runs. A block has one run from every section, shuffled together.

    So each block is a fair sample, even of rows that are sorted by label.
    """

    def __init__(self, data: Examples, batch_size: int) -> None:
        super().__init__(data)
        self._arrays = {name: np.asarray(each) for name, each in data.arrays.items()}
        rows, row_bytes = len(self._arrays["x"]), sum(each[:1].nbytes for each in self._arrays.values())
        self._blocks = -(-rows // max(_BLOCK_BYTES // row_bytes, _FEWEST_BATCHES * batch_size))
        self._edges = np.arange(_RUNS * self._blocks + 1) * rows // (_RUNS * self._blocks)
        self._used = np.diff(self._edges if data.kept is None else np.searchsorted(data.kept, self._edges))

    def blocks(self, place: Place) -> Generator[Block]:
        sections = np.arange(len(self._used)).reshape(_RUNS, self._blocks)
        if place.shuffles:
            runs = np.random.default_rng([place.seed, place.epoch]).permuted(sections, axis=1).T
        else:
            runs = sections.reshape(self._blocks, _RUNS)

        def load(number: int) -> Block:
            arrays = {name: self._gathered(each, runs[number]) for name, each in self._arrays.items()}
            kept = np.flatnonzero(_among(self.whole, self._edges, runs[number])).astype(np.int32)
            if place.shuffles:
                kept = kept[permutation(len(kept), place.seed, place.epoch * self._blocks + number)]
            return Block(Examples({**arrays}, self.whole.label), kept, self.whole.arrays)

        return from_storage(self._used[runs].sum(axis=1).tolist(), place.rows_done, load)

    def _gathered(self, array: NDArray[Any], runs: NDArray[np.intp]) -> NDArray[Any]:
        spans = [array[self._edges[run] : self._edges[run + 1]] for run in runs]
        block, mapping, filled = np.empty((sum(map(len, spans)), *array.shape[1:]), array.dtype), _map_of(array), 0
        for span in spans if mapping is not None else ():
            _ask_for(span, mapping)
        for number, span in enumerate(spans, 1):
            block[filled : filled + len(span)] = span
            filled += len(span)
            if mapping is not None and not number % _RUNS_BETWEEN_RELEASES:
                _release(mapping)
        return block


def _among(data: Examples, edges: NDArray[np.intp], runs: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each row of these runs, whether it trains."""
    if data.kept is None:
        return np.ones((edges[runs + 1] - edges[runs]).sum(), np.bool_)
    marks = []
    for start, stop in zip(edges[runs], edges[runs + 1], strict=True):
        first, last = data.kept.searchsorted(np.array([start, stop], np.int32))
        marks.append(np.bincount(data.kept[first:last] - start, minlength=stop - start) > 0)
    return np.concatenate(marks)


def _map_of(array: Any) -> np.memmap[Any, Any] | None:
    """The whole of the map that an array is a view of."""
    while isinstance(array, np.ndarray) and not isinstance(array.base, mmap.mmap):
        array = array.base
    return array if isinstance(array, np.memmap) else None


def _ask_for(span: NDArray[Any], mapping: Any) -> None:
    """Told of them all at once, the system reads a block's runs in parallel, and nothing around them."""
    if hasattr(mmap, "MADV_WILLNEED") and span.size and span.flags.c_contiguous:
        start = span.ctypes.data - mapping.ctypes.data + mapping.offset % mmap.ALLOCATIONGRANULARITY
        mapping.base.madvise(mmap.MADV_WILLNEED, start - start % mmap.PAGESIZE, span.nbytes + start % mmap.PAGESIZE)


def _release(mapping: Any) -> None:
    """Pages stay in the system's cache, but no longer count as ours. A copy-on-write map would lose its changes."""
    if hasattr(mmap, "MADV_DONTNEED") and mapping.mode != "c":
        mapping.base.madvise(mmap.MADV_DONTNEED)
