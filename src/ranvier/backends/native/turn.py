"""One part of one phase of one step: which rows, columns and blocks fall to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ranvier.backends.native.arena import Arena
from ranvier.backends.native.arguments import Arguments
from ranvier.backends.native.plan import BY_IMAGE, Plan, Split
from ranvier.backends.native.sources import row_number
from ranvier.backends.native.steps import Woven
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Flag, Index, Int
from ranvier.graph import Node


@dataclass(frozen=True)
class Block:
    """The rows of the batch that a kernel is called on."""

    first: Index
    count: Index
    shard: Index = 0
    starts_shard: Flag = "true"
    woven: Woven | None = None


class Turn:
    def __init__(self, given: Arguments, plan: Plan, arena: Arena, turn: Int, part: Index) -> None:
        self.given, self.plan, self.arena, self.part = given, plan, arena, part
        self.code = code = given.code
        self.step, self.phase = turn // len(plan.phases), turn % len(plan.phases)
        self.parts, self.batch_size = code.minimum(given.int("parts"), plan.most_parts()), given.int("batch_size")
        self.done = self.step * self.batch_size
        self.left = given.int("rows") - self.done
        self.rows = code.minimum(self.batch_size, self.left)
        self.memory = given.pointer("arena")
        self.scratch = code.advance(self.memory, part * arena.part_size + arena.shared_size)

    def share(self, count: Index, granule: int) -> tuple[Index, Index]:
        return self._piece(count, granule, self.part, self.parts)

    def _piece(self, count: Index, granule: int, number: Index, pieces: Index) -> tuple[Index, Index]:
        """Its start and stop in range(count). The first pieces get the odd granules."""
        granules = (count + (granule - 1)) // granule
        start, stop = ((pieces + (number + end) * granules - 1) // pieces * granule for end in (0, 1))
        return start, self.code.minimum(stop, count)

    def shards(self, split: Split) -> Index:
        """How many this batch has."""
        return self.code.minimum((self.rows + (split.granule - 1)) // split.granule, self.plan.shards_of[split])

    def blocks(self, split: Split, size: int, shards: tuple[Index, Index] | None = None) -> Iterator[Block]:
        """This part's, or those of the given range of shards."""
        code, is_sharded = self.code, self.plan.shards_of[split]
        for shard in code.range(*(shards or self.share(self.shards(split), 1))) if is_sharded else [0]:
            piece = (shard, self.shards(split)) if is_sharded else (self.part, self.parts)
            start, stop = self._piece(self.rows, split.granule, *piece)
            for first in code.range(start, stop, size):
                count = 1 if size == 1 and split == BY_IMAGE else code.minimum(stop - first, size)
                yield Block(first, count, shard, code.equal(first, start))

    def weave(self, block: Block, size: int) -> Woven:
        code, given, ragged = self.code, self.given, self.given.signature.ragged
        steps = self.plan.steps

        def length_at(position: Index) -> Index:
            if not ragged:
                return steps
            row = row_number(code, given.order(), self.done + block.first + position)
            return code.minimum(code.load_int(code.advance(given.pointer("lengths"), row, "i64")), steps)

        woven = Woven(code, code.advance(self.scratch, self.arena.steps_offset), block.count, size)
        code.routine(partial(woven.write, length_at))()
        return woven

    def rows_in_use(self, node: Node) -> Iterator[Index]:
        """Of the whole batch."""
        if not (node.grid and self.plan.woven):
            yield from self.code.range(0, self.rows * node.pixels)
            return
        size = self.plan.most_rows(self.plan.producer[node])
        for block in self.blocks(BY_IMAGE, size, (0, self.shards(BY_IMAGE))):
            first = block.first * node.pixels
            yield from self.code.range(first, first + self.weave(block, size).total)

    def span(self, split: Split) -> Span:
        return Span(*self.share(split.size, split.granule), split.size)
