"""Where the steps of a block's sequences lie among the rows of a map.

Usually each sequence follows the last. In a *woven* plan the first steps of all come first, then all the second steps,
with the sequences in order of falling length. A recurrence then reads its rows together, and there is no padding: a
loop over the rows stops at the last step that exists.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ranvier.backends.native.code import Cell, Code
from ranvier.backends.native.values import Index, Int, Pointer
from ranvier.backends.native.views import PANEL, Listed, View, round_up


@dataclass(frozen=True)
class InTurn:
    """`count` sequences of `longest` steps, one after another."""

    count: Index
    longest: int

    @property
    def total(self) -> Index:
        return self.count * self.longest

    def position(self, number: Index) -> Index:
        return number

    def length(self, number: Index) -> Index:
        return self.longest

    def running(self, time: Index) -> Index:
        return self.count

    def row(self, time: Index) -> tuple[Index, int]:
        """That of the first sequence, and the distance to the next one's."""
        return time, self.longest

    def of(self, view: View, number: Index) -> View:
        return view.starting_at(number * self.longest)


@dataclass(frozen=True)
class Woven:
    """The same, read from a table in a part's scratch. Sequences are numbered from the longest."""

    code: Code
    table: Pointer
    count: Index
    most: int  # sequences

    @staticmethod
    def size(sequences: int, steps: int) -> int:
        """In floats."""
        return round_up(2 * (2 * sequences + steps + 1), PANEL)

    def _entry(self, index: Index) -> Pointer:
        return self.code.advance(self.table, index, "i64")

    def position(self, number: Index) -> Int:
        """In the block."""
        return self.code.load_int(self._entry(number))

    def length(self, number: Index) -> Int:
        return self.code.load_int(self._entry(number + self.most))

    def _start(self, time: Index) -> Int:
        return self.code.load_int(self._entry(time + 2 * self.most))

    @property
    def longest(self) -> Int:
        return self.length(0)

    @property
    def total(self) -> Int:
        return self._start(self.longest)

    def running(self, time: Index) -> Int:
        """How many sequences have this step."""
        return self._start(time + 1) - self._start(time)

    def row(self, time: Index) -> tuple[Index, int]:
        return self._start(time), 1

    def of(self, view: View, number: Index) -> View:
        """One sequence, with a row for each step."""
        return replace(view.starting_at(number), rows=Listed(self._start, view.rows))

    def write(self, length_at: Callable[[Index], Index]) -> None:
        code = self.code
        for position in code.range(0, self.count):
            length, rank = length_at(position), Cell(code, 0)
            for other in code.range(0, self.count):
                is_earlier = code.select(code.less(other, position), 1, 0)
                rank.set(rank.get() + code.select(code.less(length, is_earlier + length_at(other)), 1, 0))
            code.store_int(self._entry(rank.get()), position)
            code.store_int(self._entry(rank.get() + self.most), length)
        code.store_int(self._entry(2 * self.most), 0)
        reached = Cell(code, 0)
        for ended in code.range(0, self.count):
            running = self.count - ended
            for time in code.range(reached.get(), end := self.length(running - 1)):
                code.store_int(self._entry(time + (2 * self.most + 1)), self._start(time) + running)
            reached.set(end)


Steps = InTurn | Woven
