"""Decides how each kernel is shared among threads, and cuts a step into phases between which they wait.

Work is divided into *parts*, one for each thread. Nothing here knows how many there will be, and no sum crosses
from one part to another, so results cannot depend on that number.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Literal

from ranvier.backends.native import image_blocks
from ranvier.backends.native.fusion import Kernel, Kind, fuse
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.narrow import Transpose
from ranvier.backends.native.targets import Vectors
from ranvier.backends.native.team import MOST_PARTS
from ranvier.backends.native.tiles import tile_width
from ranvier.backends.native.views import PANEL, round_up
from ranvier.backends.native.winograd import AtPoints, PatchConvolve
from ranvier.graph import Convolve, Form, Graph, Node, Product, Reduce, Scan, in_order

_ROWS_PER_SHARD = 128
_FEWEST_SHARDS, _MOST_SHARDS = 4, 16
_LEAST_SLICE, _MOST_SLICES = 256, 8
_LONG_PRODUCT = 1 << 19  # multiply-adds
_CACHED_WEIGHTS = 1 << 16  # floats that stay in a core's second-level cache beside a block of rows


@dataclass(frozen=True)
class Split:
    """A part takes rows or images of the batch, columns, rows of a matrix, or ids; or does it all for itself."""

    by: Literal["batch", "images", "columns", "rows", "ids", "nothing"]
    size: int = 0
    granule: int = PANEL


BY_BATCH, BY_IMAGE, PRIVATE = Split("batch"), Split("images", granule=1), Split("nothing")


class Plan:
    """`capacity` is the most rows in a batch, or None for a graph whose rows are independent and unlimited."""

    def __init__(self, graph: Graph, capacity: int | None, vectors: Vectors, woven: bool) -> None:
        self.woven = woven
        capacity = capacity or image_blocks.batch_for_prediction(graph)
        self.capacity, self.learns, self._vectors = capacity, bool(graph.updates), vectors
        shards = min((capacity or 0) // _ROWS_PER_SHARD, _MOST_SHARDS)
        self.shards = shards if shards >= _FEWEST_SHARDS else 0
        self.kernels = fuse(graph, self._kind_of_sum)
        self.shards_of = {BY_BATCH: self.shards, BY_IMAGE: self._image_shards()}
        self.producer = {node: kernel for kernel in self.kernels for node in kernel.results}
        self.steps = max((node.pixels for node in self.producer), default=1)  # room for a woven sequence
        self.readers: defaultdict[Node, list[Kernel]] = defaultdict(list)
        for kernel in self.kernels:
            for node in kernel.reads:
                self.readers[node].append(kernel)

        products = [node for node in self.producer if isinstance(node, Product) and not node.operands[0].grid]
        weights = sum(math.prod(each.shape) for each in {node.operands[1] for node in products if node.batched})
        # Rows go through a phase's kernels a block at a time: few enough to stay in cache, unless the weights
        # cannot stay there, which makes it pay to use each of them for more rows.
        self.block = min(capacity or 256, 64 if weights <= _CACHED_WEIGHTS else 256)
        self.tile_width = tile_width(vectors, self.block)
        self.work_per_row = sum(map(_row_work, self.producer))
        self.work_per_step = 8 * sum(math.prod(variable.shape) for variable in graph.updates)

        self.split: dict[Kernel, Split] = {}
        self.phase: dict[Kernel, int] = {}
        self.phases = self._schedule(prepares=any(isinstance(node, AtPoints) for node in self.producer))
        in_a_shard = (capacity or 1) // (self.shards_of[BY_IMAGE] or 1)
        if woven:
            self._image_blocks = [image_blocks.woven_block(self.kernels, in_a_shard)] * len(self.phases)
        else:
            self._image_blocks = [image_blocks.block_for(kernels, in_a_shard) for kernels in self.phases]
        # While the largest weight gradient computes, the next step's rows are on their way from memory.
        gradients = [] if self.shards else [node for node in products if node.form is Form.OUTER]
        self.prefetcher = self.producer[max(gradients, key=_row_work)] if gradients else None

    def _schedule(self, prepares: bool) -> list[list[Kernel]]:
        """Each kernel as early as it can run. But images wait for all weights, so as not to be kept meanwhile."""
        overtaken = {kernel: self._reading_old_values(kernel) for kernel in self.kernels}
        earlier = {kernel: [*kernel.needs, *overtaken[kernel]] for kernel in self.kernels}
        for kernel in TopologicalSorter(earlier).static_order():
            self.split[kernel] = self._choose_split(kernel)
            after = [self.phase[need] + self._must_wait(kernel, need) for need in kernel.needs]
            after += [self.phase[reader] + 1 for reader in overtaken[kernel]]
            self.phase[kernel] = max([int(prepares and kernel.works_on_images), *after])
        phases: list[list[Kernel]] = [[] for _ in range(max(self.phase.values()) + 1)]
        for kernel, phase in self.phase.items():
            phases[phase].append(kernel)
        return phases

    def _image_shards(self) -> int:
        """A woven block's rows lie in an order of their own, so there any sum depends on how the batch is cut."""
        sums = [
            each.kind is Kind.SHARD or (self.woven and self.learns) for each in self.kernels if each.works_on_images
        ]
        if not self.capacity or not any(sums):
            return 0
        return min(
            max(image_blocks.shards_wanted(self.capacity, self.woven), _FEWEST_SHARDS), _MOST_SHARDS, self.capacity
        )

    def __str__(self) -> str:
        return "\n".join(
            f"phase {number}: {kernel.kind.name.lower()} by {self.split[kernel].by}: {kernel.nodes}"
            for number, kernels in enumerate(self.phases)
            for kernel in kernels
        )

    def stays_in_block(self, node: Node) -> bool:
        """Whether a batched value is made and used up while its block of rows goes through one phase."""
        kernels = [self.producer[node], *self.readers[node]]
        places = {(self.split[kernel], self.phase[kernel]) for kernel in kernels}
        return len(places) == 1 and self.split[kernels[0]] in self.shards_of

    def most_rows(self, kernel: Kernel) -> int:
        """The most rows of the batch that one call of the kernel meets."""
        if self.split[kernel] == BY_IMAGE:
            return self._image_blocks[self.phase[kernel]]
        return self.block if self.split[kernel] == BY_BATCH or self.capacity is None else self.capacity

    @cached_property
    def smallest_block(self) -> int:
        return min(self.most_rows(kernel) for kernel in self.kernels)

    def crosses_cores(self, kernel: Kernel) -> bool:
        """Whether a product trades lines with other cores at each step, and is long enough to hide the wait."""
        if (
            kernel.works_on_images
            or kernel.kind is not Kind.PRODUCT
            or not isinstance(kernel.root, Product)
            or self.shards
            or not self.capacity
        ):
            return False
        return self.capacity >= 2 * PANEL and self.capacity * _row_work(kernel.root) >= _LONG_PRODUCT

    def most_parts(self) -> int:
        """More would have nothing to do."""
        by_batch = self.shards or (-(-self.capacity // PANEL) if self.capacity else MOST_PARTS)
        by_image = (self.shards_of[BY_IMAGE] or self.capacity or 1) * (BY_IMAGE in self.split.values())
        return max(by_batch, by_image, *(-(-split.size // split.granule) for split in self.split.values()))

    def tile_width_of(self, kernel: Kernel) -> int:
        """A result of one or two rows needs a wider tile to keep the processor busy."""
        split = self.split[kernel]
        batched, shape = kernel.extent
        if isinstance(kernel.root, Convolve) and kernel.kind is not Kind.TOTAL:
            return tile_width(self._vectors, PANEL)
        if batched and split == BY_IMAGE:
            return tile_width(
                self._vectors, self.most_rows(kernel) * (1 if isinstance(kernel.root, Scan) else kernel.root.pixels)
            )
        width = self.tile_width if batched else tile_width(self._vectors, shape[0] if len(shape) == 2 else 1)
        return math.gcd(width, split.granule) if split.by == "columns" and kernel.kind is Kind.PRODUCT else width

    def _kind_of_sum(self, node: Node) -> Kind:
        if node.operands[0].grid:
            return Kind.PRODUCT if node.batched else Kind.SHARD
        if not self.capacity or not node.operands[0].batched:
            return Kind.PRODUCT
        if node.batched:
            return Kind.SLICE if self._slices(node) else Kind.PRODUCT
        # A copy of the sum for each shard, or every row kept until the sum is taken: whichever is less memory.
        fits = self.shards * math.prod(node.shape) <= 2 * self.capacity * max(sum(node.shape), 1)
        return Kind.SHARD if self.shards and fits else Kind.PRODUCT

    def _slices(self, node: Node) -> Split | None:
        """How to cut the depth of a product that takes a wide input down to a few numbers.

        A core then keeps its own columns of the input, and its own rows of the weights, from reading to updating.
        """
        if not (isinstance(node, Product) and node.form is Form.PLAIN and self.learns) or self.shards:
            return None
        depth, width = node.operands[1].shape
        count = min(depth // max(_LEAST_SLICE, 2 * width), _MOST_SLICES)
        earlier = in_order(node.operands[:1]) if count > 1 else []
        if count < 2 or any(isinstance(each, Product | Reduce) or each.grid for each in earlier):
            return None
        return Split("columns", depth, round_up(-(-depth // (1 << count.bit_length() - 1)), PANEL))

    def _slices_of_reader(self, nodes: Iterable[Node]) -> Split | None:
        readers = (reader for node in nodes for reader in self.readers[node] if reader.kind is Kind.SLICE)
        return next((self._slices(reader.root) for reader in readers), None)

    def _reading_old_values(self, kernel: Kernel) -> list[Kernel]:
        return [other for variable, _ in kernel.updates for other in self.readers[variable] if other is not kernel]

    def _choose_split(self, kernel: Kernel) -> Split:
        (batched, shape), root = kernel.extent, kernel.root
        if kernel.works_on_images:
            return BY_IMAGE
        if kernel.kind is Kind.SHARD:
            return BY_BATCH
        if not batched:
            return self._split_without_batch(kernel)
        if not shape or kernel.reductions or self.shards:
            return BY_BATCH
        match kernel.kind:
            case Kind.GATHER:
                return self._slices_of_reader(kernel.nodes) or BY_BATCH
            case Kind.SLICE:
                return self._slices(root) or BY_BATCH
            case Kind.PRODUCT if self._is_wide((*root.operands[0].shape, *shape)):
                return Split("columns", shape[0], self.tile_width)
            case Kind.ELEMENTWISE:
                return self._followed(kernel) or BY_BATCH
        return BY_BATCH

    def _split_without_batch(self, kernel: Kernel) -> Split:
        shape = kernel.extent[1]
        if kernel.kind is Kind.SPREAD:
            return Split("ids")
        if isinstance(kernel.root, AtPoints):
            return Split("columns", shape[1])
        if not shape or kernel.reductions or isinstance(kernel.root, Transpose) or not (kernel.stage or kernel.updates):
            return PRIVATE
        if len(shape) == 1:
            return self._followed(kernel) or Split("columns", shape[0], tile_width(self._vectors, 1))
        if slices := self._slices_of_reader(kernel.root.operands[:1]):
            return replace(slices, by="rows")
        if shape[0] >= shape[1] and not self._is_wide(shape):
            return Split("rows", shape[0])
        return Split("columns", shape[1], tile_width(self._vectors, shape[0]))

    def _followed(self, kernel: Kernel) -> Split | None:
        """The columns of the last kernel that this one needs. Keeping to them spares a wait, as in batch norm."""
        if not kernel.needs:
            return None
        split = self.split[max(kernel.needs, key=lambda need: (self.phase[need], need.stage))]
        return split if split.by == "columns" and (split.size,) == kernel.extent[1] else None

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
        if ours in self.shards_of or kernel.kind is not Kind.PRODUCT:
            return False
        root = kernel.root
        across = root.operands if ours.by == "rows" else () if isinstance(root, Reduce) else root.operands[:1]
        return any(self.producer.get(operand) is need for operand in across)


def _row_work(node: Node) -> int:
    """Roughly, in multiply-adds."""
    if isinstance(node, PatchConvolve):
        return node.patches.work()
    if isinstance(node, Convolve):
        weights = node if node.form is Form.OUTER else node.operands[1]
        return math.prod(Geometry.of(node).places) * weights.shape[0] * round_up(weights.shape[1], 8)
    if isinstance(node, Product):
        sizes = (node.shape[-1], node.operands[0].shape[-1]) if node.batched else node.shape
        return node.operands[0].pixels * math.prod(round_up(size, 8) for size in sizes)
    if isinstance(node, Scan):
        return math.prod(node.shape) * (len(node.matrices) * node.shape[-1] + 8 * len(node.formula.steps))
    return 8 * round_up(math.prod(node.shape), 8) if node.batched else 0
