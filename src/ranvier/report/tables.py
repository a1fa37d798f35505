"""The parts of a page that are about a table."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ranvier.assessment.answers import Answers
from ranvier.assessment.metrics import R2, ROC_AUC, Metric
from ranvier.assessment.trial import Estimator, Examiner, Marks, Trial, threshold_of
from ranvier.data.tables.parsing import Spellings
from ranvier.data.tables.roles import USED
from ranvier.data.tables.table import NULL, Table, Typed
from ranvier.data.tables.words import name_key
from ranvier.report.causes import Tried, add_columns_that_matter
from ranvier.report.fit import add_curves, add_fit
from ranvier.report.mistakes import ROW_NUMBERS, cut, introduce_worst, mistakes_grid
from ranvier.report.page import Grid, Page, Topic
from ranvier.report.sampling import some
from ranvier.report.texts import MISTAKES, add_passages, add_telling_words, column_weigher

_ROWS_SHOWN, _MOST_TEXTS, _COLUMNS_SHOWN, _LONGEST_CELL, _MOST_ROLES = 10, 1000, 5, 40, 100


def add_trial(
    page: Page, trial: Trial, models: Sequence[Estimator], marks: Marks, chief: Metric, doubts: Mapping[str, str]
) -> None:
    """`doubts` are the command's, by name."""
    for name, text in doubts.items():
        if name.endswith("than_linear"):  # judged by this metric, whichever one the page leads with
            metric = ROC_AUC if trial.examiner.target.classes else R2
            ours, theirs = (metric.written(metric(each, marks.sample.weights)) for each in (marks.model, marks.linear))
            text += f" This model's {metric.title} is {ours}, and the linear one's is {theirs}."
        page.doubt(text)
    add_fit(page, chief, trial.on_training(models[0]), (marks.model, marks.sample), "row", "overfits" in doubts)
    add_curves(page, models[0])
    tried = [(model, each.test) for model, each in zip(models, trial.rounds, strict=False)]
    add_table(page, trial.examiner, tried, marks.model)


def add_table(page: Page, examiner: Examiner, tried: Tried, answers: Answers) -> None:
    """`answers` are for all of the rows, in turn."""
    weights = np.concatenate([cases.sample.weights for _, cases in tried])
    target, (model, cases) = examiner.target, tried[0]
    if thresholds := {threshold_of(each) or 0.5 for each, _ in tried} - {0.5}:  # each fold may have chosen its own
        levels = " to ".join(dict.fromkeys(f"{each:.1%}" for each in (min(thresholds), max(thresholds))))
        page.find(f"It answers {target.classes[-1]} when the probability of that is above {levels}, and not 50%.")
    ranked = add_columns_that_matter(page, target, tried)
    wordy = next((name for name in ranked if name in model.encoder_.text_columns), None)
    if wordy is not None:
        rows = some(len(cases), _MOST_TEXTS)
        texts = model.encoder_.texts(cases.inputs.take(rows), wordy)
        add_telling_words(page, column_weigher(model, wordy), target, answers, rows, texts, f" in “{wordy}”")
    if not len(rows := introduce_worst(page, answers, _ROWS_SHOWN, "row", weights)):
        return
    ends = np.cumsum([len(cases) for _, cases in tried])
    found = []
    for row, part in zip(rows, ends.searchsorted(rows, "right"), strict=True):
        model, cases = tried[part]
        found.append((model, cases.inputs.take(np.array([row - ends[part] + len(cases)]))))
    grid = mistakes_grid(answers, target, rows, [str(table.row_numbers[0]) for _, table in found])
    is_read_out = wordy in ranked[:_COLUMNS_SHOWN]
    if shown := [name for name in ranked[:_COLUMNS_SHOWN] if name != wordy]:
        cells = [[cut(_cell(table, name), _LONGEST_CELL) for name in shown] for _, table in found]
        lines = [[*line, *more] for line, more in zip(grid.rows, cells, strict=True)]
        page.add(Topic.MISTAKES, Grid([*grid.header, *shown], lines, grid.figures))
        page.add(Topic.MISTAKES, "The columns are those that matter most. An empty cell is a missing value.")
    if wordy is not None and is_read_out:
        passages = [
            (row, table.row_numbers[0], _cell(table, wordy), column_weigher(model, wordy))
            for row, (model, table) in zip(rows[:MISTAKES], found, strict=False)
        ]
        add_passages(page, target, answers, passages)
    page.add(Topic.MISTAKES, ROW_NUMBERS)


def add_roles(page: Page, roles: Sequence[tuple[str, str, str]]) -> None:
    """Each column's name, role and reason. Of a wide table, those with rare roles come first."""
    tally = Counter(role for _, role, _ in roles)
    if len(roles) > _MOST_ROLES:
        counts = ", ".join(f"{count:,} {role}" for role, count in tally.most_common())
        page.add(Topic.COLUMNS, f"These are {_MOST_ROLES} of the {len(roles):,} columns: {counts}.")
        roles = sorted(roles, key=lambda each: tally[each[1]])[:_MOST_ROLES]
    page.add(Topic.COLUMNS, Grid(["Column", "Role", "Why"], roles))
    if idle := [role for role in tally if role not in (*USED, "target", "time", "series")]:
        page.add(Topic.COLUMNS, f"The model does not read columns with the role {' or '.join(idle)}.")


def _cell(table: Table, name: str) -> str:
    """Of the only row."""
    name = name if name in table.columns else next(each for each in table.columns if name_key(each) == name_key(name))
    column = table.columns[name]
    # Finding a number as it was typed would unpack its whole column.
    text = Spellings.of(Typed(column.values, column.absent) if isinstance(column, Typed) else column).column
    return "" if text.codes[0] == NULL else text.spellings[text.codes[0]]
