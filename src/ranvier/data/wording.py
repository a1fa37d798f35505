"""Phrases that messages about data share."""

from collections.abc import Sequence


def listed(values: Sequence[object], most: int = 12) -> str:
    """As Python writes them, so that 1 differs from '1' and stray spaces show."""
    shown, hidden = ", ".join(map(repr, values[:most])), len(values) - most
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
