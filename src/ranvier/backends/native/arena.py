"""Gives every intermediate value its place in one block of memory, before the first step."""

import math
from dataclasses import dataclass

from ranvier.backends.native import scanning, scattering
from ranvier.backends.native.fusion import Kernel, Kind
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.plan import PRIVATE, Plan
from ranvier.backends.native.steps import Woven
from ranvier.backends.native.team import SIGNAL_FLOATS
from ranvier.backends.native.tiles import PARKED_ROWS
from ranvier.backends.native.views import PANEL, Layout, round_up
from ranvier.backends.native.weaving import Unfold
from ranvier.backends.native.winograd import AtPoints, PatchConvolve
from ranvier.graph import Convolve, Cut, Form, Join, Node, Product, Reshape, Scan, Scatter, Windowed

FAULT_OFFSET = SIGNAL_FLOATS  # a word that is set when an input is not finite


@dataclass(frozen=True)
class Buffer:
    offset: int
    layout: Layout
    in_part: bool  # one for each part, or one for all
    copies: int


class Arena:
    """The threads' signals, the fault word, the values that parts share, and then each part's scratch.

    A part's scratch starts with the parking for its tiles, and ends with room that any one kernel may use.
    """

    def __init__(self, plan: Plan) -> None:
        self.shared_size = FAULT_OFFSET + 2 * PANEL
        self.part_size = PARKED_ROWS * max(map(plan.tile_width_of, plan.kernels))
        self.values: dict[Node, Buffer] = {}
        self.pieces: dict[Node, Buffer] = {}  # of sums that are taken by shards or slices
        self.slots: dict[Node, int] = {}  # where each Scatter's start, in a part's scratch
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
            elif isinstance(root, Scatter):
                self.slots[root] = self.part_size
                self.part_size += sum(scattering.room(root, plan.most_rows(kernel)))
        self.steps_offset = self.part_size
        if plan.woven:
            self.part_size += Woven.size(max(map(plan.most_rows, plan.kernels)), plan.steps)
        self.part_size = self._place_maps(plan, self.part_size, in_part=True)
        self.shared_size = round_up(self._place_maps(plan, self.shared_size, in_part=False), 2 * PANEL)

        transposed = max(_transposed_size(kernel, plan.tile_width_of(kernel)) for kernel in plan.kernels)
        canvas = max(_canvas_size(kernel, plan.most_rows(kernel)) for kernel in plan.kernels)
        self.transposed_offset, self.canvas_offset = self.part_size, self.part_size + transposed
        self.part_size = round_up(self.canvas_offset + canvas, 2 * PANEL)

    def _place_maps(self, plan: Plan, start: int, in_part: bool) -> int:
        """Feature maps are large, so each takes the first gap among those still in use. Gives where they end.

        A part runs its kernels in turn, but between parts only the order of phases is certain.
        """
        in_turn = [kernel for phase in plan.phases for kernel in phase]
        clock = {kernel: turn for turn, kernel in enumerate(in_turn)} if in_part else plan.phase
        taken: list[tuple[int, int, int]] = []  # each one's start, its end, and when it is last read
        for kernel in in_turn:
            for node in kernel.results:
                if not (node.grid and plan.readers[node]) or plan.stays_in_block(node) != in_part:
                    continue
                layout, offset = Layout.of(node.shape, plan.most_rows(kernel) if in_part else plan.capacity), start
                for begin, end, last_read in sorted(taken):
                    if last_read >= clock[kernel] and offset + layout.size > begin:
                        offset = max(offset, end)
                self.values[node] = Buffer(offset, layout, in_part, 1)
                taken.append((offset, offset + layout.size, max(clock[reader] for reader in plan.readers[node])))
        return max((end for _, end, _ in taken), default=start)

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


def _canvas_size(kernel: Kernel, rows: int) -> int:
    match None if kernel.kind in (Kind.OUTPUT, Kind.TOTAL) else kernel.root:
        case PatchConvolve() as node:
            return sum(layout.size for layout in node.patches.room(rows, node.form))
        case Windowed() as node:
            return Geometry.of(node).canvas_layout(rows).size
        case Scan() as node:
            return sum(layout.size for layout in scanning.room(node, rows))
        case Unfold() as node:
            return (node.pixels + node.window.size[0]) * min(each.shape[-1] for each in (node, *node.operands)) + PANEL
        case Reshape() | Join() | Cut() as node:
            return rows * sum(math.prod(operand.shape) for operand in node.operands) + 2 * PANEL
    return 0
