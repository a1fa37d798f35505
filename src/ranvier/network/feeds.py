"""Training rows that come a block at a time, so that only a block or two need be in memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ranvier.network.examples import Arrays, Examples, examples
from ranvier.network.model import Model

Made = TypeVar("Made")


class Block(NamedTuple):
    data: Examples
    order: NDArray[np.int32]  # its rows, as they are to be taken
    origin: Arrays  # where to look for a bad value, so that the message has the caller's own row number


class Place(NamedTuple):
    """All that may decide which rows come next."""

    seed: int
    epoch: int
    rows_done: int
    shuffles: bool


class Feed(ABC):
    """The same place must always give the same rows, so that a run repeats, and resumes exactly."""

    runs_users_code = False  # which Ctrl-C must then be able to break into
    has_one_pass = False

    @abstractmethod
    def rows_in(self, epoch: int) -> int | None:
        """None if only a pass would show."""

    @abstractmethod
    def blocks(self, place: Place) -> Generator[Block]:
        """The rest of an epoch."""

    def count(self, epoch: int) -> int:
        """As `rows_in`, whatever it costs."""
        return self.rows_in(epoch) or 0

    @property
    def whole(self) -> Examples | None:
        """All of the rows, if they can be scored in one call."""
        return None


class Held(Feed):
    """Arrays in memory, as one block."""

    def __init__(self, data: Examples) -> None:
        self._data = data

    def rows_in(self, epoch: int) -> int:
        return len(self._data)

    def blocks(self, place: Place) -> Generator[Block]:
        data = self._data
        order = data.shuffled(place.seed, place.epoch) if place.shuffles else data.in_turn()
        yield Block(data, order[place.rows_done :], data.arrays)

    @property
    def whole(self) -> Examples:
        return self._data


class Batches(Feed):
    """The caller's own (x, y) or (x, y, sample_weight), each a block. None is asked for before it is needed."""

    runs_users_code = True

    def __init__(self, model: Model, batches: Iterable[Any]) -> None:
        self._model, self._batches = model, batches
        self.has_one_pass = isinstance(batches, Iterator)
        self._rows: int | None = None

    def rows_in(self, epoch: int) -> None:
        return None

    def count(self, epoch: int) -> int:
        if self.has_one_pass:
            raise ValueError(
                "A learning-rate schedule needs to know the length of an epoch, which an iterator cannot tell. "
                "Use a constant rate, or pass batches that can be iterated again."
            )
        if self._rows is None:
            self._rows = sum(map(len, self._checked()))
        return self._rows

    def blocks(self, place: Place) -> Generator[Block]:
        skipped, rows = place.rows_done, 0
        for data in self._checked():
            if rows + len(data) > skipped:
                order = data.shuffled(place.seed ^ rows, place.epoch) if place.shuffles else data.in_turn()
                yield Block(data, order[max(skipped - rows, 0) :], data.arrays)
            rows += len(data)
        self._rows = rows

    def _checked(self) -> Iterator[Examples]:
        number = 0
        for number, batch in enumerate(self._batches, 1):
            if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
                raise TypeError(
                    "With no y, x must yield batches, each (x, y) or (x, y, sample_weight). "
                    f"Batch {number:,} is {type(batch).__name__!r}{_of_length(batch)}."
                )
            yield examples(self._model, batch[0], batch[1], batch[2] if batch[2:] else None, f"Batch {number:,}'s ")
        if not number:
            raise ValueError("There are no batches. If they came from a generator, it has been used up: make another.")


def _of_length(batch: object) -> str:
    return f" of {len(batch):,}" if isinstance(batch, tuple | list) else ""


def from_storage(sizes: Sequence[int], rows_done: int, load: Callable[[int], Block]) -> Generator[Block]:
    """Blocks of these sizes, less the first rows. Each is loaded while the one before it is trained on."""
    ends = np.cumsum(sizes)
    numbers = [number for number, size in enumerate(sizes) if size and ends[number] > rows_done]

    def rest_of(number: int) -> Block:
        block = load(number)
        return block._replace(order=block.order[max(rows_done - ends[number] + sizes[number], 0) :])

    return ahead(map(rest_of, numbers))


def ahead(items: Iterator[Made]) -> Generator[Made]:
    """The same items, each made on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
