"""Finds all that `train` is to learn from and to score on, before anything is decoded."""

from dataclasses import replace
from pathlib import Path

from ranvier.cli.images.items import Items, joined, read_scored, read_splits
from ranvier.cli.images.request import Request
from ranvier.cli.kinds import Kind
from ranvier.cli.output import note
from ranvier.cli.source import Source
from ranvier.data.targets import Label
from ranvier.data.wording import listed


def gather(source: Source, request: Request, kind: Kind = Kind.PICTURES) -> tuple[Items, Items | None]:
    splits = read_splits(source)
    training, test = splits["train"], splits.get("test")
    if request.test:
        if test:
            note(f"The test split of {source.path} is not used, since --test is given.")
        _, test = read_scored(Source(request.test, needs_labels=source.needs_labels, expected=kind), kind)
    if not source.needs_labels:
        return training, test
    classes = classes_in(training)
    if test and test.labels is None and not request.test:
        note(f"The test split of {source.path} is not used, since it has no class folders.")
        test = None
    if request.extra and not test:
        raise ValueError(
            f"--extra needs a test split: pictures set aside from {source.path} may have shaped the extra ones, "
            "which would flatter the score. Put real pictures in a folder of their own, and name it with --test."
        )
    return joined([training, *(_extra(path, classes) for path in request.extra)]), test and test.spelled_as(classes)


def classes_in(training: Items) -> list[Label]:
    classes = sorted(set(training.require_labels()))
    if len(classes) < 2:
        raise ValueError(
            f"{training.origin} has only one class to learn from, {classes[0]!r}. Classification needs at least two."
        )
    if len(classes) == len(training) > 2:
        noun = training.medium.noun
        raise ValueError(f"Every {noun} in {training.origin} has a class of its own, so there is nothing to learn.")
    return classes


def _extra(path: Path, classes: list[Label]) -> Items:
    source = Source(path)
    source.refuse_for(Kind.PICTURES, "--extra takes pictures")
    items = read_splits(source)["train"]
    if items.labels is None:  # the folder is itself one class
        items = replace(items, labels=[Path(name).absolute().parent.name for name in items.names])
    items = items.spelled_as(classes)
    if unknown := items.class_numbers(classes)[1]:
        raise ValueError(f"--extra {path} has the classes {listed(unknown)}, which are not among {listed(classes)}.")
    return items
