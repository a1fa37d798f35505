"""A linear model of a text's terms: pooled embeddings, with one number for each output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.text.tokens import tokenised
from ranvier.data.text.vocabulary import UNKNOWN, Terms, Vocabulary, bag_of

Floats = NDArray[np.float32]


def rarity_of(ids: NDArray[np.int32], entries: int, texts: int) -> Floats:
    """Inverse document frequency. An unknown term is taken to be in one text."""
    counts = np.bincount(ids, minlength=entries)
    counts[UNKNOWN] = 1
    return (1 + np.log((1 + texts) / (1 + counts))).astype(np.float32)


def matrix_of(ids: NDArray[np.int32], lengths: NDArray[np.int64], rarity: Floats) -> Any:
    """Sparse, with the rarity of each text's terms scaled to unit length.

    Unknown terms count towards that length, so that a new text is scaled as it would have been in training.
    """
    from scipy.sparse import csr_array

    values, ends = rarity[ids], np.cumsum(lengths)
    filled = lengths > 0
    values /= np.sqrt(np.add.reduceat(values * values, (ends - lengths)[filled])).repeat(lengths[filled])
    values[ids == UNKNOWN] = 0
    bounds = np.append(0, ends).astype(np.int32 if len(ids) < 2**31 else np.int64)
    return csr_array((values, ids, bounds), shape=(len(lengths), len(rarity)))


@dataclass(frozen=True, eq=False)
class Scorer:
    vocabulary: Vocabulary
    rarity: Floats  # of each id
    weights: Floats  # (ids, outputs)

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[1])

    def scores(self, texts: Sequence[str]) -> Floats:
        """(texts, outputs), and 0 for a text with no known term."""
        return np.concatenate([self._scores(bag_of(tokens)) for tokens in tokenised(texts)])

    def _scores(self, terms: Terms) -> Floats:
        return np.asarray(matrix_of(self.vocabulary.ids(terms.hashes), terms.lengths, self.rarity) @ self.weights)

    def tensors(self) -> dict[str, Floats]:
        return self.vocabulary.tensors() | {"rarity": self.rarity, "weights": self.weights}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Any]) -> Scorer:
        vocabulary = Vocabulary.from_tensors(tensors)
        rarity, weights = (np.asarray(tensors[name], np.float32) for name in ("rarity", "weights"))
        if weights.ndim != 2 or not rarity.shape == weights.shape[:1] == (len(vocabulary),):
            raise ValueError("its terms do not match their weights")
        if not (np.isfinite(weights).all() and np.isfinite(rarity).all() and (rarity >= 1).all()):
            raise ValueError("a term's weight is out of range")
        return cls(vocabulary, rarity, weights)
