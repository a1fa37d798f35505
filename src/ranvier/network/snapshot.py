"""A network as a description and tensors, for files and for pickling."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ranvier import checks
from ranvier.backends.native import Store
from ranvier.graph import Shape
from ranvier.network import records
from ranvier.network.file import Contents
from ranvier.network.history import Epoch
from ranvier.network.model import Model, define
from ranvier.network.state import Position, State


class Snapshot(NamedTuple):
    model: Model
    seed: int
    state: State
    metadata: dict[str, Any]


def describe(snapshot: Snapshot, training_state: bool) -> Contents:
    model, seed, state, metadata = snapshot
    stores, position = {"weights": state.predicting}, Position(step=state.position.step)
    if training_state:
        stores, position = {"weights": state.best or state.weights, "moments": state.moments}, state.position
        if state.best:
            stores["latest"] = state.weights
    description = {
        "kind": "Network",
        "definition": {name: records.encode(value) for name, value in model.definition().items()},
        "seed": seed,
        "training_state": training_state,
        "position": asdict(position),
        "history": [epoch._asdict() for epoch in state.history],
        "metadata": as_json(metadata),
    }
    return Contents(
        description, {f"{group}/{name}": array for group in stores for name, array in stores[group].arrays().items()}
    )


def as_json(record: dict[str, Any]) -> dict[str, Any]:
    """As it will be when it is read back."""
    try:
        return json.loads(json.dumps(record, default=_plain))  # type: ignore[no-any-return]
    except (TypeError, ValueError) as error:
        raise TypeError(f"metadata must hold only what JSON can: {error}.") from None


def _plain(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"it has a {type(value).__name__}")
    return value.tolist()


def restore(contents: Contents) -> Snapshot:
    """Checks all that compiled code will rely on, whatever the file claims."""
    description, tensors = contents
    checks.one_of("kind of model", description["kind"], ["Network"])
    model = define(**{name: records.decode(record) for name, record in description["definition"].items()})
    position = _position(description["position"])
    groups = {"weights": model.weight_shapes}
    if description["training_state"]:
        groups["moments"] = model.moment_shapes
    if position.best_epoch is not None:
        groups["latest"] = model.weight_shapes
    expected = {f"{group}/{name}": shape for group, shapes in groups.items() for name, shape in shapes.items()}
    for name in sorted(expected.keys() | tensors.keys()):
        _check_tensor(name, tensors.get(name), expected.get(name))
    stores = {group: Store(shapes) for group, shapes in groups.items()}
    for group, store in stores.items():
        for name in store.shapes:
            store[name] = tensors[f"{group}/{name}"]
    weights, best = (stores["latest"], stores["weights"]) if "latest" in stores else (stores["weights"], None)
    history = [Epoch(**epoch) for epoch in description["history"]]
    state = State(weights, stores.get("moments") or Store(model.moment_shapes), best, position, history)
    return Snapshot(model, check_seed(description["seed"]), state, dict(description["metadata"]))


def check_seed(seed: object) -> int:
    return checks.whole("seed", seed, least=0, most=2**63 - 1)


def _position(record: dict[str, Any]) -> Position:
    position = Position(**record)
    for name in ("step", "optimizer_step", "epoch_rows", "schedule_start", "stale_epochs"):
        checks.whole(name, getattr(position, name), least=0, most=2**62)
    checks.whole("rows_done", position.rows_done, least=0, most=(position.epoch_rows or 2**62) - 1)
    checks.non_negative("horizon", position.horizon)
    position.sums = {name: float(total) for name, total in position.sums.items()}
    return position


def _check_tensor(name: str, tensor: Any, shape: Shape | None) -> None:
    if tensor is None or shape is None:
        raise ValueError(f"the tensor {name} is {'missing' if tensor is None else 'not part of the network'}")
    if tensor.shape != shape or tensor.dtype != np.float32:
        raise ValueError(f"the tensor {name} is {tensor.dtype} {tensor.shape}, and should be float32 {shape}")
    if not np.isfinite(tensor).all():
        raise ValueError(f"the tensor {name} is not finite")
