"""Chooses the rows to explain, and explains them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ranvier.cli.explaining.subjects import Subject
from ranvier.cli.output import note
from ranvier.cli.spreadsheet import Field
from ranvier.data.rows import Indices
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.data.wording import counted
from ranvier.explaining import Dependence, Explanation, Importance, aims, explain

_USUAL_SHOWN, _FEW = 3, 10  # rows. If there are only a few, every one is shown
_EARLIER_FORECASTS = 200


class Wish(NamedTuple):
    rows: Sequence[int]
    of: str | None
    sample: int | None
    steps: int | None
    is_for_every_row: bool


@dataclass(frozen=True)
class Findings:
    explanation: Explanation
    shown: Indices  # its rows whose reasons are given
    written: Indices  # and those that go into the CSV
    fields: Sequence[Field]  # that say which row is which, for at least those
    is_by_row: bool  # the user named the rows
    shuffled: Importance | None = None
    dependences: Sequence[Dependence] = ()


def of_subject(subject: Subject, wish: Wish) -> Findings:
    """Rows that are asked for are explained alone, unless a sample is asked for too."""
    count, noun = len(subject.numbers), subject.noun
    asked = _places(wish.rows, subject.numbers, noun)
    shown = asked if wish.rows else np.arange(count if count <= _FEW else _USUAL_SHOWN)
    size = wish.sample or (0 if wish.rows else count if wish.is_for_every_row else subject.sample)
    if wish.sample and not wish.rows:
        shown = shown[:size]
    others = np.setdiff1d(np.arange(count), shown)
    chosen = np.union1d(shown, np.random.default_rng(0).permutation(others)[: max(size - len(shown), 0)])
    if len(chosen) < count and size:
        note(f"Explaining {len(chosen):,} of the {counted(count, noun)}. For more, use --sample.")
    if subject.sample <= _USUAL_SHOWN and wish.steps is None:
        note(f"Each {noun} is large, and may take minutes. For a quick and rougher look, add --steps 32.")
    x, rows = subject.take(chosen)
    explanation = _of_classes(subject, x, wish) if subject.classes else _explained(subject.model, x, wish)
    fields = [each._replace(values=each.values[rows]) for each in subject.fields]
    labels = [_label(noun, number, fields, at) for at, number in enumerate(subject.numbers[rows].tolist())]
    fields.insert(0, Field(noun, subject.numbers[rows], digits=10))
    places = rows.searchsorted(shown[np.isin(shown, rows)])
    return Findings(replace(explanation, labels=labels), places, np.arange(len(rows)), fields, bool(wish.rows))


def of_series(
    model: Any, data: Path, reading: ReadOptions, future: Path | None, ahead: int | None, wish: Wish
) -> Findings:
    """A row is a series' next forecast. Earlier forecasts serve to find what matters most."""
    history, known = read_table(data, reading), future and read_table(future, reading)
    count = len(next(iter(model.predict(history, known).values()))) // model.model_.horizon
    shown = _places(wish.rows, np.arange(1, count + 1), "series") if wish.rows else np.arange(min(count, _USUAL_SHOWN))
    explanation = _explained(model, history, wish, future=known, ahead=ahead, earlier=wish.sample or _EARLIER_FORECASTS)
    fields = [Field("forecast", np.arange(count), explanation.labels)]
    return Findings(explanation, shown, shown if wish.rows else np.arange(count), fields, bool(wish.rows))


def _explained(model: Any, x: Any, wish: Wish, **options: Any) -> Explanation:
    return explain(model, x, target=wish.of, steps=wish.steps, **options)


def _of_classes(subject: Subject, x: Any, wish: Wish) -> Explanation:
    """A Network's, under their names. A lone output is the probability of the second."""
    classes = np.array(subject.classes, object)
    named = classes[-subject.model.output_shape[-1] :]
    target = None if wish.of is None else aims.chosen(wish.of, named.tolist(), 0, len(x))
    found = explain(subject.model, x, target=target, steps=wish.steps)
    answers = (found.output > 0.5).astype(np.intp) if found.answers is None else found.answers
    return replace(found, target=named[found.target], answers=classes[answers])


def _places(wanted: Sequence[int], numbers: Indices, noun: str) -> Indices:
    """Among `numbers`, which rise."""
    if absent := [number for number in wanted if number not in numbers]:
        raise ValueError(f"There is no {noun} {absent[0]} to explain. Give --row from {numbers[0]} to {numbers[-1]}.")
    return numbers.searchsorted([*dict.fromkeys(wanted)])


def _label(noun: str, number: int, fields: Sequence[Field], row: int) -> str:
    """With its first identifier, if it has any."""
    cells = (each.spellings[each.values[row]] for each in fields if each.spellings and each.values[row] >= 0)
    return f"{noun.capitalize()} {number}" + "".join(f" ({cell})" for cell in islice(cells, 1))
