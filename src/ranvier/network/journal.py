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
    if not journal.is_cut_short:
        Path(path).unlink(missing_ok=True)


def current() -> Journal | None:
    return getattr(_local, "journal", None)


def note_ending(stopped: StopReason) -> None:
    """For a caller that may have left out whole fits, of which the journal would otherwise know nothing."""
    if (journal := current()) and stopped in _CUT_SHORT:
        journal.has_gaps = True


class Journal:
    """An entry for each fit, in order. All that lies between fits is simply done again.

    A fit that comes after one that was cut short is *provisional*: it may build on a result that the next run changes.
    """

    def __init__(self, path: PathLike) -> None:
        self._path, self._begun = path, 0
        self._checkpoint = Checkpoint(path, self._write, _LEAST_SECONDS)
        self._entries = _read(path) if Path(path).exists() else {}
        self.has_gaps = False
        self._heading: dict[str, object] = {}
        self._describe: Callable[[], Contents]
        self._stopped: StopReason | None = None

    @property
    def is_cut_short(self) -> bool:
        """So far in this run."""
        reached = (entry for key, entry in self._entries.items() if key <= self._begun)
        return self.has_gaps or any(entry.description["stopped"] in _CUT_SHORT for entry in reached)

    def begin(self, describe: Callable[[], Contents], *identity: object) -> Saved | None:
        """Start the next fit, given how to get its state and all else that decides its result."""
        from joblib import hash as digest

        self._heading = {"identity": digest((describe(), identity)), "is_provisional": self.is_cut_short}
        self._begun, self._describe = self._begun + 1, describe
        if (entry := self._entries.get(self._begun)) is None:
            return None
        if entry.description["identity"] != self._heading["identity"]:
            if entry.description["is_provisional"]:
                del self._entries[self._begun]
                return None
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
        entry = file.bundle(self._heading | {"stopped": self._stopped}, {"state": self._describe()})
        self._entries[self._begun] = entry
        file.write(path, file.bundle({"kind": KIND}, {str(key): each for key, each in self._entries.items()}))


def _read(path: PathLike) -> dict[int, Contents]:
    contents = file.read(path).contents if file.looks_like_a_model(path) else None
    if contents is None or contents.description.get("kind") != KIND:
        raise FileExistsError(f"Cannot keep a checkpoint in {path}: it exists, and is something else.")
    with file.blaming(path):
        return {int(key): entry for key, entry in file.unbundle(contents).items()}
