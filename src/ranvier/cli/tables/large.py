"""Extends a study of a large file's sample to all of its rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.trial import Cases
from ranvier.cli.output import note
from ranvier.cli.tables.pieces import Precedent, draw, refuse_pipe, with_progress
from ranvier.cli.tables.request import Request
from ranvier.cli.tables.study import Study, find_targets, study_table
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.tables.kinship import NOBODY, Kinship
from ranvier.data.tables.reading import ReadOptions, read_pieces
from ranvier.data.tables.table import Table
from ranvier.data.wording import counted
from ranvier.estimators.stock import Piece, Stock

_NEGLIGIBLE = 0.05  # of a class's rows: a model that lacks no more is not trained again


class LargeFile:
    """The sample is split as any table is. Every other row goes with its group and its time, and else trains."""

    def __init__(self, path: Path, reading: ReadOptions, request: Request, seed: int) -> None:
        self._path, self._reading = path, reading
        refuse_pipe(path)
        pieces = read_pieces(path, reading)
        sample, weights, self.rows = draw(pieces, seed, lambda piece: find_targets(piece, request)[0])
        note(f"{path} has {counted(self.rows, 'row')}, and is read in pieces. The notes below are on {len(sample):,}.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipped", DataNote)  # they are counted in the whole file
            self.study = study = study_table(sample, request, seed, weights)
        rows = sample.row_numbers.searchsorted(study.cases.inputs.row_numbers)
        sample = replace(sample, conventions=study.cases.inputs.conventions)
        self._precedent = Precedent(sample, study.examiner.target, rows, study.cases.y)
        self._kinship = Kinship(sample.take(rows), study.cases.y, study.plan.grouping, study.form.encoder.decisions)
        self._shares, self._stocks = weights[rows] * sample.thinning, list[Stock]()
        self.skipped: int | None = None

    def clock(self) -> float:
        """It stands still during reading, which a time limit does not cover."""
        return monotonic() - sum(stock.seconds for stock in self._stocks)

    def rows_of_fit(self, number: int) -> int:
        return self._stocks[number].rows

    def needs_last_fit(self) -> bool:
        """Whether the rows that the scored model is kept from are worth training again for."""
        study, plan = self.study, self.study.plan
        if len(plan.splits) != 1 or plan.time:
            return True
        strata = study.cases.y if study.examiner.target.classes else np.zeros(len(study.cases), np.intp)
        test, lost = plan.splits[0].test, np.ones(len(strata))
        if plan.groups is not None:
            # Rows outside the sample meet a group of it about as often as its own rows meet another (Good and Turing).
            lost = np.where(np.bincount(plan.groups)[plan.groups] > 1, self._shares, 1)
        totals = np.bincount(strata, self._shares)
        return bool((np.bincount(strata[test], lost[test], len(totals)) > _NEGLIGIBLE * totals).any())

    def stock(self, training: Cases) -> Stock:
        """The rows that go with this part of the sample."""
        request = self.study.request
        self._stocks.append(Stock(self._pieces(training), self.rows, bool(request.weight or request.balanced)))
        return self._stocks[-1]

    def _pieces(self, training: Cases) -> Iterator[Piece]:
        study, precedent, skipped = self.study, self._precedent, 0
        classes, side = np.array(study.examiner.target.classes), _Side(study, training)
        for whole in with_progress(read_pieces(self._path, self._reading), "Shuffled"):
            rows, y, _ = precedent.truth(whole)
            skipped += len(whole) - len(rows)
            if not len(rows):
                continue
            piece = whole if len(rows) == len(whole) else whole.take(rows)
            kin, trains = side.place(piece, self._kinship.relatives(piece, y), precedent)
            inputs = replace(piece, columns={name: piece.columns[name] for name in training.inputs.columns})
            weights = precedent.weights(piece, study.form.memo.weight) * trains
            yield Piece(inputs, classes[y] if len(classes) else y, weights, kin)
        if skipped and self.skipped is None:
            note(f"Skipped {counted(skipped, 'row')} with no {' or '.join(map(repr, study.examiner.target.names))}.")
        self.skipped = skipped


class _Side:
    """The training side of a split of the sample."""

    def __init__(self, study: Study, training: Cases) -> None:
        self._study, self._times = study, training.sample.times
        self._is_whole = len(training) == len(study.cases)
        # With one more at the end, for NOBODY.
        self._positions = np.full(len(study.cases) + 1, NOBODY)
        self._positions[study.cases.inputs.row_numbers.searchsorted(training.inputs.row_numbers)] = range(len(training))
        self._of_group = self._positions  # for each row of the sample, one in its group that trains
        if study.plan.groups is not None and training.sample.groups is not None:
            firsts = np.full(study.plan.groups.max() + 1, NOBODY)
            groups, rows = np.unique(training.sample.groups, return_index=True)
            firsts[groups] = rows
            self._of_group = np.append(firsts[study.plan.groups], NOBODY)
        if self._times is not None:
            self._by_time = np.argsort(self._times, kind="stable")[: np.count_nonzero(~np.isnan(self._times))]
            self._moments = self._times[self._by_time]

    def place(
        self, piece: Table, relatives: Iterator[Indices], precedent: Precedent
    ) -> tuple[Indices, NDArray[np.bool_]]:
        """Each row's kin among the training cases, and whether it trains."""
        itself = next(relatives)
        kin, trains = self._positions[itself], np.ones(len(piece), np.bool_)
        for relative in relatives:
            trains &= (relative == NOBODY) | (self._of_group[relative] != NOBODY)
            kin = np.where(kin == NOBODY, self._of_group[relative], kin)
        if (name := self._study.plan.time) and self._times is not None and len(self._moments):
            times = precedent.times(piece, name, self._times, self._study.form.encoder.decisions.get(name))
            trains &= self._is_whole | ~(times > self._moments[-1])
            neighbours = self._by_time[np.minimum(self._moments.searchsorted(times), len(self._moments) - 1)]
            kin = np.where((kin == NOBODY) & ~np.isnan(times), neighbours, kin)
        return kin, np.where(itself == NOBODY, trains, self._positions[itself] != NOBODY)
