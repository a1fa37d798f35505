"""Chooses the convolutions that are quicker by Winograd's minimal filtering (Lavin and Gray, 2016), and rewrites them.

The outputs are cut into *patches*. The pixels under a patch, and the weights, are taken to a few *points* as
polynomials are, and there convolving is multiplying. For each channel and filter, a 4 x 4 patch of a 3 x 3 convolution
then takes 36 products in place of 144.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.geometry import Geometry
from ranvier.backends.native.targets import VECTORS
from ranvier.backends.native.views import MOST_PACKED, PANEL, Layout, near_equal_size, round_up
from ranvier.graph import Convolve, Form, Graph, Node, Shape, Window

# Beside these is infinity. They round about twice as much as the direct sum; the usual 1 and 2, five times as much.
_POINTS = (0.0, 0.75, -0.75, 1.5, -1.5, 0.375, -0.375)
_MOST_POINTS = {1: 8, 2: 6}  # along each of so many axes, since the error multiplies
_TRANSFORM_WORK = 11  # for a point of a channel, in multiply-adds
_LEAST_GAIN = 1.15
_FEWEST_PATCHES = 4
_WEIGHTS_PER_PATCH = 120_000  # with fewer patches to use them on, memory cannot deliver the larger weights in time
_CACHED_POINTS = 1 << 16  # floats
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 18, 72


class Transforms(NamedTuple):
    """Along one axis, each to the points: outputs = patch.T @ ((pixels @ x) * (weights @ w))."""

    pixels: NDArray[np.float64]
    weights: NDArray[np.float64]
    patch: NDArray[np.float64]


@cache
def transforms(patch: int, size: int) -> Transforms:
    """By Lagrange's interpolation. At infinity, a polynomial's value is its leading coefficient."""
    count = patch + size - 1
    points = np.array(_POINTS[: count - 1])
    pixels, weights, outputs = (np.zeros((count, width)) for width in (count, size, patch))
    for number, point in enumerate(points):
        others = np.delete(points, number)
        pixels[number, :-1] = np.polynomial.polynomial.polyfromroots(others)
        weights[number] = point ** np.arange(size) / np.prod(point - others)
        outputs[number] = point ** np.arange(patch)
    pixels[-1], weights[-1, -1], outputs[-1, -1] = np.polynomial.polynomial.polyfromroots(points), 1, 1
    return Transforms(pixels, weights, outputs)


def rows_for(count: int) -> int:
    """The rows that each point has in a matrix: an odd number, so that the points do not crowd into one cache set."""
    return count | 1


@dataclass(frozen=True)
class Patches:
    """A convolution of stride 1, with its outputs cut into patches of `size`."""

    geometry: Geometry
    filters: int
    size: Shape

    @property
    def grid(self) -> Shape:
        return tuple(-(-places // size) for places, size in zip(self.geometry.places, self.size, strict=True))

    @property
    def count(self) -> int:
        """In an image."""
        return math.prod(self.grid)

    @property
    def transforms(self) -> list[Transforms]:
        return list(map(transforms, self.size, self.geometry.window.size))

    @property
    def under(self) -> Geometry:
        """The pixels under each patch, as windows."""
        window = self.geometry.window
        reach = tuple(patch + size - 1 for patch, size in zip(self.size, window.size, strict=True))
        return replace(self.geometry, window=Window(reach, self.size, window.before), places=self.grid)

    @property
    def over(self) -> Geometry:
        """The patches themselves."""
        return Geometry(Window(self.size, self.size, (0, 0)), self.geometry.places, self.grid, self.filters)

    @property
    def points(self) -> int:
        return math.prod(self.under.window.size)

    @property
    def weights(self) -> int:
        """Floats, at the points."""
        return self.points * self.geometry.channels * self.filters

    @property
    def is_heavy(self) -> bool:
        """Whether they come from beyond a core's own cache."""
        return self.weights > 2 * _CACHED_POINTS

    def work(self) -> int:
        """For an image, in multiply-adds."""
        channels, filters = round_up(self.geometry.channels, 8), round_up(self.filters, 8)
        return self.count * self.points * (channels * filters + _TRANSFORM_WORK * (channels + filters))

    def _width(self, form: Form) -> int:
        return self.filters if form is Form.TRANSPOSED else self.geometry.channels

    def at_once(self, images: int, form: Form) -> int:
        """How many patches are taken to the points together, so as to stay in cache."""
        fitting = _CACHED_POINTS // (self.points * self._width(form))
        fitting *= 2 if form is Form.OUTER else 1  # each group's sums have to be brought back from the points
        return near_equal_size(self.count * images, min(max(fitting, _FEWEST_AT_ONCE), _MOST_AT_ONCE))

    def room(self, images: int, form: Form) -> list[Layout]:
        """A canvas for each side; then, at the points: every channel, a tile's columns, and those of the weights."""
        widest = max(vectors.lanes * vectors.tile_vectors for vectors in VECTORS.values())
        channels, rows = self.geometry.channels, self.points * rows_for(self.at_once(images, form))
        return [
            self.under.canvas_layout(images),
            self.over.canvas_layout(images),
            Layout.of((rows, self._width(form))),
            Layout.of((rows, widest)),
            Layout.of((self.points * rows_for(round_up(channels, PANEL)), widest)),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class PatchConvolve(Convolve):
    """The same result by patches. Where it takes weights, they are AtPoints."""

    patches: Patches


@dataclass(frozen=True, eq=False, repr=False)
class AtPoints(Node):
    """A convolution's weights as a matrix of channels by filters for each point, or of filters by channels."""

    patches: Patches
    transposed: bool


def with_patches(graph: Graph) -> Graph:
    return graph.rewritten(_rewrite)


def _rewrite(_: Node, node: Node) -> Node:
    if not isinstance(node, Convolve):
        return node
    first, last = node.operands
    patches = _best_patches(Geometry.of(node), (node if node.form is Form.OUTER else last).shape[-1])
    if patches is None:
        return node
    if node.form is not Form.OUTER:
        shape = patches.points * rows_for(first.shape[-1]), node.shape[-1]
        last = AtPoints(patches, node.form is Form.TRANSPOSED, shape=shape, operands=(last,))
    return PatchConvolve(
        node.window, node.form, patches, shape=node.shape, batched=node.batched, operands=(first, last)
    )


def _best_patches(geometry: Geometry, filters: int) -> Patches | None:
    """It depends on the layer alone, so that a row's result is the same in any batch."""
    window, channels = geometry.window, geometry.channels
    axes = sum(size > 1 for size in window.size)
    if window.stride != (1, 1) or not axes or min(channels, filters) <= MOST_PACKED:
        return None
    sizes = [range(1, _MOST_POINTS[axes] - size + 2) if size > 1 else [1] for size in window.size]
    direct = math.prod(geometry.places) * geometry.inputs * round_up(filters, 8)
    options = [
        patches
        for patches in (Patches(geometry, filters, size) for size in itertools.product(*sizes))
        if patches.count >= max(_FEWEST_PATCHES, patches.weights / _WEIGHTS_PER_PATCH)
        and patches.work() * _LEAST_GAIN < direct
    ]
    return min(options, key=Patches.work, default=None)
