"""The three products of a convolution. Each gives the tile generator views in which windows look like rows."""

from dataclasses import replace

from ranvier.backends.native import canvas, tiles
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import Call
from ranvier.backends.native.tiles import Depth, Span
from ranvier.backends.native.views import Axis, Folded, View

_PLACES_AT_ONCE = 192  # of a weight gradient's sum, so that their lines stay in the first-level cache


def forward(call: Call, geometry: Geometry) -> None:
    """y[place, filter] = sum over i of window(place)[i] * w[i, filter]"""
    code, weights = call.code, call.views[call.kernel.root.operands[1]]
    windows = replace(canvas.with_margins(call, call.kernel.root.operands[0], geometry, 0.0), rows=geometry.corners())
    stretches = Span.of(geometry.inputs // geometry.stretch)
    depth = Depth(geometry.stretch, stretches, geometry.stretches(), geometry.window.stride[1] * geometry.pitch)
    for start, width in tiles.groups(code, call.columns, call.tile_width):
        panel = weights.starting_at(0, start)
        for place, column, total in tiles.exact_product(code, windows, panel, call.rows, depth, width):
            call.finish(place, start + column, total)


def backward(call: Call, geometry: Geometry) -> None:
    """window(place)[i] += sum over filters of dy[place, filter] * w[i, filter]"""
    code, (slopes, weights) = call.code, call.kernel.root.operands
    result, filters = canvas.blank(call, geometry, 0.0), slopes.shape[-1]
    places = Span(0, call.batch.stop * slopes.pixels, call.batch.most * slopes.pixels)
    slope_rows, corners = call.views[slopes], geometry.corners()
    if geometry.pitch % code.lanes and geometry.places[0] > 1:
        # Windows side by side would be added at overlapping addresses, each waiting for the last. So go down first.
        (height, length), step = geometry.places, slope_rows.rows.offset(1)

        def down_first(down, across, image):
            return Folded(height, Axis(down), Folded(length, Axis(across), Axis(image)))

        slope_rows = replace(slope_rows, rows=down_first(length * step, step, height * length * step))
        corners = down_first(corners.offset(length), corners.offset(1), corners.offset(height * length))
    panel = View(code, call.spare, Axis(call.tile_width), Axis(1))
    for start, width in tiles.groups(code, Span.of(geometry.stretch), call.tile_width):
        for number in code.range(0, geometry.inputs // geometry.stretch):
            rows = call.views[weights].starting_at(number * geometry.stretch + start)
            tiles.transpose(code, rows, width, filters, panel)
            origin = code.advance(result.address(0, start), geometry.stretches().offset(number))
            windows = View(code, origin, corners, result.columns)
            for place, column, total in tiles.exact_product(code, slope_rows, panel, places, Depth(filters), width):
                # Lanes past the stretch may be another pixel's.
                windows[place, column] += total.first(width - column, 0.0)
    canvas.finish_from(call, geometry, result)


def add_to_shard(call: Call, geometry: Geometry, shard: View) -> None:
    """dw[i, filter] += sum over places of window(place)[i] * dy[place, filter]"""
    code, slopes = call.code, call.views[call.kernel.root.operands[1]]
    maps, (height, length) = canvas.with_margins(call, call.kernel.root.operands[0], geometry, 0.0), geometry.places
    inputs = Folded(geometry.stretch, maps.columns, geometry.stretches())
    windows = View(code, maps.origin, inputs, geometry.corners().inner)
    lines, most_lines = call.batch.stop * height, call.batch.most * height
    at_once = -(-most_lines // -(-most_lines * length // _PLACES_AT_ONCE))
    unrolled = 1 if geometry.window.stride[1] * geometry.pitch < 6 else 8
    for first in code.range(0, lines, at_once):
        depth = Depth(
            length, Span(first, code.minimum(first + at_once, lines), at_once), geometry.corners().outer, unrolled
        )
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            panel = slopes.starting_at(0, start)
            for row, column, total in tiles.exact_product(code, windows, panel, call.rows, depth, width):
                shard[row, start + column] += total
