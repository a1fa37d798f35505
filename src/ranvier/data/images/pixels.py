"""Chooses one shape for a set of pictures, and decodes them all into one uint8 array."""

import math
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.checks import whole
from ranvier.data.images.decoding import Decoder, Header, Shape, header
from ranvier.data.images.formats import MissingDecoderError
from ranvier.data.images.settings import pillow_settings
from ranvier.data.images.sources import Source, as_sources, path_of
from ranvier.data.rows import Indices
from ranvier.data.unreadable import UnreadableFilesError
from ranvier.data.wording import counted
from ranvier.machine import require_memory, usable_cores

DEFAULT_SIDE = 64
_LARGEST_KEPT = 96 * 96
_MOST_SIDE = 4096
_SAMPLE = 256
_BYTES_WORTH_THREADS = 6000  # smaller pictures spend their time in Python, where threads only wait for each other
_PROGRESS_SECONDS = 2.0


class Pixels(NamedTuple):
    array: NDArray[np.uint8]  # (pictures, height, width, channels)
    kept: Indices  # which of the inputs these are
    unreadable: dict[Path, str]  # why each of the others was skipped


class UnreadableImagesError(UnreadableFilesError):
    noun = "picture"


def choose_shape(images: Any, size: int | tuple[int, int] | None = None) -> Shape:
    """(height, width, channels), from headers alone. `size` is a square's side, or (height, width)."""
    sides = None if size is None else _sides(size)
    sources = as_sources(images)
    if not len(sources):
        raise ValueError("There are no pictures.")
    if isinstance(sources, np.ndarray):
        sources = sources[:1]
    with pillow_settings():
        sample = list(_headers(_sample(sources))) or list(_headers(sources))
        is_colour = any(each.is_colour for each in sample) or any(each.is_colour for each in _headers(sources))
    return (*(sides or _default_sides(sample)), 3 if is_colour else 1)


def as_pixels(
    images: Any, shape: Shape, *, threads: int | None = None, skip_unreadable: bool = False, progress: bool = False
) -> Pixels:
    """Each whole picture, upright and stretched to `shape`. A uint8 array that has the shape already is not copied."""
    threads = usable_cores() if threads is None else whole("threads", threads)
    sources = as_sources(images)
    count = len(sources)
    if isinstance(sources, np.ndarray) and sources.dtype == np.uint8 and sources.shape[1:] == tuple(shape):
        return Pixels(sources, np.arange(count), {})
    if shape[2] not in (1, 3):
        raise ValueError(f"Pictures are read as grey or RGB, so they cannot fill {shape[2]} channels.")
    stride = math.prod(shape)
    require_memory(count * stride, f"Keeping {counted(count, 'picture')} of shape {shape}", "Choose a smaller size.")
    array = np.empty((count, *shape), np.uint8)
    bulky = ThreadPoolExecutor(2)  # always the same two, since the allocator keeps what each thread has once used
    memory, decoder = array.reshape(-1).data, Decoder(shape, bulky)
    failures: dict[int, str] = {}

    def decode(row: int) -> None:
        try:
            memory[row * stride : (row + 1) * stride] = decoder.pixels(sources[row], row)
        except (MissingDecoderError, MemoryError):
            raise
        except Exception as error:  # Pillow's readers raise many kinds
            reason = getattr(error, "strerror", None) or str(error).strip().rstrip(".") or "it is damaged"
            if path_of(sources[row]) is None:
                raise ValueError(f"Picture {row} cannot be used: {reason}.") from error
            failures[row] = reason

    with pillow_settings(), bulky:
        _for_each_row(decode, count, threads if _is_worth_threads(sources, stride) else 1, progress)
    unreadable = {Path(path_of(sources[row]) or ""): failures[row] for row in sorted(failures)}
    if unreadable and (not skip_unreadable or len(failures) == count):
        raise UnreadableImagesError(unreadable)
    decoder.levels.check(lambda row: repr(path) if (path := path_of(sources[row])) else f"picture {row}")
    kept = np.delete(np.arange(count), list(failures))
    for place in range(min(failures, default=count), len(kept)):  # in place, since a copy would double the memory
        array[place] = array[kept[place]]
    return Pixels(array[: len(kept)], kept, unreadable)


def _sides(size: object) -> tuple[int, int]:
    pair = size if isinstance(size, tuple | list) else (size, size)
    if len(pair) != 2:
        raise ValueError(f"size must be one number or (height, width), not {size!r}.")
    return whole("size", pair[0], most=_MOST_SIDE), whole("size", pair[1], most=_MOST_SIDE)


def _default_sides(sample: list[Header]) -> tuple[int, int]:
    if not sample:
        return DEFAULT_SIDE, DEFAULT_SIDE
    [((height, width), count)] = Counter((each.height, each.width) for each in sample).most_common(1)
    if count < 0.9 * len(sample):
        side = min(DEFAULT_SIDE, round(median(math.sqrt(each.height * each.width) for each in sample)))
        return side, side
    if height * width <= _LARGEST_KEPT:
        return height, width
    scale = DEFAULT_SIDE / math.sqrt(height * width)
    height, width = (min(side, 8 * max(1, round(side * scale / 8))) for side in (height, width))  # to pool evenly
    return height, width


def _sample(sources: Sequence[Source] | NDArray[Any]) -> list[Source]:
    count = min(_SAMPLE, len(sources))
    return [sources[place * len(sources) // count] for place in range(count)]


def _headers(sources: Iterable[Source]) -> Iterator[Header]:
    for source in sources:
        try:
            yield header(source)
        except MissingDecoderError:
            raise
        except Exception:  # as_pixels reports it, along with the pictures whose damage lies past the header
            continue


def _is_worth_threads(sources: Sequence[Source] | NDArray[Any], stride: int) -> bool:
    """Pixels in memory count for an eighth of a file's bytes, since they need no decompressing."""
    sizes = [0]
    for source in _sample(sources):
        if isinstance(source, str | os.PathLike):
            with suppress(OSError, ValueError):
                sizes.append(Path(source).stat().st_size)
        else:
            sizes.append(int(np.prod(source.size)) // 8)
    return fmean(sizes) + stride / 8 > _BYTES_WORTH_THREADS


def _for_each_row(work: Callable[[int], None], count: int, threads: int, progress: bool) -> None:
    """Threads draw rows from one iterator, since a future for each would outweigh a small picture."""
    rows = iter(range(count))

    def run(reports: bool) -> None:
        due = monotonic() + _PROGRESS_SECONDS
        try:
            for row in rows:
                work(row)
                if reports and monotonic() > due:
                    print(f"Reading pictures: {row + 1:,} of {count:,}", file=sys.stderr)
                    due = monotonic() + _PROGRESS_SECONDS
        finally:
            deque(rows, maxlen=0)  # so that an error or Ctrl-C stops the other threads

    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(run, False) for _ in range(min(threads, count) - 1)]
        run(progress)
    for other in others:
        other.result()
