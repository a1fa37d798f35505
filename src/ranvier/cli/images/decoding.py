"""Turns items into pixels, and names every picture that cannot be read."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.cli.images.items import Items
from ranvier.cli.output import note
from ranvier.data.images.decoding import Shape
from ranvier.data.images.pixels import Pixels, UnreadableImagesError, as_pixels
from ranvier.data.rows import Indices
from ranvier.data.unreadable import UnreadableFilesError

_CHUNK_BYTES = 1 << 25


def decoded(items: Items, shape: Shape, skip_unreadable: bool, threads: int | None) -> tuple[Items, Indices]:
    """And which of them were read."""
    pixels = _pixels(_unflattened(items, shape), shape, threads, progress=True)
    report_unreadable(UnreadableImagesError(pixels.unreadable), len(pixels.kept), skip_unreadable)
    return replace(items.take(pixels.kept), x=pixels.array), pixels.kept


def answered(
    items: Items, shape: Shape, answer: Callable[[NDArray[np.uint8]], NDArray[Any]], skip_unreadable: bool
) -> tuple[Items, NDArray[Any]]:
    """Those that were read, and the answer for each. Only a few pictures are held at a time."""
    x, size = _unflattened(items, shape), max(_CHUNK_BYTES // math.prod(shape), 1)
    answers, kept, unreadable = [], [], dict[Path, str]()
    for start in range(0, len(x), size):
        pixels = _pixels(x[start : start + size], shape, None, progress=False)
        unreadable |= pixels.unreadable
        kept.append(start + pixels.kept)
        if len(pixels.kept) and (skip_unreadable or not unreadable):
            answers.append(answer(pixels.array))
    report_unreadable(UnreadableImagesError(unreadable), sum(map(len, kept)), skip_unreadable)
    return items.take(np.concatenate(kept)), np.concatenate(answers)


def _unflattened(items: Items, shape: Shape) -> list[Path] | NDArray[Any]:
    x, values = items.x, math.prod(shape)
    if not isinstance(x, np.ndarray) or x.ndim > 2:
        return x
    if x.shape[1] != values:
        raise ValueError(
            f"{items.origin} has the shape {x.shape}, but must be (pictures, height, width[, channels]), "
            f"or rows of {values:,} pixels."
        )
    return x.reshape(-1, *shape)


def _pixels(images: Any, shape: Shape, threads: int | None, progress: bool) -> Pixels:
    try:
        return as_pixels(images, shape, threads=threads, skip_unreadable=True, progress=progress)
    except UnreadableImagesError as error:  # every one of them
        return Pixels(np.empty((0, *shape), np.uint8), np.arange(0), error.unreadable)


def report_unreadable(error: UnreadableFilesError, read: int, skip_unreadable: bool) -> None:
    if not error.unreadable:
        return
    if not read:
        raise error
    if not skip_unreadable:
        raise ValueError(f"{error}\nTo go on with the other {read:,}, add: --skip-unreadable")
    note(f"{error}\nGoing on with the other {read:,}.")
