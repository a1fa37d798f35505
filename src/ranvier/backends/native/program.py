"""A compiled graph, and the Python side of calling it."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.backends.native import jit
from ranvier.backends.native.arena import FAULT_OFFSET, Arena
from ranvier.backends.native.emitter import HEADER, Signature, emit
from ranvier.backends.native.plan import Plan
from ranvier.backends.native.sources import Format
from ranvier.backends.native.store import Store
from ranvier.backends.native.targets import VECTORS, Target
from ranvier.backends.native.team import MOST_PARTS
from ranvier.backends.native.threads import Crew, Pace, useful_threads
from ranvier.backends.native.views import aligned_zeros
from ranvier.graph import ROWS, Graph, Input, Setting
from ranvier.machine import require_memory

Arrays = Mapping[str, NDArray[Any]]
_WORK_PER_CALL = 2_000_000_000  # multiply-adds a thread: some tens of milliseconds, after which Ctrl-C is heard
_YIELD_CORE = ctypes.cast(
    ctypes.windll.kernel32.SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield,
    ctypes.c_void_p,
).value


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


class Program:
    """A graph compiled for stores like `stores` and arrays like `inputs`. Any number of threads may call it.

    With a `capacity`, it runs steps over batches of at most that many rows. Without, it maps rows to rows.
    """

    def __init__(self, graph: Graph, stores: Sequence[Store], inputs: Arrays, capacity: int | None, ordered: bool):
        target, vectors = jit.host(), overrides.get().vectors
        self._target = replace(target, vectors=VECTORS[vectors]) if vectors else target
        nodes = graph.nodes()
        self._shapes = {node.name: node.shape for node in nodes if isinstance(node, Input)}
        self._outputs = graph.outputs
        self.plan = Plan(graph, capacity, self._target.vectors)
        self._arena = Arena(self.plan)
        self._signature = Signature(
            [store.shapes for store in stores],
            {name: Format.of(inputs[name]) for name in self._shapes},
            list(graph.outputs),
            sorted({node.name for node in nodes if isinstance(node, Setting)}),
            ordered,
        )
        self._pack = struct.Struct(f"{len(HEADER) + len(stores) + 3 * len(self._shapes) + len(graph.outputs)}q").pack
        self._function = jit.load(self.text(self._target), self._target)
        self._idle: list[tuple[int, NDArray[np.float32], int]] = []  # arenas: parts, memory, address
        self._pace = Pace()

    def text(self, target: Target) -> str:
        """The LLVM text, for any target with the same vectors."""
        return emit(self.plan, self._arena, self._signature, target)

    def map(self, stores: Sequence[Store], inputs: Arrays, threads: int | None = None) -> list[NDArray[np.float32]]:
        """Each output for every row."""
        count = len(next(iter(inputs.values())))
        outputs = [np.empty((count, *node.shape), np.float32) for node in self._outputs.values()]
        work, forced = self.plan.work_per_row, overrides.get().threads
        with Crew(threads) as crew:
            parts = forced or useful_threads(crew.most, work * count, 1)
            size = max(_WORK_PER_CALL // work, self.plan.block) * parts
            for start in range(0, count, size):
                rows, length = slice(start, start + size), min(size, count - start)
                some = {name: array[rows] for name, array in inputs.items()}
                self._call(crew, parts, (length, length, 0, 0, 0, 0), stores, some, [out[rows] for out in outputs])
        return outputs

    def steps_for(self, crew: Crew, batch_size: int, most_steps: int, seconds: float) -> tuple[int, int]:
        """How many threads to use next, and how many steps they should take in about `seconds`."""
        work = self.plan.work_per_row * batch_size + self.plan.work_per_step
        if forced := overrides.get().threads:
            return forced, min(most_steps, max(1, int(seconds * 4e10 / work)))
        parts, steps = self._pace.choose(useful_threads(crew.most, work, most_steps), work, seconds)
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
        steps = -(-count // batch_size)
        table = np.empty((steps, len(self._signature.settings)), np.float32)
        for column, name in enumerate(self._signature.settings):
            table[:, column] = batch_size if name == ROWS.name else settings[name]
            if name == ROWS.name:
                table[-1, column] = count - (steps - 1) * batch_size
        outputs = [
            np.empty((count if node.batched else steps, *node.shape), np.float32) for node in self._outputs.values()
        ]
        header = (count, batch_size, order.ctypes.data, first_step, seed, table.ctypes.data)
        started = perf_counter()
        self._call(crew, parts, header, stores, inputs, outputs)
        self._pace.record(parts, steps, perf_counter() - started)
        return outputs

    def _call(
        self,
        crew: Crew,
        parts: int,
        header: tuple[int, ...],
        stores: Sequence[Store],
        inputs: Arrays,
        outputs: Sequence[NDArray[np.float32]],
    ) -> None:
        arena = self._take_arena(parts)
        _, memory, address = arena
        if parts > 1:
            memory[:FAULT_OFFSET] = 0
        words = [store.address for store in stores]
        for name in self._shapes:
            array = inputs[name]
            words += array.ctypes.data, array.strides[0], array.strides[-1]
        words += [output.ctypes.data for output in outputs]
        if crew.run(self._function.call, self._pack(address, parts, *header, _YIELD_CORE, *words), parts):
            raise NotFiniteError
        self._idle.append(arena)

    def _take_arena(self, parts: int) -> tuple[int, NDArray[np.float32], int]:
        try:
            arena = self._idle.pop()
            if arena[0] >= parts:
                return arena
        except IndexError:
            pass
        size = self._arena.size(parts)
        require_memory(4 * size, "A batch's intermediate values", "Use a smaller batch or narrower layers.")
        memory = aligned_zeros(size)
        return parts, memory, memory.ctypes.data
