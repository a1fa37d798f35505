"""Chooses the rows that a model is scored on, so that the score does not flatter it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.splits import folds, ranks

FOLDS = 5
_FEWEST_ROWS = 10
_FEW_ROWS, _FEW_GROUPS = 300, 25  # below these, a fifth is too little to score on
_TESTED_SHARE_OF_LASTING_GROUPS = 0.3
_ENOUGH_ROWS, _ENOUGH_GROUPS, _ENOUGH_TRAINING_SHARE = 30, 5, 0.3


class Split(NamedTuple):
    training: Indices
    test: Indices


def splits(
    rows: int,
    strata: Indices | None,
    groups: Indices | None,
    times: NDArray[Any] | None,
    seed: int,
    few: float = _FEW_ROWS,
) -> list[Split]:
    """One split; or one for each fold, with under `few` rows; or none, when no rows can be spared."""
    generator = np.random.default_rng(seed)
    if rows < _FEWEST_ROWS:
        return []
    if times is not None:
        split = _latest(groups, times, generator)
        return [split] if len(split.training) and len(split.test) else []
    dealt = folds(FOLDS, rows, strata, groups, None, generator)
    every = [Split(np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)) for fold in range(dealt.max() + 1)]
    if rows < few or (groups is not None and len(np.unique(groups)) < _FEW_GROUPS):
        return every
    return sorted(every, key=lambda split: abs(FOLDS * len(split.test) - rows))[:1]


def is_ample(split: Split, rows: int, strata: Indices | None, groups: Indices | None) -> bool:
    """Whether a split by time, which cannot be balanced, leaves enough on each side."""
    if strata is not None and any(np.ptp(strata[side]) == 0 for side in split):
        return False
    if groups is not None and (len(np.unique(groups[split.test])) < _ENOUGH_GROUPS or len(split.test) < _ENOUGH_ROWS):
        return False
    return len(split.training) >= _ENOUGH_TRAINING_SHARE * rows


def _latest(groups: Indices | None, times: NDArray[Any], generator: np.random.Generator) -> Split:
    """A group with rows on both sides of the cut keeps those on one side only."""
    blocks = folds(FOLDS, len(times), None, None, times, generator)
    is_late = blocks == blocks.max()
    if groups is None:
        return Split(np.flatnonzero(~is_late), np.flatnonzero(is_late))
    groups = ranks(groups)
    is_tested = np.bincount(groups, is_late) > 0
    lasting = generator.permutation(np.flatnonzero(is_tested & (np.bincount(groups, ~is_late) > 0)))
    is_tested[lasting[round(_TESTED_SHARE_OF_LASTING_GROUPS * len(lasting)) :]] = False
    return Split(np.flatnonzero(~is_late & ~is_tested[groups]), np.flatnonzero(is_late & is_tested[groups]))
