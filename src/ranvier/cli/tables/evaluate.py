"""Scores a saved estimator on a table."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ranvier.assessment.answers import Answers, Floats
from ranvier.assessment.tally import tally_like
from ranvier.assessment.trial import Cases, Estimator, Examiner
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.criteria import find_metric, find_positive
from ranvier.cli.output import Result, exhibit, note
from ranvier.cli.scores import Entrants, scorecard
from ranvier.cli.tables.form import Form, named
from ranvier.cli.tables.pieces import Precedent, draw, refuse_pipe, with_progress
from ranvier.cli.tables.request import find_columns
from ranvier.data.notes import DataNote
from ranvier.data.tables.reading import ReadOptions, is_streamed, read_pieces
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target
from ranvier.data.targets import Label
from ranvier.data.wording import counted, listed
from ranvier.estimators import TableClassifier


def evaluate_table(
    model: Estimator, data: Path, reading: ReadOptions, given: Sequence[str], metric: str | None, positive: str | None
) -> Result:
    form = Form.of(model)
    drawn = None
    if is_streamed(data, reading):
        refuse_pipe(data)
        drawn = draw(read_pieces(data, form.reading(reading)), 0, lambda piece: _target_in(form, piece, given))
        note(f"{data} has {counted(drawn.rows, 'row')}, and is read in pieces. Notes are on {len(drawn.table):,}.")
    file, table, names = _laid_out(form, drawn.table if drawn else form.read(data, reading), given)
    target = Target(names, tuple(model.classes_.tolist()) if isinstance(model, TableClassifier) else ())
    truth = target.read(file)
    cases = form.cases(table, truth)
    if drawn:
        cases = replace(cases, sample=replace(cases.sample, weights=cases.sample.weights * drawn.weights[truth.rows]))
    outputs = 1 if isinstance(model, TableClassifier) else np.size(model.units_.mean)
    if outputs != len(names):
        raise ValueError(f"The model predicts {counted(outputs, 'target')}, but {listed(names)} is {len(names)}.")
    examiner = Examiner(target, find_positive(target, truth.y, positive or form.memo.positive))
    answers = examiner.answers(model, cases)
    shown = exhibit(lambda report: report.table(examiner, [(model, cases)], answers)).then(form.shown())
    entrants = _entrants(examiner, answers, cases)
    if drawn:
        pieces = _cases_of(form, read_pieces(data, form.reading(reading)), given, Precedent(file, target, *truth[:2]))
        entrants = _on_every_row(model, examiner, entrants, examiner.trivial(cases, 1), pieces)
    return _scored(examiner, entrants, cases, metric or form.memo.metric, truth.unknown).then(shown)


def _laid_out(form: Form, file: Table, given: Sequence[str]) -> tuple[Table, Table, tuple[str, ...]]:
    """The table that has the targets, the one that has the inputs, and the targets' names."""
    if given:
        names = tuple(find_columns(file, given, "the target"))
        return file, form.lined_up(file.without(names)), names
    table = form.lined_up(file)
    return table, table, form.targets(table) or _only_other_column(form, table)


def _target_in(form: Form, piece: Table, given: Sequence[str]) -> str:
    """Under the file's own name for it."""
    file, _, names = _laid_out(form, piece, given)
    return next((name for name, column in piece.columns.items() if column is file.columns[names[0]]), names[0])


def _cases_of(form: Form, pieces: Iterator[Table], given: Sequence[str], precedent: Precedent) -> Iterator[Cases]:
    for piece in with_progress(pieces, "Scored"):
        file, table, _ = _laid_out(form, piece, given)
        rows, y, _ = precedent.truth(file)
        if len(rows):
            table = table.take(rows)
            yield Cases(form.inputs(table), y, Sample(precedent.weights(table, named(table, form.memo.weight))))


def _on_every_row(
    model: Estimator, examiner: Examiner, entrants: Entrants, trivial: Floats, pieces: Iterator[Cases]
) -> Entrants:
    """The sample's answers then serve only for the interval."""
    tallies: dict[str, Any] = {prefix: tally_like(answers) for prefix, answers in entrants.items()}
    for cases in pieces:
        with warnings.catch_warnings(action="ignore", category=DataNote):  # the sample has had its notes
            tallies[""].add(examiner.answers(model, cases), cases.sample.weights)
        tallies["baseline_"].add(examiner.marked(trivial.repeat(len(cases), axis=0), cases), cases.sample.weights)
    return {prefix: tallies[prefix].speaking_for(answers) for prefix, answers in entrants.items()}


def score_cases(examiner: Examiner, answers: Answers, cases: Cases, metric: str | None, unknown: list[Label]) -> Result:
    return _scored(examiner, _entrants(examiner, answers, cases), cases, metric, unknown)


def _entrants(examiner: Examiner, answers: Answers, cases: Cases) -> Entrants:
    return {"": answers, "baseline_": examiner.marked(examiner.trivial(cases, len(cases)), cases)}


def _scored(examiner: Examiner, entrants: Entrants, cases: Cases, metric: str | None, unknown: list[Label]) -> Result:
    target, whole = examiner.target, entrants[""].whole
    where = f"all {counted(whole.rows if whole else len(cases), 'row')}"
    card = scorecard(target, find_metric(target, cases.y, metric), entrants, cases.sample, where, unknown)
    return Result({"task": target.task, "target": target.names, "scored_on": "all"}, []).then(card)


def _only_other_column(form: Form, table: Table) -> tuple[str, ...]:
    others = tuple(name for name in table.columns if name not in form.encoder.columns)
    if len(others) != 1:
        raise ValueError(f"The model does not record its target. Name it with --target: {listed([*table.columns])}.")
    return others
