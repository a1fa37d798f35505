"""Divides decoded items between training and the score, so that no copy of one lies on both sides."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.holdout import splits
from ranvier.assessment.uncertainty import Sample
from ranvier.cli.images.decoding import decoded
from ranvier.cli.images.items import Items, joined
from ranvier.cli.images.writing import is_generated
from ranvier.cli.output import Result, caution, exhibit, note
from ranvier.data.images.decoding import Shape
from ranvier.data.images.duplicates import duplicate_groups
from ranvier.data.rows import Indices
from ranvier.data.splits import ALWAYS_TRAINS, ranks
from ranvier.data.wording import counted

_WHERE = {
    "test": "{} of the test split",
    "held_out": "{} set aside before training",
    "cross_validation": "{} by cross-validation",
    "all": "all {}",
}


def place(scored_on: str | None, counted_items: object) -> str:
    """What a score was taken on."""
    return _WHERE[scored_on or "all"].format(counted_items)


@dataclass(frozen=True)
class Pool:
    items: Items
    groups: Indices  # equal for copies of one item
    noun: str

    @property
    def x(self) -> NDArray[Any]:
        return np.asarray(self.items.x)

    @property
    def sample(self) -> Sample:
        return Sample(np.ones(len(self)), self.groups)

    def __len__(self) -> int:
        return len(self.items)

    def __str__(self) -> str:
        return counted(len(self), self.noun)

    def take(self, rows: Indices) -> "Pool":
        return replace(self, items=self.items.take(rows), groups=self.groups[rows])

    def cut(self, start: int, stop: int | None = None) -> "Pool":
        return replace(self, items=self.items.cut(start, stop), groups=self.groups[start:stop])


@dataclass(frozen=True)
class Division:
    whole: Pool  # what the saved model learns from
    training: Pool  # what the scored model learns from
    test: Pool | None = None
    folds: Indices | None = None  # of `whole`, in place of a test
    leaked: tuple[str, ...] = ()  # the items of a given test split that had copies among the others

    @property
    def scored_on(self) -> str | None:
        if self.test:
            return "test" if self.training is self.whole else "held_out"
        return None if self.folds is None else "cross_validation"

    @property
    def description(self) -> str:
        if self.folds is not None:
            text = f"{self.folds.max() + 1}-fold cross-validation of {self.whole}"
        elif self.test:
            text = f"{self.training} to train on, and {place(self.scored_on, f'{len(self.test):,}')} to score on"
        else:
            return f"every {self.whole.noun} trains."
        copies = len(self.whole) - len(np.unique(self.whole.groups))
        together = f", keeping {counted(copies, 'duplicate')} with the original{'s' * (copies > 1)}"
        return text + together * (copies > 0 and self.scored_on != "test") + "."

    @property
    def leak(self) -> Result:
        count = counted(len(self.leaked), f"test {self.whole.noun}")
        lines = [
            f"Copies or near copies of {count}, such as {name}, were left out of the training data."
            for name in self.leaked[:1]
        ]
        return Result({"test_duplicates": self.leaked}, lines).then(exhibit(lambda report: report.find(*lines)))


def pools(
    training: Items, test: Items | None, shape_for: Callable[[Any], Shape] | None, skip: bool, threads: int | None
) -> tuple[Pool, Pool | None]:
    """Decoded together, so that one message names every unreadable picture.

    Rows of numbers have no `shape_for`, and no groups: equal ones are often just the commonest cases.
    """
    both = joined([training, test] if test else [training])
    kept, groups = np.arange(len(both)), None
    if shape_for is not None:
        both, kept = decoded(both, shape_for(training.x), skip, threads)
        groups = duplicate_groups(np.asarray(both.x))
    pool = Pool(both, np.arange(len(both)) if groups is None else groups, "picture" if shape_for else "row")
    return parted(pool, training, kept) if test else (pool, None)


def parted(pool: Pool, training: Items, kept: Indices) -> tuple[Pool, Pool]:
    """The training and test items again, after they were joined and these of them were kept."""
    end = int(np.sum(kept < len(training)))
    if end in (0, len(pool)):
        raise ValueError(f"None of the {'test' if end else 'training'} {pool.noun}s can be read.")
    first = pool.cut(0, end)
    labels = training.labels and [training.labels[row] for row in kept[:end].tolist()]  # even if the test has none
    return replace(first, items=replace(first.items, labels=labels)), pool.cut(end)


def divide(pool: Pool, test: Pool | None, seed: int, *, cross_validate_under: float) -> Division:
    division = _set_aside(pool, seed, cross_validate_under) if test is None else _with_test(pool, test)
    note(f"Split: {division.description}")
    return division


def _with_test(pool: Pool, test: Pool) -> Division:
    if made := [name for name in test.items.names if is_generated(name)]:
        raise ValueError(
            f"The test set holds {counted(len(made), 'generated picture')}, such as {made[0]}. They resemble what the "
            "autoencoder learned from, so the score would flatter. Score on real pictures only."
        )
    leaked, is_copy = test.take(np.flatnonzero(np.isin(test.groups, pool.groups))), np.isin(pool.groups, test.groups)
    if is_copy.all():
        raise ValueError(f"Every training {pool.noun} is also among those to score on. A test needs other ones.")
    rest = pool.take(np.flatnonzero(~is_copy))
    return Division(rest, rest, test, leaked=tuple(leaked.items.names))


def _set_aside(pool: Pool, seed: int, cross_validate_under: float) -> Division:
    _check_generated(pool.items)
    strata = ranks(np.array(pool.items.labels)) if pool.items.labels else None
    each = splits(len(pool), strata, pool.groups, None, seed, cross_validate_under)
    if not each:
        return Division(pool, pool)
    if len(each) == 1 or not cross_validate_under:
        return Division(pool, pool.take(each[0].training), pool.take(each[0].test))
    folds = np.full(len(pool), ALWAYS_TRAINS)
    for number, split in enumerate(each):
        folds[split.test] = number
    return Division(pool, pool, folds=folds)


def _check_generated(items: Items) -> None:
    count = sum(map(is_generated, items.names))
    if count == len(items):
        caution("These pictures were all generated, so the score says little about real ones. Name some with --test.")
    elif count:
        raise ValueError(
            f"{items.origin} holds {counted(count, 'generated picture')} among real ones, so a score on any of them "
            "would flatter. Name real pictures that the autoencoder has not seen with --test."
        )
