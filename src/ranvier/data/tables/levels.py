"""A column's cells as categories."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.tables.parsing import Cells, Spellings
from ranvier.data.tables.table import NULL
from ranvier.data.tables.words import ALWAYS_MISSING, DASHES, level_key

_REGIONS = {"eu", "emea", "apac", "latam"}
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Levels:
    """In order: numbers by size, then words."""

    names: list[str]  # as most often spelled
    keys: list[str]
    counts: Indices
    spellings: Spellings
    of_spelling: NDArray[np.int32]

    @classmethod
    def of(cls, cells: Cells, name: str) -> Levels:
        spellings = cells.spellings(name)
        spelling_keys = [level_key(text) for text in spellings.texts]
        if _are_both_alphabets(spellings.texts):
            spelling_keys = [
                text.strip() if len(key) == 1 else key for text, key in zip(spellings.texts, spelling_keys, strict=True)
            ]
        present = set(spelling_keys) - ALWAYS_MISSING - cells.missing
        keys = sorted(present - _missing_among(present), key=_order)
        positions = {key: position for position, key in enumerate(keys)}
        of_spelling = np.array([positions.get(key, NULL) for key in spelling_keys], np.int32)
        counts = np.bincount(of_spelling - NULL, spellings.counts, len(keys) + 1)[1:].astype(np.intp)
        usual: dict[str, tuple[int, str]] = {}
        for key, text, count in zip(spelling_keys, spellings.texts, spellings.counts.tolist(), strict=True):
            usual[key] = min(usual.get(key, (0, "")), (-count, text.strip()))
        return cls([usual[key][1] for key in keys], keys, counts, spellings, of_spelling)

    def codes(self) -> NDArray[np.int32]:
        return self.spellings.by_row(self.of_spelling, NULL)


def _are_both_alphabets(texts: list[str]) -> bool:
    """With so many letters in both cases, 'a' is no slip for 'A'."""
    letters = {text for text in texts if len(text) == 1}
    return sum(letter.islower() and letter.upper() in letters for letter in letters) >= 10


def _missing_among(keys: set[str]) -> set[str]:
    """'NA' is Namibia or North America among other such codes, and a dash is a minus beside a plus."""
    others = keys - DASHES - {"na"}
    among_codes = len(others) > 1 and sum(len(key) == 2 and key.isalpha() for key in others) > 0.7 * len(others)
    return {*(() if among_codes or others & _REGIONS else ["na"]), *(() if "+" in keys else DASHES)}


def _order(key: str) -> tuple[bool, float, str]:
    return (False, float(key), key) if _PLAIN_NUMBER.fullmatch(key) else (True, 0, key)
