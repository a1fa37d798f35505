"""Finds copies of one picture, so that a score is never taken on a picture that was also trained on."""

import hashlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ranvier.data.rows import Indices

_SIDE = 16
_TOLERANCE = 0.1  # the most that two copies' thumbnails differ, as a part of their contrast
_PROJECTIONS, _NEIGHBOURS = 8, 6
_MOST_ALIKE = 16
_BLOCK = 4096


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
    """(rows, values). Averaging hides the noise of compression and resampling."""
    size = min(_SIDE, pixels.shape[2]), min(_SIDE, pixels.shape[1])
    shaped = pixels[..., 0] if pixels.shape[3:] == (1,) else pixels
    small = b"".join(Image.fromarray(shaped[row]).resize(size, Image.Resampling.BILINEAR).tobytes() for row in rows)
    return np.frombuffer(small, np.uint8).reshape(len(rows), -1)


def _alike_pairs(thumbnails: NDArray[np.uint8]) -> Indices:
    """Only neighbours in a few random directions are compared, since a tree finds those in near-linear time."""
    from scipy.spatial import KDTree

    count, width = thumbnails.shape
    blocks = [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]
    signs = np.random.default_rng(0).choice([-1, 1], (width, _PROJECTIONS)).astype(np.float32)  # the sums are exact
    points = np.concatenate([thumbnails[block] @ signs for block in blocks])
    allowed = _TOLERANCE**2 * width * np.concatenate([thumbnails[block].var(axis=1) for block in blocks])
    tree, pairs = KDTree(points), []
    for block in blocks:
        _, nearest = tree.query(points[block], min(count, _NEIGHBOURS + 1), eps=1)
        rows = np.arange(count)[block]
        for others in nearest.reshape(len(rows), -1).T:
            difference = thumbnails[block].astype(np.int32) - thumbnails[others]
            is_alike = np.einsum("ij,ij->i", difference, difference) < np.minimum(allowed[block], allowed[others])
            pairs.append(np.column_stack([rows, others])[is_alike])
    return np.concatenate(pairs)
