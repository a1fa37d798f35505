"""Reads the options whose values are more than a number or a name. One that was not given stays None."""

import re

from ranvier import checks


def layer_sizes(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if text.strip().lower() in ("none", "0"):
        return ()
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) for word in words):
        raise ValueError(f"--hidden takes whole numbers above 0, such as 16,16, or the word none; not {text!r}.")
    return tuple(map(int, words))


def accuracy(text: str | None) -> float | None:
    if text is None:
        return None
    problem = ValueError(f"--until-accuracy takes an accuracy such as 0.95 or 95%, not {text!r}.")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise problem from None
    if not 0 < number <= 100:
        raise problem
    return number / 100 if text.endswith("%") or number > 1 else number


def picture_size(text: str | None) -> tuple[int, int] | None:
    """(height, width), from the order in which people write a picture's size."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9]\d*)(?:x([1-9]\d*))?", text.lower())):
        raise ValueError(f"--size takes a side in pixels, such as 64, or WIDTHxHEIGHT, such as 96x64; not {text!r}.")
    return int(match[2] or match[1]), int(match[1])


def is_balanced(class_weight: str | None) -> bool:
    return class_weight is not None and bool(checks.one_of("--class-weight", class_weight.lower(), ["balanced"]))
