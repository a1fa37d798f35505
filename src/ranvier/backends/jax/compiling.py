"""The functions that XLA compiles: many steps of training, and a graph's outputs for a block of rows."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from ranvier.backends.jax.feeding import Data
from ranvier.backends.jax.lowering import Batch, Values, lower
from ranvier.backends.native import Weave
from ranvier.graph import Graph, Input, Random, Setting

T = TypeVar("T")
Processors = tuple[Any, ...]
Stores = list[Values]
_PROGRAMS_KEPT = 32  # for networks to come
_GATHERED_AT_ONCE = 1 << 20  # bytes, for all the steps of a call
# On a GPU, XLA would add with atomic instructions and pick its kernels by timing them, so no run would repeat.
_OPTIONS = {"xla_gpu_deterministic_ops": True}
_making = threading.Lock()  # or members that start at once might each make their own, and never share a call
_exchanging = threading.Lock()  # or two processors could start two programs in opposite orders, and wait for ever


def _sharding(processors: Processors, *axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(processors), ("rows",)), PartitionSpec(*axes))  # type: ignore[no-untyped-call]


def everywhere(processors: Processors) -> NamedSharding:
    return _sharding(processors)


def by_rows(processors: Processors) -> NamedSharding:
    return _sharding(processors, "rows")


@dataclass(unsafe_hash=True)
class Source:
    """A graph, equal to any other that computes the same, so that networks of one design share their code."""

    graph: Graph = field(compare=False)
    weave: Weave | None
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text, nodes = str(self.graph), self.graph.nodes()
        self.inputs = {node.name: node for node in nodes if isinstance(node, Input)}
        self.settings = sorted({node.name for node in nodes if isinstance(node, Setting)})
        self.streams = sorted({node.stream for node in nodes if isinstance(node, Random)})
        self._compiled: dict[Hashable, Any] = {}

    def compiled(self, make: Callable[..., T], *form: Hashable) -> T:
        """Held here, since more networks may be in use at once than the cache of `make` has room for."""
        with _making:
            if (make, form) not in self._compiled:
                self._compiled[make, form] = make(self, *form)
        found: T = self._compiled[make, form]
        return found


@lru_cache(_PROGRAMS_KEPT)
def mapping(source: Source, processors: Processors) -> Callable[[Stores, Data], list[Array]]:
    def outputs(stores: Stores, block: Data) -> list[Array]:
        return lower(source.graph, _merged(stores), Batch(block.arrays, block.lengths))[0]

    return jax.jit(outputs, out_shardings=by_rows(processors), compiler_options=_OPTIONS)


class Schedule(NamedTuple):
    """What differs from step to step, with an entry for each of the most steps that a call may take."""

    numbers: Any  # of the batch's rows, with the last repeated to fill it
    rows: Any  # how many of those are real
    settings: Any
    keys: Any


class Call(NamedTuple):
    stores: Stores
    data: Data
    schedule: Schedule
    count: Any  # of steps


def _merged(stores: Stores) -> Values:
    return {name: value for store in stores for name, value in store.items()}


def _stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)


def _member(tree: Any, number: Array | int) -> Any:
    return jax.tree.map(lambda leaf: lax.dynamic_index_in_dim(leaf, number, keepdims=False), tree)


class Steps:
    """Training for `members` networks at once. The number of steps is a value, so one compilation serves all."""

    def __init__(self, source: Source, processors: Processors, members: int, width: int, length: int) -> None:
        """A batch is padded to `width` rows, and a ragged sequence to `length` steps."""
        self._source, self._processors, self.width, self.length = source, processors, width, length
        self._seconds: float | None = None  # for a step
        # Members' weights are copied when they are stacked. A lone network's are overwritten in place.
        self._function = jax.jit(
            self._alone if members == 1 else self._together,
            in_shardings=everywhere(processors),
            out_shardings=everywhere(processors),
            donate_argnums=(0,) if members == 1 else (),
            compiler_options=_OPTIONS,
        )

    def within(self, seconds: float) -> int:
        """How many steps take about that long."""
        return max(1, int(seconds / self._seconds)) if self._seconds else 1

    def __call__(self, calls: Sequence[Call]) -> list[tuple[Stores, list[NDArray[np.float32]]]]:
        """Each member's new variables, and its outputs for every step. It waits for the device once."""
        arguments = [call.stores for call in calls], [call._replace(stores=[]) for call in calls]
        with _exchanging if len(self._processors) > 1 else nullcontext():
            started = perf_counter()
            stores, outputs = self._function(*arguments)
            outputs = np.asarray(outputs)
        self._seconds = (perf_counter() - started) / max(int(call.count) for call in calls)
        return [
            (own, list(outputs[: call.count, number].T))
            for number, (own, call) in enumerate(zip(stores, calls, strict=True))
        ]

    def _reader(self, call: Call) -> Callable[[Array], Any]:
        """A function from a step's number to its batch and its entry of the schedule."""
        gather = partial(call.data.rows, steps=self.length)
        batches = jax.vmap(gather)(call.schedule.numbers)
        # On a CPU, XLA splits any gather from a large array among threads, which takes longer than a tiny step does.
        is_slight = sum(leaf.nbytes for leaf in jax.tree.leaves(batches)) <= _GATHERED_AT_ONCE

        def read(step: Array) -> Any:
            now = _member(call.schedule, step)
            batch = _member(batches, step) if is_slight else gather(now.numbers)
            return lax.with_sharding_constraint(batch, by_rows(self._processors)), now  # type: ignore[no-untyped-call]

        return read

    def _step(self, stores: Stores, batch: tuple[Values, Array | None], now: Schedule) -> tuple[Stores, Array]:
        source = self._source
        settings = dict(zip(source.settings, now.settings, strict=True))
        keys = dict(zip(source.streams, now.keys, strict=True))
        outputs, new = lower(source.graph, _merged(stores), Batch(*batch, now.rows, settings, keys, source.weave))
        return [{name: new[name] for name in store} for store in stores], jnp.stack(outputs)

    def _loop(self, step: Callable[[Array, Any], Any], stores: Any, calls: Sequence[Call]) -> Any:
        """The last variables, and a table of shape (steps, members, outputs)."""

        def turn(number: Array, carried: tuple[Any, Array]) -> tuple[Any, Array]:
            stores, outputs = step(number, carried[0])
            return stores, lax.dynamic_update_index_in_dim(carried[1], outputs.reshape(table.shape[1:]), number, 0)

        table = jnp.zeros((len(calls[0].schedule.rows), len(calls), len(self._source.graph.outputs)), jnp.float32)
        # Counted without a sign, since JAX spends a kernel on each index that might be negative.
        return lax.fori_loop(np.uint32(0), jnp.stack([call.count for call in calls]).max(), turn, (stores, table))

    def _alone(self, stores: list[Stores], calls: list[Call]) -> tuple[list[Stores], Array]:
        read = self._reader(calls[0])
        last, outputs = self._loop(lambda number, old: self._step(old, *read(number)), stores[0], calls)
        return [last], outputs

    def _together(self, stores: list[Stores], calls: list[Call]) -> tuple[list[Stores], Array]:
        readers = list(map(self._reader, calls))

        def if_wanted(is_wanted: Array, old: Stores, *given: Any) -> tuple[Stores, Array]:
            new, outputs = self._step(old, *given)
            return jax.tree.map(lambda new, old: jnp.where(is_wanted, new, old), new, old), outputs

        def step(number: Array, old: Stores) -> tuple[Stores, Array]:
            wanted = number < jnp.stack([call.count for call in calls])
            return jax.vmap(if_wanted)(wanted, old, *_stacked([read(number) for read in readers]))

        last, outputs = self._loop(step, _stacked(stores), calls)
        return [_member(last, number) for number in range(len(calls))], outputs


steps_for = lru_cache(_PROGRAMS_KEPT)(Steps)
