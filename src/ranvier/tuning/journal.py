"""Records a search as it goes, in SQLite, whose transactions leave the file whole after a kill or on a full disk."""

from __future__ import annotations

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ranvier.files import PathLike, check_writable
from ranvier.tuning.space import Points
from ranvier.tuning.trials import Job, Outcome

_APPLICATION = int.from_bytes(b"RvnS")
_TABLES = (
    "about (aspect TEXT PRIMARY KEY, digest TEXT)",
    "points (number INTEGER PRIMARY KEY, point TEXT)",
    "outcomes (number, part, loss, epochs, seconds, error, compiling, outputs, PRIMARY KEY (number, part))",
)


def digest(*things: object) -> str:
    """The same in every process."""
    hashed = hashlib.sha256()
    for each in things:
        if isinstance(each, np.ndarray) and each.dtype.kind not in "OT":
            hashed.update(f"{each.dtype}{each.shape}".encode())
            hashed.update(np.ascontiguousarray(each).reshape(-1).view(np.uint8).data)
        else:
            text = ascii(each.tolist() if isinstance(each, np.ndarray) else each)
            hashed.update(re.sub(r" at 0x\w+>", ">", text).encode())
    return hashed.hexdigest()


class Journal:
    """Outputs stay on disk until they are asked for, so memory does not grow with the trials."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def points(self, first: int, count: int) -> list[Points]:
        query = "SELECT point FROM points WHERE number >= ? ORDER BY number LIMIT ?"
        return [np.array(json.loads(text)) for (text,) in self._connection.execute(query, (first, count))]

    def add_points(self, first: int, points: Sequence[Points]) -> None:
        rows = [(number, json.dumps(point.tolist())) for number, point in enumerate(points, first)]
        with self._connection:
            self._connection.executemany("INSERT INTO points VALUES (?, ?)", rows)

    def outcome(self, job: Job) -> Outcome | None:
        query = "SELECT loss, epochs, seconds, error, compiling FROM outcomes WHERE number = ? AND part = ?"
        row = self._connection.execute(query, job[:2]).fetchone()
        return None if row is None else Outcome(*row)

    def add_outcome(self, job: Job, outcome: Outcome) -> None:
        outputs = None if outcome.outputs is None else outcome.outputs.astype("<f4").tobytes()
        with self._connection:
            row = (*job[:2], *outcome._replace(outputs=None)[:-1], outputs)
            self._connection.execute("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def outputs(self, number: int) -> NDArray[np.float32]:
        """Of a trial's folds in turn, flattened."""
        query = "SELECT outputs FROM outcomes WHERE number = ? AND part >= 0 ORDER BY part"
        return np.frombuffer(b"".join(each for (each,) in self._connection.execute(query, (number,))), "<f4")


@contextmanager
def opened(path: PathLike | None, about: Mapping[str, str]) -> Iterator[Journal]:
    """With no path, SQLite keeps a temporary file. `about` has a digest of each thing that the outcomes depend on."""
    if path is not None:
        check_writable(path)
    try:
        with closing(sqlite3.connect("" if path is None else Path(path).resolve())) as connection:
            _claim(connection, path, about)
            yield Journal(connection)
    except sqlite3.IntegrityError:
        raise OSError(f"Another search is writing to {path}. Give each its own checkpoint.") from None
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot record the search in {path or 'a temporary file'}: {error}.") from None
    except sqlite3.DatabaseError:
        raise _not_a_search(path) from None


def _claim(connection: sqlite3.Connection, path: PathLike | None, about: Mapping[str, str]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            connection.execute(f"PRAGMA application_id = {_APPLICATION}")
            for table in _TABLES:
                connection.execute(f"CREATE TABLE {table}")
            connection.executemany("INSERT INTO about VALUES (?, ?)", about.items())
    if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
        raise _not_a_search(path)
    recorded = dict(connection.execute("SELECT aspect, digest FROM about"))
    for aspect, value in about.items():
        if recorded.get(aspect) != value:
            raise ValueError(
                f"{path} holds a search with {aspect}, so its trials do not apply. Name another file, or delete it."
            )


def _not_a_search(path: PathLike | None) -> ValueError:
    return ValueError(f"{path} exists, and is not the checkpoint of a search. Name another file, or delete it.")
