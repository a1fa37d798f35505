"""Trains a table's members on more rows than memory holds. All else about the model is fitted on a sample of them."""

from __future__ import annotations

import threading
import warnings
import zlib
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import permutation
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.spill import BUCKETS_IN_A_STRETCH, Spill
from ranvier.data.splits import ALWAYS_TRAINS
from ranvier.data.tables.kinship import NOBODY
from ranvier.data.tables.table import Table
from ranvier.estimators.bagging import Course, Member
from ranvier.estimators.members import Rows
from ranvier.estimators.recipe import Recipe
from ranvier.estimators.samples import Sample
from ranvier.estimators.table import TableEstimator
from ranvier.estimators.table_classifier import TableClassifier
from ranvier.estimators.table_regressor import TableRegressor
from ranvier.network.examples import Examples
from ranvier.network.feeds import Block, Feed, Place, from_storage

_ENOUGH_ROWS = 20_000_000  # for a member to have trained on, counting every epoch


class Piece(NamedTuple):
    inputs: Table
    y: NDArray[Any]  # as `fit` takes it
    weights: NDArray[np.float64]  # 0 for a row that is only to be checked for bad cells
    kin: Indices  # the row of the sample whose fold it shares, or NOBODY


class Stock(ExitStack):
    """All of the training rows, the sample's among them. It holds a temporary file from `fill` until it is closed.

    To the networks, a stretch of an epoch counts as a whole one. So they are checked, take turns and heed Ctrl-C every
    few seconds, however long the table is.
    """

    def __init__(self, pieces: Iterable[Piece], most_rows: int, is_weighted: bool) -> None:
        super().__init__()
        self._pieces, self._most_rows, self._is_weighted = pieces, most_rows, is_weighted
        self.rows = self.stretches = self._checksum = 0
        self.seconds = 0.0  # spent on reading, which is no part of training's time

    def fill(self, model: TableEstimator, sample: Sample, rows: Rows, fold: Indices, seed: int) -> None:
        """`model` has its encoder and target, and `rows` are the sample as they encode it."""
        started, (x, y, _) = monotonic(), rows
        fields = [("x", np.float32, x.shape[1:]), ("y", np.int32 if y.ndim == 1 else np.float32, y.shape[1:])]
        record = np.dtype([*fields, ("fold", np.int32), *[("weight", np.float32)] * self._is_weighted])
        self._spill = self.enter_context(Spill(record, self._most_rows, seed))
        # The last column is for ALWAYS_TRAINS, which is -1.
        self._counts, self._weights = np.zeros((2, self._spill.buckets, fold.max() + 2))
        places = np.append(np.where(sample.kept, np.cumsum(sample.kept) - 1, NOBODY), NOBODY)
        folds, usual_weight = np.append(fold, ALWAYS_TRAINS), sample.weights.mean()
        for piece in self._pieces:
            with warnings.catch_warnings(action="ignore", category=DataNote):
                encoded = model.encoder_.transform(piece.inputs)
            kept, targets, weights = _learned_from(model, piece)
            kin, records = places[piece.kin[kept]], np.empty(len(kept), record)
            records["x"], records["y"], records["fold"] = encoded[kept], targets, folds[kin]
            if model.encoder_.scorers:  # the sample's scores of text are out of fold
                is_drawn = sample.table.row_numbers[kin] == piece.inputs.row_numbers[kept]
                records["x"][is_drawn] = x[kin[is_drawn]]
            if self._is_weighted:
                records["weight"] = weights / usual_weight
            self._add(records)
        self.rows, self.stretches = self._spill.rows, self._spill.buckets // BUCKETS_IN_A_STRETCH
        self.seconds = monotonic() - started

    def _add(self, records: NDArray[Any]) -> None:
        shape = self._counts.shape
        cells = self._spill.add(records) * shape[1] + records["fold"] % shape[1]
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(shape)
        if self._is_weighted:
            self._weights += np.bincount(cells, records["weight"], self._counts.size).reshape(shape)
        self._checksum = zlib.crc32(records.view(np.uint8).data, self._checksum)

    def paced(self, recipe: Recipe) -> Recipe:
        """With its epochs counted in stretches."""
        epochs = recipe.epochs or min(recipe.epochs_for(self.rows), max(round(_ENOUGH_ROWS / self.rows), 1))
        return replace(recipe, epochs=epochs * self.stretches, batch_size=recipe.batch_size_for(self.rows))

    def members(self, of_the_sample: Sequence[Member]) -> list[Member]:
        """The same networks, checked on the same rows, to train on all that are not kin to those."""
        members: list[Member] = []
        for number, member in enumerate(of_the_sample):
            folds = self._counts.shape[1] - 1
            trains = np.arange(folds + 1) != (number % folds if folds else None)
            counts = self._counts[:, trains].sum(axis=1).astype(np.intp)
            mean_weight = self._weights[:, trains].sum() / counts.sum()
            feed = _Stretches(self._spill, member.network.seed, trains, counts, mean_weight)
            members.append(_Fed(member, feed, self._checksum))
        return members


def _learned_from(model: TableEstimator, piece: Piece) -> tuple[Indices, NDArray[Any], NDArray[np.float64]]:
    """The rows that count, with their encoded targets and their weights."""
    weights = piece.weights
    if isinstance(model, TableClassifier):
        y = np.minimum(model.classes_.searchsorted(piece.y), len(model.classes_) - 1)
        weights = weights * (model.classes_[y] == piece.y) * model._class_factors(model.classes_)[y]
    else:
        y = model._encode_target(piece.y)
    kept = np.flatnonzero(weights)
    if isinstance(model, TableRegressor) and len(kept):
        units = model.units_  # whose bounds must not cut off values that the sample happened to lack
        seen = piece.y[kept].reshape(-1, *units.mean.shape)
        least, greatest = np.minimum(units.least, seen.min(axis=0)), np.maximum(units.greatest, seen.max(axis=0))
        model.units_ = units._replace(least=least, greatest=greatest)
    return kept, y[kept], weights[kept]


class _Stretches(Feed):
    """Each epoch of the table takes the buckets in a new order, and each bucket's rows too."""

    def __init__(self, spill: Spill, seed: int, trains: NDArray[np.bool_], counts: Indices, mean_weight: float) -> None:
        self._spill, self._seed = spill, seed
        self._trains, self._counts, self._mean_weight = trains, counts, mean_weight

    def _buckets(self, epoch: int) -> list[int]:
        whole, stretch = divmod(epoch, self._spill.buckets // BUCKETS_IN_A_STRETCH)
        order = permutation(self._spill.buckets, self._seed, whole)
        return list(map(int, order.reshape(-1, BUCKETS_IN_A_STRETCH)[stretch]))

    def rows_in(self, epoch: int) -> int:
        return int(self._counts[self._buckets(epoch)].sum())

    def blocks(self, place: Place) -> Generator[Block]:
        buckets = self._buckets(place.epoch)

        def load(number: int) -> Block:
            records = self._spill.read(buckets[number])
            arrays = {"x": records["x"], "y": records["y"]}
            if self._mean_weight:
                arrays["weight"] = records["weight"] / np.float32(self._mean_weight)
            kept = np.flatnonzero(self._trains[records["fold"]]).astype(np.int32)
            order = permutation(len(kept), self._seed + 1, place.epoch * BUCKETS_IN_A_STRETCH + number)
            return Block(Examples({**arrays}, ""), kept[order], {**arrays})

        return from_storage(self._counts[buckets].tolist(), place.rows_done, load)


class _Fed(Member):
    def __init__(self, like: Member, feed: Feed, checksum: int) -> None:
        super().__init__(like.network, None, like.rows[1])
        self._feed, self._checksum = feed, checksum

    @property
    def rows(self) -> tuple[Any, ...]:
        return *super().rows, self._checksum

    def take_turn(self, course: Course, epochs: int, threads: int, halted: threading.Event) -> None:
        rows: dict[str, Any] = {"x": self._feed, "y": None}
        super().take_turn(course._replace(**rows), epochs, threads, halted)
