"""The loops of a convolution by patches: to the points, a matrix product at each, and back. See `winograd.py`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import canvas, tiles
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import Call
from ranvier.backends.native.tiles import Depth, Span
from ranvier.backends.native.transposing import transpose
from ranvier.backends.native.values import Index, Vector
from ranvier.backends.native.views import PANEL, AnyAxis, Axis, Folded, View, round_up
from ranvier.backends.native.winograd import AtPoints, PatchConvolve, rows_for

Matrices = Sequence[NDArray[np.float64]]  # for going down, and across


def _combined(factors: NDArray[np.float64], vectors: Sequence[Vector]) -> Vector:
    """A term that needs no factor goes first, so that each of the others is one multiply-add."""
    terms = [(float(factor), vector) for factor, vector in zip(factors, vectors, strict=True) if factor]
    terms.sort(key=lambda term: term[0] != 1)
    first, *others = (vector if factor == 1 else vector * factor for factor, vector in terms)
    return sum(others, first).rounded()


def _transformed(matrices: Matrices, values: View, rows: AnyAxis) -> Iterator[tuple[int, Vector]]:
    """down @ values @ across.T. Both are numbered line by line, and `rows` says where each value lies."""
    down, across = matrices
    height, width = down.shape[1], across.shape[1]
    columns = []
    for j in range(width):
        column = [values[rows.offset(i * width + j), 0] for i in range(height)]
        columns.append([_combined(factors, column) for factors in down])
    for i, line in enumerate(zip(*columns, strict=True)):
        yield from ((i * len(across) + j, _combined(factors, line)) for j, factors in enumerate(across))


class _Side(NamedTuple):
    """The maps under the patches or those over them, and the matrices that take one of their windows to the points."""

    call: Call  # with this side's canvas
    geometry: Geometry
    matrices: Matrices


class _Room:
    """A part's scratch for one call. Its matrices have `height` rows for each point."""

    def __init__(self, call: Call, node: PatchConvolve) -> None:
        self.code, patches = call.code, node.patches
        layouts = patches.room(call.batch.most, node.form)
        starts = [call.code.advance(call.canvas, at) for at in accumulate((each.size for each in layouts), initial=0)]
        pixels, _, patch = zip(*patches.transforms, strict=True)
        self.under = _Side(replace(call, canvas=starts[0]), patches.under, pixels)
        self.over = _Side(replace(call, canvas=starts[1]), patches.over, patch)
        self.whole, self.panel, self.weights = (View.of(call.code, starts[at], layouts[at]) for at in (2, 3, 4))
        self._at_once, self._count = patches.at_once(call.batch.most, node.form), call.batch.stop * patches.count
        self.height = rows_for(self._at_once)

    def groups(self) -> Iterator[tuple[Index, Span]]:
        """The first of each group of patches, and the group as rows."""
        for first in self.code.range(0, self._count, self._at_once):
            yield first, Span(0, self.code.minimum(self._count - first, self._at_once), self._at_once)

    def to_points(self, side: _Side, maps: View, first: Index, group: Span, width: int, result: View) -> None:
        code, geometry = self.code, side.geometry
        for panel in code.range(0, width, PANEL):
            for patch in code.range(0, group.stop):
                corner = geometry.corners(1).offset(first + patch)
                for lane in code.range(0, min(width, PANEL), code.lanes):
                    window, points = maps.at(corner, panel, lane), result.at(patch, panel, lane)
                    for point, value in _transformed(side.matrices, window, geometry.pixels()):
                        points[point * self.height, 0] = value


def _convolved(
    call: Call, node: PatchConvolve, room: _Room, source: _Side, result: _Side
) -> Iterator[tuple[Index, Index, Vector]]:
    """Each vector of each of the result's windows: its row in the canvas, its column and its value."""
    code, weights, depth = call.code, call.views[node.operands[1]], source.geometry.channels
    maps = canvas.with_margins(source.call, node.operands[0], source.geometry, 0.0)
    back = [matrix.T for matrix in result.matrices]
    for first, group in room.groups():
        room.to_points(source, maps, first, group, depth, room.whole)
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            for point in code.range(0, node.patches.points):
                a, products = (view.starting_at(point * room.height) for view in (room.whole, room.panel))
                b = weights.starting_at(point * rows_for(depth), start)
                fetching = (
                    tiles.fetching(b, rows_for(depth), group.most, width) if node.patches.is_heavy else tiles.IDLE
                )
                for patch, column, total in tiles.product(code, a, b, group, Depth(depth), width, None, fetching):
                    products[patch, column] = total
            for patch in code.range(0, group.stop):
                corner = result.geometry.corners(1).offset(first + patch)
                for lane in code.range(0, width, code.lanes):
                    for pixel, value in _transformed(back, room.panel.starting_at(patch, lane), Axis(room.height)):
                        yield corner + result.geometry.pixels().offset(pixel), start + lane, value


def forward(call: Call, node: PatchConvolve) -> None:
    room, over = _Room(call, node), node.patches.over
    result = canvas.unwritten(room.over.call, over)
    for row, column, value in _convolved(call, node, room, room.under, room.over):
        if over.overhangs:
            result[row, column] = value
        else:
            call.finish(row, column, value)
    if over.overhangs:
        canvas.finish_from(call, over, result)


def backward(call: Call, node: PatchConvolve) -> None:
    room, under = _Room(call, node), node.patches.under
    result = canvas.zeros(room.under.call, under)
    for row, column, value in _convolved(call, node, room, room.over, room.under):
        result[row, column] += value
    canvas.finish_from(call, under, result)


def add_to_shard(call: Call, node: PatchConvolve, shard: View) -> None:
    code, room, channels = call.code, _Room(call, node), node.patches.geometry.channels
    maps, slopes = (
        canvas.with_margins(side.call, operand, side.geometry, 0.0)
        for side, operand in zip((room.under, room.over), node.operands, strict=True)
    )
    rows, back = Span.of(round_up(channels, PANEL)), [each.weights.T for each in node.patches.transforms]
    by_channel, height = Folded(PANEL, Axis(1), Axis(room.whole.columns.offset(PANEL))), rows_for(rows.most)
    for first, group in room.groups():
        room.to_points(room.under, maps, first, group, channels, room.whole)
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            room.to_points(room.over, slopes.starting_at(0, start), first, group, width, room.panel)
            for point in code.range(0, node.patches.points):
                a = replace(room.whole.starting_at(point * room.height).transposed(), rows=by_channel)
                b, sums = room.panel.starting_at(point * room.height), room.weights.starting_at(point * height)
                for channel, column, total in tiles.exact_product(code, a, b, rows, Depth(group.stop), width):
                    sums[channel, column] = total
            for channel in code.range(0, channels):
                for lane in code.range(0, width, code.lanes):
                    result = shard.starting_at(channel, start + lane)
                    for pixel, value in _transformed(back, room.weights.starting_at(channel, lane), Axis(height)):
                        result[pixel * channels, 0] += value


def weights_at_points(call: Call, node: AtPoints) -> None:
    code, patches, channels = call.code, node.patches, node.patches.geometry.channels
    weights, result = call.views[node.operands[0]], call.destinations[node][0]
    height, matrices = patches.filters if node.transposed else channels, [each.weights for each in patches.transforms]
    for start, width in tiles.groups(code, call.columns, PANEL):
        source, apart = weights.starting_at(0, start), channels
        if node.transposed:
            source, apart = View(code, call.spare, Axis(PANEL), Axis(1)), round_up(height, PANEL)
            for pixel in code.range(0, patches.geometry.inputs // channels):
                rows = weights.starting_at(pixel * channels + start)
                transpose(code, rows, width, height, source.starting_at(pixel * apart))
        for row in code.range(0, height):
            for lane in code.range(0, width, code.lanes):
                points = result.at(row, start, lane)
                for point, value in _transformed(matrices, source.at(row, 0, lane), Axis(apart)):
                    points[point * rows_for(height), 0] = value
