"""Decides how each kernel is shared among threads, and cuts a step into phases between which they wait.

Work is divided into *parts*, one for each thread. Nothing here knows how many there will be, and no sum crosses
from one part to another, so results cannot depend on that number.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Literal

from ranvier.backends.native.fusion import Kernel, Kind, fuse
from ranvier.backends.native.targets import Vectors
from ranvier.backends.native.tiles import tile_width
from ranvier.backends.native.views import PANEL, round_up
from ranvier.graph import Form, Graph, Node, Product, Reduce

_ROWS_PER_SHARD = 128
_FEWEST_SHARDS, _MOST_SHARDS = 4, 16
_CACHED_WEIGHTS = 1 << 16  # floats that stay in a core's second-level cache beside a block of rows


@dataclass(frozen=True)
class Split:
    """A part takes some rows of the batch, some columns, some rows of a matrix, or does everything for itself."""

    by: Literal["batch", "columns", "rows", "nothing"]
    size: int = 0
    granule: int = PANEL


BY_BATCH, PRIVATE = Split("batch"), Split("nothing")


class Plan:
    """`capacity` is the most rows in a batch, or None for a graph whose rows are independent and unlimited."""

    def __init__(self, graph: Graph, capacity: int | None, vectors: Vectors) -> None:
        self.capacity = capacity
        shards = min((capacity or 0) // _ROWS_PER_SHARD, _MOST_SHARDS)
        self.shards = shards if shards >= _FEWEST_SHARDS else 0
        self.kernels = fuse(graph, self._is_sharded)
        self.producer = {node: kernel for kernel in self.kernels for node in kernel.results}
        self.readers: defaultdict[Node, list[Kernel]] = defaultdict(list)
        for kernel in self.kernels:
            for node in kernel.reads:
                self.readers[node].append(kernel)

        products = [node for node in self.producer if isinstance(node, Product)]
        weights = sum(math.prod(node.operands[1].shape) for node in products if node.form is Form.PLAIN)
        # Rows go through a phase's kernels a block at a time: few enough to stay in cache, unless the weights
        # cannot stay there, which makes it pay to use each of them for more rows.
        self.block = min(capacity or 256, 64 if weights <= _CACHED_WEIGHTS else 256)
        self.tile_width = tile_width(vectors, self.block)
        self.work_per_row = sum(map(_row_work, self.producer))
        self.work_per_step = 8 * sum(math.prod(variable.shape) for variable in graph.updates)

        self.split: dict[Kernel, Split] = {}
        self.phase: dict[Kernel, int] = {}
        overtaken = {kernel: self._reading_old_values(kernel) for kernel in self.kernels}
        earlier = {kernel: [*kernel.needs, *overtaken[kernel]] for kernel in self.kernels}
        for kernel in TopologicalSorter(earlier).static_order():
            self.split[kernel] = self._choose_split(kernel)
            after = [self.phase[need] + self._must_wait(kernel, need) for need in kernel.needs]
            self.phase[kernel] = max([0, *after, *(self.phase[reader] + 1 for reader in overtaken[kernel])])
        self.phases: list[list[Kernel]] = [[] for _ in range(max(self.phase.values()) + 1)]
        for kernel, phase in self.phase.items():
            self.phases[phase].append(kernel)

    def __str__(self) -> str:
        return "\n".join(
            f"phase {number}: {kernel.kind.name.lower()} by {self.split[kernel].by}: {kernel.nodes}"
            for number, kernels in enumerate(self.phases)
            for kernel in kernels
        )

    def stays_in_block(self, node: Node) -> bool:
        """Whether a batched value is made and used up while its block of rows goes through one phase."""
        kernels = [self.producer[node], *self.readers[node]]
        return all(
            self.split[kernel] == BY_BATCH and self.phase[kernel] == self.phase[kernels[0]] for kernel in kernels
        )

    def most_rows(self, kernel: Kernel) -> int:
        """The most rows of the batch that one call of the kernel meets."""
        return self.block if self.split[kernel] == BY_BATCH or self.capacity is None else self.capacity

    def _is_sharded(self, node: Node) -> bool:
        """A copy of the sum for each shard, or every row kept until the sum is taken: whichever is less memory."""
        if not self.shards or not self.capacity or not node.operands[0].batched:
            return False
        return self.shards * math.prod(node.shape) <= 2 * self.capacity * max(sum(node.shape), 1)

    def _reading_old_values(self, kernel: Kernel) -> list[Kernel]:
        return [other for variable, _ in kernel.updates for other in self.readers[variable] if other is not kernel]

    def _by_columns(self, width: int) -> Split:
        return Split("columns", width, self.tile_width)

    def _choose_split(self, kernel: Kernel) -> Split:
        (batched, shape), root = kernel.extent, kernel.root
        if kernel.kind is Kind.SHARD:
            return BY_BATCH
        if not batched:
            if not shape or kernel.reductions or not (kernel.stage or kernel.updates):
                return PRIVATE
            if len(shape) == 2 and shape[0] >= shape[1] and not self._is_wide(shape):
                return Split("rows", shape[0])
            return self._by_columns(shape[-1])
        if not shape or kernel.reductions or self.shards:
            return BY_BATCH
        if isinstance(root, Product) and kernel.kind is Kind.PRODUCT:
            return self._by_columns(shape[0]) if self._is_wide((*root.operands[0].shape, *shape)) else BY_BATCH
        # Staying with the columns of a batch-wide sum spares a wait, as in batch norm.
        latest = max(kernel.needs, key=lambda need: (self.phase[need], need.stage), default=None)
        columns = self._by_columns(shape[0])
        return columns if kernel.kind is Kind.ELEMENTWISE and latest and self.split[latest] == columns else BY_BATCH

    def _is_wide(self, matrix: tuple[int, ...]) -> bool:
        """Whether less passes between cores when each keeps some of the weights than when each keeps some rows."""
        if self.capacity is None or self.shards or matrix[1] < 4 * PANEL:
            return False
        return math.prod(matrix) > self.capacity * sum(matrix)

    def _must_wait(self, kernel: Kernel, need: Kernel) -> bool:
        """Whether a part of `kernel` reads what another part of `need` wrote."""
        ours, theirs = self.split[kernel], self.split[need]
        if theirs == PRIVATE:
            return False
        if ours != theirs:
            return True
        if ours == BY_BATCH or kernel.kind is not Kind.PRODUCT:
            return False
        root = kernel.root
        across = root.operands if ours.by == "rows" else () if isinstance(root, Reduce) else root.operands[:1]
        return any(self.producer.get(operand) is need for operand in across)


def _row_work(node: Node) -> int:
    """Roughly, in multiply-adds."""
    if isinstance(node, Product):
        return math.prod(round_up(size, 8) for size in (node.shape + node.operands[0].shape)[:2])
    return 8 * round_up(math.prod(node.shape), 8) if node.batched else 0
