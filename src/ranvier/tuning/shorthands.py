"""Names that a space may use for a part of an argument, such as an optimizer's learning rate."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import Any

from ranvier import checks
from ranvier.layers import Dropout
from ranvier.optimizers import Optimizer
from ranvier.schedules import Schedule
from ranvier.tuning.space import Params

OF_OPTIMIZER = ("learning_rate", "weight_decay")
OF_HIDDEN = ("width", "depth", "input_dropout")
_WIDTH, _DEPTH = 128, 2
_NOT_COUNTS = (*OF_OPTIMIZER, "input_dropout", "dropout", "l1", "l2", "kl_weight")
_TAKE_PAIRS = ("hidden", "size")


def for_an_estimator(space: Mapping[str, Any]) -> dict[str, Any]:
    """Reads each pair of numbers by its name, or `(0, 1)` would be only two weight decays."""
    meant = dict(space)
    for name, given in space.items():
        if not isinstance(given, tuple) or not all(isinstance(each, Real) for each in given):
            continue
        if name in _TAKE_PAIRS:
            hint = ", or a range for width" * (name == "hidden")
            raise ValueError(
                f"In the space, {name} is {given}, which could be one value or a range. "
                f"Give a list of values, such as [{given}, {given[-1] if given else 64}]{hint}."
            )
        if name in _NOT_COUNTS:
            meant[name] = tuple(map(float, given))
    return meant


def with_optimizer(params: Params, given: Any, usual: Callable[[str | None], Optimizer]) -> Params:
    """`given` is the estimator's own argument, and `usual` makes an optimizer of a name."""
    rest = {name: each for name, each in params.items() if name not in OF_OPTIMIZER}
    if len(rest) == len(params):
        return rest
    given = params.get("optimizer", given)
    optimizer = given if isinstance(given, Optimizer) else usual(given)
    if "learning_rate" in params:
        rate, schedule = params["learning_rate"], optimizer.learning_rate
        if isinstance(schedule, Schedule):
            rate = replace(schedule, **{_field(schedule, "peak", "initial"): rate})
        optimizer = replace(optimizer, learning_rate=rate)
    if "weight_decay" in params:
        optimizer = replace(optimizer, **{_field(optimizer, "weight_decay"): params["weight_decay"]})
    return rest | {"optimizer": optimizer}


def peak_rate(optimizer: Optimizer) -> float:
    rate: Any = optimizer.learning_rate
    return float(getattr(rate, _field(rate, "peak", "initial")) if isinstance(rate, Schedule) else rate)


def _field(owner: Any, *names: str) -> str:
    if found := [each.name for each in fields(owner) if each.name in names]:
        return found[0]
    raise ValueError(f"{type(owner).__name__} has no {names[0]} to tune. Put whole optimizers in the space instead.")


def with_hidden(params: Params, given: Any) -> Params:
    """What is not tuned comes from `given`, the estimator's own argument."""
    rest = {name: each for name, each in params.items() if name not in OF_HIDDEN}
    if len(rest) == len(params):
        return rest
    given = params.get("hidden", given)
    hidden = (_WIDTH,) * _DEPTH if given is None else (given,) if isinstance(given, int) else tuple(given)
    if "width" in params or "depth" in params:
        sizes = [each for each in hidden if isinstance(each, int)] or [_WIDTH]
        hidden = (params.get("width", sizes[0]),) * checks.whole("depth", params.get("depth", len(sizes)), least=0)
    rate = params.get("input_dropout")
    return rest | {"hidden": (Dropout(rate), *hidden) if rate else hidden}
