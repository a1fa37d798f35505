"""`data/text` in ONNX: from code points to words, their hashes and their ids.

Texts are laid end to end, as there. Hashes are kept as int64, since runtimes seldom multiply unsigned numbers.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.onnx import Tensor
from ranvier.backends.onnx.tensors import arange, concat, constant, mapped, op, where, zeros
from ranvier.data.text import tokens
from ranvier.data.text.scorer import Scorer
from ranvier.data.text.vocabulary import UNKNOWN, Vocabulary
from ranvier.network.exporting import padded

POINT = np.int32
MEANING = "a text, as Unicode code points padded with 0"
STEP = (
    "Normalise each text and give its code points (UTF-32). For ASCII, just put it in lower case. Otherwise apply "
    "Unicode's NFKC, then full case folding, then drop U+0307 after an 'i', then apply NFKC again. "
    "Splitting it into words is done inside."
)
_HASHES, _BLOCK = 1 << 32, 256


class _Words(NamedTuple):
    hashes: Tensor
    stems: Tensor
    rows: Tensor  # the text that each is in
    texts: Tensor  # how many there are


def code_points(texts: Sequence[str]) -> NDArray[Any]:
    encoded = (tokens.normalised(text).encode("utf-32-le", "surrogatepass") for text in texts)
    return padded((np.frombuffer(each, "<u4") for each in encoded), (), 0, POINT)


@cache
def _kinds_in_blocks() -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where each block of code points starts in a table of kinds. Most blocks are alike, and share their place."""
    blocks = tokens.kinds_of(np.arange(sys.maxunicode + 1, dtype=np.uint32)).reshape(-1, _BLOCK)
    starts: dict[bytes, int] = {}
    places = [starts.setdefault(block.tobytes(), _BLOCK * len(starts)) for block in blocks]
    return np.array(places, np.int64), np.frombuffer(b"".join(starts), np.uint8)


def _mixed(values: Tensor) -> Tensor:
    for shift, factor in tokens.MIXING:  # as signed numbers the factors are smaller, so that no product overflows
        values = (values ^ (values / (1 << shift))) * int(np.uint32(factor).astype(np.int32)) % _HASHES
    return values ^ (values / (1 << 16))


def _previous(values: Tensor, first: int) -> Tensor:
    return concat([constant([first], values.dtype), values], 0).slice(0, 0, -1)


def _totals(values: Tensor, groups: Tensor, *shape: Tensor | int) -> Tensor:
    """Along the first axis. `groups` has the shape of `values`."""
    return op("ScatterElements", zeros(values.dtype, *shape), groups, values, reduction="add")


def _split(points: Tensor) -> _Words:
    spaced = points.pad(1, 1, 0)  # so that no word runs on from the text before
    codes = spaced.reshape(-1).astype(np.int64)
    # Padding is dropped first, since it can be most of a batch. One 0 stays before each run of text.
    places = ((codes > 0) | (concat([codes, constant([0], np.int64)], 0).slice(0, 1) > 0)).nonzero()
    codes, (starts, table) = codes.take(places).clip(0, sys.maxunicode), _kinds_in_blocks()
    kinds = constant(table).take(constant(starts).take(codes / _BLOCK) + codes % _BLOCK).astype(np.int64)
    visible = (~kinds.equals(tokens.INVISIBLE)).nonzero()
    places, codes, kinds = (each.take(visible) for each in (places, codes, kinds))

    is_mark = kinds.equals(tokens.MARK)
    base_before = _previous(kinds.take((~is_mark).nonzero()), tokens.SPACE).take((~is_mark).cumsum() - 1)
    begins = kinds.equals(tokens.SIGN) | (kinds.equals(tokens.LETTER) & ~base_before.equals(tokens.LETTER))
    begins |= is_mark & _previous(kinds, tokens.SPACE).equals(tokens.SPACE)
    inside = (~kinds.equals(tokens.SPACE)).nonzero()
    places, codes, begins = (each.take(inside) for each in (places, codes, begins))

    firsts, word = begins.nonzero(), begins.cumsum() - 1
    within = arange(word.size(0)) - firsts.take(word)
    letters = _mixed((codes + within * (1 << tokens.PLACE_SHIFT)) % _HASHES)
    hashes, stems = (
        _totals(each, word, firsts.size(0)) % _HASHES
        for each in (letters, where(within < tokens.STEM_LETTERS, letters, 0))
    )
    return _Words(hashes, stems, places.take(firsts) / spaced.size(1), points.size(0))


def _ids(vocabulary: Vocabulary, hashes: Tensor) -> Tensor:
    return mapped(hashes, {each: number for number, each in enumerate(vocabulary.hashes.tolist(), 1)}, UNKNOWN)


def scores(scorer: Scorer, points: Tensor) -> Tensor:
    """As `scorer.scores` gives them."""
    words, stems, rows, texts = _split(points)
    owners, follows = rows * _HASHES, rows.equals(_previous(rows, -1)).nonzero()
    pairs = owners + (_mixed(_previous(words, 0)) + words) % _HASHES
    terms = op("Unique", concat([owners + words, owners + stems, pairs.take(follows)], 0))
    ids, rows = _ids(scorer.vocabulary, terms % _HASHES), terms / _HASHES
    rarity = constant(scorer.rarity).take(ids)
    shares = where(ids.equals(UNKNOWN), 0, rarity / op("Sqrt", _totals(rarity * rarity, rows, texts)).take(rows))
    parts = constant(scorer.weights).take(ids) * shares.unsqueeze(1)
    return _totals(parts, rows.unsqueeze(1).expand(1, scorer.outputs), texts, scorer.outputs)


def steps(vocabulary: Vocabulary, most: int, points: Tensor) -> tuple[Tensor, Tensor]:
    """The padded ids of each text's words, less its middle if there are more than `most`, and their number."""
    words, _, rows, texts = _split(points)
    counts = _totals(zeros(np.int64, rows.size(0)) + 1, rows, texts)
    lengths = counts.at_most(most)
    places = arange(lengths.pad(0, 0, 1, 1).max(0, keep=True))
    skipped = where(places < most // 2, 0, (counts - lengths).unsqueeze(1))
    sources = ((counts.cumsum() - counts).unsqueeze(1) + places + skipped).at_most(rows.size(0))
    return _ids(vocabulary, words).pad(0, 0, 1).take(sources).unsqueeze(2), lengths
