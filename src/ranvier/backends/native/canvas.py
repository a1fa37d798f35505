"""Moves feature maps to and from a canvas: a copy with margins, in a part's scratch."""

import math
from collections.abc import Iterator

from ranvier.backends.native import tiles
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import Call
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Index
from ranvier.backends.native.views import PANEL, View


def blank(call: Call, geometry: Geometry, fill: float) -> View:
    code, layout = call.code, geometry.canvas_layout(call.batch.most)
    floats = call.batch.stop * (math.prod(geometry.canvas) * geometry.pitch)
    canvas = View.of(code, call.canvas, layout)
    for panel in code.range(0, geometry.channels, PANEL):
        for position in code.range(0, floats, PANEL):
            for lane in range(0, PANEL, code.lanes):
                code.store(code.advance(canvas.address(0, panel), position + lane), code.constant(fill))
    return canvas


def _inside(call: Call, geometry: Geometry) -> Iterator[tuple[Index, Index, Index]]:
    """Each vector of the maps: its row there, its row in the canvas, and its column."""
    code, (height, width), (top, left) = call.code, geometry.grid, geometry.window.before
    for panel, size in tiles.groups(code, Span.of(geometry.channels), PANEL):
        for line in code.range(0, call.batch.stop * height):
            start = (line // height * geometry.canvas[0] + line % height + top) * geometry.canvas[1] + left
            for x in code.range(0, width):
                yield from ((line * width + x, start + x, panel + lane) for lane in range(0, size, code.lanes))


def with_margins(call: Call, geometry: Geometry, fill: float) -> View:
    """The kernel's first operand, copied only if the window overhangs it."""
    maps = call.views[call.kernel.root.operands[0]]
    if not geometry.overhangs:
        return maps
    canvas = blank(call, geometry, fill)
    for row, canvas_row, column in _inside(call, geometry):
        canvas[canvas_row, column] = maps[row, column]
    return canvas


def finish_from(call: Call, geometry: Geometry, canvas: View) -> None:
    """The canvas, less its margins, is the kernel's first node."""
    for row, canvas_row, column in _inside(call, geometry):
        call.finish(row, column, canvas[canvas_row, column])
