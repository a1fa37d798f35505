"""Pictures, sounds or an autoencoder's rows of numbers, in one form whether they came from files or from arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.cli.images.writing import label_of
from ranvier.cli.kinds import Kind
from ranvier.cli.source import Source
from ranvier.data.images.folders import PICTURES, Listing, find_images
from ranvier.data.rows import Indices, Rows
from ranvier.data.tables.targets import Target
from ranvier.data.targets import UNKNOWN, Label, distinct_labels
from ranvier.data.tasks import Task, infer_task
from ranvier.data.walking import Medium
from ranvier.data.wording import listed
from ranvier.machine import require_memory


@dataclass(frozen=True)
class Items:
    x: list[Path] | NDArray[Any]
    labels: list[Label] | None
    names: list[str]  # each one's path, or place in its array
    origin: str
    medium: Medium = PICTURES

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: Indices) -> Items:
        """`rows` are in order, so all of them need no copy."""
        if len(rows) == len(self):
            return self

        def taken(values: Any) -> Any:
            return values[rows] if isinstance(values, np.ndarray) else values and [values[row] for row in rows.tolist()]

        return replace(self, x=taken(self.x), labels=taken(self.labels), names=taken(self.names))

    def cut(self, start: int, stop: int | None = None) -> Items:
        """With no copy of the pixels."""
        rows = slice(start, stop)
        return replace(self, x=self.x[rows], labels=self.labels and self.labels[rows], names=self.names[rows])

    def require_labels(self) -> list[Label]:
        if self.labels is None:
            raise ValueError(
                f"The {self.medium.noun}s in {self.origin} are not in class folders. "
                f"Give each class a folder of its own, as in {Path(self.origin, 'cats', '1' + self.medium.extension)}."
            )
        return self.labels

    def spelled_as(self, classes: Sequence[Label]) -> Items:
        """A folder called 3 stands for an array's label 3, and Cats for cats."""
        target = Target((self.origin,), tuple(classes))
        numbers = {label: target.class_called(label) for label in dict.fromkeys(self.require_labels())}
        spellings = {label: label if number == UNKNOWN else classes[number] for label, number in numbers.items()}
        if not set(spellings.values()) & set(classes):
            raise ValueError(
                f"None of the labels in {self.origin} is known: {listed([*spellings])}. "
                f"The classes are {listed(classes)}."
            )
        return replace(self, labels=[spellings[label] for label in self.require_labels()])

    def class_numbers(self, classes: Sequence[Label]) -> tuple[Indices, list[Label]]:
        """Each one's position in `classes` or UNKNOWN, and the labels that are unknown."""
        numbers, labels = {label: number for number, label in enumerate(classes)}, self.require_labels()
        unknown = [label for label in dict.fromkeys(labels) if label not in numbers]
        return np.array([numbers.get(label, UNKNOWN) for label in labels], np.intp), unknown


def joined(parts: Sequence[Items]) -> Items:
    """With the first one's origin."""
    if len(parts) == 1:
        return parts[0]
    arrays = [each.x for each in parts if isinstance(each.x, np.ndarray)]
    x: Any
    if len(arrays) == len(parts) and len({(each.shape[1:], each.dtype) for each in arrays}) == 1:
        require_memory(sum(each.nbytes for each in arrays), f"Reading {parts[0].origin}", "Use fewer rows.")
        x = np.concatenate(arrays)
    else:
        x = [*chain.from_iterable(each.x for each in parts)]
    labels = [label for each in parts for label in each.labels or ()] if all(each.labels for each in parts) else None
    return replace(parts[0], x=x, labels=labels, names=[name for each in parts for name in each.names])


def read_splits(source: Source) -> dict[str, Items]:
    """Under "train", and "test" if there is a test split."""
    if source.kind is Kind.ARRAYS:
        return {split: _of_arrays(source, split) for split in dict.fromkeys(["train", *source.files.splits])}
    path, medium = source.path, source.medium
    if not path.is_dir():
        raise ValueError(f"{path} is a single {medium.noun}. Name a folder, with a sub-folder for each class.")
    splits = {split: _of_files(listing, path, medium) for split, listing in find_images(path, medium).splits.items()}
    validation = splits.pop("validation", None)
    if validation and bool(validation.labels) == bool(splits["train"].labels):  # no choice is made on it, so it trains
        splits["train"] = joined([splits["train"], validation])
    return splits


def read_scored(source: Source, kind: Kind = Kind.PICTURES) -> tuple[str, Items]:
    """The test split or, if there is none, everything; and which of these it is."""
    source.refuse_for(kind, f"{kind} or arrays are needed here")
    if source.kind is Kind.ARRAYS:
        split, items = source.scored_split, _of_arrays(source, source.scored_split)
    else:
        split, items = max(read_splits(source).items(), key=lambda pair: pair[0] == "test")
    if split == "test" and items.labels is None and source.needs_labels:
        raise ValueError(f"The test split of {source.path} has no class folders, so it cannot be scored.")
    return "test" if split == "test" else "all", items


def _of_arrays(source: Source, split: str) -> Items:
    rows, labels = source.rows(split), None
    if source.needs_labels or (source.files.splits[split].y and infer_task(rows.y).task is Task.CLASSIFICATION):
        distinct, positions = distinct_labels(rows)
        labels = [distinct[position] for position in positions.tolist()]
    return of_rows(rows, labels, source.path)


def of_rows(rows: Rows, labels: list[Label] | None, origin: Path) -> Items:
    return Items(rows.unflattened, labels, [f"{rows.x_name}[{row}]" for row in range(len(rows))], str(origin))


def of_paths(paths: list[Path], origin: Path, medium: Medium = PICTURES) -> Items:
    return Items(paths, None, [*map(str, paths)], str(origin), medium)


def _of_files(listing: Listing, origin: Path, medium: Medium) -> Items:
    items = of_paths(listing.paths, origin, medium)
    return items if listing.labels is None else replace(items, labels=[*map(label_of, listing.labels, items.names)])
