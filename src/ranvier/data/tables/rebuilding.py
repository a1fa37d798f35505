"""Frozen dataclasses from the JSON that `dataclasses.asdict` gave, checked against their annotations."""

import dataclasses
import math
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

_fields_of = cache(get_type_hints)


def rebuilt(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        if value is None and NoneType in arguments:
            return None
        # Records in a union are told apart by their fields.
        fitting = (each for each in arguments if isinstance(value, dict) and _fields_of(each).keys() == value.keys())
        return rebuilt(next(fitting, arguments[0]), value)
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(rebuilt(arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {rebuilt(arguments[0], key): rebuilt(arguments[1], item) for key, item in value.items()}
    if origin is None:
        if dataclasses.is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
            return kind(**{name: rebuilt(field, value[name]) for name, field in _fields_of(kind).items()})
        if issubclass(kind, Enum):
            return kind(value)
        if type(value) is kind and (kind is not float or math.isfinite(value)):
            return value
    raise TypeError(f"The record of the columns has {value!r:.60} where {getattr(kind, '__name__', kind)} belongs.")
