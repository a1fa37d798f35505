"""`predict`, `evaluate` and `info` for a saved classifier of texts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ranvier.assessment.trial import Cases, Examiner
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.characters.reading import holds_text, read_lines
from ranvier.cli.criteria import find_positive
from ranvier.cli.output import Result, exhibit, note
from ranvier.cli.spreadsheet import Field, class_fields
from ranvier.cli.tables.evaluate import score_cases
from ranvier.cli.tables.predict import copied_fields
from ranvier.cli.tables.request import find_columns, find_roles
from ranvier.data.rows import Indices
from ranvier.data.tables.features import texts_in
from ranvier.data.tables.parsing import Cells
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.data.tables.reading.delimited import is_delimited
from ranvier.data.tables.roles import Role, decide
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target
from ranvier.data.tasks import Task
from ranvier.data.wording import listed
from ranvier.estimators.text_classifier import TextClassifier


def read_texts(
    data: Path, reading: ReadOptions, keep: Sequence[str], role: str | None
) -> tuple[list[str], list[Field], Indices]:
    """With columns to copy, and row numbers. An option that only a table has makes a table of a text file."""
    if holds_text(data) and not keep and role is None and reading == ReadOptions(encoding=reading.encoding):
        texts, fields = read_lines(data, reading.encoding)
        if is_delimited(iter(texts)):
            note(f"Each line of {data} is read as one text. If it is a table, add --header or --no-header.")
        return texts, fields, fields[0].values
    table = read_table(data, reading)
    return _texts(table, role), copied_fields(table, find_columns(table, keep, "--keep")), table.row_numbers


def predict_texts(
    model: TextClassifier, data: Path, reading: ReadOptions, keep: Sequence[str], role: str | None
) -> list[Field]:
    texts, fields, _ = read_texts(data, reading, keep, role)
    probabilities = model.predict_proba(texts)
    return fields + class_fields("predicted", model.classes_.tolist(), probabilities.argmax(axis=1), probabilities)


def evaluate_texts(
    model: TextClassifier,
    data: Path,
    reading: ReadOptions,
    given: Sequence[str],
    role: str | None,
    metric: str | None,
    positive: str | None,
) -> Result:
    table = read_table(data, reading)
    names = tuple(find_columns(table, given, "the target"))
    if len(names) != 1 or len(table.columns) < 2:
        raise ValueError(
            "Scoring needs a column of texts and one of labels, named by --target. "
            f"{data} has {listed([*table.columns])}."
        )
    target = Target(names, tuple(model.classes_.tolist()))
    truth = target.read(table)
    cases = Cases(table.without(names).take(truth.rows), truth.y, Sample(np.ones(len(truth.y))))
    examiner = Examiner(target, find_positive(target, truth.y, positive))
    texts = _texts(cases.inputs, role)
    answers = examiner.marked(model.predict_proba(texts), cases)
    shown = exhibit(lambda report: report.texts(model, texts, cases.inputs.row_numbers, answers))
    return score_cases(examiner, answers, cases, metric, truth.unknown).then(shown)


def describe_texts(model: TextClassifier) -> Result:
    parameters = model.scorer_.weights.size if model.layers is None else model.network_.n_parameters
    record = {
        "task": Task.CLASSIFICATION,
        "classes": model.classes_.tolist(),
        "parameters": parameters,
        "epochs": model.training_.epochs,
    }
    return Result(record, [f"A classifier of texts, with {parameters:,} parameters"])


def _texts(table: Table, role: str | None) -> list[str]:
    """Those of the column that is named, or is the only one, or is the only one of sentences."""
    if role is not None:
        roles = find_roles(table, [role])
    elif len(table.columns) == 1:
        roles = dict.fromkeys(table.columns, Role.TEXT)
    else:
        roles = {name: each.role for name, each in decide(table).items()}
    names = [name for name, each in roles.items() if each is Role.TEXT]
    if len(names) != 1:
        raise ValueError(
            f"The model reads one column of {table.path}. "
            f"Name it with --role COLUMN=text: {listed(names or [*table.columns])}."
        )
    return texts_in(Cells(table), names[0])
