"""Reads --vary."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ranvier.tuning.shorthands import for_an_estimator

_WORDS = {"auto": None, "true": True, "false": False}


def space_of(texts: Sequence[str]) -> dict[str, Any]:
    space: dict[str, Any] = {}
    for text in texts:
        name, _, values = (each.strip() for each in text.partition("="))
        if not name or not values:
            raise ValueError(f"--vary takes NAME=VALUES, such as width=64,128 or dropout=0..0.4, not {text!r}.")
        if (name := name.lower().replace("-", "_")) in space:
            raise ValueError(f"--vary names {name} twice. Give all its values at once, as in width=64,128.")
        space[name] = _range(name, values) if ".." in values else [_value(each) for each in values.split(",")]
    return for_an_estimator(space)


def _range(name: str, text: str) -> tuple[float, ...]:
    if name == "hidden":
        raise ValueError("--vary hidden takes a list, as in hidden=64x32,128. For a range, vary width or depth.")
    with suppress(ValueError, TypeError):
        low, high = map(_value, text.split(".."))
        if -math.inf < low < high < math.inf:
            return low, high
    raise ValueError(f"--vary {name} takes a range of numbers as LOW..HIGH, not {text!r}.")


def _value(text: str) -> Any:
    """Sizes of layers are written 64x32."""
    word = text.strip().lower()
    for read in (int, float, lambda sizes: tuple(map(int, sizes.split("x")))):
        with suppress(ValueError):
            return read(word)
    return _WORDS.get(word, word)
