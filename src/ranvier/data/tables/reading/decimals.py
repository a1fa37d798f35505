"""Long columns of measurements, where a string for each different cell would take ten times the memory."""

from collections.abc import Sequence

import numpy as np

from ranvier.data.tables.parsing import NUMBERS, Floats
from ranvier.data.tables.table import Decimals
from ranvier.data.tables.words import ALWAYS_MISSING, OFTEN_MISSING

_SAMPLE = 2000
_BLANKS = {cased(word): "nan" for word in ALWAYS_MISSING | OFTEN_MISSING for cased in (str, str.upper, str.title)}


def decimals_of(packed: Sequence[str]) -> Decimals | None:
    """None unless the cells seldom repeat, show a decimal point, and leave nothing to decide or to report."""
    sample: list[str] = []
    for piece in packed:
        sample += piece.split("\0")
        if len(sample) >= _SAMPLE:
            break
    distinct = dict.fromkeys(sample)
    if len(sample) < _SAMPLE or 2 * len(distinct) < len(sample) or NUMBERS.shown_by(distinct) != ".":
        return None
    try:
        return Decimals(np.concatenate([_numbers(piece) for piece in packed]), packed=packed)
    except ValueError:
        return None


def _numbers(piece: str) -> Floats:
    if "_" in piece:
        raise ValueError("Only Python takes 1_000 for a number.")
    cells = piece.split("\0")
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array(list(map(_BLANKS.get, cells, cells)), np.float64)
