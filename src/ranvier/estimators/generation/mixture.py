"""Where each class's codes lie, as a few Gaussians from which new codes are drawn."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from ranvier.data.rows import Indices
from ranvier.data.splits import ranks
from ranvier.estimators.base import Record, finite_from
from ranvier.machine import require_memory

_MOST_GAUSSIANS, _MOST_IN_A_CLASS = 128, 32
_MOST_ROWS_EACH = 400  # that a Gaussian is fitted to
_FEWEST_ROWS_EACH = 10  # or its samples would be near copies of them
_BORROWED_ROWS = 1.0  # the weight of the pooled covariance, which gives even a class of one row some spread


class Mixture(NamedTuple):
    """Gaussian k is of class `owners[k]`, stands for `shares[k]` of the rows, and is noise @ roots[k] + means[k]."""

    owners: Indices
    shares: NDArray[np.float64]
    means: NDArray[np.float32]
    roots: NDArray[np.float32]

    @staticmethod
    def require_room(classes: int, latent: int) -> None:
        """To be asked before training. `fit` holds about five float64 matrices for each class."""
        require_memory(40 * classes * latent**2, f"Modelling the codes of {classes:,} classes", "Lower latent.")

    @staticmethod
    def fit(encode: Callable[[Indices], NDArray[np.float32]], members: list[Indices], seed: int) -> Mixture:
        """`members` are the rows of each class, and `encode` gives the codes of some."""
        generator, most = np.random.default_rng(seed), min(max(_MOST_GAUSSIANS // len(members), 1), _MOST_IN_A_CLASS)
        classes = [encode(generator.permutation(rows)[: most * _MOST_ROWS_EACH]).astype(float) for rows in members]
        with threadpool_limits(1):  # on more, the order of the sums would follow the number of cores
            parts = [(owner, part) for owner, codes in enumerate(classes) for part in _clusters(codes, most, generator)]
            owners, sizes = np.array([(owner, len(part)) for owner, part in parts]).T
            means = np.array([part.mean(axis=0) for _, part in parts])
            scatters = np.array([(part - mean).T @ (part - mean) for (_, part), mean in zip(parts, means, strict=True)])
            pooled = scatters.sum(axis=0) / sizes.sum()
            variances, axes = np.linalg.eigh(
                (scatters + _BORROWED_ROWS * pooled) / (sizes - 1 + _BORROWED_ROWS)[:, None, None]
            )
        roots = (axes * np.sqrt(variances.clip(0))[:, None]).transpose(0, 2, 1)
        shares = sizes / np.bincount(owners, sizes)[owners] * np.array([len(rows) for rows in members])[owners]
        return Mixture(owners, shares / shares.sum(), means.astype(np.float32), roots.astype(np.float32, order="C"))

    def draw(self, count: int, owner: int | None, seed: int) -> tuple[NDArray[np.float32], Indices]:
        """Codes of one class or of all, in random order, and their classes. Each Gaussian gets its share, to one."""
        generator = np.random.default_rng(seed)
        bounds = np.cumsum(self.shares if owner is None else self.shares * (self.owners == owner))
        places = (generator.permutation(count) + generator.uniform(0.01, 0.99)) / count
        chosen = np.searchsorted(bounds / bounds[-1], places)
        codes = generator.standard_normal((count, self.means.shape[1]), np.float32)
        for gaussian in np.unique(chosen):
            rows = chosen == gaussian
            codes[rows] = np.einsum("ri,ij->rj", codes[rows], self.roots[gaussian]) + self.means[gaussian]
        return codes, self.owners[chosen]

    @staticmethod
    def from_record(record: Record, classes: int, latent: int) -> Mixture:
        owners, shares, means, roots = (finite_from(record[name]) for name in Mixture._fields)
        shapes = [(len(owners), *each) for each in [(), (), (latent,), (latent, latent)]]
        if [
            each.shape for each in (owners, shares, means, roots)
        ] != shapes or not 0 < shares.min() <= shares.max() <= 1:
            raise ValueError("its mixture does not match its networks")
        if not np.array_equal(np.unique(owners), np.arange(classes)):
            raise ValueError("its mixture does not match its classes")
        return Mixture(owners.astype(np.intp), shares, means.astype(np.float32), roots.astype(np.float32))


def _clusters(codes: NDArray[np.float64], most: int, generator: np.random.Generator) -> list[NDArray[np.float64]]:
    """By k-means, each with about enough rows to fix a covariance. The rows of a tiny one join their next nearest."""
    count = min(len(codes) // (2 * (_FEWEST_ROWS_EACH + codes.shape[1])), most)
    if count < 2:
        return [codes]
    # It warns when rows repeat so much that some clusters stay empty, which does no harm here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        distances = KMeans(count, n_init=1, random_state=generator.integers(2**31)).fit_transform(codes)
    is_large = np.bincount(distances.argmin(axis=1), minlength=count) >= _FEWEST_ROWS_EACH
    nearest = ranks(distances[:, is_large].argmin(axis=1))
    return [codes[nearest == number] for number in range(nearest.max() + 1)]
