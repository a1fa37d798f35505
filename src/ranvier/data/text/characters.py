"""Text as numbered characters: its form, its alphabet, and windows on it."""

from __future__ import annotations

import math
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices

Text = str | Iterable[str]
Ids = NDArray[np.uint16]

NEWLINE = 0  # its id. It also starts every text, and ends an item
MOST_CHARACTERS = 4095
_CHUNK = 1 << 20
_LINES_LOOKED_AT, _LONGEST_USUAL_ITEM, _NARROWEST_PAGE = 5000, 200, 50
_FEWEST_PARAGRAPH_BREAKS = 0.02  # as a share of the lines


def normalised(text: str) -> str:
    """Accents and line ends are each written one way."""
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def as_strings(text: Text) -> list[str]:
    if isinstance(text, bytes | os.PathLike | Mapping) or not isinstance(text, Iterable) or hasattr(text, "columns"):
        remedy = "Read a file first, as in Path(name).read_text('utf-8'); of a table, pass one column."
        raise TypeError(f"text must be a string or a list of strings, not a {type(text).__name__}. {remedy}")
    strings = [text] if isinstance(text, str) else list(text)
    for number, string in enumerate(strings):
        if not isinstance(string, str):
            raise TypeError(f"Text {number:,} is {string!r}, not a string. Leave out what is missing.")
    return list(map(normalised, strings))


def trimmed(string: str, lines: bool) -> str:
    return string.strip() if lines else string.strip("\n")


def divided(text: Text, lines: bool | None) -> tuple[list[str], bool]:
    """The items, or the running text as one string; and whether they are items. Nothing in the list is blank."""
    strings = [string.removesuffix("\n") for string in as_strings(text)]
    whole = "\n".join(strings)
    if lines is None:
        is_list = not isinstance(text, str) and whole.count("\n") == len(strings) - 1
        lines = is_list or has_item_lines(whole)
    return [trimmed(part, lines) for part in (whole.split("\n") if lines else [whole]) if part.strip()], lines


def has_item_lines(text: str) -> bool:
    """Lines of a word or two are items. So are phrases, unless they come in paragraphs or were wrapped to a page."""
    lines = [line.strip() for line in text.strip().split("\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT]]
    filled = [line for line in lines if line]
    widths = sorted(map(len, filled))
    if len(filled) < 2 or sum(widths) > _LONGEST_USUAL_ITEM * len(filled):
        return False
    stops = [unicodedata.category(line[-1]) == "Po" for line in filled]
    if 2 * sum(stop or len(line.split()) > 2 for stop, line in zip(stops, filled, strict=True)) < len(filled):
        return True
    is_wrapped = median(widths) > max(0.85 * widths[len(widths) * 9 // 10], _NARROWEST_PAGE)
    has_paragraphs = len(lines) - len(filled) > _FEWEST_PARAGRAPH_BREAKS * len(lines)
    return not has_paragraphs and not (is_wrapped and 2 * sum(stops) < len(filled))


def _code_points(text: str) -> Iterator[NDArray[np.uint32]]:
    for start in range(0, len(text) + 1, _CHUNK):
        yield np.frombuffer(text[start : start + _CHUNK].encode("utf-32-le", "surrogatepass"), "<u4")


@dataclass(frozen=True)
class Alphabet:
    """A character's id is its position. The id after the last is the unknown mark, which stands for any other."""

    characters: str

    def __post_init__(self) -> None:
        count = len(self.characters)
        if self.characters.find("\n") != NEWLINE or not 1 < len(set(self.characters)) == count <= MOST_CHARACTERS:
            raise ValueError("its alphabet is not a newline followed by different characters")

    @classmethod
    def of(cls, parts: Sequence[str]) -> Alphabet:
        counts = np.zeros(sys.maxunicode + 1, np.int64)
        for points in _code_points("".join(parts)):
            found = np.bincount(points)
            counts[: len(found)] += found
        counts[ord("\n")] = 0
        seen = np.flatnonzero(counts)
        commonest = seen[np.argsort(-counts[seen], kind="stable")[: MOST_CHARACTERS - 1]]
        return cls("\n" + "".join(map(chr, sorted(commonest))))

    @property
    def unknown(self) -> int:
        return len(self.characters)

    @property
    def size(self) -> int:
        return self.unknown + 1

    @cached_property
    def _id_of_point(self) -> Ids:
        """A letter that was seen in only one case stands for the other too. The last entry is for all beyond."""
        ids = {character: number for number, character in enumerate(self.characters)}
        ids = {character.swapcase(): number for character, number in ids.items()} | ids
        points = {ord(character): number for character, number in ids.items() if len(character) == 1}
        table = np.full(max(points) + 2, self.unknown, np.uint16)
        table[list(points)] = list(points.values())
        return table

    def encode(self, text: str) -> Ids:
        return np.concatenate([self._id_of_point.take(points, mode="clip") for points in _code_points(text)])

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(map(self.characters.__getitem__, ids))

    def spans(self, parts: Sequence[str], lines: bool) -> Spans:
        """One for each part. The end of an item is to be predicted too."""
        sizes = np.fromiter(map(len, parts), np.intp, len(parts))
        return Spans(self.encode("\n".join(["", *parts, ""])), np.cumsum(sizes + 1) - sizes - 1, sizes + lines)


class Spans(NamedTuple):
    """Stretches of `ids`, in which the character at each position is to predict the one after it."""

    ids: Ids
    starts: Indices
    lengths: Indices

    @property
    def total(self) -> int:
        return int(self.lengths.sum())

    def take(self, rows: Indices | slice) -> Spans:
        return Spans(self.ids, self.starts[rows], self.lengths[rows])

    def thinned(self, share: float) -> Spans:
        """This share of them, evenly spaced."""
        count = len(self.starts)
        return self.take(np.linspace(0, count - 1, math.ceil(share * count), dtype=np.intp))

    def positions(self) -> tuple[Indices, Indices]:
        """For every position in turn, its span and its place in that span."""
        return _counted_off(self.lengths)

    def windows(self, size: int, stride: int) -> tuple[Spans, Indices]:
        """Each span as overlapping windows of at most `size`, the last of which ends with it; and each one's span."""
        spare = (self.lengths - size).clip(0)
        owners, numbers = _counted_off(1 - (-spare // stride))
        starts = self.starts[owners] + np.minimum(numbers * stride, spare[owners])
        return Spans(self.ids, starts, self.lengths[owners].clip(max=size)), owners


def _counted_off(counts: Indices) -> tuple[Indices, Indices]:
    """[2, 3] gives [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2]."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
