"""Writes the function that runs many steps of a plan."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ranvier.backends.native import along_time, jit, kernels, loops, randomness, scattering, team, tiles
from ranvier.backends.native.arena import FAULT_OFFSET, Arena, Buffer
from ranvier.backends.native.arguments import Arguments, Signature
from ranvier.backends.native.code import Code
from ranvier.backends.native.fusion import Kernel, Kind
from ranvier.backends.native.narrow import Transpose
from ranvier.backends.native.plan import BY_BATCH, BY_IMAGE, PRIVATE, Plan, Split
from ranvier.backends.native.sources import Lookahead, RowReader
from ranvier.backends.native.targets import Target
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.turn import Block, Turn
from ranvier.backends.native.values import Flag, Index, Int, Pointer
from ranvier.backends.native.views import PANEL, Axis, View
from ranvier.backends.native.winograd import AtPoints
from ranvier.graph import Input, Node, Position, Random, Scatter, Setting, Variable

_PREFETCH_ROWS = 32


def emit(plan: Plan, arena: Arena, signature: Signature, target: Target) -> str:
    """The function returns whether an input held NaN or infinity."""
    code, architecture = Code(target), target.architecture
    with code.entry(jit.ENTRY) as (arguments, thread):
        callers_mode, our_mode = code.allocate(8), code.allocate(8)
        code.do(architecture.save_float_mode.format(word=callers_mode))
        code.store_int(our_mode, architecture.flush_subnormals)
        code.do(architecture.load_float_mode.format(word=our_mode))

        def work(turn: Int, part: Int) -> None:
            _Writer(Arguments(code, arguments, signature), plan, arena, turn, part).emit()

        given = Arguments(code, arguments, signature)
        memory, batch_size = given.pointer("arena"), given.int("batch_size")
        turns = (given.int("rows") + batch_size - 1) // batch_size * len(plan.phases)
        threads, yield_core = given.int("parts"), given.pointer("yield_core")
        team.share_turns(code, memory, thread, threads, plan.most_parts(), turns, yield_core, code.routine(work, 2))
        code.do(architecture.load_float_mode.format(word=callers_mode))
        code.finish(code.load_int(code.advance(memory, FAULT_OFFSET)))
    return code.text()


class _Writer(Turn):
    """Calls the kernels of a turn."""

    def emit(self) -> None:
        for number, phase in enumerate(self.plan.phases):
            splits = self.plan.split
            whole = [kernel for kernel in phase if splits[kernel] not in (BY_BATCH, BY_IMAGE)]
            with self.code.when(self.code.equal(self.phase, number)):
                for kernel in sorted(whole, key=lambda kernel: splits[kernel] != PRIVATE):
                    self._call(kernel, Block(0, self.rows))
                for split in (BY_BATCH, BY_IMAGE):
                    if chosen := [kernel for kernel in phase if splits[kernel] == split]:
                        self._in_blocks(chosen, split)

    def _in_blocks(self, chosen: list[Kernel], split: Split) -> None:
        size = self.plan.most_rows(chosen[0])
        for block in self.blocks(split, size):
            woven = self.weave(block, size) if split == BY_IMAGE and self.plan.woven else None
            for kernel in chosen:
                self._call(kernel, replace(block, woven=woven))

    def _scatter(self, call: kernels.Call, node: Scatter) -> None:
        def is_ours(entry: Index) -> Flag:
            return self.code.equal(entry // 2 % self.parts, self.part)  # processors fetch lines in pairs

        is_read = any(result in self.arena.values for result in call.kernel.results)
        only_used = not is_read and scattering.leaves_the_rest(call.kernel)
        slots = self.code.advance(self.scratch, self.arena.slots[node])
        scattering.scatter(call, node, slots, partial(self.rows_in_use, node.operands[0]), is_ours, only_used)

    def _output_at(self, kernel: Kernel, block: Block, position: Index) -> Pointer:
        """A batched output has an entry for each row. Any other has one for each step."""
        code, root, array = self.code, kernel.root, self.given.output(kernel.output_name)
        entry = self.done + block.first + position if root.batched else self.step
        if root.grid and self.given.signature.ragged:
            start = code.load_int(code.advance(self.given.pointer("output starts"), entry, "i64"))
            return code.advance(array, start * root.shape[-1])
        return code.advance(array, entry * math.prod(root.shape))

    def _buffer(self, buffer: Buffer) -> View:
        origin = self.code.advance(self.scratch if buffer.in_part else self.memory, buffer.offset)
        return View.of(self.code, origin, buffer.layout)

    def _view(self, node: Node, block: Block) -> View:
        if isinstance(node, Variable):
            return self.given.variable(node)
        if isinstance(node, Setting):
            names = self.given.signature.settings
            origin = self.code.advance(self.given.pointer("settings"), self.step * len(names) + names.index(node.name))
            return View(self.code, origin, Axis(0), Axis(0))
        buffer = self.arena.values[node]
        view = self._buffer(buffer)
        return view.starting_at(block.first * node.pixels) if node.batched and not buffer.in_part else view

    def _prepare(self, kernel: Kernel, block: Block) -> kernels.Call:
        (batched, shape), split, plan = kernel.extent, self.plan.split[kernel], self.plan
        batch = Span(0, block.count, plan.most_rows(kernel))
        rows = self.span(split) if split.by == "rows" else Span.of(shape[0] if len(shape) == 2 else 1)
        is_cut = split.by == "columns" and kernel.kind is not Kind.SLICE
        columns = self.span(split) if is_cut else Span.of(shape[-1] if shape else 1)
        if batched:
            pixels = math.prod(shape[:-1])
            rows = Span(0, block.woven.total if block.woven and shape[1:] else batch.stop * pixels, batch.most * pixels)
        room = [
            self.code.advance(self.scratch, at) for at in (0, self.arena.transposed_offset, self.arena.canvas_offset)
        ]
        width, crosses_cores = plan.tile_width_of(kernel), plan.crosses_cores(kernel)
        call = kernels.Call(
            self.code,
            kernel,
            batch,
            block.first,
            rows,
            columns,
            width,
            room[0],
            room[1],
            room[2],
            crosses_cores,
            block.woven,
        )
        for node in kernel.reads:
            if isinstance(node, Random):
                stream = randomness.mix(self.given.int("seed"), node.stream)
                call.keys[node] = randomness.mix(stream, self.given.int("first_step") + self.step)
            elif not isinstance(node, Position):
                call.views[node] = self._view(node, block)
        for node in kernel.results:
            call.destinations[node] = [self._view(node, block)] if node in self.arena.values else []
        for variable, node in kernel.updates:
            call.destinations[node].append(call.views.get(variable) or self.given.variable(variable))
        return call

    def _reader(self, node: Input, block: Block) -> RowReader:
        code, source, ahead = self.code, self.given.source(node.name), None
        if source.order and source.format.packed and (node.grid or not self.plan.prefetcher):
            rows = block.count if node.grid else _PREFETCH_ROWS
            ahead = code.select(code.less(self.left, block.first + block.count + rows), 0, rows)
        fault = None if node.may_be_missing else code.advance(self.memory, FAULT_OFFSET)
        return RowReader(source, self.done + block.first, ahead, fault)

    def _lookaheads(self, host: kernels.Call) -> Iterator[Lookahead]:
        """What `host` prefetches of the rows that this part will gather in the next step.

        A sliced input is so wide that memory needs both of its products' time to deliver it.
        """
        plan, is_slice = self.plan, host.kernel.kind is Kind.SLICE
        turns = tiles.count_tiles(self.code.target.vectors, host.rows.most, host.columns.most, host.tile_width)
        turns *= plan.split[host.kernel].size // tiles.UNROLL if is_slice else 1
        for kernel in plan.kernels if is_slice or host.kernel is plan.prefetcher else ():
            node, split = kernel.root, plan.split[kernel]
            if (
                kernel.kind is not Kind.GATHER
                or not isinstance(node, Input)
                or node.grid
                or (is_slice and split == BY_BATCH)
            ):
                continue
            if split == BY_BATCH:
                rows, columns, share = self.share(self.rows, PANEL), Span.of(math.prod(node.shape)), 1.0
            else:
                cut, columns = self.rows * 3 // 8, self.span(split)
                rows, share = ((0, cut), 3 / 8) if is_slice else ((cut, self.rows), 5 / 8)
            start, stop = (self.done + self.batch_size + end for end in rows)
            if (source := self.given.source(node.name)).format.packed:
                positions = start, self.code.minimum(stop, self.done + self.left)
                yield Lookahead(source, positions, columns, share * host.batch.most / turns)

    def _pieces(self, node: Node, block: Block) -> Callable[[Index], View]:
        buffer = self.arena.pieces[node]
        first = self._buffer(buffer).starting_at(block.first if node.batched else 0)
        return lambda number: replace(first, origin=self.code.advance(first.origin, number * buffer.layout.size))

    def _call(self, kernel: Kernel, block: Block) -> None:
        """Addresses are worked out here, outside the routine, so that like kernels have the same text."""
        code, root, split, call = self.code, kernel.root, self.plan.split[kernel], self._prepare(kernel, block)
        wanted = "true"
        match kernel.kind:
            case Kind.GATHER if isinstance(root, Input) and root.grid:
                write = partial(along_time.gather, call, self._reader(root, block))
            case Kind.GATHER if isinstance(root, Input):
                granule = split.granule if split.by == "columns" else call.columns.most
                write = partial(kernels.gather, call, self._reader(root, block), granule)
            case Kind.ELEMENTWISE:
                write = partial(kernels.elementwise, call)
            case Kind.PRODUCT:
                write = partial(kernels.multiply, call, list(self._lookaheads(call)))
            case Kind.SPREAD if isinstance(root, Scatter):
                write = partial(self._scatter, call, root)
            case Kind.PICK | Kind.SPREAD:
                write = partial(loops.write, call)
                if isinstance(root, AtPoints | Transpose) and not self.plan.learns:
                    # Each part transposes its own, and an earlier call may have had fewer parts.
                    is_prepared = self.given.int("is_prepared") if isinstance(root, AtPoints) else 0
                    wanted = code.equal(self.step + is_prepared, 0)
            case Kind.SHARD:
                write = partial(loops.add_to_shard, call, self._pieces(root, block)(block.shard), block.starts_shard)
            case Kind.SLICE:
                write = partial(
                    kernels.multiply_slices,
                    call,
                    self._pieces(root, block),
                    self.span(split),
                    split.granule,
                    list(self._lookaheads(call)),
                )
            case Kind.TOTAL:
                shared = BY_IMAGE if root.operands[0].grid else BY_BATCH
                count = self.arena.pieces[root].copies if root.batched else self.shards(shared)
                write = partial(kernels.add_pieces, call, self._pieces(root, block), count)
            case _ if root.grid:
                write = partial(along_time.write_output, call, partial(self._output_at, kernel, block))
            case _:
                write = partial(kernels.write_output, call, self._output_at(kernel, block, 0))
                wanted = wanted if root.batched else code.equal(self.part, 0)
        with code.when(wanted):
            code.routine(write)()
