"""Answers the page's requests. Each tab has an experiment of its own, found by a key that no other can guess."""

from __future__ import annotations

import secrets
from collections import OrderedDict
from typing import Any, Generic, TypeVar

from ranvier import checks
from ranvier.network import DivergenceError
from ranvier.playground.experiment import Experiment
from ranvier.playground.points import OwnTable, shape_points
from ranvier.playground.settings import MOST_EPOCHS_AT_ONCE, Descent, Design, Request
from ranvier.playground.uploads import uploaded

T = TypeVar("T")
MOST_EXPERIMENTS, MOST_UPLOADS = 16, 4


class ForgottenError(Exception):
    """A key is unknown: newer ones took its place, or the server was started again."""


class _Shelf(Generic[T]):
    """Keeps the few things that were used last."""

    def __init__(self, room: int, if_absent: str) -> None:
        self._room, self._if_absent = room, if_absent
        self._things: OrderedDict[str, T] = OrderedDict()

    def put(self, thing: T, instead_of: object = None) -> str:
        self._things.pop(str(instead_of), None)
        self._things[key := _new_key()] = thing
        if len(self._things) > self._room:
            self._things.popitem(last=False)
        return key

    def get(self, key: object) -> T:
        if not isinstance(key, str) or key not in self._things:
            raise ForgottenError(self._if_absent)
        self._things.move_to_end(key)
        return self._things[key]


def _new_key() -> str:
    return secrets.token_urlsafe(16)


class Lab:
    """Not safe from several threads at once."""

    def __init__(self, table: OwnTable | None = None) -> None:
        self.table_key = _new_key() if table else None  # others on this machine can reach the port, but lack this
        self._table = table
        self._uploads = _Shelf[OwnTable](MOST_UPLOADS, "That file is no longer open. Open it again.")
        self.experiments = _Shelf[Experiment](MOST_EXPERIMENTS, "This tab's network is gone. Train starts a new one.")

    def _own_table(self, key: object) -> OwnTable:
        return self._table if self._table and key == self.table_key else self._uploads.get(key)

    def describe(self, request: Request) -> dict[str, Any]:
        return self._own_table(request.get("file")).describe() | {"file": request["file"]}

    def upload(self, name: str, content: bytes) -> dict[str, Any]:
        return self.describe({"file": self._uploads.put(uploaded(name, content))})

    def start(self, request: Request) -> dict[str, Any]:
        design, descent = Design.read(request), Descent.read(request)
        make = self._own_table(request.get("file")).points if request.get("data") == "file" else shape_points
        experiment = Experiment(make(request, design.seed), design, descent)
        frame = experiment.advance(descent, 0)
        key = self.experiments.put(experiment, instead_of=request.get("experiment"))
        return {"experiment": key, "scene": experiment.scene(), "frame": frame}

    def train(self, request: Request) -> dict[str, Any]:
        epochs = checks.whole("epochs", request.get("epochs"), 0, MOST_EPOCHS_AT_ONCE)
        try:
            return {"frame": self.experiments.get(request.get("experiment")).advance(Descent.read(request), epochs)}
        except DivergenceError:
            return {"diverged": True}
