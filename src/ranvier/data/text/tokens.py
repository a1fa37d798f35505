"""Cuts texts in any script into tokens, each known by a 32-bit hash.

Model files hold these hashes, so neither the cuts nor the arithmetic may ever change.
"""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices

Hashes = NDArray[np.uint32]

_UNKNOWN, INVISIBLE, SPACE, MARK, LETTER, SIGN = range(6)  # a sign is a token by itself
_KINDS = np.zeros(sys.maxunicode + 1, np.uint8)  # of each code point, filled in as they are met
# Thai to Myanmar, Khmer, kana and Han, Hangul (whose words carry their endings), and rarer Han.
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x3000, 0x9FFF), (0xAC00, 0xD7AF), (0x20000, 0x3FFFF))
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_SEPARATORS = "'\N{RIGHT SINGLE QUOTATION MARK}\N{ZERO WIDTH SPACE}"
STEM_LETTERS = 5
PLACE_SHIFT = 21  # bits in a code point
MIXING = ((16, 0x85EBCA6B), (13, 0xC2B2AE35))
_CHUNK_CHARACTERS = 1 << 17  # so that the arrays stay in cache


class Tokens(NamedTuple):
    """Of several texts, one after another."""

    words: Hashes
    stems: Hashes  # of the first few letters, which the forms of a word share. A short word is its own stem
    rows: Indices  # the text that each is in
    texts: int


def tokenised(texts: Sequence[str]) -> Iterator[Tokens]:
    """For a few texts at a time."""
    chunk: list[str] = []
    size = 0
    for text in texts:
        if size > _CHUNK_CHARACTERS:
            yield _tokens(chunk)
            chunk, size = [], 0
        chunk.append(normalised(text))
        size += len(text) + 1
    yield _tokens(chunk)


def mixed(values: Hashes) -> Hashes:
    """MurmurHash3's finaliser, in which each bit of a value affects every bit of the result."""
    for shift, factor in MIXING:
        values = (values ^ (values >> shift)) * np.uint32(factor)
    return np.asarray(values ^ (values >> 16), np.uint32)


def normalised(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Folding can undo composition, and leaves a Turkish capital I's dot on a letter that has one.
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\N{COMBINING DOT ABOVE}", "i")
    return unicodedata.normalize("NFKC", folded)


def spellings(text: str) -> list[str]:
    """Of the text's tokens in turn, folded as they are for hashing."""
    codes, places, starts = _cut([normalised(text)])
    letters = codes[places].tobytes().decode("utf-32-le", "surrogatepass")
    return [letters[start:stop] for start, stop in pairwise([*starts.tolist(), len(letters)])]


def _cut(texts: list[str]) -> tuple[NDArray[np.uint32], Indices, Indices]:
    """The code points, the places of those that are in a token, and which of those places begin one."""
    codes = np.frombuffer(" ".join(["", *texts]).encode("utf-32-le", "surrogatepass"), "<u4")
    kinds = kinds_of(codes)
    places = np.flatnonzero(kinds != INVISIBLE)
    kinds = kinds[places]
    # A mark belongs to what it follows, and a letter goes on from a letter or from a letter's marks.
    bases = np.flatnonzero(kinds != MARK)
    base_kinds = kinds[bases]
    begins = np.zeros(len(kinds), np.bool_)
    begins[bases[1:]] = (base_kinds[1:] == SIGN) | ((base_kinds[1:] == LETTER) & (base_kinds[:-1] != LETTER))
    begins[1:] |= (kinds[1:] == MARK) & (kinds[:-1] == SPACE)
    inside = np.flatnonzero(kinds != SPACE)
    return codes, places[inside], np.flatnonzero(begins[inside])


def _tokens(texts: list[str]) -> Tokens:
    codes, places, starts = _cut(texts)
    lengths = np.diff(starts, append=len(places))
    within = (np.arange(len(places)) - starts.repeat(lengths)).astype(np.uint32)
    sums = np.zeros(len(places) + 1, np.uint32)
    np.cumsum(mixed(codes[places] + (within << PLACE_SHIFT)), out=sums[1:])
    words, stems = (sums[starts + each] - sums[starts] for each in (lengths, lengths.clip(max=STEM_LETTERS)))
    ends = np.cumsum([len(text) + 1 for text in texts])
    return Tokens(words, stems, ends.searchsorted(places[starts], "right"), len(texts))


def kinds_of(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    kinds = _KINDS.take(codes)
    if kinds.all():
        return kinds
    for code in np.unique(codes[kinds == _UNKNOWN]).tolist():
        _KINDS[code] = _kind(code)
    return _KINDS.take(codes)


def _kind(code: int) -> int:
    """A code point that this Python does not know yet is most likely a new emoji, and so a sign."""
    category = unicodedata.category(chr(code))
    if category[0] == "Z" or category == "Cc" or chr(code) in _SEPARATORS:
        return SPACE
    if category == "Cf" or code in _VARIATION_SELECTORS:
        return INVISIBLE
    if category[0] == "M":
        return MARK
    return LETTER if category[0] in "LN" and not any(low <= code <= high for low, high in _UNSPACED) else SIGN
