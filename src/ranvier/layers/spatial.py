"""Layers for feature maps: images of shape (height, width, channels), and sequences of shape (time, features)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from ranvier import checks
from ranvier.activations import ActivationLike
from ranvier.formula import ops
from ranvier.graph import Node, Shape, Window, apply, convolve, flatten, pool, shift, sizes_text, summarise
from ranvier.initializers import Initializer
from ranvier.layers.base import Layer, Mode, Scope
from ranvier.layers.core import MOST_UNITS, Affine

Sizes = int | Sequence[int]
_ALWAYS_ALLOWED = 15  # with padding, so that a usual network suits the smallest input
_AXES = {1: "(time, features)", 2: "(height, width, channels)"}


def _require_map(scope: Scope, x: Node, *ranks: int) -> None:
    if len(x.grid) not in ranks:
        wanted = " or ".join(_AXES[rank] for rank in ranks)
        hint = (
            f" For a single channel, use the shape {(*x.shape, 1)}."
            if len(x.shape) in ranks and not scope.input.ragged
            else ""
        )
        raise ValueError(f"{scope.name} takes rows of shape {wanted}, but is given {scope.shown(x.shape)}.{hint}")


def _require_fixed_length(scope: Scope, x: Node) -> None:
    if scope.input.ragged and x.grid:
        raise ValueError(
            f"{scope.name} needs sequences of one length. Give it in input_shape, or use layers that suit any length: "
            "Conv1D with padding='same' and no stride, GlobalAvgPool and GlobalMaxPool."
        )


class Sliding(Layer):
    """A layer that moves a window over a map.

    `size` and `stride` are a number, or one for each axis. `padding` is "valid" for none, "same" for as much as gives
    one output for each stride (any odd pixel goes at the end), or the number of pixels on each side.
    """

    rank: ClassVar[int]
    size: Sizes
    stride: Sizes | None
    padding: str | Sizes

    def _check_window(self) -> None:
        for name, least in (("size", 1), ("stride", 1), ("padding", 0)):
            value = getattr(self, name)
            if name == "padding" and isinstance(value, str):
                checks.one_of("padding", value, ["valid", "same"])
            elif isinstance(value, tuple | list):
                if len(value) != self.rank:
                    raise ValueError(f"{name} must be a number, or one for each of {self.rank} axes, not {value}.")
                object.__setattr__(self, name, tuple(checks.whole(name, each, least, MOST_UNITS) for each in value))
            elif name != "stride" or value is not None:
                object.__setattr__(self, name, checks.whole(name, value, least, MOST_UNITS))
        padding = 0 if isinstance(self.padding, str) else self.padding
        if any(margin >= size for margin, size in zip(self._each(padding), self._each(self.size), strict=True)):
            raise ValueError(f"padding must be less than the size, {self.size}, not {padding}.")

    def _each(self, sizes: Sizes) -> Shape:
        return (sizes,) * self.rank if isinstance(sizes, int) else tuple(sizes)

    def _slide(self, scope: Scope, x: Node) -> tuple[Window, Shape]:
        """The window, and the grid of the places where it stops."""
        _require_map(scope, x, self.rank)
        sizes, strides = self._each(self.size), self._each(self.stride or self.size)
        axes = list(zip(x.grid, sizes, strides, strict=True))
        if isinstance(self.padding, str):
            added = [max(size - 1 - (side - 1) % stride, 0) * (self.padding == "same") for side, size, stride in axes]
        else:
            added = [2 * margin for margin in self._each(self.padding)]
        grid = tuple((side + more - size) // stride + 1 for (side, size, stride), more in zip(axes, added, strict=True))
        # Padding makes room for any window, but past twice the input its edges would never meet a pixel.
        is_oversized = any(size > max(2 * side + 1, _ALWAYS_ALLOWED) for side, size, _ in axes)
        if min(grid) < 1 or (is_oversized and not scope.input.ragged):
            padded = "padding='same', " * (self.padding == "valid")
            raise ValueError(
                f"{scope.name} has a window of {sizes_text(sizes)}, which is larger than its input of "
                f"{sizes_text(x.grid)}. "
                f"Use a smaller size, {padded}a larger input, or fewer layers that shrink it."
            )
        return Window(sizes, strides, tuple(more // 2 for more in added)), grid


@dataclass(frozen=True)
class Convolution(Affine, Sliding):
    filters: int
    size: Sizes
    activation: ActivationLike = "linear"
    _: KW_ONLY
    stride: Sizes = 1
    padding: str | Sizes = "valid"
    bias: bool = True
    init: str | Initializer | None = None
    rate_factor: float = 1.0
    penalty_factor: float = 1.0
    l1_factor: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "filters", checks.whole("filters", self.filters, most=MOST_UNITS))
        if self.stride is None:
            raise TypeError("stride must be a whole number, not None.")
        self._check_window()
        super().__post_init__()

    def _multiply(self, scope: Scope, x: Node, init: Initializer) -> Node:
        if self.padding != "same" or set(self._each(self.stride)) != {1}:
            _require_fixed_length(scope, x)
        window, grid = self._slide(scope, x)
        weight = scope.parameter("weight", (*window.size, x.shape[-1], self.filters), init, **self._factors)
        return convolve(x, weight, window, grid)


class Conv2D(Convolution):
    """activation(window . weight + bias) at each place, where weight has shape (height, width, inputs, filters).

    `size` and `stride` are a number or a pair. `padding` is "valid", "same" or a number of zeros on each side.
    The other arguments are those of Dense.
    """

    rank = 2


class Conv1D(Convolution):
    """Conv2D along the time of a sequence. weight has shape (size, inputs, filters)."""

    rank = 1


@dataclass(frozen=True)
class Pooling(Sliding):
    size: Sizes = 2
    _: KW_ONLY
    stride: Sizes | None = None
    padding: str | Sizes = "valid"
    averages: ClassVar[bool]

    def __post_init__(self) -> None:
        self._check_window()

    def expand(self, scope: Scope, x: Node) -> Node:
        _require_fixed_length(scope, x)
        window, grid = self._slide(scope, x)
        if not self.averages:
            return pool(x, "max", window, grid)
        sums = pool(x, "sum", window, grid)
        if window.overhangs(x.grid, grid):
            return apply(lambda total, count: total / count, sums, pool(apply(lambda _: 1, x), "sum", window, grid))
        return apply(lambda total: total / math.prod(window.size), sums)


class MaxPool2D(Pooling):
    """Each channel's largest value in each window. By default the stride is the size, and what is left over is cut."""

    rank, averages = 2, False


class AvgPool2D(Pooling):
    """Each channel's mean in each window, not counting any padding."""

    rank, averages = 2, True


class MaxPool1D(Pooling):
    """MaxPool2D along the time of a sequence."""

    rank, averages = 1, False


class AvgPool1D(Pooling):
    """AvgPool2D along the time of a sequence."""

    rank, averages = 1, True


@dataclass(frozen=True)
class GlobalPooling(Layer):
    averages: ClassVar[bool]

    def expand(self, scope: Scope, x: Node) -> Node:
        _require_map(scope, x, 2, 1)
        return scope.mean_over_pixels(x) if self.averages else summarise(x, "max")


class GlobalAvgPool(GlobalPooling):
    """Each channel's mean over a whole image or sequence."""

    averages = True


class GlobalMaxPool(GlobalPooling):
    """Each channel's largest value in a whole image or sequence."""

    averages = False


@dataclass(frozen=True)
class Flatten(Layer):
    """A map's values in one row, in the order of `x.reshape(len(x), -1)`."""

    def expand(self, scope: Scope, x: Node) -> Node:
        _require_fixed_length(scope, x)
        return flatten(x)


@dataclass(frozen=True)
class Augment(Layer):
    """In training, changes each image at random. It goes first, where it sees the pixels as they were given.

    shift: moves it by whole pixels, up to this share of its height and width. The pixels at the edge repeat.
    brightness: multiplies it by a factor within this much of 1.
    flip: mirrors half of the images left to right, which suits photos but not digits or letters.
    """

    shift: float = 0.1
    brightness: float = 0.1
    flip: bool = False

    def __post_init__(self) -> None:
        checks.fraction("shift", self.shift)
        checks.fraction("brightness", self.brightness)
        checks.flag("flip", self.flip)

    def expand(self, scope: Scope, x: Node) -> Node:
        _require_map(scope, x, 2)
        if any(parameter.learned for parameter in scope.parameters.values()):
            raise ValueError(f"{scope.name} must come before every layer that learns.")
        if scope.mode is not Mode.TRAIN:
            return x
        if self.shift or self.flip:
            down, right = (
                apply(
                    lambda noise, most: ops.floor(noise * (2 * most + 1)) - most,
                    scope.random(()),
                    scope.setting(name, round(self.shift * side)),
                )
                for name, side in zip(("down", "right"), x.grid, strict=True)
            )
            share = scope.setting("flipped", 0.5 * self.flip)
            x = shift(x, down, right, apply(lambda noise, share: noise < share, scope.random(()), share))
        if self.brightness:
            spread = scope.setting("brightness", self.brightness)
            x = apply(lambda x, noise, spread: x * (1 + spread * (2 * noise - 1)), x, scope.random(()), spread)
        return x
