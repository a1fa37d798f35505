"""Lists the pictures or sounds under a folder, in an order that is the same on every system."""

import os
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ranvier.data.notes import DataNote
from ranvier.data.wording import counted, listed

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "lost+found"}


class Medium(NamedTuple):
    """A kind of file that is looked for."""

    noun: str
    extension: str  # for examples
    includes: Callable[[str], bool]  # given a path


@dataclass
class Tree:
    """A folder's own files of one medium, and those of its sub-folders that hold any."""

    path: Path
    files: list[Path] = field(default_factory=list)
    folders: list["Tree"] = field(default_factory=list)

    def __str__(self) -> str:
        return repr(str(self.path))  # so that a name cannot steer the terminal

    @property
    def name(self) -> str:
        return _portable(self.path.name)

    def all_files(self) -> list[Path]:
        return self.files + [path for folder in self.folders for path in folder.all_files()]


def read_tree(folder: Path, medium: Medium) -> Tree:
    """Links are followed. What is passed over is counted in a note."""
    walk = _Walk(medium)
    tree = walk.tree(folder, frozenset())
    passed_over = walk.passed_over()
    if not tree.files and not tree.folders:
        raise ValueError(
            f"There are no {medium.noun}s in {folder}" + (f", only {passed_over}." if passed_over else ".")
        )
    if passed_over:
        warnings.warn(f"Passed over in {folder}: {passed_over}.", DataNote, stacklevel=3)
    return tree


def visible_files(folder: Path) -> Iterator[str]:
    """Lazily, and nearest first."""
    folders, seen = [folder], {folder.resolve()}
    for current in folders:
        with os.scandir(current) as entries:
            for entry in entries:
                if _is_hidden(entry.name):
                    continue
                if not _is_folder(entry):
                    yield entry.path
                elif (real := Path(entry).resolve()) not in seen:
                    seen.add(real)
                    folders.append(Path(entry))


class _Walk:
    def __init__(self, medium: Medium) -> None:
        self._medium = medium
        self._hidden = self._loops = 0
        self._other_extensions: Counter[str] = Counter()
        self._empty: list[str] = []

    def tree(self, folder: Path, ancestors: frozenset[Path]) -> Tree:
        tree, real = Tree(folder), folder.resolve()
        ancestors |= {real, *real.parents}
        with os.scandir(folder) as entries:
            ordered = sorted(entries, key=lambda entry: (_portable(entry.name), entry.name))
        for entry in ordered:
            if _is_hidden(entry.name):
                self._hidden += 1
            elif _is_folder(entry):
                if Path(entry).resolve() in ancestors:
                    self._loops += 1
                elif (inner := self.tree(folder / entry.name, ancestors)).files or inner.folders:
                    tree.folders.append(inner)
                else:
                    self._empty.append(entry.path)
            elif _is_file(entry) and self._medium.includes(entry.path):
                tree.files.append(folder / entry.name)
            else:
                self._other_extensions[Path(entry.name).suffix.lower() or entry.name] += 1
        return tree

    def passed_over(self) -> str:
        extensions = [extension for extension, _ in self._other_extensions.most_common()]
        noun = self._medium.noun
        kinds = (
            (self._hidden, "hidden file", ""),
            (self._other_extensions.total(), "file", f" in no {noun} format that is read ({listed(extensions, 5)})"),
            (len(self._empty), "folder", f" without {noun}s ({listed(self._empty, 5)})"),
            (self._loops, "link", " to an enclosing folder"),
        )
        return "; ".join(counted(count, noun) + detail for count, noun, detail in kinds if count)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()  # the entry's own test fails on a loop


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A broken link counts, so that it is reported. Pipes and devices do not, since reading one may never end."""
    return Path(entry).is_file() or not Path(entry).exists() if entry.is_symlink() else entry.is_file()


def _portable(name: str) -> str:
    """macOS stores accents apart from their letters, and old archives leave bytes that are not text."""
    return name if name.isascii() else unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
