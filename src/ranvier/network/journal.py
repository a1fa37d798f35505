"""Lets a whole program of fits be killed and run again, by keeping each fit's state in one file."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ranvier.files import PathLike
from ranvier.network import file
from ranvier.network.checkpoint import Checkpoint
from ranvier.network.file import Contents
from ranvier.network.history import StopReason

KIND = "Journal"
_CUT_SHORT = None, "time_limit", "interrupt"
_LEAST_SECONDS = 1.0  # between saves
_local = threading.local()  # not a context variable, since the order of fits on other threads would not repeat


class Saved(NamedTuple):
    state: Contents
    finished: StopReason | None  # why, if the fit has nothing left to do


@contextmanager
def resumable(path: PathLike) -> Iterator[None]:
    """Keep the training inside this block in a file, so that running the block again takes up where it was stopped.

    The result has the same bits as that of an unbroken run. The file is deleted when the block ends, unless it ends
    in an error or a fit was cut short by a time limit or Ctrl-C. So save the model inside the block.
    """
    if current():
        raise RuntimeError("This is already inside resumable(), and one file serves the whole block.")
    _local.journal = journal = Journal(path)
    try:
        yield
    finally:
        _local.journal = None
    if journal.is_complete:
        Path(path).unlink(missing_ok=True)


def current() -> Journal | None:
    return getattr(_local, "journal", None)


class Journal:
    """An entry for each fit, in order. All that lies between fits is simply done again."""

    def __init__(self, path: PathLike) -> None:
        self._path, self._begun = path, 0
        self._checkpoint = Checkpoint(path, self._write, _LEAST_SECONDS)
        self._entries = _read(path) if Path(path).exists() else {}
        self._identity = ""
        self._describe: Callable[[], Contents]
        self._stopped: StopReason | None = None

    @property
    def is_complete(self) -> bool:
        return all(entry.description["stopped"] not in _CUT_SHORT for entry in self._entries.values())

    def begin(self, describe: Callable[[], Contents], *identity: object) -> Saved | None:
        """Start the next fit, given how to get its state and all else that decides its result."""
        from joblib import hash as digest

        self._begun += 1
        self._identity, self._describe = digest((describe(), identity)), describe
        if (entry := self._entries.get(self._begun)) is None:
            return None
        if entry.description["identity"] != self._identity:
            raise ValueError(
                f"{self._path} is the checkpoint of a run with other data or settings. "
                "Repeat that run exactly, or delete the file to start afresh."
            )
        stopped = entry.description["stopped"]
        return Saved(file.unbundle(entry)["state"], None if stopped in _CUT_SHORT else stopped)

    def keep(self, stopped: StopReason | None = None) -> None:
        """Save the state of the fit under way, if it has stopped or a save is due."""
        self._stopped = stopped
        self._checkpoint.save(is_last=stopped is not None)

    def _write(self, path: PathLike) -> None:
        entry = file.bundle({"identity": self._identity, "stopped": self._stopped}, {"state": self._describe()})
        # Later entries built on a result that has now changed.
        self._entries = {key: each for key, each in self._entries.items() if key < self._begun} | {self._begun: entry}
        file.write(path, file.bundle({"kind": KIND}, {str(key): each for key, each in self._entries.items()}))


def _read(path: PathLike) -> dict[int, Contents]:
    contents = file.read(path).contents if file.looks_like_a_model(path) else None
    if contents is None or contents.description.get("kind") != KIND:
        raise FileExistsError(f"Cannot keep a checkpoint in {path}: it exists, and is something else.")
    with file.blaming(path):
        return {int(key): entry for key, entry in file.unbundle(contents).items()}
