"""Checks of arguments, whose errors name the argument, its value and the rule."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    rule = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, {rule}, not {value!r}.")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be {rule}, not {value}.")
    return int(value)


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    return float(value)


def non_negative(name: str, value: object) -> float:
    if not 0 <= (number := _number(name, value)) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value}.")
    return number


def positive(name: str, value: object) -> float:
    if not 0 < (number := _number(name, value)) < math.inf:
        raise ValueError(f"{name} must be finite and above 0, not {value}.")
    return number


def fraction(name: str, value: object) -> float:
    if not 0 <= (number := _number(name, value)) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value}.")
    return number


def flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")


def validation(given: object) -> tuple[Any, Any, Any]:
    """Its inputs, its targets and any weights."""
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise TypeError("validation must be (x, y) or (x, y, sample_weight).")
    return given[0], given[1], given[2] if len(given) > 2 else None


def not_a_class(name: str, value: object) -> None:
    if isinstance(value, type):
        raise TypeError(f"{name} is the class {value.__name__} itself. Add parentheses: {value.__name__}().")


def one_of(what: str, name: object, names: Collection[str]) -> str:
    if not isinstance(name, str) or name not in names:
        import difflib

        nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"There is no {what} called {name!r}.{hint} Choose from: {', '.join(names)}.")
    return name


def named(what: str, name: object, choices: Mapping[str, T]) -> T:
    return choices[one_of(what, name, choices)]
