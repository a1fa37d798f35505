"""Reads classes and splits from the names of folders: of pictures, or of another medium."""

import errno
import os
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ranvier.data.images.formats import is_picture
from ranvier.data.notes import DataNote
from ranvier.data.walking import Medium, Tree, read_tree, visible_files
from ranvier.data.wording import counted, listed

_SPLIT_NAME = re.compile(
    r"(.*[-_ ])?((?P<train>train(ing)?)|(?P<validation>val(id(ation)?)?|dev)"
    r"|(?P<test>test(ing)?|eval(uation)?|holdout))([-_ ]?(set|data|dataset|images|audio|\d+))?",
    re.IGNORECASE,
)
_FILES_TRIED = 1000
PICTURES = Medium("picture", ".jpg", is_picture)


@dataclass(frozen=True)
class Listing:
    paths: list[Path]
    labels: list[str] | None  # None where the files lie in no class folders


@dataclass(frozen=True)
class ImageFolder:
    splits: dict[str, Listing]  # "train"; "test" if any are set aside; "validation" only beside both


def find_images(folder: Path, medium: Medium = PICTURES) -> ImageFolder:
    """The files of each split, labelled by the names of their class folders."""
    trees = _splits(read_tree(folder, medium), medium.noun)
    train = _listing(trees.pop("train"), (), medium.noun)
    classes = set(train.labels or ())
    splits = {"train": train} | {split: _listing(tree, classes, medium.noun) for split, tree in trees.items()}
    if "validation" in splits and ("test" not in splits or (splits["validation"].labels and not splits["test"].labels)):
        unlabelled = f", since {trees['test']} has no class folders" if "test" in splits else ""
        _note(f"The {medium.noun}s in {trees['validation']} are the test set{unlabelled}.")
        splits["test"] = splits.pop("validation")
    return ImageFolder(splits)


def list_images(paths: Sequence[Path], medium: Medium = PICTURES) -> list[Path]:
    """Files as they are given, and those of this medium at any depth in folders."""
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    return [file for path in paths for file in (read_tree(path, medium).all_files() if path.is_dir() else [path])]


def medium_of(path: Path, media: Sequence[Medium]) -> Medium | None:
    """That of a file, or the commonest among a folder's first files. Of equals, the first."""
    files = [*islice(visible_files(path), _FILES_TRIED)] if path.is_dir() else [str(path)]
    counts = [sum(map(medium.includes, files)) for medium in media]
    return media[counts.index(max(counts))] if any(counts) else None


def _split_named(folder: Tree) -> str | None:
    match = _SPLIT_NAME.fullmatch(folder.name)
    return next(split for split, name in match.groupdict().items() if name) if match else None


def _splits(tree: Tree, noun: str) -> dict[str, Tree]:
    if (only := _only_folder(tree)) and only.folders:
        _pass_over_loose(tree, noun)
        return {"train": only} if only.name.lower() == "train" else _splits(only, noun)
    named = [(split, folder) for folder in tree.folders if (split := _split_named(folder))]
    splits, others = dict(named), [folder.name for folder in tree.folders if not _split_named(folder)]
    if "train" in splits and len(splits) > 1:
        if len(named) > len(splits):
            names = listed([folder.name for _, folder in named])
            raise ValueError(f"{tree} has two folders for one split, among {names}. Merge them, or move one.")
        _pass_over_loose(tree, noun)
        if others:
            _note(f"Passed over {listed(others)} in {tree}, beside its splits.")
        return splits
    # Alone, such a name may well be a class: "car" and "train", or "valid" and "invalid".
    for _, folder in named:
        if len(tree.folders) > 1 and (folder.folders or folder.name.lower() in ("test", "testing")):
            siblings = listed([other.name for other in tree.folders if other is not folder])
            raise ValueError(
                f"{folder} could be a split, or a class like {siblings}. "
                f"Move the class folders, and nothing else, into a new folder called 'train' in {tree}."
            )
    return _splits_within_classes(tree, noun) or {"train": tree}


def _splits_within_classes(tree: Tree, noun: str) -> dict[str, Tree]:
    """For cats/train, cats/test, dogs/train and dogs/test."""
    inner = [(_split_named(part), folder, part) for folder in tree.folders for part in folder.folders]
    found = {split for split, _, _ in inner if split}
    if "train" not in found or len(found) == 1:
        return {}
    strays = [part.path for split, _, part in inner if not split] + [p for each in tree.folders for p in each.files]
    if strays or any(part.folders for _, _, part in inner):
        raise ValueError(
            f"The folders in {tree} have splits inside them, but not simply as CLASS/train and CLASS/test. "
            f"Name one of those folders, or arrange the {noun}s as train/CLASS and test/CLASS."
        )
    _pass_over_loose(tree, noun)
    return {
        split: Tree(tree.path, [], [Tree(folder.path, part.files) for name, folder, part in inner if name == split])
        for split in sorted(found)
    }


def _listing(tree: Tree, classes: Collection[str], noun: str) -> Listing:
    """`classes` are those of the training split, whose spelling the other splits take."""
    spellings = {name.casefold(): name for name in sorted(classes)}
    only = _only_folder(tree)
    if only and only.name.casefold() not in spellings and (only.folders or classes or _split_named(only)):
        _pass_over_loose(tree, noun)
        return _listing(only, classes, noun)  # it only wraps the classes, or files that have none
    if not tree.folders:
        return Listing(tree.files, None)
    if _outweighs(tree.files, tree.folders):
        raise ValueError(
            f"{tree} has {counted(len(tree.files), noun)} outside its class folders "
            f"({listed([folder.name for folder in tree.folders], 5)}), such as {tree.files[0].name!r}. "
            "Move each into the folder of its class, or elsewhere."
        )
    _pass_over_loose(tree, noun)
    if nesting := next((folder for folder in tree.folders if folder.folders), None):
        _note(f"Folders inside a class belong to it: {nesting.folders[0]} is read as {nesting.name!r}.")
    paths: list[Path] = []
    labels: list[str] = []
    for folder in tree.folders:
        label = folder.name if folder.name in classes else spellings.get(folder.name.casefold(), folder.name)
        paths += folder.all_files()
        labels += [label] * (len(paths) - len(labels))
    return Listing(paths, labels)


def _only_folder(tree: Tree) -> Tree | None:
    return tree.folders[0] if len(tree.folders) == 1 and not _outweighs(tree.files, tree.folders) else None


def _outweighs(loose: list[Path], folders: list[Tree]) -> bool:
    """Whether there are enough loose files to be a class, and not just a preview or a chart."""
    return bool(loose) and len(loose) >= min(len(folder.all_files()) for folder in folders)


def _pass_over_loose(tree: Tree, noun: str) -> None:
    if tree.files:
        names = listed([path.name for path in tree.files], 5)
        _note(f"Passed over {counted(len(tree.files), noun)} in {tree}, outside any class: {names}.")


def _note(message: str) -> None:
    warnings.warn(message, DataNote, stacklevel=3)
