"""Scores a saved estimator on a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ranvier.assessment.answers import Answers
from ranvier.assessment.trial import Cases, Estimator, Examiner
from ranvier.cli.criteria import find_metric, find_positive
from ranvier.cli.output import Result, exhibit
from ranvier.cli.scores import scorecard
from ranvier.cli.tables.form import Form
from ranvier.cli.tables.request import find_columns
from ranvier.data.tables.reading import ReadOptions
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target
from ranvier.data.targets import Label
from ranvier.data.wording import counted, listed
from ranvier.estimators import TableClassifier


def evaluate_table(
    model: Estimator, data: Path, reading: ReadOptions, given: Sequence[str], metric: str | None, positive: str | None
) -> Result:
    form = Form.of(model)
    file = form.read(data, reading)
    if given:
        names = tuple(find_columns(file, given, "the target"))
        table = form.lined_up(file.without(names))
    else:
        file = table = form.lined_up(file)
        names = form.targets(table) or _only_other_column(form, table)
    target = Target(names, tuple(model.classes_.tolist()) if isinstance(model, TableClassifier) else ())
    truth = target.read(file)
    cases = form.cases(table, truth)
    outputs = np.size(model.predict(cases.inputs.take(np.arange(1))))
    if outputs != len(names):
        raise ValueError(f"The model predicts {counted(outputs, 'target')}, but {listed(names)} is {len(names)}.")
    examiner = Examiner(target, find_positive(target, truth.y, positive or form.memo.positive))
    answers = examiner.answers(model, cases)
    shown = exhibit(lambda report: report.table(examiner, [(model, cases)], answers)).then(form.shown())
    return score_cases(examiner, answers, cases, metric or form.memo.metric, truth.unknown).then(shown)


def score_cases(examiner: Examiner, answers: Answers, cases: Cases, metric: str | None, unknown: list[Label]) -> Result:
    target, trivial = examiner.target, examiner.marked(examiner.trivial(cases, len(cases)), cases)
    entrants, where = {"": answers, "baseline_": trivial}, f"all {counted(len(cases), 'row')}"
    card = scorecard(target, find_metric(target, cases.y, metric), entrants, cases.sample, where, unknown)
    return Result({"task": target.task, "target": target.names, "scored_on": "all"}, []).then(card)


def _only_other_column(form: Form, table: Table) -> tuple[str, ...]:
    others = tuple(name for name in table.columns if name not in form.encoder.columns)
    if len(others) != 1:
        raise ValueError(f"The model does not record its target. Name it with --target: {listed([*table.columns])}.")
    return others
