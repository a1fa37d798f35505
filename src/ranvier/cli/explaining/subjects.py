"""Each kind of data as rows, of which any can be handed to `rv.explain`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ranvier.cli.characters.reading import read_lines
from ranvier.cli.images.decoding import decoded
from ranvier.cli.images.items import of_paths, of_rows
from ranvier.cli.kinds import Kind
from ranvier.cli.sounds.classifier import readable
from ranvier.cli.source import Source
from ranvier.cli.spreadsheet import Field
from ranvier.cli.texts import read_texts
from ranvier.data.images.folders import PICTURES, list_images
from ranvier.data.rows import Indices
from ranvier.data.sounds.files import SOUNDS
from ranvier.data.tables.reading import ReadOptions
from ranvier.data.targets import Label
from ranvier.network import Network
from ranvier.network.classes import classes_of

USUAL_ROWS = 1000  # that are sampled to find what matters most
_USUAL_ITEMS, _PIXELS_IN_A_SAMPLE = 100, 100_000


@dataclass(frozen=True)
class Subject:
    model: Any
    numbers: Indices  # by which the user knows each row
    take: Callable[[Indices], tuple[Any, Indices]]  # those rows that can be read, and which they are
    fields: Sequence[Field] = ()  # that say which row is which
    sample: int = USUAL_ROWS
    noun: str = "row"
    classes: list[Label] | None = None  # of a Network, which knows them only by number


def _listed(values: Sequence[str]) -> Callable[[Indices], tuple[Any, Indices]]:
    return lambda rows: ([values[row] for row in rows.tolist()], rows)


def texts(model: Any, data: Path, reading: ReadOptions, keep: Sequence[str], role: str | None) -> Subject:
    values, fields, numbers = read_texts(data, reading, keep, role)
    return Subject(model, numbers, _listed(values), fields if keep else ())


def lines(model: Any, data: Path, encoding: str | None) -> Subject:
    values, (numbers, text) = read_lines(data, encoding)
    return Subject(model, numbers.values, _listed(values), [text], _USUAL_ITEMS, "line")


def arrays(network: Network, source: Source) -> Subject:
    x = source.inputs().shaped(network.input_shape)
    sample = min(max(_PIXELS_IN_A_SAMPLE // x[0].size, 1), USUAL_ROWS)
    return Subject(network, _from_one(len(x)), lambda rows: (x[rows], rows), sample=sample, classes=classes_of(network))


def items(model: Any, kind: Kind, data: Sequence[Path], skip_unreadable: bool) -> Subject:
    """Pictures, sounds or sequences; or an autoencoder's rows of numbers."""
    source, shape = Source(data[0], needs_labels=False, expected=kind), getattr(model, "shape_", ())
    if len(data) == 1 and source.kind is Kind.ARRAYS:
        rows = source.inputs()
        if len(shape) == 1:
            x = rows.shaped(shape)
            return Subject(model, _from_one(len(x)), lambda rows: (x[rows], rows))
        found, fields = of_rows(rows, None, data[0]), []
    elif len(shape) == 1:
        raise ValueError(f"{source.holding}, but the model takes rows of numbers.")
    else:
        medium = SOUNDS if kind is Kind.SOUNDS else PICTURES
        found = of_paths(list_images(data, medium), data[0], medium)
        fields = [Field("path", np.arange(len(found)), found.names)]

    def take(rows: Indices) -> tuple[Any, Indices]:
        some = found.take(rows)
        if shape:
            some, kept = decoded(some, shape, skip_unreadable, None)
        elif isinstance(some.x, list):
            some, survey = readable(some, skip_unreadable)
            kept = survey.kept
        else:
            return some.x, rows
        return some.x, rows[kept]

    sample = min(max(_PIXELS_IN_A_SAMPLE // (shape[0] * shape[1]), 1), _USUAL_ITEMS) if shape else _USUAL_ITEMS
    noun = "picture" if shape else "sound" if fields else "sequence"
    return Subject(model, _from_one(len(found)), take, fields, sample, noun)


def _from_one(count: int) -> Indices:
    return np.arange(1, count + 1)
