"""Transposes a matrix in registers."""

from collections.abc import Callable

from ranvier.backends.native.code import Code
from ranvier.backends.native.values import Vector
from ranvier.backends.native.views import View


def transpose(code: Code, source: View, height: int, width: int, result: View) -> None:
    """result[j, i] = source[i, j], in whole squares of vectors."""
    lanes = code.lanes
    for j in code.range(0, width, lanes):
        for i in code.range(0, height, lanes):
            square = source.starting_at(i, j)
            for line, vector in enumerate(_transposed([square[row, 0] for row in range(lanes)])):
                result[j + line, i] = vector


def _transposed(square: list[Vector]) -> list[Vector]:
    """Interleave twice within groups of four lanes, then exchange whole groups: each is one instruction."""
    lanes = range(len(square))

    def exchange(distance: int, picks: Callable[[int, bool], int]) -> list[Vector]:
        return [
            square[row & ~distance].shuffle(square[row | distance], [picks(i, bool(row & distance)) for i in lanes])
            for row in lanes
        ]

    for distance in (2, 1):
        square = exchange(distance, lambda i, high: i % 2 * len(lanes) + i // 4 * 4 + 2 * high + i % 4 // 2)
    for distance in (4, 8)[: len(lanes) // 8]:
        square = exchange(
            distance,
            lambda i, high, d=distance: bool(i & d) * len(lanes) + (i & ~d) + d * high,  # type: ignore[misc]
        )
    return square
