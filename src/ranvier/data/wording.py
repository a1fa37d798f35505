"""Phrases that messages about data share."""

import re
from collections.abc import Sequence

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def listed(values: Sequence[object], most: int = 12) -> str:
    """As Python writes them, so that 1 differs from '1' and stray spaces show."""
    shown, hidden = ", ".join(map(repr, values[:most])), len(values) - most
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """A file's name may hold codes that a terminal would obey or reorder the line by, or bytes that are not text."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
