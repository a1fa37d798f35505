"""Moves feature maps to and from a canvas: a copy with margins, in a part's scratch."""

import math
from collections.abc import Iterator

from ranvier.backends.native import tiles
from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.kernels import Call, exact_vectors
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Index
from ranvier.backends.native.views import PANEL, Axis, View
from ranvier.graph import Node


def unwritten(call: Call, geometry: Geometry) -> View:
    return View.of(call.code, call.canvas, geometry.canvas_layout(call.batch.most))


def _filled(call: Call, geometry: Geometry, fill: float) -> View:
    code, canvas = call.code, unwritten(call, geometry)
    for panel in code.range(0, geometry.channels, PANEL):
        for position in code.range(0, call.batch.stop * (math.prod(geometry.canvas) * geometry.pitch), PANEL):
            for lane in range(0, PANEL, code.lanes):
                code.store(code.advance(canvas.address(0, panel), position + lane), code.constant(fill))
    return canvas


def zeros(call: Call, geometry: Geometry) -> View:
    return _filled(call, geometry, 0.0)


def _lines(call: Call, geometry: Geometry) -> Iterator[tuple[Index, Index]]:
    """The first row of each line of pixels: in the maps, and in the canvas."""
    (height, width), (top, left) = geometry.grid, geometry.window.before
    for line in call.code.range(0, call.batch.stop * height):
        yield line * width, (line // height * geometry.canvas[0] + line % height + top) * geometry.canvas[1] + left


def with_margins(call: Call, node: Node, geometry: Geometry, fill: float) -> View:
    """Copied only if the window overhangs it."""
    code, maps = call.code, call.views[node]
    if not geometry.overhangs:
        return maps
    canvas, floats = _filled(call, geometry, fill), geometry.grid[1] * geometry.pitch
    for panel in code.range(0, geometry.channels, PANEL):
        for rows in _lines(call, geometry):
            old, new = (
                View(code, view.address(row, panel), Axis(0), Axis(1), floats)
                for view, row in zip((maps, canvas), rows, strict=True)
            )
            for position, _ in exact_vectors(code, floats):
                new[0, position] = old[0, position]
    return canvas


def finish_from(call: Call, geometry: Geometry, canvas: View) -> None:
    """The canvas, less its margins, is the kernel's first node."""
    code = call.code
    for columns in tiles.panels(code, Span.of(geometry.channels)):
        for row, canvas_row in _lines(call, geometry):
            for x in code.range(0, geometry.grid[1]):
                for column in columns:
                    call.finish(row + x, column, canvas[canvas_row + x, column])
