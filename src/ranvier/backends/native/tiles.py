"""The register-tile generator that serves every matrix product.

Each element is summed in order of depth, in one chain of multiply-adds. Its bits therefore depend neither on the
shape of the tile nor on how rows and columns are shared among threads.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ranvier.backends.native.code import Code
from ranvier.backends.native.targets import Vectors
from ranvier.backends.native.values import Index, Int, Vector
from ranvier.backends.native.views import PANEL, Axis, View, round_up

_UNROLL = 4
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


def product(
    code: Code,
    a: View | None,
    b: View,
    rows: Span,
    depth: Index,
    width: int,
    before_tile: Callable[[Index], None] = lambda row: None,
) -> Iterator[tuple[Index, Index, Vector]]:
    """Yield (row, column, sum over k < depth of a[row, k] * b[k, column]) for the caller to finish and store.

    `width` is at most one tile. An `a` of None is all ones. A tile may read, and discard, up to 7 rows of `a` past
    the span and the lanes of `b` up to the next whole vector. If `a`'s rows are cut into panels, the span starts one.
    """
    lanes = code.lanes
    count = -(-width // lanes)
    heights = _heights(code.target.vectors, rows.most, count)
    # Sums leave the registers through the stack, so that the caller's code is written once and not once for each.
    sums = View(code, code.allocate(heights[0] * count * lanes * 4), Axis(count * lanes), Axis(1))

    def limit(row: Index) -> Index:
        panelled = a is not None and a.rows.panel_stride is not None and isinstance(row, Int)
        return code.minimum(rows.stop, (row | (PANEL - 1)) + 1) if panelled else rows.stop

    def height_at(row: Int) -> Index:
        if len(heights) == 1:
            return heights[0]
        # One short tile where it is enough, and two where a tall one would leave a sliver.
        (tall, short), left = heights, limit(row) - row
        near_end = code.select(code.less(tall, left), short, code.select(code.less(short, left), tall, short))
        return code.select(code.less(2 * short, left), tall, near_end)

    for row, height in code.strides(rows.start, rows.stop, height_at):
        before_tile(row)
        top = a and a.starting_at(row)
        if len(heights) == 1:
            _tile(code, top, b, depth, heights[0], count, sums)
        for option in heights if len(heights) > 1 else ():
            with code.when(code.equal(height, option)):
                _tile(code, top, b, depth, option, count, sums)
        for line in code.range(0, code.minimum(height, rows.stop - row) if heights[0] > 1 else 1):
            for start, size in groups(code, Span.of(width), PANEL):
                for lane in range(0, size, lanes):
                    yield row + line, start + lane, sums[line, start + lane]


def _heights(vectors: Vectors, most_rows: int, count: int) -> tuple[int, ...]:
    heights = (_CHAINS // count,) if vectors.tile_heights[0] * count < _CHAINS else vectors.tile_heights
    if most_rows <= heights[0]:
        return (most_rows,)
    return (heights[-1],) if most_rows <= 2 * heights[-1] else heights


def _tile(code: Code, a: View | None, b: View, depth: Index, height: int, count: int, result: View) -> None:
    cells = [(row, vector * code.lanes) for row in range(height) for vector in range(count)]
    sums = [code.constant(0.0)] * len(cells)

    def add_term(k: Index) -> None:
        right = [b[k, vector * code.lanes] for vector in range(count)]
        for row in range(height):
            left = a and a.splat(row, k)
            for vector, factor in enumerate(right, row * count):
                sums[vector] = left.multiply_add(factor, sums[vector]) if left else factor + sums[vector]

    unrolled = depth // _UNROLL * _UNROLL
    for k in code.range(0, unrolled, _UNROLL, carrying=sums):
        for step in range(_UNROLL):
            add_term(k + step)
    for k in code.range(unrolled, depth, carrying=sums):
        add_term(k)
    for cell, total in zip(cells, sums, strict=True):
        result[cell] = total


def transpose(code: Code, source: View, height: int, width: int, result: View) -> None:
    """result[j, i] = source[i, j], in whole squares of vectors."""
    lanes = code.lanes
    for j in code.range(0, width, lanes):
        for i in code.range(0, height, lanes):
            square = source.starting_at(i, j)
            for line, vector in enumerate(_transposed([square[row, 0] for row in range(lanes)])):
                result[j + line, i] = vector


def _transposed(square: list[Vector]) -> list[Vector]:
    """Interleave twice within groups of four lanes, then exchange whole groups: each is one instruction."""
    lanes = range(len(square))

    def exchange(distance: int, picks: Callable[[int, bool], int]) -> list[Vector]:
        return [
            square[row & ~distance].shuffle(square[row | distance], [picks(i, bool(row & distance)) for i in lanes])
            for row in lanes
        ]

    for distance in (2, 1):
        square = exchange(distance, lambda i, high: i % 2 * len(lanes) + i // 4 * 4 + 2 * high + i % 4 // 2)
    for distance in (4, 8)[: len(lanes) // 8]:
        square = exchange(
            distance,
            lambda i, high, d=distance: bool(i & d) * len(lanes) + (i & ~d) + d * high,  # type: ignore[misc]
        )
    return square
