"""Explains a model of tables on a file, with shuffling and partial dependence if those are asked for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ranvier.cli.explaining.findings import Findings, Wish, of_subject
from ranvier.cli.explaining.subjects import Subject
from ranvier.cli.output import note
from ranvier.cli.tables.form import Form, named
from ranvier.cli.tables.pieces import draw
from ranvier.cli.tables.predict import copied_fields, kept_fields
from ranvier.cli.tables.request import find_columns
from ranvier.data.tables.reading import ReadOptions, is_streamed, read_pieces, read_table
from ranvier.data.tables.table import Table
from ranvier.data.tables.targets import Target, row_weights
from ranvier.data.wording import counted, listed
from ranvier.estimators import Perceptron
from ranvier.explaining import Importance, partial_dependence, permutation_importance


def of_table(
    model: Any,
    data: Path,
    reading: ReadOptions,
    keep: Sequence[str],
    wish: Wish,
    shuffles: bool,
    targets: Sequence[str],
    columns: Sequence[str],
) -> Findings:
    form = None if isinstance(model, Perceptron) else Form.of(model)
    file = _rows(data, form.reading(reading) if form else reading, wish)
    names = tuple(find_columns(file, targets, "--target"))
    if form:
        if form.memo.had_header:
            model.target_names_ = [*form.memo.targets]
        table = form.lined_up(file.without(names))
        inputs, fields = form.inputs(table), kept_fields(model, file.without(names), table, keep)
        for sentence in model.encoder_.drift(inputs):
            note(sentence)
    else:
        fields = copied_fields(file, find_columns(file, keep, "--keep"))
        kept = [] if hasattr(model, "feature_names_in_") else [each.name for each in fields]
        table = inputs = file.without([*names, *kept])
    shuffled = _shuffled(model, form, inputs, file if names else table, names) if shuffles else None
    varied = find_columns(inputs, columns, "--column")
    is_by_name = form or (inputs.has_names and hasattr(model, "feature_names_in_"))
    dependences = [
        partial_dependence(model, inputs, name if is_by_name else [*inputs.columns].index(name)) for name in varied
    ]
    found = of_subject(Subject(model, inputs.row_numbers, lambda rows: (inputs.take(rows), rows), fields), wish)
    return replace(found, shuffled=shuffled, dependences=dependences)


def _rows(data: Path, reading: ReadOptions, wish: Wish) -> Table:
    """Of a large file, a sample, unless every row is to be explained."""
    if (wish.is_for_every_row and not wish.rows and not wish.sample) or not is_streamed(data, reading):
        return read_table(data, reading)
    sample, _, rows = draw(read_pieces(data, reading), 0, None, wish.rows)
    note(f"{data} has {counted(rows, 'row')}, and is read in pieces. What follows is on {len(sample):,} of them.")
    return sample


def _shuffled(model: Any, form: Form | None, inputs: Table, table: Table, given: tuple[str, ...]) -> Importance:
    names = given or (form.targets(table) if form else ())
    if not names:
        raise ValueError(
            f"--shuffle needs the true answers. Name their column with --target: {listed([*table.columns])}."
        )
    truth = Target(names, tuple(model.classes_.tolist()) if hasattr(model, "classes_") else ()).read(table)
    weights = row_weights(table.take(truth.rows), named(table, form.memo.weight if form else None))
    y = truth.y
    if hasattr(model, "classes_"):
        y, weights = model.classes_[truth.y], weights * (truth.y >= 0)  # a label that it does not know cannot be scored
    return permutation_importance(model, inputs.take(truth.rows), y, weights)
