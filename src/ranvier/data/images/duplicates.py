"""Finds copies of one picture, so that a score is never taken on a picture that was also trained on."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices

_SIDE = 16
# The most that two copies' thumbnails differ, as a part of their contrast: over all, and at any one spot. Compression
# spreads its errors, while a lookalike, such as another writer's 1, differs sharply somewhere.
_TOLERANCE, _SPOT_TOLERANCE = 0.1, 0.4
_PROJECTIONS, _NEIGHBOURS = 8, 6
_MOST_ALIKE = 16
_BLOCK_ROWS, _BLOCK_VALUES = 4096, 1 << 18


def duplicate_groups(pixels: NDArray[np.uint8]) -> Indices | None:
    """A number for each picture, which its copies share, re-saved and resized ones too. None if there are no copies."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if len(pixels) < 2:
        return None
    distinct, exact = _distinct(pixels)
    thumbnails = _thumbnails(pixels, distinct)
    searched, same_thumbnail = _distinct(thumbnails)  # a tree cannot divide equal points
    pairs, count = _alike_pairs(thumbnails[searched]), len(searched)
    _, components = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)), directed=False)
    groups = components[same_thumbnail]
    # A crowd of lookalikes is one scene, such as parts under a fixed camera, whose small differences are the point.
    groups = np.where(np.bincount(groups)[groups] > _MOST_ALIKE, count + np.arange(len(groups)), groups)
    different, numbers = np.unique(groups[exact], return_inverse=True)
    return numbers if len(different) < len(pixels) else None


def _distinct(rows: NDArray[np.uint8]) -> tuple[Indices, Indices]:
    """The first row of each kind, and each row's kind."""
    digests = np.array([hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in rows])
    return np.unique(digests, return_index=True, return_inverse=True)[1:]


def _thumbnails(pixels: NDArray[np.uint8], rows: Indices) -> NDArray[np.uint8]:
    """(rows, values). Averaging hides the noise of compression and resampling. The sums are exact."""
    _, height, width, channels = pixels.shape
    down, across = _bands(height), np.kron(_bands(width), np.eye(channels, dtype=np.float32)).T
    areas = np.outer(down.sum(axis=1), across.sum(axis=0))
    thumbnails, step = np.empty((len(rows), *areas.shape), np.uint8), max(_BLOCK_VALUES // pixels[0].size, 1)
    for start in range(0, len(rows), step):
        some = pixels[rows[start : start + step]].reshape(-1, height, width * channels).astype(np.float32)
        thumbnails[start : start + step] = np.rint(down @ some @ across / areas)
    return thumbnails.reshape(len(rows), -1)


def _bands(length: int) -> NDArray[np.float32]:
    """A row for each pixel of a thumbnail's side, with ones for the pixels that it covers."""
    count = min(_SIDE, length)
    return np.eye(count, dtype=np.float32)[:, np.arange(length) * count // length]


def _alike_pairs(thumbnails: NDArray[np.uint8]) -> Indices:
    """Only neighbours in a few random directions are compared, since a tree finds those in near-linear time."""
    from scipy.spatial import KDTree

    count, width = thumbnails.shape
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS)]
    signs = np.random.default_rng(0).choice([-1, 1], (width, _PROJECTIONS)).astype(np.float32)  # the sums are exact
    points = np.concatenate([thumbnails[block] @ signs for block in blocks])
    contrast = np.concatenate([thumbnails[block].std(axis=1, dtype=np.float32) for block in blocks])
    reach = 2 * _TOLERANCE * np.sqrt(width * _PROJECTIONS) * contrast  # twice the usual distance of the worst copy
    tree, pairs = KDTree(points), []
    for block in blocks:
        distances, nearest = tree.query(points[block], _NEIGHBOURS + 1, eps=1, distance_upper_bound=reach[block].max())
        for distance, others in zip(distances.T, nearest.T, strict=True):
            near = np.flatnonzero((distance < reach[block]) & (others != np.arange(count)[block]))
            pair = np.stack([block.start + near, others[near]])
            gaps = np.abs(np.subtract(*thumbnails[pair], dtype=np.float32))
            overall, spot = np.sqrt(np.mean(gaps**2, axis=1)) / _TOLERANCE, gaps.max(axis=1) / _SPOT_TOLERANCE
            pairs.append(pair.T[np.maximum(overall, spot) < contrast[pair].min(axis=0)])
    return np.concatenate(pairs)
