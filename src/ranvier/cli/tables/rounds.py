"""The rows that train and the rows that give the score, and how to tell the user which they are."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.trial import Cases, Round
from ranvier.cli.output import caution
from ranvier.cli.tables.study import Study
from ranvier.data.tables import cells
from ranvier.data.tables.table import Table
from ranvier.data.tables.values import spelled
from ranvier.data.tables.words import level_key
from ranvier.data.targets import Label
from ranvier.data.wording import counted


class Rounds(NamedTuple):
    each: list[Round]
    scored_on: str
    where: str  # follows "on 100 rows"
    description: str
    unknown: list[Label]


def set_aside(study: Study) -> Rounds:
    cases, (splits, grouping, time, times) = study.cases, study.plan
    each = [Round(cases.take(split.training), cases.take(split.test)) for split in splits]
    if not each and (time or (grouping and study.request.group)):
        raise ValueError(
            f"No rows can be set aside by {time or study.request.group!r}: it needs more values, or more rows."
        )
    if grouping and grouping.column and not study.request.group and 2 * grouping.groups.max() < len(cases):
        advice = "If the same ones will come again, add: --group none"
        caution(f"The score is for new values of {grouping.column!r}. {advice}")
    together = f", keeping together {grouping.reason}" if grouping else ""
    if len(each) != 1:
        description = (
            f"{len(each)}-fold cross-validation, as there are few rows or groups{together}."
            if each
            else "every row trains."
        )
        return Rounds(each, "cross_validation", "by cross-validation", description, [])
    training, test = splits[0]
    if study.examiner.target.classes and np.ptp(cases.y[training]) == 0:
        raise ValueError(f"The rows left to train on, before the latest by {time!r}, all have the same class.")
    how = "at random" if times is None else f"the latest by {time!r}, from {_moment(times[test].min())}"
    description = f"{len(training):,} rows to train on and {len(test):,} to score on, {how}{together}."
    if cases.inputs.thinning > 1:
        description = f"{len(test):,} rows of the sample to score on, {how}{together}. Rows outside it train too"
        description += ", unless they would link the two sides." if grouping or time else "."
    elif unused := len(cases) - len(training) - len(test):
        description += f" The other {unused:,} would link the two sides."
    return Rounds(
        each,
        "held_out",
        "set aside before training" if times is None else "later than those trained on",
        description,
        [],
    )


def own_test(study: Study, file: Table) -> Rounds:
    form = study.form
    table = form.lined_up(file)
    truth = replace(study.examiner.target, names=form.targets(table)).read(table)
    test, group = form.cases(table, truth), form.memo.group
    if group in test.inputs.columns and group in study.cases.inputs.columns and group:
        _note_shared_groups(study.cases, test, group)
    training = "every row" if study.cases.inputs.thinning > 1 else f"{len(study.cases):,} rows"
    source = f"a sample of {file.path}" if file.thinning > 1 else file.path
    description = f"{training} to train on, and {len(test):,} in {source} to score on."
    return Rounds([Round(study.cases, test)], "test", f"of {source}", description, truth.unknown)


def _note_shared_groups(training: Cases, test: Cases, name: str) -> None:
    seen = set(map(level_key, cells.categories(training.inputs, name)[1]))
    codes, levels = cells.categories(test.inputs, name)
    if shared := np.count_nonzero(np.array([*(level_key(level) in seen for level in levels), False])[codes]):
        caution(f"The score may flatter: in {counted(int(shared), 'test row')}, {name!r} has a value seen in training.")


def _moment(value: NDArray[Any]) -> str:
    return spelled(value.item())
