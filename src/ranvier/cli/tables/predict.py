"""An estimator's answers for a table, beside the columns that say which row is which."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ranvier.assessment.answers import COVERAGE
from ranvier.assessment.trial import Estimator, choose, threshold_of
from ranvier.cli.output import note
from ranvier.cli.spreadsheet import DIGITS, Field, class_fields
from ranvier.cli.tables.form import Form, named
from ranvier.cli.tables.pieces import FirstNotes, with_progress
from ranvier.cli.tables.request import find_columns
from ranvier.data.notes import DataNote
from ranvier.data.tables.parsing import Spellings
from ranvier.data.tables.reading import ReadOptions, is_streamed, read_pieces
from ranvier.data.tables.roles import Role
from ranvier.data.tables.sampling import Sampler
from ranvier.data.tables.table import Table
from ranvier.estimators import TableClassifier, TableRegressor


def predict_table(
    model: Estimator, data: Path, reading: ReadOptions, keep: Sequence[str], coverage: float | None
) -> Iterator[list[Field]]:
    """A part for each piece of the file."""
    if coverage is not None and isinstance(model, TableClassifier):
        raise ValueError("--coverage is for a regression's intervals. This model classifies, and gives probabilities.")
    if coverage is not None and not 0 < coverage < 1:
        raise ValueError(f"--coverage must be between 0 and 1, such as 0.9, not {coverage:g}.")
    form = Form.of(model)
    if is_streamed(data, reading):
        sampler, notes = Sampler(0, rare=False), FirstNotes()
        for piece in with_progress(read_pieces(data, form.reading(reading)), "Predicted"):
            with notes.about(piece):
                fields = _fields(model, form, piece, keep, coverage)
            sampler.add(piece)
            yield fields
        file = sampler.drawn().table
    else:
        file = form.read(data, reading)
        yield _fields(model, form, file, keep, coverage)
    with warnings.catch_warnings(action="ignore", category=DataNote):
        drift = model.encoder_.drift(form.inputs(form.lined_up(file)))
    for sentence in drift:
        note(f"In a sample of {len(file):,} rows: " * (file.thinning > 1) + sentence)
    if isinstance(model, TableRegressor) and not model.errors_:
        note("There are no intervals: the model had too few rows to measure its errors on.")


def _fields(model: Estimator, form: Form, file: Table, keep: Sequence[str], coverage: float | None) -> list[Field]:
    table = form.lined_up(file)
    kept, inputs, memo = kept_fields(model, file, table, keep), form.inputs(table), form.memo
    targets = memo.targets if memo.had_header else ()
    if isinstance(model, TableRegressor):
        return kept + _quantity_fields(model, inputs, targets, coverage or COVERAGE)
    probabilities, name = model.predict_proba(inputs), "_".join(["predicted", *targets])
    return kept + class_fields(name, model.classes_.tolist(), choose(probabilities, threshold_of(model)), probabilities)


def kept_fields(model: Estimator, file: Table, table: Table, keep: Sequence[str]) -> list[Field]:
    """The identifiers and the columns asked for, in the file's order."""
    shown = table if model.encoder_.has_names else file
    asked = find_columns(shown, keep, "--keep")
    identifiers = {
        named(table, name) for name, each in model.encoder_.decisions.items() if each.role is Role.IDENTIFIER
    }
    names = zip(table.columns, shown.columns, strict=False)  # the file may lack empty last ones
    return copied_fields(shown, [name for known_as, name in names if known_as in identifiers or name in asked])


def copied_fields(table: Table, names: Sequence[str]) -> list[Field]:
    texts = {name: Spellings.of(table.columns[name]).column for name in names}
    return [Field(name, text.codes, text.spellings) for name, text in texts.items()]


def _quantity_fields(model: TableRegressor, inputs: Table, targets: Sequence[str], coverage: float) -> list[Field]:
    if model.errors_:
        parts = dict(zip(("predicted", "low", "high"), model.predict_with_interval(inputs, coverage), strict=True))
    else:
        parts = {"predicted": model.predict(inputs)}
    columns = {kind: np.reshape(part, (len(inputs), -1)).T for kind, part in parts.items()}
    count = len(columns["predicted"])
    endings = [f"_{name}" for name in targets or range(1, count + 1)] if targets or count > 1 else [""]
    # A target that varies little for its size, such as a timestamp, needs more digits.
    mean, deviation = np.ravel(model.units_.mean), np.ravel(model.units_.deviation)
    digits = DIGITS + np.log10(1 + abs(mean) / np.where(deviation > 0, deviation, 1)).astype(int)
    return [
        Field(kind + ending, values[number], digits=digits[number])
        for number, ending in enumerate(endings)
        for kind, values in columns.items()
    ]
