"""Writes the function that runs many steps of a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ranvier.backends.native import jit, kernels, randomness, team
from ranvier.backends.native.arena import FAULT_OFFSET, Arena, Buffer
from ranvier.backends.native.code import Code
from ranvier.backends.native.fusion import Kernel, Kind
from ranvier.backends.native.plan import BY_BATCH, PRIVATE, Plan
from ranvier.backends.native.sources import Format, Source
from ranvier.backends.native.store import place
from ranvier.backends.native.targets import Target
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Flag, Index, Int, Pointer
from ranvier.backends.native.views import PANEL, Axis, Layout, View
from ranvier.graph import Input, Node, Position, Random, Setting, Shape, Variable

# The 64-bit words that the function takes. Each store's address follows; then each input's address, row stride and
# column stride; then each output's address.
HEADER = ("arena", "parts", "count", "batch_size", "order", "first_step", "seed", "settings", "yield_core")


@dataclass(frozen=True)
class Signature:
    stores: Sequence[Mapping[str, Shape]]
    inputs: Mapping[str, Format]
    outputs: Sequence[str]
    settings: Sequence[str]  # the columns of a float32 table that has a row for each step
    ordered: bool  # whether rows are picked through an array of indices


def emit(plan: Plan, arena: Arena, signature: Signature, target: Target) -> str:
    """The function returns whether an input held NaN or infinity."""
    code, architecture = Code(target), target.architecture
    with code.entry(jit.ENTRY) as (arguments, thread):
        callers_mode, our_mode = code.allocate(8), code.allocate(8)
        code.do(architecture.save_float_mode.format(word=callers_mode))
        code.store_int(our_mode, architecture.flush_subnormals)
        code.do(architecture.load_float_mode.format(word=our_mode))

        def work(turn: Int, part: Index) -> None:
            with code.subroutine():
                _Turn(_Arguments(code, arguments, signature), plan, arena, turn, part).emit()

        given = _Arguments(code, arguments, signature)
        memory, batch_size = given.pointer("arena"), given.int("batch_size")
        turns = (given.int("count") + batch_size - 1) // batch_size * len(plan.phases)
        team.share_turns(code, memory, thread, given.int("parts"), turns, given.pointer("yield_core"), work)
        code.do(architecture.load_float_mode.format(word=callers_mode))
        code.finish(code.load_int(code.advance(memory, FAULT_OFFSET)))
    return code.text()


class _Arguments:
    def __init__(self, code: Code, origin: Pointer, signature: Signature) -> None:
        self.code, self._origin, self.signature = code, origin, signature
        words = [
            *HEADER,
            *(("store", number) for number in range(len(signature.stores))),
            *((field, name) for name in signature.inputs for field in ("input", "row stride", "column stride")),
            *(("output", name) for name in signature.outputs),
        ]
        self._words = {word: position for position, word in enumerate(words)}
        self._variables = {
            name: (number, offset)
            for number, shapes in enumerate(signature.stores)
            for name, offset in place(shapes)[0].items()
        }

    def int(self, word: object) -> Int:
        return self.code.load_int(self.code.advance(self._origin, self._words[word], "i64"))

    def pointer(self, word: object) -> Pointer:
        return self.code.load_pointer(self.code.advance(self._origin, self._words[word], "i64"))

    def variable(self, variable: Variable) -> View:
        (store, offset), layout = self._variables[variable.name], Layout.of(variable.shape)
        if self.signature.stores[store][variable.name] != variable.shape:
            raise ValueError(f"{variable} is stored with another shape.")
        return View(self.code, self.code.advance(self.pointer(("store", store)), offset), layout.rows, layout.columns)

    def source(self, name: str) -> Source:
        form = self.signature.inputs[name]
        column_stride = form.dtype.itemsize if form.packed else self.int(("column stride", name))
        return Source(self.code, form, self.pointer(("input", name)), self.int(("row stride", name)), column_stride)


@dataclass(frozen=True)
class _Block:
    """The rows of the batch that a kernel is called on."""

    first: Index
    count: Index
    shard: Index = 0
    starts_shard: Flag = "true"


class _Turn:
    """One part of one phase of one step."""

    def __init__(self, given: _Arguments, plan: Plan, arena: Arena, turn: Int, part: Index) -> None:
        self.given, self.plan, self.arena, self.part = given, plan, arena, part
        self.code = code = given.code
        self.step, self.phase = turn // len(plan.phases), turn % len(plan.phases)
        self.parts, self.batch_size = given.int("parts"), given.int("batch_size")
        self.done = self.step * self.batch_size
        self.left = given.int("count") - self.done
        self.rows = code.minimum(self.batch_size, self.left)
        self.memory = given.pointer("arena")
        self.scratch = code.advance(self.memory, part * arena.part_size + arena.shared_size)
        if plan.shards:
            self.shard_rows = (self.rows + (plan.shards * PANEL - 1)) // (plan.shards * PANEL) * PANEL
            self.shards = (self.rows + self.shard_rows - 1) // self.shard_rows

    def emit(self) -> None:
        for number, phase in enumerate(self.plan.phases):
            by_batch = [kernel for kernel in phase if self.plan.split[kernel] == BY_BATCH]
            private = [kernel for kernel in phase if self.plan.split[kernel] == PRIVATE]
            with self.code.when(self.code.equal(self.phase, number)):
                for kernel in [*private, *(kernel for kernel in phase if kernel not in by_batch + private)]:
                    self._call(kernel, _Block(0, self.rows))
                if by_batch:
                    self._in_blocks(by_batch)

    def _share(self, count: Index, granule: int) -> tuple[Index, Index]:
        """This part's start and stop in range(count). The first parts get the odd granules."""
        granules = (count + (granule - 1)) // granule
        start, stop = ((self.parts + (self.part + end) * granules - 1) // self.parts * granule for end in (0, 1))
        return start, self.code.minimum(stop, count)

    def _in_blocks(self, by_batch: list[Kernel]) -> None:
        code, plan = self.code, self.plan
        for shard in code.range(*self._share(self.shards, 1)) if plan.shards else [0]:
            if plan.shards:
                start = shard * self.shard_rows
                stop = code.minimum(start + self.shard_rows, self.rows)
            else:
                start, stop = self._share(self.rows, PANEL)
            for first in code.range(start, stop, plan.block):
                block = _Block(first, code.minimum(stop - first, plan.block), shard, code.equal(first, start))
                for kernel in by_batch:
                    self._call(kernel, block)

    def _buffer(self, buffer: Buffer, offset: Index = 0) -> View:
        origin = self.code.advance(self.scratch if buffer.in_part else self.memory, offset + buffer.offset)
        return View(self.code, origin, buffer.layout.rows, buffer.layout.columns)

    def _view(self, node: Node, block: _Block) -> View:
        if isinstance(node, Variable):
            return self.given.variable(node)
        if isinstance(node, Setting):
            names = self.given.signature.settings
            origin = self.code.advance(self.given.pointer("settings"), self.step * len(names) + names.index(node.name))
            return View(self.code, origin, Axis(0), Axis(0))
        buffer = self.arena.values[node]
        view = self._buffer(buffer)
        return view.starting_at(block.first) if node.batched and not buffer.in_part else view

    def _prepare(self, kernel: Kernel, block: _Block) -> kernels.Call:
        (batched, shape), split = kernel.extent, self.plan.split[kernel]
        batch = Span(0, block.count, self.plan.most_rows(kernel))
        spans = {"rows": batch if batched else Span.of(shape[0] if len(shape) == 2 else 1)}
        spans["columns"] = Span.of(shape[-1] if shape else 1)
        if split.by in spans:
            spans[split.by] = Span(*self._share(split.size, split.granule), split.size)
        call = kernels.Call(
            self.code, kernel, batch, block.first, spans["rows"], spans["columns"], self.plan.tile_width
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

    def _call(self, kernel: Kernel, block: _Block) -> None:
        """Addresses are worked out here, outside the subroutine, so that like kernels have the same text."""
        code, root, call = self.code, kernel.root, self._prepare(kernel, block)
        match kernel.kind:
            case Kind.GATHER if isinstance(root, Input):
                gather = kernels.Gather(
                    self.given.source(root.name),
                    self.given.pointer("order") if self.given.signature.ordered else None,
                    self.done + block.first,
                    code.select(code.less(self.left, self.batch_size * 2), 0, self.batch_size),
                    code.advance(self.memory, FAULT_OFFSET),
                )
                with code.subroutine():
                    kernels.gather_rows(call, gather)
            case Kind.ELEMENTWISE:
                with code.subroutine():
                    kernels.elementwise(call)
            case Kind.PRODUCT:
                transposed = code.advance(self.scratch, self.arena.transposed_offset)
                with code.subroutine():
                    kernels.multiply(call, transposed)
            case Kind.SHARD:
                buffer = self.arena.shard_sums[root]
                sums = self._buffer(buffer, block.shard * buffer.layout.size)
                with code.subroutine():
                    kernels.add_to_shard(call, sums, block.starts_shard)
            case Kind.TOTAL:
                buffer = self.arena.shard_sums[root]
                first = self._buffer(buffer)
                with code.subroutine():
                    kernels.add_shards(call, first, buffer.layout.size, self.shards)
            case Kind.OUTPUT:
                # A batched output has an entry for each row, and any other has one for each step.
                entry = self.done + block.first if root.batched else self.step
                array = code.advance(self.given.pointer(("output", kernel.output_name)), entry * call.columns.most)
                with code.when("true" if root.batched else code.equal(self.part, 0)), code.subroutine():
                    kernels.write_output(call, array)
