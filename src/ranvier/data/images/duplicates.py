"""Finds copies of one picture, so that a score is never taken on a picture that was also trained on."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.splits import ranks


def duplicate_groups(pixels: NDArray[np.uint8]) -> Indices | None:
    """A number for each picture, which its copies share. None if there are no copies."""
    groups = ranks(np.array([hashlib.blake2b(picture.tobytes(), digest_size=16).digest() for picture in pixels]))
    return groups if len(groups) and groups.max() + 1 < len(groups) else None
