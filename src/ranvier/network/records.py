"""Layers, losses, optimizers and schedules as JSON. Only our own classes are ever rebuilt, so loading runs no code."""

from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from ranvier import initializers, layers, losses, optimizers, schedules
from ranvier.formula import Formula

# A class's name and fields are part of the file format.
_CLASSES: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(kind for kind in map(vars(layers).__getitem__, layers.__all__) if layers.Layer in kind.__mro__[1:]),
        *(initializers.Normal, initializers.Xavier, initializers.He),
        *map(type, losses.LOSSES.values()),
        losses.CustomLoss,
        *optimizers.OPTIMIZERS.values(),
        optimizers.CustomOptimizer,
        *(schedules.ExponentialDecay, schedules.StepDecay, schedules.LinearDecay, schedules.CosineDecay),
        *(schedules.OneCycle, schedules.CustomSchedule),
        layers.TracedCell,
        Formula,
    )
}


def encode(value: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, np.bool_ | Integral | Real):
        return value.item() if isinstance(value, np.generic) else value if isinstance(value, int) else float(value)
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if type(value) not in _CLASSES.values():
        value = _traced(value)
    return {"type": type(value).__name__} | {each.name: encode(getattr(value, each.name)) for each in fields(value)}


def _traced(value: object) -> object:
    """A user's subclass, as the formula that it stands for."""
    if isinstance(value, optimizers.Optimizer):
        return optimizers.CustomOptimizer(
            value.learning_rate,
            clip_norm=value.clip_norm,
            clip_value=value.clip_value,
            name=type(value).__name__,
            slot_names=tuple(value.slots),
            traced=value.formula(),
            weight_decay=value.decoupled_decay,
        )
    if isinstance(value, schedules.Schedule):
        return schedules.CustomSchedule(value.formula(), epochs=value.epochs)
    raise TypeError(f"{type(value).__name__} cannot be saved: a model file holds Ranvier's own classes, and formulas.")


def decode(record: Any) -> Any:
    if isinstance(record, list):
        return tuple(map(decode, record))
    if not isinstance(record, dict):
        return record
    if record["type"] not in _CLASSES:
        raise ValueError(f"it uses {record['type']}, which this version of Ranvier does not know")
    value = _CLASSES[record["type"]](**{name: decode(item) for name, item in record.items() if name != "type"})
    if isinstance(value, Formula):
        value.check()
    return value
