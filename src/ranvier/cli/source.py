"""A path that the user gave as data, and what it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ranvier.cli.kinds import Kind
from ranvier.cli.output import note
from ranvier.data.arrays import ArrayFiles, find_arrays, holds_arrays
from ranvier.data.rows import Rows
from ranvier.data.walking import Medium
from ranvier.data.wording import listed

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".7z", ".rar")
_SMALLEST_SIDE, _CHANNELS = 8, [(), (1,), (3,), (4,)]
_READ_BY = {
    Kind.TABLE: [Kind.TABLE],
    Kind.ARRAYS: [Kind.ARRAYS],
    Kind.PICTURES: [Kind.PICTURES, Kind.ARRAYS],
    Kind.AUTOENCODER: [Kind.PICTURES, Kind.ARRAYS],
    Kind.SOUNDS: [Kind.SOUNDS, Kind.ARRAYS],
    Kind.CHARACTERS: [Kind.TABLE],
    Kind.SERIES: [Kind.TABLE],
    Kind.TEXTS: [Kind.TABLE],
}
_MANY = (Kind.PICTURES, Kind.SOUNDS)  # that come one to a file
_HOLDINGS = {
    Kind.TABLE: "is a table",
    Kind.ARRAYS: "holds arrays",
    Kind.PICTURES: "holds picture files",
    Kind.SOUNDS: "holds sound files",
}


@dataclass(frozen=True)
class Source:
    path: Path
    labels: Path | None = None
    needs_labels: bool = True
    expected: Kind | None = None  # the kind of model, which settles a file or folder that could be of several kinds

    def __post_init__(self) -> None:
        if self.labels and self.kind is not Kind.ARRAYS:
            raise ValueError(f"--labels is for arrays, but {self.holding}, with labels of its own.")

    @classmethod
    def first_of(cls, data: Sequence[Path], kind: Kind, reason: str) -> "Source":
        """Of the paths that a model of this kind is to answer for. `reason` says what it is."""
        source, takes_many = cls(data[0], needs_labels=False, expected=kind), _READ_BY[kind][0] in _MANY
        if len(data) == 1 or not takes_many:  # among several, any other file is named as unreadable
            source.refuse_for(kind, reason)
        if len(data) > 1 and not takes_many:
            raise ValueError(f"{reason}, which takes one file at a time, not {len(data):,}.")
        return source

    @cached_property
    def kind(self) -> Kind:
        from ranvier.data.images.folders import medium_of
        from ranvier.data.tables.reading import is_table_file

        path, wanted = self.path, self.expected and _READ_BY[self.expected][0]
        path.stat()  # for the system's own error
        if path.is_dir() and holds_arrays(path):
            return Kind.ARRAYS
        kinds = {medium: kind for kind, medium in _media().items()}
        preferred = [medium for medium, kind in kinds.items() if kind is wanted]
        if medium := (preferred and medium_of(path, preferred)) or medium_of(path, [*kinds]):
            return kinds[medium]
        if not path.is_dir():
            if path.name.lower().endswith(_ARCHIVES):
                raise ValueError(f"{path} is an archive. Unpack it, and name the folder or file that it holds.")
            return Kind.TABLE if wanted is Kind.TABLE or is_table_file(path) else Kind.ARRAYS
        names = sorted(each.name for each in path.iterdir())
        if any(name.endswith((".npy", ".npz")) or "ubyte" in name for name in names):
            return Kind.ARRAYS  # reading them says what is wrong with their names
        if not names:
            raise ValueError(f"The folder {path} is empty.")
        raise ValueError(
            f"{path} has no pictures, sounds or arrays, only {listed(names, 5)}. For a table or a text, name its file."
        )

    @property
    def medium(self) -> Medium:
        """Of pictures or sounds in files."""
        return _media()[self.kind]

    @property
    def holding(self) -> str:
        return f"{self.path} {_HOLDINGS[self.kind]}"

    def refuse_for(self, model: Kind, reason: str) -> None:
        if self.kind not in _READ_BY[model]:
            raise ValueError(f"{self.holding}, but {reason}.")

    @cached_property
    def files(self) -> ArrayFiles:
        return find_arrays(self.path, self.labels, needs_labels=self.needs_labels)

    @cached_property
    def training_rows(self) -> Rows:
        if "train" not in self.files.splits:
            raise ValueError(f"{self.path} holds a test split, but no rows to train on.")
        if self.files.unused:
            note(f"Not used: {listed(self.files.unused)}.")
        return self.files.splits["train"].read()

    @property
    def holds_pictures(self) -> bool:
        """As files, or as an array of bytes."""
        if self.kind is not Kind.ARRAYS:
            return self.kind is Kind.PICTURES
        return self.training_rows.x.dtype == np.uint8 and is_picture_shape(self.training_rows.row_shape)

    def rows(self, split: str) -> Rows:
        return self.training_rows if split == "train" else self.files.splits[split].read()

    @property
    def scored_split(self) -> str:
        return "test" if "test" in self.files.splits else "train"

    def inputs(self) -> Rows:
        """The rows to predict for. Their labels are not read, so they may be anything."""
        return self.files.splits[self.scored_split]._replace(y=None).read()


def _media() -> dict[Kind, Medium]:
    from ranvier.data.images.folders import PICTURES  # only now, since Pillow is slow to import
    from ranvier.data.sounds.files import SOUNDS

    return {Kind.PICTURES: PICTURES, Kind.SOUNDS: SOUNDS}


def is_picture_shape(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 2 and min(shape[:2]) >= _SMALLEST_SIDE and shape[2:] in _CHANNELS
