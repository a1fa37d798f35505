"""The loops of a convolution by patches: to the points, a matrix product at each, and back. See `winograd.py`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import canvas, tiles
from ranvier.backends.native.code import Code
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import Call
from ranvier.backends.native.tiles import Depth, Meanwhile, Span
from ranvier.backends.native.values import Index, Vector
from ranvier.backends.native.views import PANEL, Axis, Folded, View, round_up
from ranvier.backends.native.winograd import AtPoints, Patches, rows_for

Matrices = Sequence[NDArray[np.float64]]  # for going down, and across


def _combined(factors: NDArray[np.float64], vectors: Sequence[Vector]) -> Vector:
    terms = sorted(
        ((float(factor), vector) for factor, vector in zip(factors, vectors, strict=True) if factor),
        key=lambda term: term[0] != 1,
    )
    total, *others = (vector if factor == 1 else vector * factor for factor, vector in terms)
    return sum(others, total).rounded()


def _transformed(matrices: Matrices, read: Callable[[int], Vector]) -> Iterator[tuple[int, Vector]]:
    """down @ values @ across.T, where both the values and the results are numbered line by line."""
    down, across = matrices
    height, width = down.shape[1], across.shape[1]
    columns = []
    for j in range(width):
        column = [read(i * width + j) for i in range(height)]
        columns.append([_combined(factors, column) for factors in down])
    for i, line in enumerate(zip(*columns, strict=True)):
        yield from ((i * len(across) + j, _combined(factors, line)) for j, factors in enumerate(across))


def _vectors(code: Code, width: int) -> Iterator[Index]:
    """The columns of a tile or a matrix, in a loop, since a transform is long."""
    return code.range(0, width, code.lanes)


class _Room:
    """A part's scratch for one call. A matrix at the points has `height` rows for each."""

    def __init__(self, call: Call, patches: Patches) -> None:
        layouts, self.code = patches.room(call.batch.most), call.code
        starts = [self.code.advance(call.canvas, at) for at in accumulate((each.size for each in layouts), initial=0)]
        self.under, self.over = (replace(call, canvas=start) for start in starts[:2])
        self.whole, self.panel, self.weights = (
            View.of(self.code, *pair) for pair in zip(starts[2:], layouts[2:], strict=False)
        )
        self._at_once, self._count = patches.at_once(call.batch.most), call.batch.stop * patches.count
        self.height = rows_for(self._at_once)

    def groups(self) -> Iterator[tuple[Index, Span]]:
        """The first of each group of patches, and the group as rows."""
        for first in self.code.range(0, self._count, self._at_once):
            yield first, Span(0, self.code.minimum(self._count - first, self._at_once), self._at_once)

    def to_points(
        self, maps: View, geometry: Geometry, matrices: Matrices, first: Index, group: Span, width: int, result: View
    ) -> None:
        for panel in self.code.range(0, width, PANEL):
            for patch in self.code.range(0, group.stop):
                for lane in _vectors(self.code, min(width, PANEL)):
                    window = _at(maps, geometry.corner(first + patch), panel, lane)
                    points = _at(result, patch, panel, lane)
                    for point, value in _transformed(
                        matrices, lambda pixel, window=window: window[geometry.distance(pixel), 0]
                    ):  # type: ignore[misc]
                        points[point * self.height, 0] = value


def _at(view: View, row: Index, panel: Index, lane: Index) -> View:
    return replace(view, origin=view.code.advance(view.address(row, panel), lane))


def _convolve(
    call: Call, room: _Room, maps: View, source: tuple[Geometry, Matrices], result: tuple[Geometry, Matrices]
) -> Iterator[tuple[Index, Index, Vector]]:
    """Each vector of each of the result's windows: its row in the canvas, its column and its value."""
    code, weights, depth = call.code, call.views[call.kernel.root.operands[1]], source[0].channels
    points = len(source[1][0]) * len(source[1][1])
    for first, group in room.groups():
        room.to_points(maps, *source, first, group, depth, room.whole)
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            for point in code.range(0, points):
                a, b = room.whole.starting_at(point * room.height), weights.starting_at(point * rows_for(depth), start)
                products = room.panel.starting_at(point * room.height)
                for patch, column, total in tiles.product(code, a, b, group, depth, width, None, Meanwhile()):
                    products[patch, column] = total
            for patch in code.range(0, group.stop):
                corner = result[0].corner(first + patch)
                for column in _vectors(code, width):
                    values = room.panel.starting_at(patch, column)
                    for pixel, value in _transformed(
                        result[1], lambda point, values=values: values[point * room.height, 0]
                    ):  # type: ignore[misc]
                        yield corner + result[0].distance(pixel), start + column, value


def forward(call: Call, patches: Patches) -> None:
    room, over = _Room(call, patches), patches.over
    maps = canvas.with_margins(room.under, call.kernel.root.operands[0], patches.under, 0.0)
    source = patches.under, [each.pixels for each in patches.transforms]
    result = canvas.unwritten(room.over, over)
    for row, column, value in _convolve(
        call, room, maps, source, (over, [each.patch.T for each in patches.transforms])
    ):
        if over.overhangs:
            result[row, column] = value
        else:
            call.finish(row, column, value)
    if over.overhangs:
        canvas.finish_from(call, over, result)


def backward(call: Call, patches: Patches) -> None:
    room, under = _Room(call, patches), patches.under
    slopes = canvas.with_margins(room.over, call.kernel.root.operands[0], patches.over, 0.0)
    source = patches.over, [each.patch for each in patches.transforms]
    result = canvas.blank(room.under, under, 0.0)
    for row, column, value in _convolve(
        call, room, slopes, source, (under, [each.pixels.T for each in patches.transforms])
    ):
        result[row, column] += value
    canvas.finish_from(call, under, result)


def add_to_shard(call: Call, patches: Patches, shard: View) -> None:
    code, room, channels = call.code, _Room(call, patches), patches.geometry.channels
    (x, dy), (pixels, weights, patch) = call.kernel.root.operands, zip(*patches.transforms, strict=True)
    maps = canvas.with_margins(room.under, x, patches.under, 0.0)
    slopes = canvas.with_margins(room.over, dy, patches.over, 0.0)
    rows = Span.of(round_up(channels, PANEL))
    by_channel, height = Folded(PANEL, Axis(1), Axis(room.whole.columns.offset(PANEL))), rows_for(rows.most)
    for first, group in room.groups():
        room.to_points(maps, patches.under, pixels, first, group, channels, room.whole)
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            room.to_points(slopes.starting_at(0, start), patches.over, patch, first, group, width, room.panel)
            for point in code.range(0, patches.points):
                a = replace(room.whole.starting_at(point * room.height).transposed(), rows=by_channel)
                b, sums = room.panel.starting_at(point * room.height), room.weights.starting_at(point * height)
                for channel, column, total in tiles.exact_product(code, a, b, rows, Depth(group.stop), width):
                    sums[channel, column] = total
            for channel in code.range(0, channels):
                for column in _vectors(code, width):
                    sums, result = room.weights.starting_at(channel, column), shard.starting_at(channel, start + column)
                    for pixel, value in _transformed(
                        [each.T for each in weights], lambda point, sums=sums: sums[point * height, 0]
                    ):  # type: ignore[misc]
                        result[pixel * channels, 0] += value


def weights_at_points(call: Call, node: AtPoints) -> None:
    code, patches = call.code, node.patches
    weights, result = call.views[node.operands[0]], call.destinations[node][0]
    channels = patches.geometry.channels
    height = patches.filters if node.transposed else channels
    for start, width in tiles.groups(code, call.columns, PANEL):
        source, apart = weights.starting_at(0, start), channels
        if node.transposed:
            source, apart = View(code, call.spare, Axis(PANEL), Axis(1)), round_up(height, PANEL)
            for pixel in code.range(0, patches.geometry.inputs // channels):
                tiles.transpose(
                    code,
                    weights.starting_at(pixel * channels + start),
                    width,
                    height,
                    source.starting_at(pixel * apart),
                )
        for row in code.range(0, height):
            for lane in _vectors(code, width):
                given, points = _at(source, row, 0, lane), _at(result, row, start, lane)
                for point, value in _transformed(
                    [each.weights for each in patches.transforms],
                    lambda pixel, given=given, apart=apart: given[pixel * apart, 0],
                ):  # type: ignore[misc]
                    points[point * rows_for(height), 0] = value
