"""Where the windows of a convolution or a pooling lie in memory."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ranvier.backends.native.views import MOST_PACKED, AnyAxis, Axis, Folded, Layout
from ranvier.graph import Convolve, Form, Shape, Unpool, Window, Windowed


@dataclass(frozen=True)
class Geometry:
    """A window that stops at `places` on maps of `grid` pixels. A sequence is an image one pixel high.

    Where it would overhang, the maps are first copied to a *canvas* with margins, so that no loop tests for edges.
    """

    window: Window
    grid: Shape
    places: Shape
    channels: int

    @staticmethod
    def of(node: Windowed) -> Geometry:
        form = node.form if isinstance(node, Convolve) else Form.TRANSPOSED if isinstance(node, Unpool) else Form.PLAIN
        first, last = node.operands[0], node.operands[-1]
        under, over = {Form.PLAIN: (first, node), Form.TRANSPOSED: (node, first), Form.OUTER: (first, last)}[form]
        one, window = (1,) * (2 - len(under.grid)), node.window
        window = Window(one + window.size, one + window.stride, (0,) * len(one) + window.before)
        return Geometry(window, one + under.grid, one + over.grid, under.shape[-1])

    @property
    def overhangs(self) -> bool:
        return self.window.overhangs(self.grid, self.places)

    @property
    def is_tiling(self) -> bool:
        """Whether each pixel lies in exactly one window."""
        window = self.window
        return window.size == window.stride and not any(window.before) and window.reach(self.places) == self.grid

    @property
    def canvas(self) -> Shape:
        axes = zip(self.window.before, self.grid, self.window.reach(self.places), strict=True)
        return tuple(before + max(side, reach) for before, side, reach in axes)

    def canvas_layout(self, images: int) -> Layout:
        return Layout.of((*self.canvas, self.channels), images)

    @property
    def pitch(self) -> int:
        """Floats from one pixel to the next."""
        return self.canvas_layout(1).rows.stride

    def corners(self, pitch: int) -> Folded:
        """The first pixel of every window, along each line of places and down the images: in rows, times `pitch`."""
        (height, width), (down, across) = self.canvas, self.window.stride
        lines = Folded(self.places[0], Axis(down * width * pitch), Axis(height * width * pitch))
        return Folded(self.places[1], Axis(across * pitch), lines)

    def pixels(self) -> Folded:
        """Rows from there to each pixel of the window."""
        return Folded(self.window.size[1], Axis(1), Axis(self.canvas[1]))

    @property
    def inputs(self) -> int:
        """Values in a window."""
        return math.prod(self.window.size) * self.channels

    @property
    def stretch(self) -> int:
        """How many of them follow each other like a pixel's channels. With no padding between, a whole line does."""
        return self.channels * (self.window.size[1] if self.channels <= MOST_PACKED else 1)

    def stretches(self) -> AnyAxis:
        """Where each of those starts."""
        down = Axis(self.canvas[1] * self.pitch)
        return Folded(self.window.size[1] * self.channels // self.stretch, Axis(self.pitch), down)
