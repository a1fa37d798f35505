"""Findings as text, as JSON and as columns of CSV."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from ranvier.cli.explaining.findings import Findings
from ranvier.cli.output import Result
from ranvier.cli.spreadsheet import DIGITS, Field
from ranvier.data.tables.values import plain, text_of
from ranvier.explaining import Dependence, Explanation, wording

_DIGITS_OF_AMOUNTS = 10  # which may vary little for their size
_MOST_IN_JSON = 100  # words or parts, unless --top says. Columns are all given


def result(found: Findings, top: int | None) -> Result:
    explanation, shown = found.explanation, found.shown.tolist()
    most = top or max(len(explanation.names), _MOST_IN_JSON)
    record = {
        "kind": explanation.kind,
        "quantity": explanation.quantity,
        "baseline": explanation.baseline,
        "rows_explained": len(explanation),
        "importance": dict(islice(explanation.importance().items(), most)),
        "rows": [_of_row(explanation, row, most) for row in shown],
    }
    paragraphs = [wording.of_explanation(explanation, shown, top)]
    if shuffled := found.shuffled:
        record["shuffled"] = {
            "metric": shuffled.metric,
            "score": shuffled.score,
            "rows": shuffled.rows,
            "importance": shuffled.ranked(),
        }
        paragraphs.append(wording.of_importance(shuffled, top))
    if found.dependences:
        record["dependence"] = {each.column: _of_dependence(each) for each in found.dependences}
    return Result(record, "\n\n".join([*paragraphs, *map(str, found.dependences)]).split("\n"))


def _of_row(explanation: Explanation, row: int, most: int) -> dict[str, Any]:
    return {
        "label": explanation.label(row),
        "predicted": None if explanation.answers is None else plain(explanation.answers[row]),
        "target": plain(explanation.target[row]),
        **{name: float(getattr(explanation, name)[row]) for name in ("output", "base", "residual")},
        "steps": int(explanation.steps[row]),
        "reasons": [each._asdict() for each in explanation.reasons(row, most)],
    }


def _of_dependence(dependence: Dependence) -> dict[str, Any]:
    is_number = dependence.grid.dtype.kind == "f"
    grid = dependence.grid.tolist() if is_number else [each and wording.cell(each) for each in dependence.grid.tolist()]
    curves = {name: getattr(dependence, name).tolist() for name in ("values", "low", "high")}
    return {"grid": grid, "targets": [*map(plain, dependence.targets)], **curves}


def fields(found: Findings) -> list[Field]:
    """A table's rows keep their columns. Anything else has a line for each word, part or stretch of time."""
    explanation, rows = found.explanation, found.written
    each_row = [*found.fields]
    if explanation.answers is not None:
        each_row.append(_spelled("predicted", explanation.answers))
    each_row.append(_spelled("explained", explanation.target))
    digits = DIGITS if explanation.quantity == "probability" else _DIGITS_OF_AMOUNTS
    each_row += [Field(name, getattr(explanation, name), digits=digits) for name in ("output", "base")]
    each_row.append(Field("residual", explanation.residual, digits=3))
    if isinstance(explanation.values, np.ndarray) and explanation.values.ndim == 2:
        names = [f"effect_{each.name}" for each in explanation.parts(0)]
        columns = [*each_row, *map(Field, names, explanation.values.T + 0.0)]  # with no -0
        return [each._replace(values=each.values[rows]) for each in columns]
    is_sparse = explanation.kind == "forecast"  # most columns are read at only a few steps
    parts = [[each for each in explanation.parts(row) if each.value or not is_sparse] for row in rows.tolist()]
    owners, every = rows.repeat([*map(len, parts)]), [each for row in parts for each in row]
    return [
        *(each._replace(values=each.values[owners]) for each in each_row),
        _spelled("part", [each.name for each in every]),
        Field("effect", np.array([each.value for each in every]) + 0.0),
    ]


def _spelled(name: str, values: Sequence[Any] | np.ndarray[Any, Any]) -> Field:
    text = text_of([None if each is None else str(each) for each in values])
    return Field(name, text.codes, text.spellings)
