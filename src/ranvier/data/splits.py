"""Sets rows aside."""

import numpy as np

from ranvier.data.rows import Indices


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
