"""Sets rows aside, and deals them into folds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices

ALWAYS_TRAINS = -1


def set_aside(rows: Indices, strata: Indices, count: int, generator: np.random.Generator) -> tuple[Indices, Indices]:
    """Divide `rows` into those kept and at most `count` set aside, which come from each stratum in proportion.

    `strata` is indexed by row. One row of each stratum is always kept, so that no class goes unlearned.
    """
    shuffled = generator.permutation(rows)
    grouped = shuffled[np.argsort(strata[shuffled], kind="stable")]
    spare = grouped[1:][np.diff(strata[grouped]) == 0]
    count = min(count, len(spare))
    evenly_spaced = (2 * np.arange(count) + 1) * len(spare) // max(2 * count, 1)
    aside = np.sort(spare[evenly_spaced])
    return np.setdiff1d(rows, aside, assume_unique=True), aside


def folds(
    count: int,
    rows: int,
    strata: Indices | None,
    groups: Indices | None,
    times: NDArray[Any] | None,
    generator: np.random.Generator,
) -> Indices:
    """Each row's fold, or ALWAYS_TRAINS where leaving the row out would leave its stratum unlearned.

    Strata are spread evenly and groups stay whole. With times, the folds are consecutive blocks that cut no moment in
    two; with groups as well, each group counts at its mean time. Folds are numbered from 0 without gaps, so there are
    fewer than `count` only when there is too little to deal.
    """
    strata = np.zeros(rows, np.intp) if strata is None else ranks(strata)
    moments = None if times is None else ranks(times)
    units = ranks(groups) if groups is not None else np.arange(rows) if moments is None else moments
    sizes = np.bincount(units)
    order = generator.permutation(len(sizes))
    of_unit = np.empty(len(sizes), np.intp)
    if moments is None:
        order = order[np.lexsort((-sizes[order], _rarest_stratum(units, strata)[order]))]
        of_unit[order] = np.arange(len(order)) % count
    else:
        order = order[np.argsort((np.bincount(units, moments) / sizes)[order], kind="stable")]
        of_unit[order] = (2 * np.cumsum(sizes[order]) - sizes[order]) * count // (2 * rows)
    _, first_rows = np.unique(strata, return_index=True)
    is_spread = np.bincount(strata, of_unit[units] != of_unit[units[first_rows]][strata]) > 0
    of_unit[units[first_rows[~is_spread]]] = ALWAYS_TRAINS
    dealt = of_unit != ALWAYS_TRAINS
    of_unit[dealt] = ranks(of_unit[dealt])
    return of_unit[units]


def ranks(values: NDArray[Any]) -> Indices:
    """Each value's place among the different values. A missing number or time comes first, so it is never "latest"."""
    distinct, places = np.unique(values, return_inverse=True)
    ends_missing = len(distinct) and values.dtype.kind in "fmM" and np.isnan(distinct[-1])
    return (places + 1) % len(distinct) if ends_missing else places


def _rarest_stratum(units: Indices, strata: Indices) -> Indices:
    """For each unit, the place of the rarest stratum that it holds, with the rarest of all at 0."""
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(units.max() + 1, len(rarity))
    np.minimum.at(rarest, units, rarity[strata])
    return rarest
