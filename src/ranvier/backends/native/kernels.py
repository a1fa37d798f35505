"""The loops of each kind of kernel."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ranvier.backends.native import elementary, randomness, tiles
from ranvier.backends.native.code import Code
from ranvier.backends.native.fusion import Kernel
from ranvier.backends.native.sources import Source
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Flag, Index, Int, Pointer, Vector
from ranvier.backends.native.views import PANEL, Axis, View
from ranvier.graph import Form, Map, Node, Position, Product, Random

_REDUCTIONS: dict[str, tuple[float, Callable[[Vector, Vector], Vector]]] = {
    "sum": (0.0, operator.add),
    "max": (-math.inf, Vector.maximum),
}


@dataclass
class Call:
    """What one call of a kernel works on. Rows of the batch are counted from the first that it takes."""

    code: Code
    kernel: Kernel
    batch: Span
    first_row: Index  # in the whole batch
    rows: Span  # of the result
    columns: Span
    tile_width: int
    views: dict[Node, View] = field(default_factory=dict)
    destinations: dict[Node, list[View]] = field(default_factory=dict)
    keys: dict[Node, Int] = field(default_factory=dict)

    def read(self, node: Node, row: Index, column: Index) -> Vector:
        if isinstance(node, Position):
            return self.code.count_from(column).converted()
        if isinstance(node, Random):
            return randomness.uniform(self.keys[node], (row + self.first_row) * math.prod(node.shape) + column)
        # With one number a row, a vector runs down the rows. Otherwise that number is broadcast along its row.
        broadcast = not node.shape and not (node.batched and not self.kernel.extent[1])
        return self.views[node].splat(row, column) if broadcast else self.views[node][row, column]

    def finish(self, row: Index, column: Index, root: Vector | None = None) -> dict[Node, Vector]:
        """Compute the kernel's maps for one vector, and only then store, since an update overwrites an operand."""
        values = {} if root is None else {self.kernel.root: root}
        for node in self.kernel.nodes:
            if node not in values:
                for operand in node.operands:
                    if operand not in values:
                        values[operand] = self.read(operand, row, column)
                if isinstance(node, Map):
                    operands = [values[operand] for operand in node.operands]
                    values[node] = node.formula.emit(operands, self.code.constant, elementary.OPERATIONS)[0].rounded()
        for node, views in self.destinations.items():
            for view in views if node in values else ():
                view[row, column] = values[node]
        return values


def elementwise(call: Call, source: Callable[[Index, Index], Vector] | None = None) -> None:
    code, (batched, shape) = call.code, call.kernel.extent
    if call.kernel.reductions:
        _row_by_row(call)
    elif batched and not shape:
        for row in code.range(0, call.rows.stop, code.lanes):
            call.finish(row, 0)
    else:
        # Down each panel in turn, which is the order of memory.
        for panel, width in tiles.groups(code, call.columns, PANEL):
            for row in code.range(call.rows.start, call.rows.stop):
                for lane in range(0, width, code.lanes):
                    call.finish(row, panel + lane, source and source(row, panel + lane))


def _exact_vectors(code: Code, width: int, carrying: list[Vector] | None = None) -> Iterator[tuple[Index, int]]:
    """Each vector of a row, with the number of its lanes that are real."""
    whole = width // PANEL * PANEL
    for panel in code.range(0, whole, PANEL, carrying=carrying):
        yield from ((panel + lane, code.lanes) for lane in range(0, PANEL, code.lanes))
    yield from ((column, min(code.lanes, width - column)) for column in range(whole, width, code.lanes))


def _row_by_row(call: Call, gather: Gather | None = None) -> None:
    """Maps and reductions along each row. When gathering, the last carried value turns NaN at a NaN or infinity."""
    code, width, reductions = call.code, call.columns.most, call.kernel.reductions
    rules = [_REDUCTIONS[node.how] for node in reductions]
    zero = code.constant(0.0)
    probes = [zero] * (PANEL // code.lanes if gather else 0)
    for row in code.range(0, call.rows.stop, carrying=probes):
        carried = [*(code.constant(neutral) for neutral, _ in rules), *probes]
        example = gather.example(row) if gather else 0
        for number, (column, real) in enumerate(_exact_vectors(code, width, carried)):
            root = gather and gather.read(example, column, real)
            if root:
                probe = -1 - number % len(probes)
                carried[probe] = root.multiply_add(zero, carried[probe])
            if not call.kernel.extent[1]:
                code.store(call.destinations[call.kernel.root][0].address(row, 0), root or zero, lanes=1)
                continue
            values = call.finish(row, column, root)
            for index, (node, (neutral, combine)) in enumerate(zip(reductions, rules, strict=True)):
                term = values[node.operands[0]]
                if real < code.lanes:
                    term = (code.count_from(0).converted() < real).choose(term, neutral)
                carried[index] = combine(term, carried[index]) if isinstance(column, Int) or column else term
        for node, (_, combine), value in zip(reductions, rules, carried, strict=False):
            for view in call.destinations[node]:
                code.store(view.address(row, 0), _across(value, combine, width), lanes=1)
        probes[:] = carried[len(rules) :]
    if gather:
        gather.report(sum(probes[1:], probes[0]))


def _across(value: Vector, combine: Callable[[Vector, Vector], Vector], width: int) -> Vector:
    """Combine the first `width` lanes into the first."""
    lanes = range(value.code.lanes)
    for distance in (8, 4, 2, 1):
        if distance < min(width, len(lanes)):
            value = combine(value, value.shuffle(value, [lane ^ distance for lane in lanes]))
    return value


@dataclass(frozen=True)
class Gather:
    """Where a kernel's rows come from."""

    source: Source
    order: Pointer | None  # None when rows are taken as they lie
    first: Index  # in the order, or in the array
    ahead: Index  # how much later in the order the same row of the next step is; 0 if there is none
    fault: Pointer

    def _at(self, position: Index) -> Index:
        code = self.source.code
        return code.load_int(code.advance(self.order, position, "i32"), "i32") if self.order else position

    def example(self, row: Index) -> tuple[Index, Index]:
        return self._at(self.first + row), self._at(self.first + row + self.ahead)

    def read(self, example: tuple[Index, Index], column: Index, count: int) -> Vector:
        if self.order and (column if isinstance(column, int) else column.offset) % PANEL == 0:
            self.source.code.prefetch(self.source.address(example[1], column))
        return self.source.read(example[0], column, count)

    def report(self, probe: Vector) -> None:
        code = probe.code
        lanes = f"i{code.lanes}"
        bits = code.pure(lanes, f"bitcast {code.flags} {probe.compare('uno', probe).mask} to {lanes}")
        with code.when(code.pure("i1", f"icmp ne {lanes} {bits}, 0")):
            code.store_int(self.fault, 1)


def gather_rows(call: Call, gather: Gather) -> None:
    _row_by_row(call, gather)


def _sums(call: Call, transposed: Pointer) -> Iterator[tuple[Index, Index, Vector]]:
    """Each vector of a product, or of a sum over rows, which is a product with ones."""
    code, root = call.code, call.kernel.root
    form = root.form if isinstance(root, Product) else None
    first, b = root.operands[0], call.views[root.operands[-1]]
    a = call.views[first].transposed() if form is Form.OUTER else call.views[first] if form else None
    depth = call.batch.stop if first.batched and not root.batched else first.shape[0]
    for start, width in tiles.groups(code, call.columns, call.tile_width):
        if form is Form.TRANSPOSED:
            panel = View(code, transposed, Axis(call.tile_width), Axis(1))
            tiles.transpose(code, b.starting_at(start), width, first.shape[0], panel)
        else:
            panel = b.starting_at(0, start)
        for row, column, total in tiles.product(code, a, panel, call.rows, depth, width):
            yield row, start + column, total


def multiply(call: Call, transposed: Pointer) -> None:
    for row, column, total in _sums(call, transposed):
        call.finish(row, column, total)


def add_to_shard(call: Call, sums: View, is_first_block: Flag) -> None:
    code = call.code
    keep = code.word(code.select(is_first_block, 0, 1)).converted()
    for row, column, total in _sums(call, ""):
        sums[row, column] = keep.choose(sums[row, column], 0.0) + total


def add_shards(call: Call, first: View, shard_size: int, shards: Index) -> None:
    code = call.code

    def total(row: Index, column: Index) -> Vector:
        carried = [first[row, column]]
        for shard in code.range(1, shards, carrying=carried):
            carried[0] += replace(first, origin=code.advance(first.origin, shard * shard_size))[row, column]
        return carried[0]

    elementwise(call, total)


def write_output(call: Call, array: Pointer) -> None:
    """Copy rows to the caller's packed float32 array."""
    code, width = call.code, call.columns.most
    result = View(code, array, Axis(width), Axis(1))
    for row in code.range(0, call.rows.stop):
        for column, real in _exact_vectors(code, width):
            code.store(result.address(row, column), call.read(call.kernel.root, row, column), lanes=real)
