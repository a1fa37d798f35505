"""Gives every intermediate value its place in one block of memory, before the first step."""

import math
from dataclasses import dataclass

from ranvier.backends.native.fusion import Kernel, Kind
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.plan import PRIVATE, Plan
from ranvier.backends.native.team import SIGNAL_FLOATS
from ranvier.backends.native.tiles import PARKED_ROWS
from ranvier.backends.native.views import PANEL, Layout, round_up
from ranvier.backends.native.winograd import AtPoints, PatchConvolve
from ranvier.graph import Convolve, Form, Node, Product, Reshape, Windowed

FAULT_OFFSET = SIGNAL_FLOATS  # a word that is set when an input is not finite


@dataclass(frozen=True)
class Buffer:
    offset: int
    layout: Layout
    in_part: bool  # one for each part, or one for all
    copies: int


class Arena:
    """The threads' signals, the fault word, the values that parts share, and then each part's scratch.

    A part's scratch starts with the parking for its tiles.
    """

    def __init__(self, plan: Plan) -> None:
        self.shared_size = FAULT_OFFSET + 2 * PANEL
        self.part_size = PARKED_ROWS * max(map(plan.tile_width_of, plan.kernels))
        self.values: dict[Node, Buffer] = {}
        self.pieces: dict[Node, Buffer] = {}  # of sums that are taken by shards or slices
        for node, kernel in plan.producer.items():
            if not plan.readers[node] or node.grid:
                continue
            if not node.batched:
                self.values[node] = self._take(Layout.of(node.shape), plan.split[kernel] == PRIVATE)
            elif plan.stays_in_block(node):
                self.values[node] = self._take(Layout.of(node.shape, plan.most_rows(kernel)), in_part=True)
            elif plan.capacity is not None:
                self.values[node] = self._take(Layout.of(node.shape, plan.capacity), in_part=False)
            else:
                raise ValueError(f"{node} outlives its rows, so the graph needs a batch size.")
        for kernel in plan.kernels:
            root, split = kernel.root, plan.split[kernel]
            if kernel.kind is Kind.SHARD:
                self.pieces[root] = self._take(Layout.of(root.shape), False, plan.shards_of[split])
            elif kernel.kind is Kind.SLICE:
                self.pieces[root] = self._take(
                    Layout.of(root.shape, plan.capacity), False, -(-split.size // split.granule)
                )
        self._place_maps(plan)

        self.transposed_offset = self.part_size
        self.canvas_offset = self.part_size + max(
            _transposed_size(kernel, plan.tile_width_of(kernel)) for kernel in plan.kernels
        )
        canvas = max(_canvas_size(kernel, plan.most_rows(kernel)) for kernel in plan.kernels)
        self.part_size = round_up(self.canvas_offset + canvas, 2 * PANEL)
        self.shared_size = round_up(self.shared_size, 2 * PANEL)

    def _place_maps(self, plan: Plan) -> None:
        """Feature maps are large, so each takes the first gap among those that are in use at the same time."""
        turns = {kernel: turn for turn, kernel in enumerate(kernel for phase in plan.phases for kernel in phase)}
        starts = {True: self.part_size, False: self.shared_size}
        placed: list[tuple[Buffer, int, int]] = []
        for node in sorted((node for node in plan.producer if node.grid), key=lambda node: turns[plan.producer[node]]):
            if not plan.readers[node]:
                continue
            kernel, in_part = plan.producer[node], plan.stays_in_block(node)
            clock = turns if in_part else plan.phase
            born, dies = clock[kernel], max(clock[reader] for reader in plan.readers[node])
            layout, offset = (
                Layout.of(node.shape, plan.most_rows(kernel) if in_part else plan.capacity),
                starts[in_part],
            )
            alive = [other for other, _, until in placed if other.in_part == in_part and until >= born]
            for other in sorted(alive, key=lambda other: other.offset):
                if offset + layout.size > other.offset:
                    offset = max(offset, other.offset + other.layout.size)
            self.values[node] = Buffer(offset, layout, in_part, 1)
            placed.append((self.values[node], born, dies))
            if in_part:
                self.part_size = max(self.part_size, offset + layout.size)
            else:
                self.shared_size = max(self.shared_size, offset + layout.size)

    def _take(self, layout: Layout, in_part: bool, copies: int = 1) -> Buffer:
        buffer = Buffer(self.part_size if in_part else self.shared_size, layout, in_part, copies)
        if in_part:
            self.part_size += layout.size * copies
        else:
            self.shared_size += layout.size * copies
        return buffer

    def size(self, parts: int) -> int:
        return self.shared_size + parts * self.part_size


def _transposed_size(kernel: Kernel, tile_width: int) -> int:
    root = kernel.root
    if isinstance(root, AtPoints):
        return math.prod(root.patches.geometry.window.size) * round_up(root.patches.filters, PANEL) * PANEL
    is_transposed = isinstance(root, Product | Convolve) and root.form is Form.TRANSPOSED
    return round_up(root.operands[0].shape[-1], PANEL) * tile_width if is_transposed else 0


def _canvas_size(kernel: Kernel, images: int) -> int:
    if not kernel.works_on_images or kernel.kind is Kind.OUTPUT:
        return 0
    if isinstance(kernel.root, PatchConvolve):
        return sum(layout.size for layout in kernel.root.patches.room(images))
    if isinstance(kernel.root, Windowed):
        return Geometry.of(kernel.root).canvas_layout(images).size
    return images * math.prod(kernel.root.shape) + PANEL if isinstance(kernel.root, Reshape) else 0
