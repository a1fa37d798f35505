"""The loops of pooling and of its gradient."""

import math
from collections.abc import Iterator

from ranvier.backends.native import canvas, tiles
from ranvier.backends.native.code import Code
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import REDUCTIONS, Call
from ranvier.backends.native.values import Index, Vector
from ranvier.graph import Pool, Unpool

_MOST_UNROLLED = 9  # pixels of a window


def _places(call: Call, geometry: Geometry) -> Iterator[tuple[Index, Index, list[Index]]]:
    """For each panel of each window: its row among the places, its corner's row in the canvas, and its columns."""
    code, (height, length), corners = call.code, geometry.places, geometry.corners(1)
    for columns in tiles.panels(code, call.columns):
        for line in code.range(0, call.batch.stop * height):
            start = corners.outer.offset(line)
            for x in code.range(0, length):
                yield line * length + x, start + corners.inner.offset(x), columns


def _pixels(code: Code, geometry: Geometry, carrying: list[Vector] | None = None) -> Iterator[tuple[Vector, Index]]:
    """Each pixel of a window: its number there, and its distance in rows from the corner."""
    height, width = geometry.window.size
    is_small = height * width <= _MOST_UNROLLED
    for y in range(height) if is_small else code.range(0, height, carrying=carrying):
        for x in range(width) if is_small else code.range(0, width, carrying=carrying):
            yield code.word(y * width + x).converted(), y * geometry.canvas[1] + x


def pool(call: Call, node: Pool) -> None:
    """y[place] = the sum or the maximum of window(place)"""
    geometry, (neutral, combine) = Geometry.of(node), REDUCTIONS[node.how]
    maps = canvas.with_margins(call, node.operands[0], geometry, neutral)
    for place, corner, columns in _places(call, geometry):
        results = [call.code.constant(neutral)] * len(columns)
        for _, distance in _pixels(call.code, geometry, results):
            # In this order, a map of NaN gives NaN.
            results[:] = (combine(maps[corner + distance, at], old) for at, old in zip(columns, results, strict=True))
        for column, result in zip(columns, results, strict=True):
            call.finish(place, column, result)


def find_winners(call: Call, node: Pool) -> None:
    """y[place] = the number of the first maximum in window(place)"""
    code, geometry = call.code, Geometry.of(node)
    maps = canvas.with_margins(call, node.operands[0], geometry, -math.inf)
    for place, corner, columns in _places(call, geometry):
        for column in columns:
            best = [code.constant(-math.inf), code.constant(0.0)]
            for number, distance in _pixels(code, geometry, best):
                value = maps[corner + distance, column]
                best[:] = value.maximum(best[0]), (value > best[0]).choose(number, best[1])
            call.finish(place, column, best[1])


def unpool(call: Call, node: Unpool) -> None:
    """window(place) += dy[place], or only its winner does"""
    geometry, (slopes, *winners) = Geometry.of(node), (call.views[operand] for operand in node.operands)
    result = None if geometry.is_tiling else canvas.zeros(call, geometry)
    for place, corner, columns in _places(call, geometry):
        given = [(column, slopes[place, column], [each[place, column] for each in winners]) for column in columns]
        for number, distance in _pixels(call.code, geometry):
            for column, slope, winner in given:
                share = winner[0].compare("oeq", number).choose(slope, 0.0) if winner else slope
                if result:
                    result[corner + distance, column] += share
                else:
                    call.finish(corner + distance, column, share)
    if result:
        canvas.finish_from(call, geometry, result)
