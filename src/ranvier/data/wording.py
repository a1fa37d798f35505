"""Phrases that messages about data share."""

from collections.abc import Sequence

_MOST_LISTED = 12


def listed(values: Sequence[object]) -> str:
    """As Python writes them, so that 1 differs from '1' and stray spaces show."""
    shown, hidden = ", ".join(map(repr, values[:_MOST_LISTED])), len(values) - _MOST_LISTED
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
