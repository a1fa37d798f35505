"""Finds the inputs and labels among a user's array files, by their names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.idx import read_idx
from ranvier.data.numpy_files import NPY_MAGIC, NPZ_MAGIC, list_npz, read_npy, read_npz
from ranvier.data.rows import Rows, checked_rows
from ranvier.data.wording import listed

_SPLITS = {"train": "train", "test": "test", "t10k": "test"}
_SIDES = {"x": "x", "images": "x", "y": "y", "labels": "y"}
_ENDING = re.compile(r"(\.npy|[-_.]idx\d*([-_.][a-z]+\d*)??)?(\.gz)?$")
_EXPECTED = "x and y; x_train, y_train, x_test and y_test; or train-images, train-labels, t10k-images and t10k-labels"


class _Stored(NamedTuple):
    """An array that has not been read yet."""

    key: str  # its name in the folder or archive
    name: str  # its name in messages
    path: Path
    read: Callable[[], NDArray[Any]]


class Split(NamedTuple):
    x: _Stored
    y: _Stored | None

    def read(self) -> Rows:
        """With no labels, every row has the label 0."""
        if self.y is None:
            return checked_rows(x := self.x.read(), np.zeros(x.shape[:1]), self.x.name, self.x.name)
        return checked_rows(self.x.read(), self.y.read(), self.x.name, self.y.name)


@dataclass(frozen=True)
class ArrayFiles:
    splits: dict[str, Split]  # "train", "test" or both. Data with no split of its own is "train"
    unused: list[str]  # other arrays that lie beside them


def find_arrays(data: Path, labels: Path | None = None, *, needs_labels: bool = True) -> ArrayFiles:
    """`data` is a folder or an .npz of named arrays, or one IDX or .npy file whose labels are in `labels`."""
    if data.is_dir():
        stored = _files_in(data)
    elif _starts_with(data, NPZ_MAGIC):
        stored = [_Stored(key, f"{data}:{key}", data, partial(read_npz, data, key)) for key in list_npz(data)]
        if len(stored) == 1 and labels is None and not needs_labels:
            return ArrayFiles({"train": Split(stored[0], None)}, [])
    elif labels is not None or not needs_labels:
        return ArrayFiles({"train": Split(_file(data), _file(labels) if labels else None)}, [])
    else:
        _read_file(data)  # so that a file of another kind is named as such
        raise ValueError(f"{data} is a single array. Name the file of its labels with --labels, or give its folder.")
    if labels is not None:
        raise ValueError(
            f"--labels goes with a single IDX or .npy file. The labels of {data} are looked for inside it."
        )
    arrays = [each for each in stored if each.path.suffix in (".npy", ".npz")]
    return ArrayFiles(_pair(data, stored, needs_labels), [each.key for each in arrays if not _role(each.key)])


def holds_arrays(folder: Path) -> bool:
    """Whether it has a file that is named as inputs are."""
    return any(role and role[1] == "x" for role in (_role(each.key) for each in _files_in(folder)))


def _files_in(folder: Path) -> list[_Stored]:
    """Sorted, which puts a plain file before its gzipped twin."""
    return [_file(path) for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith(".")]


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _file(path: Path) -> _Stored:
    return _Stored(path.name, str(path), path, partial(_read_file, path))


def _read_file(path: Path) -> NDArray[Any]:
    if _starts_with(path, NPZ_MAGIC):
        raise ValueError(f"{path} is an archive, where a single IDX or .npy array is needed.")
    return read_npy(path) if _starts_with(path, NPY_MAGIC) else read_idx(path)


def _role(key: str) -> tuple[str, str] | None:
    """The split and side that a name such as X_train.npy or emnist-digits-test-labels-idx1-ubyte.gz stands for."""
    stem = _ENDING.sub("", key.lower(), count=1)
    if stem in _SIDES:
        return "train", _SIDES[stem]
    words = re.split("[-_ ]", stem)[-2:]
    for split, side in zip(words, reversed(words), strict=True):
        if split in _SPLITS and side in _SIDES:
            return _SPLITS[split], _SIDES[side]
    return None


def _pair(data: Path, stored: list[_Stored], needs_labels: bool) -> dict[str, Split]:
    found: dict[str, dict[str, _Stored]] = {}
    for each in stored:
        if role := _role(each.key):
            first = found.setdefault(role[0], {}).setdefault(role[1], each)
            if _spelling(first.key) != _spelling(each.key):
                raise ValueError(f"{data} holds both {first.key} and {each.key}. Keep only the one to use there.")
    if not found:
        holds = listed([each.key for each in stored]) or "none"
        raise ValueError(f"{data} has no arrays with the expected names: {_EXPECTED}. It holds: {holds}.")
    for sides in found.values():
        if "x" not in sides or (needs_labels and "y" not in sides):
            ((side, alone),) = sides.items()
            raise ValueError(f"{data} holds {alone.key}, but no {'labels' if side == 'x' else 'inputs'} to go with it.")
    return {split: Split(sides["x"], sides.get("y")) for split, sides in found.items()}


def _spelling(key: str) -> str:
    """The same for a gzipped file and what unpacking it leaves, which for MNIST may have a dot in place of a dash."""
    return key.removesuffix(".gz").replace(".", "-")
