"""The three products of a convolution. Each gives the tile generator views in which windows look like rows."""

from dataclasses import replace

from ranvier.backends.native import canvas, tiles
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import Call
from ranvier.backends.native.tiles import Depth, Span
from ranvier.backends.native.transposing import transpose
from ranvier.backends.native.views import AnyAxis, Axis, Folded, View, near_equal_size
from ranvier.graph import Convolve

_PLACES_AT_ONCE = 192  # of a weight gradient's sum, so that their lines stay in the first-level cache


def forward(call: Call, node: Convolve) -> None:
    """y[place, filter] = sum over i of window(place)[i] * w[i, filter]"""
    code, geometry, (x, weights) = call.code, Geometry.of(node), node.operands
    windows = replace(canvas.with_margins(call, x, geometry, 0.0), rows=geometry.corners(geometry.pitch))
    depth = Depth(geometry.stretch, Span.of(geometry.inputs // geometry.stretch), geometry.stretches())
    for start, width in tiles.groups(code, call.columns, call.tile_width):
        panel = call.views[weights].starting_at(0, start)
        for place, column, total in tiles.exact_product(code, windows, panel, call.rows, depth, width):
            call.finish(place, start + column, total)


def backward(call: Call, node: Convolve) -> None:
    """window(place)[i] += sum over filters of dy[place, filter] * w[i, filter]"""
    code, geometry, (dy, weights) = call.code, Geometry.of(node), node.operands
    result, slopes, filters = canvas.zeros(call, geometry), call.views[dy], dy.shape[-1]
    places, corners = (
        Span(0, call.batch.stop * dy.pixels, call.batch.most * dy.pixels),
        geometry.corners(geometry.pitch),
    )
    if geometry.pitch % code.lanes and geometry.places[0] > 1:
        # Windows side by side would be added at overlapping addresses, each waiting for the last. So go down first.
        corners = _down_first(corners, *geometry.places)
        slopes = replace(slopes, rows=_down_first(slopes.rows, *geometry.places))
    panel = View(code, call.spare, Axis(call.tile_width), Axis(1))
    for start, width in tiles.groups(code, Span.of(geometry.stretch), call.tile_width):
        for number in code.range(0, geometry.inputs // geometry.stretch):
            transpose(code, call.views[weights].starting_at(number * geometry.stretch + start), width, filters, panel)
            origin = code.advance(result.address(0, start), geometry.stretches().offset(number))
            windows = View(code, origin, corners, result.columns)
            for place, column, total in tiles.exact_product(code, slopes, panel, places, Depth(filters), width):
                windows[place, column] += total.first(width - column, 0.0)  # other lanes may be another pixel's
    canvas.finish_from(call, geometry, result)


def _down_first(places: AnyAxis, height: int, length: int) -> Folded:
    across, down, image = (Axis(places.offset(place)) for place in (1, length, height * length))
    return Folded(height, down, Folded(length, across, image))


def add_to_shard(call: Call, node: Convolve, shard: View) -> None:
    """dw[i, filter] += sum over places of window(place)[i] * dy[place, filter]"""
    code, geometry, (x, dy) = call.code, Geometry.of(node), node.operands
    maps, corners = canvas.with_margins(call, x, geometry, 0.0), geometry.corners(geometry.pitch)
    windows = View(code, maps.origin, Folded(geometry.stretch, maps.columns, geometry.stretches()), corners.inner)
    height, length = geometry.places
    lines, at_once = call.batch.stop * height, near_equal_size(call.batch.most * height, -(-_PLACES_AT_ONCE // length))
    for first in code.range(0, lines, at_once):
        depth = Depth(length, Span(first, code.minimum(first + at_once, lines), at_once), corners.outer)
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            panel = call.views[dy].starting_at(0, start)
            for row, column, total in tiles.exact_product(code, windows, panel, call.rows, depth, width):
                shard[row, start + column] += total
