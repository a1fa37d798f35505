"""Gives every intermediate value its place in one block of memory, before the first step."""

from dataclasses import dataclass

from ranvier.backends.native.fusion import Kind
from ranvier.backends.native.plan import PRIVATE, Plan
from ranvier.backends.native.team import SIGNAL_FLOATS
from ranvier.backends.native.tiles import PARKED_ROWS
from ranvier.backends.native.views import PANEL, Layout, round_up
from ranvier.graph import Form, Node, Product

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
            if not plan.readers[node]:
                continue
            if not node.batched:
                self.values[node] = self._take(Layout.of(node.shape), plan.split[kernel] == PRIVATE)
            elif plan.stays_in_block(node):
                self.values[node] = self._take(Layout.of(node.shape, plan.block), in_part=True)
            elif plan.capacity is not None:
                self.values[node] = self._take(Layout.of(node.shape, plan.capacity), in_part=False)
            else:
                raise ValueError(f"{node} outlives its rows, so the graph needs a batch size.")
        for kernel in plan.kernels:
            root, split = kernel.root, plan.split[kernel]
            if kernel.kind is Kind.SHARD:
                self.pieces[root] = self._take(Layout.of(root.shape), False, plan.shards)
            elif kernel.kind is Kind.SLICE:
                self.pieces[root] = self._take(
                    Layout.of(root.shape, plan.capacity), False, -(-split.size // split.granule)
                )

        transposed = [
            round_up(node.operands[0].shape[0], PANEL) * plan.tile_width
            for node in plan.producer
            if isinstance(node, Product) and node.form is Form.TRANSPOSED
        ]
        self.transposed_offset = self.part_size
        self.part_size = round_up(self.part_size + max(transposed, default=0), 2 * PANEL)
        self.shared_size = round_up(self.shared_size, 2 * PANEL)

    def _take(self, layout: Layout, in_part: bool, copies: int = 1) -> Buffer:
        buffer = Buffer(self.part_size if in_part else self.shared_size, layout, in_part, copies)
        if in_part:
            self.part_size += layout.size * copies
        else:
            self.shared_size += layout.size * copies
        return buffer

    def size(self, parts: int) -> int:
        return self.shared_size + parts * self.part_size
