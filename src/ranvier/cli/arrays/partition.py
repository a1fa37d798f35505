"""Decides which rows train, which choose the best epoch, and which give the score."""

from typing import NamedTuple

import numpy as np

from ranvier.data.rows import Indices
from ranvier.data.splits import set_aside

_HOLD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_ROWS_TO_HOLD_OUT = 0.2, 10_000, 10
_VALIDATION_SHARE, _MOST_VALIDATING, _FEWEST_VALIDATING = 0.1, 3000, 10


class Partition(NamedTuple):
    training: Indices
    validation: Indices  # none when so few would choose an epoch by luck
    held_out: Indices  # none when the data has its own test split, or no rows to spare


def partition(strata: Indices, has_test_split: bool, seed: int) -> Partition:
    generator, rows = np.random.default_rng(seed), np.arange(len(strata))
    holds_out = not has_test_split and len(rows) >= _FEWEST_ROWS_TO_HOLD_OUT
    count = min(round(_HOLD_OUT_SHARE * len(rows)), _MOST_HELD_OUT)
    rows, held_out = set_aside(rows, strata, count if holds_out else 0, generator)
    count = min(round(_VALIDATION_SHARE * len(rows)), _MOST_VALIDATING)
    training, validation = set_aside(rows, strata, count if count >= _FEWEST_VALIDATING else 0, generator)
    return Partition(training, validation, held_out)
