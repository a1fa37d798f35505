"""The two forms of an autoencoder's data, pixels and numbers: how each enters a network, and how it comes back."""

from __future__ import annotations

import math
from collections.abc import Iterable
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.images.pixels import as_pixels, choose_shape
from ranvier.estimators.base import Record, finite_from
from ranvier.estimators.targets import mean_and_deviation
from ranvier.graph import Shape

WHITE = 255
_MOST_VALUES = 64 * 64 * 3  # in a picture by default, since each has hundreds of weights going in and coming out
_FEWEST_PIXELS_IN_A_ROW = 16 * 16  # narrower rows of bytes are likelier to be a table, and cost little to convert
MOST_SPAN = 10  # of a scaled column, or the rare value of one that is nearly constant would swamp the others


def holds_pictures(X: Any) -> bool:
    """Or else rows of numbers."""
    if len(getattr(X, "shape", ())) > 1:
        return len(X.shape) > 2
    first: Any = next(iter(X), None) if isinstance(X, Iterable) else X
    return isinstance(first, str | PathLike) or (first is not X and np.ndim(first) > 1)


class Pictures(NamedTuple):
    shape: Shape  # (height, width, channels)
    has_channel_axis: bool  # as they are given back

    @staticmethod
    def fit(images: Any, size: int | tuple[int, int] | None) -> Pictures:
        height, width, channels = choose_shape(images, size)
        if size is None and (share := _MOST_VALUES / (height * width * channels)) < 1:
            height, width = (max(round(side * math.sqrt(share)), 1) for side in (height, width))
        return Pictures((height, width, channels), channels > 1 or getattr(images, "ndim", 0) == 4)

    def read(self, images: Any, threads: int, progress: bool = False) -> NDArray[np.uint8]:
        height, width, channels = self.shape
        pixels = as_pixels(images, (height, width, channels), threads=threads, progress=progress).array
        return pixels.reshape(len(pixels), height * width * channels)

    def restore(self, outputs: NDArray[np.float32], is_new: bool) -> NDArray[np.uint8]:
        return _as_bytes(outputs).reshape(-1, *(self.shape if self.has_channel_axis else self.shape[:2]))


class PixelRows(NamedTuple):
    """Pictures that the user has flattened."""

    shape: Shape

    def read(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows

    def restore(self, outputs: NDArray[np.float32], is_new: bool) -> NDArray[np.uint8]:
        return _as_bytes(outputs)


class Numbers(NamedTuple):
    """Scaled outside the network, since float32 would lose the detail of a column such as a time stamp."""

    mean: NDArray[np.float64]
    spread: NDArray[np.float64]
    least: NDArray[np.float64]
    greatest: NDArray[np.float64]
    is_whole: NDArray[np.bool_]

    @staticmethod
    def fit(rows: NDArray[Any]) -> Numbers:
        rows = rows.astype(np.float64, copy=False)
        (mean, deviation), least, greatest = mean_and_deviation(rows), rows.min(axis=0), rows.max(axis=0)
        spread = np.maximum(deviation, greatest / MOST_SPAN - least / MOST_SPAN)
        return Numbers(mean, spread, least, greatest, (rows == np.rint(rows)).all(axis=0))

    @property
    def shape(self) -> Shape:
        return self.mean.shape

    def read(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """A column that was constant is silenced, and one that hardly varied is bounded, in case they vary now."""
        scaled = (rows - self.mean) / np.where(self.spread > 0, self.spread, np.inf)
        return np.ascontiguousarray(scaled.clip(-MOST_SPAN, MOST_SPAN, out=scaled), np.float32)

    def restore(self, outputs: NDArray[np.float32], is_new: bool) -> NDArray[np.float64]:
        """New rows keep within each column's range, and to whole numbers where it had no others."""
        rows = outputs * self.spread + self.mean
        return np.where(self.is_whole, np.rint(rows), rows).clip(self.least, self.greatest) if is_new else rows


Form = Pictures | PixelRows | Numbers


def form_of_rows(rows: NDArray[Any]) -> PixelRows | Numbers:
    is_pixels = rows.dtype == np.uint8 and rows.shape[1] >= _FEWEST_PIXELS_IN_A_ROW and rows.max() > 1
    return PixelRows(rows.shape[1:]) if is_pixels else Numbers.fit(rows)


def to_record(form: Form) -> Record:
    return {"type": type(form).__name__} | form._asdict()


def from_record(record: Record) -> Form:
    kind = checks.one_of("form of data", record["type"], ["Pictures", "PixelRows", "Numbers"])
    if kind == "Numbers":
        mean, spread, least, greatest, is_whole = finite_from([record[name] for name in Numbers._fields])
        return Numbers(mean, spread, least, greatest, is_whole > 0)
    sizes = [checks.whole("a size", size) for size in record["shape"]]
    if kind == "PixelRows":
        (width,) = sizes
        return PixelRows((width,))
    height, width, channels = sizes
    return Pictures((height, width, channels), channels > 1 or bool(record["has_channel_axis"]))


def _as_bytes(brightness: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.rint(brightness * WHITE).astype(np.uint8)
