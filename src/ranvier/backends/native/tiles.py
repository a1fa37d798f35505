"""The register-tile generator that serves every matrix product.

Each element is summed in order of depth, in one chain of multiply-adds. Its bits therefore depend neither on the
shape of the tile nor on how rows and columns are shared among threads.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ranvier.backends.native.code import Cell, Code
from ranvier.backends.native.targets import Vectors
from ranvier.backends.native.values import Index, Int, Pointer, Vector, multiple_of
from ranvier.backends.native.views import PANEL, AnyAxis, Axis, Folded, View, is_even, round_up

UNROLL = 4
PARKED_ROWS = PANEL + 1
_CACHED_ROWS = 1 << 16  # floats of `a` that the second-level cache keeps from one column of tiles to the next
_MOST_UNROLLED_ROWS = 32
_MOST_ADDRESSES = 8  # of rows, which must fit in registers
_CHAINS = 8  # independent sums that keep two multiply-add units of latency 4 busy


@dataclass(frozen=True)
class Span:
    """The indices from `start` up to `stop`, which is at most `most`."""

    start: Index
    stop: Index
    most: int

    @staticmethod
    def of(count: int) -> "Span":
        return Span(0, count, count)


class Depth(NamedTuple):
    """The terms of a sum: `runs` of `length`. They follow each other in b, but in a each has its own start."""

    length: Index
    runs: Span = Span.of(1)
    starts: AnyAxis = Axis(0)


class Meanwhile(NamedTuple):
    """Writes side work, such as prefetching: before each tile, given its first row, or in each turn over depth."""

    each_tile: Callable[[Index], None] = lambda row: None
    each_turn: Callable[[], None] = lambda: None

    def from_row(self, first: Index) -> "Meanwhile":
        return self._replace(each_tile=lambda row: self.each_tile(first + row))


IDLE = Meanwhile()


def fetching(b: View, depth: int, rows: int, width: int) -> Meanwhile:
    """Spreads over a product of `rows` rows the wait for the next one's b, which follows this one's in memory."""
    code = b.code
    turns = -(-rows // code.target.vectors.tile_heights[0]) * -(-depth // UNROLL)
    lines, position = -(-depth // turns), Cell(code, depth)

    def each_turn() -> None:
        ahead = b.starting_at(row := position.get())
        position.set(row + lines)
        for line, panel in itertools.product(range(lines), range(0, width, PANEL)):
            code.prefetch(ahead.address(line, panel))

    return Meanwhile(each_turn=each_turn)


def count_tiles(vectors: Vectors, rows: int, columns: int, width: int) -> int:
    return -(-rows // vectors.tile_heights[0]) * -(-columns // width)


def tile_width(vectors: Vectors, most_rows: int) -> int:
    """Columns in a tile: a whole number of panels, and more of them when there are too few rows to fill a tile."""
    count = max(vectors.tile_vectors, _CHAINS // most_rows if most_rows <= 2 else 0)
    return round_up(count * vectors.lanes, PANEL)


def groups(code: Code, span: Span, size: int) -> Iterator[tuple[Index, int]]:
    """The start and length of each group of `size`. The span's ends are multiples of `size`, or its very end."""
    rest = span.most % size
    whole = span.most - rest
    if whole:
        for start in code.range(span.start, code.minimum(span.stop, whole) if rest else span.stop, size):
            yield start, size
    if rest and isinstance(span.stop, int):
        yield whole, rest
    elif rest:
        with code.when(code.less(whole, span.stop)), code.when(code.less(span.start, span.stop)):
            yield whole, rest


def panels(code: Code, span: Span) -> Iterator[list[Index]]:
    """For each panel of the span, the column at which each of its vectors starts."""
    for panel, width in groups(code, span, PANEL):
        yield [panel + lane for lane in range(0, width, code.lanes)]


def product(
    code: Code,
    a: View | None,
    b: View,
    rows: Span,
    depth: Depth,
    width: int,
    parking: Pointer | None,
    meanwhile: Meanwhile,
) -> Iterator[tuple[Index, Index, Vector]]:
    """Yield (row, column, sum over k < depth of a[row, k] * b[k, column]) for the caller to finish and store.

    `width` is at most one tile. An `a` of None is all ones. A tile may read the lanes of `b` up to the next whole
    vector, and rows of `a` past the span: up to the next multiple of 16, and one more.

    With `parking`, room for PARKED_ROWS rows of a tile, sums wait there and the caller's code is written once, in a
    loop. Without, it is written for each register, which suits short code, and it also meets those rows past the span.
    An `a` whose rows are cut into panels needs parking, and a span that starts a panel.
    """
    if parking is None:
        yield from _in_registers(code, a, b, rows, depth, width, meanwhile)
        return
    parked = View(code, parking, Axis(round_up(width, PANEL)), Axis(1))
    for first in code.range(rows.start, rows.stop, PANEL):
        band = Span(0, code.minimum(rows.stop - first, PANEL), min(rows.most, PANEL))
        top = a and a.starting_at(first)
        for row, column, total in _in_registers(code, top, b, band, depth, width, meanwhile.from_row(first)):
            parked[row, column] = total
        for row in code.range(0, band.stop):
            for start, size in groups(code, Span.of(width), PANEL):
                for lane in range(0, size, code.lanes):
                    yield first + row, start + lane, parked[row, start + lane]


def _in_registers(
    code: Code, a: View | None, b: View, rows: Span, depth: Depth, width: int, meanwhile: Meanwhile
) -> Iterator[tuple[Index, Index, Vector]]:
    columns = range(0, width, code.lanes)
    heights = _heights(code.target.vectors, rows.most, len(columns))

    def height_at(row: Int) -> Index:
        if len(heights) == 1:
            return heights[0]
        # Bit n is set if the last n rows are best begun with a short tile: 16 rows are 6 + 5 + 5.
        tall, short = heights
        begins_short = sum(1 << n for n in range(1, short * tall) if n < short or n % short == 0)
        return tall - (tall - short) * (begins_short >> code.minimum(rows.stop - row, 63) & 1)

    for row, height in code.strides(rows.start, rows.stop, height_at):
        meanwhile.each_tile(row)
        for option in heights:
            with code.when(code.equal(height, option) if len(heights) > 1 else "true"):
                top = a and a.starting_at(row)
                for (line, column), total in _tile(code, top, range(option), b, depth, columns, meanwhile).items():
                    yield row + line, column, total


def _heights(vectors: Vectors, most_rows: int, count: int) -> tuple[int, ...]:
    heights = (_CHAINS // count,) if vectors.tile_heights[0] * count < _CHAINS else vectors.tile_heights
    if most_rows <= heights[0]:
        return (most_rows,)
    return (-(-most_rows // 2),) if most_rows <= 2 * heights[-1] and len(heights) > 1 else heights


def exact_product(
    code: Code, a: View, b: View, rows: Span, depth: Depth, width: int
) -> Iterator[tuple[Index, int, Vector]]:
    """Like `product` without parking, for a span from 0. The rows of `a` may be folded, and none past it is yielded."""
    columns, vectors = range(0, width, code.lanes), code.target.vectors
    tallest = vectors.tile_heights[0] * (2 if 2 * len(columns) <= vectors.tile_vectors else 1)

    def tile(
        a: View, read: Sequence[Index], first: Index, is_ragged: bool = False
    ) -> Iterator[tuple[Index, int, Vector]]:
        sums = _tile(code, a, read, b, depth, columns, IDLE)
        for number in range(len(read)):
            with code.when(code.less(first + number, rows.stop) if is_ragged and number else "true"):
                yield from ((first + number, column, sums[number, column]) for column in columns)

    if isinstance(a.rows, Folded) and isinstance(rows.stop, int) and rows.stop <= _MOST_UNROLLED_ROWS:
        for start, stop, height in _near_equal(rows.stop, tallest):
            for row in range(start, stop, height):
                yield from tile(a, range(row, row + height), row)
        return
    # A tile that stays within a line needs only one address.
    length, along = (a.rows.length, a.rows.inner) if isinstance(a.rows, Folded) else (multiple_of(rows.stop), a.rows)
    cuts = _near_equal(length, tallest)
    if is_even(along) and cuts[-1][2] * len(columns) >= _CHAINS:
        for line in code.range(0, rows.stop, length):
            within = replace(a.starting_at(line), rows=along)
            for start, stop, height in cuts:
                for first in code.range(start, stop, height):
                    yield from tile(within, [first + row for row in range(height)], line + first)
        return
    # Short lines would leave tiles too small, so these run on from one line or image into the next.
    height = min(tallest, _MOST_ADDRESSES, rows.most)
    for first in code.range(0, rows.stop, height):
        read = [first + row for row in range(height)]
        yield from tile(a, read if is_even(a.rows) else [code.minimum(row, rows.stop - 1) for row in read], first, True)


def _near_equal(count: int, tallest: int) -> list[tuple[int, int, int]]:
    """`count` rows as the fewest tiles: the start, stop and height of the taller ones, then of the shorter."""
    tiles = -(-count // tallest)
    height, taller = divmod(count, tiles)
    cut = taller * (height + 1)
    return [(0, cut, height + 1)] * bool(taller) + [(cut, count, height)]


def _tile(
    code: Code, a: View | None, rows: Sequence[Index], b: View, depth: Depth, columns: range, meanwhile: Meanwhile
) -> dict[tuple[int, int], Vector]:
    cells = [(line, column) for line in range(len(rows)) for column in columns]
    sums = [code.constant(0.0)] * len(cells)
    # Rows that are a constant apart share a register.
    starts = [a.rows.offset(row) for row in rows] if a else []
    bases = [code.advance(a.origin, 0 if isinstance(at, int) else at.base) for at in starts] if a else []
    constants = [at if isinstance(at, int) else at.offset for at in starts]

    def add_term(run: Index, k: Index) -> None:
        right = [b.starting_at(run * depth.length)[k, column] for column in columns]
        lefts = code.advance_all(bases, depth.starts.offset(run) + a.columns.offset(k)) if a else []
        for line in range(len(rows)):
            left = code.load_splat(code.advance(lefts[line], constants[line])) if a else None
            for cell, factor in enumerate(right, line * len(columns)):
                sums[cell] = left.multiply_add(factor, sums[cell]) if left else factor + sums[cell]

    length = depth.length
    unroll = _unroll_for(a, length, constants if len(set(bases)) == 1 else []) if a else UNROLL
    unrolled = length // unroll * unroll
    for run in code.range(depth.runs.start, depth.runs.stop, carrying=sums):
        for k in code.range(0, unrolled, unroll, carrying=sums):
            meanwhile.each_turn()
            if a and depth.runs.most == 1 and _outgrows_cache(a, length):
                _prefetch_rows(a.starting_at(rows[0]), k, len(rows))
            for step in range(unroll):
                add_term(run, k + step)
        for k in code.range(unrolled, length, carrying=sums):
            add_term(run, k)
    return dict(zip(cells, sums, strict=True))


def _unroll_for(a: View, length: Index, starts: Sequence[int]) -> int:
    """Terms in a turn. Short runs must leave none over, and overlapping rows must not read an element twice in one.

    LLVM would keep that element for its second use, and run out of registers.
    """
    if not is_even(a.columns) or not isinstance(length, int):
        return UNROLL
    distances = {later - earlier for earlier, later in itertools.permutations(starts, 2)}
    most = next((terms for terms in range(1, 8) if a.columns.offset(terms) in distances), 8)
    dividing = (terms for terms in (UNROLL, 5, 6, 3, 7) if length % terms == 0 and terms <= most)
    return next(dividing, min(length, most, UNROLL))


def _outgrows_cache(a: View, depth: Index) -> bool:
    panel_stride = a.columns.panel_stride if isinstance(a.columns, Axis) and isinstance(a.rows, Axis) else None
    return isinstance(depth, int) and (panel_stride or 0) * depth // PANEL > _CACHED_ROWS


def _prefetch_rows(a: View, k: Index, height: int) -> None:
    """Share a later panel's lines among the turns in this one. Hardware would not follow the jump between them."""
    turns = PANEL // UNROLL
    lines = -(-height // turns)
    ahead = a.starting_at(k // UNROLL % turns * lines, k // PANEL * PANEL + 2 * PANEL)
    for line in range(lines):
        a.code.prefetch(ahead.address(line, 0))
