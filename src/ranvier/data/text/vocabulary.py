"""The terms of texts, and the ones that a model knows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.text.tokens import Hashes, Tokens, mixed

UNKNOWN = 0
_HALF = 1 << 16


class Terms(NamedTuple):
    """Of several texts, one after another."""

    hashes: Hashes
    lengths: NDArray[np.int64]

    @staticmethod
    def joined(parts: Iterable[Terms]) -> Terms:
        return Terms(*map(np.concatenate, zip(*parts, strict=True)))


def pairs_of(words: Hashes) -> Hashes:
    """Each word with the next."""
    return mixed(words[:-1]) + words[1:]


def bag_of(tokens: Tokens) -> Terms:
    """Each text's words, stems and pairs of neighbouring words, once each."""
    words, stems, rows, texts = tokens
    owners = rows.astype(np.int64) << 32
    pairs = (owners[1:] | pairs_of(words))[rows[1:] == rows[:-1]]
    terms = np.sort(np.concatenate([owners | words, (owners | stems)[stems != words], pairs]))
    terms = terms[np.diff(terms, prepend=-1) != 0]
    return Terms(terms.astype(np.uint32), np.bincount(terms >> 32, minlength=texts))


def are_read(tokens: Tokens, most: int) -> NDArray[np.bool_]:
    """A text of more words loses its middle, since both its opening and its conclusion tend to tell most."""
    lengths = np.bincount(tokens.rows, minlength=tokens.texts)
    to_end = np.cumsum(lengths)[tokens.rows] - np.arange(len(tokens.rows))
    from_start = lengths[tokens.rows] - to_end
    return np.asarray((from_start < most // 2) | (to_end <= most - most // 2))


def words_of(tokens: Tokens, most: int) -> Terms:
    """In order."""
    return Terms(tokens.words[are_read(tokens, most)], np.bincount(tokens.rows, minlength=tokens.texts).clip(max=most))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Ids from 1 follow `hashes`, which are sorted. Every other term is UNKNOWN."""

    hashes: Hashes

    @classmethod
    def commonest(cls, terms: Terms, most: int, least_count: int = 1) -> Vocabulary:
        hashes, counts = np.unique(terms.hashes, return_counts=True)
        chosen = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts >= least_count))]
        return cls(np.sort(hashes[chosen]))

    def __len__(self) -> int:
        """The number of ids."""
        return len(self.hashes) + 1

    def ids(self, hashes: Hashes) -> NDArray[np.int32]:
        ids = self.hashes.searchsorted(hashes, "right").astype(np.int32)
        if len(self.hashes):
            ids[self.hashes[ids - 1] != hashes] = UNKNOWN
        return ids

    def tensors(self) -> dict[str, NDArray[np.float32]]:
        """In halves, which float32 holds exactly."""
        return {"terms": np.stack(np.divmod(self.hashes, _HALF), axis=1).astype(np.float32)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Any]) -> Vocabulary:
        halves = np.asarray(tensors["terms"])
        if halves.shape[1:] != (2,) or not ((halves >= 0) & (halves < _HALF)).all():
            raise ValueError("its terms are not hashes")
        high, low = halves.astype(np.uint32).T
        hashes = high << 16 | low
        if (hashes[1:] <= hashes[:-1]).any():
            raise ValueError("its terms are out of order")
        return cls(hashes)
