"""Missing values along time."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ranvier.backends.onnx import Tensor
from ranvier.backends.onnx.tensors import Like, arange, concat, constant, where


class Neighbours(NamedTuple):
    """For each value of (rows, steps, features), the nearest known ones in its row and feature, or NaN."""

    latest: Tensor  # up to and including it
    following: Tensor
    share: Tensor  # of the way from the one to the other


def neighbours(values: Tensor) -> Neighbours:
    """ONNX has no running maximum, but a running count of known values gives each one's place in a list of them."""
    lines = values.transpose(0, 2, 1)
    flat, steps = lines.reshape(-1), lines.size(2)
    is_known, here = ~flat.is_nan(), arange(flat.size(0))
    known, counts = concat([constant([-1], np.int64), is_known.nonzero(), flat.size(0)], 0), is_known.cumsum()
    before, after, start = known.take(counts), known.take(counts + 1), here / steps * steps
    flat = concat([flat, constant([np.nan], flat.dtype)], 0)
    found = (
        flat.take(where(before >= start, before, -1)),
        flat.take(where(after < start + steps, after, -1)),
        (here - before).astype(flat.dtype) / (after - before).astype(flat.dtype),
    )
    return Neighbours(*(each.reshape(*map(lines.size, range(3))).transpose(0, 2, 1) for each in found))


def first_known(first: Tensor, *others: Like) -> Tensor:
    return reduce(lambda chosen, other: where(chosen.is_nan(), other, chosen), others, first)


def changes(values: Tensor) -> Tensor:
    """From the step before; 0 at the first."""
    return values - concat([values.slice(1, 0, 1), values.slice(1, 0, -1)], 1)
