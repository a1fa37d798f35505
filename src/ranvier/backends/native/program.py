"""A compiled graph, and the Python side of calling it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.backends.native import jit
from ranvier.backends.native.arena import FAULT_OFFSET, Arena
from ranvier.backends.native.arguments import Arrays, Header, Signature
from ranvier.backends.native.emitter import emit
from ranvier.backends.native.narrow import as_stored
from ranvier.backends.native.plan import BY_IMAGE, Plan
from ranvier.backends.native.sources import Format
from ranvier.backends.native.store import Store
from ranvier.backends.native.targets import VECTORS, Target, Vectors
from ranvier.backends.native.team import MOST_PARTS
from ranvier.backends.native.threads import Crew, Pace
from ranvier.backends.native.views import aligned_zeros
from ranvier.backends.native.weaving import as_woven, is_woven
from ranvier.backends.native.winograd import with_patches
from ranvier.graph import ROWS, Graph, Input, Random, Setting
from ranvier.machine import require_memory
from ranvier.ragged import Rows, Sequences

_LARGEST_KEPT = 64 << 20  # bytes
_WORK_PER_CALL = 2_000_000_000  # multiply-adds a thread: some tens of milliseconds, after which Ctrl-C is heard


class NotFiniteError(ValueError):
    """An input held NaN, infinity, or a number too large for float32."""


class Overrides(NamedTuple):
    threads: int | None = None
    vectors: str | None = None


overrides = ContextVar("overrides", default=Overrides())  # noqa: B039 - it is immutable


@contextmanager
def override(*, threads: int | None = None, vectors: str | None = None) -> Iterator[None]:
    """For tests and benchmarks: use exactly this many threads, or another instruction set's vectors and tiles.

    Any of `targets.VECTORS` runs on any processor, since LLVM splits vectors that are too wide for it.
    """
    if threads is not None and not 1 <= threads <= MOST_PARTS:
        raise ValueError(f"threads must be from 1 to {MOST_PARTS}, not {threads}.")
    if vectors is not None and vectors not in VECTORS:
        raise ValueError(f"vectors must be one of {', '.join(VECTORS)}, not {vectors!r}.")
    current = overrides.get()
    token = overrides.set(Overrides(threads or current.threads, vectors or current.vectors))
    try:
        yield
    finally:
        overrides.reset(token)


def capacity_for(batch_size: int) -> int:
    """Batch sizes up to the same power of two share their code."""
    return 1 << (batch_size - 1).bit_length()


def _plan(graph: Graph, capacity: int | None, vectors: Vectors, woven: bool) -> Plan:
    return Plan((as_woven if woven else with_patches)(as_stored(graph)), capacity, vectors, woven)


class Weave(NamedTuple):
    """A batch is cut into `shards`, and those into blocks of sequences that are woven together (see `steps.py`)."""

    shards: int
    block: int
    room: int  # steps for each sequence


def weave_of(graph: Graph, capacity: int, is_ragged: bool) -> Weave | None:
    """For another back end, where the order of a woven map decides which random number each of its values gets."""
    if not (any(isinstance(node, Random) and node.grid for node in graph.nodes()) and is_woven(graph, is_ragged)):
        return None
    plan = _plan(graph, capacity, jit.host().vectors, True)
    on_steps = next(kernel for kernel, split in plan.split.items() if split == BY_IMAGE)
    return Weave(plan.shards_of[BY_IMAGE], plan.most_rows(on_steps), plan.steps)


def settings_table(
    names: Sequence[str], settings: Mapping[str, ArrayLike], rows: int, batch_size: int
) -> NDArray[np.float32]:
    """A row for each step, and a column for each name."""
    steps = -(-rows // batch_size)
    table = np.empty((steps, len(names)), np.float32)
    for column, name in enumerate(names):
        table[:, column] = batch_size if name == ROWS.name else settings[name]
        if name == ROWS.name:
            table[-1, column] = rows - (steps - 1) * batch_size
    return table


class _Memory(NamedTuple):
    """An arena, with scratch for this many parts."""

    parts: int
    memory: NDArray[np.float32]
    address: int
    versions: list[object]  # of the stores that its last call was given


class Program:
    """A graph compiled for stores like `stores` and arrays like `inputs`. Any number of threads may call it.

    With a `capacity`, it runs steps over batches of at most that many rows. Without, it maps rows to rows.
    """

    def __init__(self, graph: Graph, stores: Sequence[Store], inputs: Arrays, capacity: int | None, ordered: bool):
        target, vectors = jit.host(), overrides.get().vectors
        self._target = replace(target, vectors=VECTORS[vectors]) if vectors else target
        nodes = graph.nodes()
        self._graph = graph
        ragged = [name for name, rows in inputs.items() if isinstance(rows, Sequences)]
        self.plan = _plan(graph, capacity, self._target.vectors, is_woven(graph, bool(ragged)))
        self._arena = Arena(self.plan)
        self._signature = Signature(
            [store.shapes for store in stores],
            {node.name: (node.shape, Format.of(inputs[node.name])) for node in nodes if isinstance(node, Input)},
            list(graph.outputs),
            sorted({node.name for node in nodes if isinstance(node, Setting)}),
            ordered,
            ragged,
        )
        if self._signature.settings and not ordered:
            raise ValueError(f"Only steps of training have settings, such as {self._signature.settings[0]}.")
        self._function = jit.load(
            f"{graph}\n{capacity} {self._signature}", partial(self.text, self._target), self._target
        )
        self._idle: list[_Memory] = []
        self._pace, self._most_parts = Pace(), self.plan.most_parts()

    def text(self, target: Target) -> str:
        """The LLVM text, for any target with the same vectors."""
        return emit(self.plan, self._arena, self._signature, target)

    def map(self, stores: Sequence[Store], inputs: Arrays, threads: int | None = None) -> list[Any]:
        """Each output for every row."""
        count = len(next(iter(inputs.values())))
        outputs = empty_outputs(self._graph, inputs, count, 1)
        work, forced = self._work_per_row(inputs), overrides.get().threads
        with Crew(threads) as crew:
            parts = forced or crew.useful_size(work * count, 1)
            size = max(_WORK_PER_CALL // work, self.plan.smallest_block) * parts
            for start in range(0, count, size):
                rows, length = slice(start, start + size), min(size, count - start)
                some = {name: array[rows] for name, array in inputs.items()}
                self._call(crew, parts, self._all_of(length), stores, some, [out[rows] for out in outputs])
        return outputs

    def _work_per_row(self, inputs: Arrays) -> int:
        """The plan's figure is for sequences that fill their room."""
        for name in self._signature.ragged[:1]:
            if isinstance(rows := inputs[name], Sequences):
                used = float(rows.lengths[:: len(rows) // 1000 + 1].mean() + 1) / self.plan.steps
                return math.ceil(self.plan.work_per_row * used)
        return self.plan.work_per_row

    def _all_of(self, rows: int) -> Header:
        return Header(rows, min(rows, self.plan.capacity or rows))

    def steps_for(
        self, crew: Crew, inputs: Arrays, batch_size: int, most_steps: int, seconds: float
    ) -> tuple[int, int]:
        """How many threads to use next, and how many steps they should take in about `seconds`."""
        work = self._work_per_row(inputs) * batch_size + self.plan.work_per_step
        if forced := overrides.get().threads:
            return forced, min(most_steps, max(1, int(seconds * 4e10 / work)))
        parts, steps = self._pace.choose(min(crew.useful_size(work, most_steps), self._most_parts), work, seconds)
        return parts, min(steps, most_steps)

    def run(
        self,
        stores: Sequence[Store],
        inputs: Arrays,
        order: NDArray[np.int32],
        batch_size: int,
        settings: Mapping[str, ArrayLike],
        crew: Crew,
        parts: int = 1,
        seed: int = 0,
        first_step: int = 0,
    ) -> list[NDArray[np.float32]]:
        """A step for each `batch_size` rows of `order`. Gives each output for every row, or for every step."""
        count = len(order)
        if batch_size > (self.plan.capacity or 0):
            raise ValueError(f"The program was compiled for batches of at most {self.plan.capacity} rows.")
        table = settings_table(self._signature.settings, settings, count, batch_size)
        steps = len(table)
        outputs = empty_outputs(self._graph, inputs, count, steps)
        header = Header(count, batch_size, order.ctypes.data, table.ctypes.data, first_step, seed)
        started = perf_counter()
        try:
            self._call(crew, parts, header, stores, inputs, outputs)
        finally:
            for store in stores:
                store.note_change()
        self._pace.record(parts, steps, perf_counter() - started)
        return outputs

    def _call(
        self,
        crew: Crew,
        parts: int,
        header: Header,
        stores: Sequence[Store],
        inputs: Arrays,
        outputs: Sequence[Rows],
    ) -> None:
        arena = self._take_arena(parts)
        if parts > 1:
            arena.memory[:FAULT_OFFSET] = 0
        versions = [store.version for store in stores]
        header = header._replace(is_prepared=arena.versions == versions)
        arena.versions[:] = versions
        arguments = self._signature.pack(arena.address, parts, header, stores, inputs, outputs)
        if crew.run(self._function.call, arguments, parts):
            raise NotFiniteError
        self._idle.append(arena)

    def _take_arena(self, parts: int) -> _Memory:
        """An arena that a failed call used is never handed back, so its fault word is always clear."""
        with suppress(IndexError):
            if (arena := self._idle.pop()).parts >= parts:
                return arena
        size = self._arena.size(parts)
        require_memory(
            4 * size, "A batch's intermediate values", "Use a smaller batch, narrower layers or shorter rows."
        )
        memory = aligned_zeros(size)
        return _Memory(parts, memory, memory.ctypes.data, [])

    def release(self) -> None:
        """Let go of arenas that are too large to keep on the chance of another call."""
        if any(arena.memory.nbytes > _LARGEST_KEPT for arena in list(self._idle)):
            self._idle.clear()

    def bind(self, store: Store, inputs: Arrays) -> Callable[[], list[Any]]:
        """A call of `map` on these very arrays, prepared once because that takes longer than a row does to compute.

        Each call overwrites the outputs. It is for one thread at a time, and only while `store` is unchanged.
        """
        count = len(next(iter(inputs.values())))
        arena, outputs, function = self._take_arena(1), empty_outputs(self._graph, inputs, count, 1), self._function
        arguments, prepared = (
            self._signature.pack(
                arena.address, 1, self._all_of(count)._replace(is_prepared=flag), [store], inputs, outputs
            )
            for flag in (False, True)
        )

        def call(_alive: object = (arena, inputs, store)) -> list[Any]:
            nonlocal arguments
            if function.call(arguments, 0):
                arena.memory[FAULT_OFFSET : FAULT_OFFSET + 2] = 0
                raise NotFiniteError
            arguments = prepared
            return outputs

        return call


def empty_outputs(graph: Graph, inputs: Arrays, rows: int, steps: int) -> list[Any]:
    ragged = next((each for each in inputs.values() if isinstance(each, Sequences)), None)
    return [
        Sequences(np.empty((ragged.lengths.sum(), node.shape[-1]), np.float32), ragged.lengths)
        if ragged is not None and node.grid
        else np.empty((rows if node.batched else steps, *node.shape), np.float32)
        for node in graph.outputs.values()
    ]
