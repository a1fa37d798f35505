"""The loops of each kind of kernel."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from ranvier.backends.native import elementary, randomness, tiles
from ranvier.backends.native.code import Code
from ranvier.backends.native.fusion import Kernel, is_short
from ranvier.backends.native.sources import Lookahead, RowReader
from ranvier.backends.native.steps import InTurn, Steps, Woven
from ranvier.backends.native.tiles import Depth, Meanwhile, Span
from ranvier.backends.native.transposing import transpose
from ranvier.backends.native.values import Flag, Index, Int, Pointer, Vector
from ranvier.backends.native.views import PANEL, Axis, View, round_up
from ranvier.graph import Cut, Form, Map, Node, Position, Product, Random

_MOST_STEPS_IN_REGISTERS = 3  # such as a bias and ReLU; longer code costs more to compile than it saves
_MOST_LINES_PER_ROW = 8
REDUCTIONS: dict[str, tuple[float, Callable[[Vector, Vector], Vector]]] = {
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
    parking: Pointer
    spare: Pointer  # room for one tile's transposed weights
    canvas: Pointer  # room for a copy of a block's maps
    crosses_cores: bool
    woven: Woven | None
    views: dict[Node, View] = field(default_factory=dict)
    destinations: dict[Node, list[View]] = field(default_factory=dict)
    keys: dict[Node, Int] = field(default_factory=dict)

    def steps_of(self, node: Node) -> Steps:
        return self.woven or InTurn(self.batch.stop, node.pixels)

    def read(self, node: Node, row: Index, column: Index) -> Vector:
        if isinstance(node, Position):
            return self.code.count_from(column).converted()
        if isinstance(node, Random):
            row += self.first_row * node.pixels
            return randomness.uniform(self.keys[node], row * math.prod(node.shape[-1:]) + column)
        shape = self.kernel.extent[1]
        if node.batched and not node.shape and len(shape) > 1:
            row //= math.prod(shape[:-1])
        # With one number a row, a vector runs down the rows. Otherwise that number is broadcast along its row.
        broadcast = node.shape != shape if node.grid else not node.shape and not (node.batched and not shape)
        return self.views[node].splat(row, 0) if broadcast else self.views[node][row, column]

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
        _row_by_row(call, 0, call.columns.most)
    elif batched and not shape:
        for row in code.range(0, call.rows.stop, code.lanes):
            call.finish(row, 0)
    else:
        # Down each panel in turn, which is the order of memory.
        for columns in tiles.panels(code, call.columns):
            for row in code.range(call.rows.start, call.rows.stop):
                for column in columns:
                    call.finish(row, column, source and source(row, column))


def clear(call: Call, result: View) -> None:
    code = call.code
    for columns in tiles.panels(code, call.columns):
        for row in code.range(0, call.rows.stop):
            for column in columns:
                result[row, column] = code.constant(0.0)


def exact_vectors(code: Code, width: int, carrying: list[Vector] | None = None) -> Iterator[tuple[Index, int]]:
    """Each vector of a row, with the number of its lanes that are real."""
    whole = width // PANEL * PANEL
    for panel in code.range(0, whole, PANEL, carrying=carrying):
        yield from ((panel + lane, code.lanes) for lane in range(0, PANEL, code.lanes))
    yield from ((column, min(code.lanes, width - column)) for column in range(whole, width, code.lanes))


def _row_by_row(call: Call, start: Index, width: int, reader: RowReader | None = None) -> None:
    """Maps and reductions along `width` columns of each row, which `reader` may first fetch from the caller's array."""
    code, reductions = call.code, call.kernel.reductions
    rules = [REDUCTIONS[node.how] for node in reductions]
    # Adding 0 * x leaves a probe at 0 unless x is NaN or infinite. There are several, so as not to wait on one.
    zero = code.constant(0.0)
    probes = [zero] * (PANEL // code.lanes if reader else 0)
    for row in code.range(0, call.rows.stop, carrying=probes):
        carried = [*(code.constant(neutral) for neutral, _ in rules), *probes]
        read = reader.row(row) if reader else None
        for number, (column, real) in enumerate(exact_vectors(code, width, carried)):
            root = read(start + column, real) if read else None
            if root:
                probe = -1 - number % len(probes)
                carried[probe] = root.multiply_add(zero, carried[probe])
            if root and not call.kernel.extent[1]:
                code.store(call.destinations[call.kernel.root][0].address(row, 0), root, lanes=1)
                continue
            values = call.finish(row, start + column, root)
            for index, (node, (neutral, combine)) in enumerate(zip(reductions, rules, strict=True)):
                term = values[node.operands[0]].first(real, neutral)
                carried[index] = combine(term, carried[index]) if isinstance(column, Int) or column else term
        for node, (_, combine), value in zip(reductions, rules, carried, strict=False):
            for view in call.destinations[node]:
                code.store(view.address(row, 0), _across(value, combine, width), lanes=1)
        probes[:] = carried[len(rules) :]
    if reader:
        reader.report_if_nan(sum(probes[1:], probes[0]))


def _across(value: Vector, combine: Callable[[Vector, Vector], Vector], width: int) -> Vector:
    """Combine the first `width` lanes into the first."""
    lanes = range(value.code.lanes)
    for distance in (8, 4, 2, 1):
        if distance < min(width, len(lanes)):
            value = combine(value, value.shuffle(value, [lane ^ distance for lane in lanes]))
    return value


def gather(call: Call, reader: RowReader, granule: int) -> None:
    for start, width in tiles.groups(call.code, call.columns, granule):
        _row_by_row(call, start, width, reader)


def _sums(
    call: Call, a: View | None, b: View, depth: Index, meanwhile: Meanwhile
) -> Iterator[tuple[Index, Index, Vector]]:
    """Each vector of a @ b, a tile's width at a time."""
    code, root = call.code, call.kernel.root
    parking = None if root.batched and is_short(call.kernel.nodes, _MOST_STEPS_IN_REGISTERS) else call.parking
    for start, width in tiles.groups(code, call.columns, call.tile_width):
        if isinstance(root, Product) and root.form is Form.TRANSPOSED:
            panel = View(code, call.spare, Axis(call.tile_width), Axis(1))
            transpose(code, b.starting_at(start), width, root.operands[0].shape[-1], panel)
        else:
            panel = b.starting_at(0, start)
        side_work = _fetching_ahead(call, b, start, width, meanwhile) if call.crosses_cores else meanwhile
        if a and root.grid and not parking:  # the rows past a map's may be another part's
            sums: Iterator[tuple[Index, Index, Vector]] = tiles.exact_product(
                code, a, panel, call.rows, Depth(depth), width
            )
        else:
            sums = tiles.product(code, a, panel, call.rows, Depth(depth), width, parking, side_work)
        yield from ((row, start + column, total) for row, column, total in sums)


def _fetching_ahead(call: Call, b: View, start: Index, width: int, meanwhile: Meanwhile) -> Meanwhile:
    """Ask early for lines that another core holds: those to be written, and the part of b for the next columns."""
    code, root, height = call.code, call.kernel.root, call.code.target.vectors.tile_heights[0]
    depth = root.operands[0].shape[0] if root.batched else call.batch.most
    lines_per_row = min(-(-2 * depth // call.rows.most), _MOST_LINES_PER_ROW)  # a part may have only half the rows
    is_transposed = isinstance(root, Product) and root.form is Form.TRANSPOSED

    def each_tile(row: Index) -> None:
        meanwhile.each_tile(row)
        first = (row - call.rows.start) * lines_per_row
        for panel, _ in tiles.groups(code, Span.of(round_up(width, PANEL)), PANEL):
            following = start + panel + call.tile_width
            # Parked sums are written some tiles later, but the others too soon for this panel's lines to arrive.
            for view in (view for views in call.destinations.values() for view in views):
                corner = view.starting_at(row, following if root.batched else start + panel)
                for line in range(height):
                    code.prefetch(corner.address(line, 0), to_write=True)
            for k in code.range(first, code.minimum(first + height * lines_per_row, depth)):
                at = (following + k % PANEL, k // PANEL * PANEL) if is_transposed else (k, following)
                code.prefetch(b.address(*at))

    return meanwhile._replace(each_tile=each_tile)


def _factors(call: Call) -> tuple[View | None, View, Index]:
    """The kernel's first node as a, b and a depth. A sum over rows is a product with ones."""
    root = call.kernel.root
    first, b = root.operands[0], call.views[root.operands[-1]]
    depth: Index = first.shape[len(first.grid)] if first.shape else 1
    if first.batched and not root.batched:
        depth = call.steps_of(first).total if first.grid else call.batch.stop
    if not isinstance(root, Product):
        return None, b, depth
    return call.views[first].transposed() if root.form is Form.OUTER else call.views[first], b, depth


def _begin(lookaheads: Sequence[Lookahead]) -> Callable[[], None]:
    turns = [lookahead.begin() for lookahead in lookaheads]

    def prefetch() -> None:
        for turn in turns:
            turn()

    return prefetch


def multiply(call: Call, lookaheads: Sequence[Lookahead]) -> None:
    prefetch = _begin(lookaheads)
    for row, column, total in _sums(call, *_factors(call), Meanwhile(each_tile=lambda _: prefetch())):
        call.finish(row, column, total)


def add_to_shard(call: Call, shard: View, is_first_block: Flag) -> None:
    keep = call.code.word(call.code.select(is_first_block, 0, 1)).converted()
    for row, column, total in _sums(call, *_factors(call), tiles.IDLE):
        shard[row, column] = keep.choose(shard[row, column], 0.0) + total


def multiply_slices(
    call: Call, piece: Callable[[Index], View], depth: Span, granule: int, lookaheads: Sequence[Lookahead]
) -> None:
    meanwhile = Meanwhile(each_turn=_begin(lookaheads))
    x, weights = (call.views[operand] for operand in call.kernel.root.operands)
    for start, size in tiles.groups(call.code, depth, granule):
        result = piece(start // granule)
        for row, column, total in _sums(call, x.starting_at(0, start), weights.starting_at(start), size, meanwhile):
            result[row, column] = total


def add_pieces(call: Call, piece: Callable[[Index], View], count: Index) -> None:
    def total(row: Index, column: Index) -> Vector:
        carried = [piece(0)[row, column]]
        for number in call.code.range(1, count, carrying=carried):
            carried[0] += piece(number)[row, column]
        return carried[0]

    elementwise(call, total)


def rearrange(call: Call) -> None:
    """Reshape, Join and Cut, by way of a copy without padding, where each vector overwrites the last's spare lanes."""
    code, root = call.code, call.kernel.root
    widths, first = [operand.shape[-1] for operand in root.operands], root.operands[0]
    old = View(code, call.canvas, Axis(sum(widths)), Axis(1))
    for row in code.range(0, call.steps_of(first).total if first.grid else call.batch.stop):
        for operand, start in zip(root.operands, accumulate(widths, initial=0), strict=False):
            for column, _ in exact_vectors(code, operand.shape[-1]):
                old[row, column + start] = call.views[operand][row, column]
    new = old.starting_at(0, root.start) if isinstance(root, Cut) else replace(old, rows=Axis(root.shape[-1]))
    elementwise(call, lambda row, column: new[row, column])


def transpose_whole(call: Call) -> None:
    (x,) = call.kernel.root.operands
    transpose(call.code, call.views[x], x.shape[0], x.shape[1], call.destinations[call.kernel.root][0])


def write_output(call: Call, array: Pointer) -> None:
    """Copy rows to the caller's packed float32 array."""
    code, width = call.code, call.columns.most
    result = View(code, array, Axis(width), Axis(1))
    for row in code.range(0, call.rows.stop):
        for column, real in exact_vectors(code, width):
            code.store(result.address(row, column), call.read(call.kernel.root, row, column), lanes=real)
