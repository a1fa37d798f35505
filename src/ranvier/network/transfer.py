"""Finds the part of a network that goes on to another task."""

from __future__ import annotations

from ranvier import checks
from ranvier.layers import Dense, Layer
from ranvier.network.model import Model


def trunk(model: Model, keep: str | None) -> dict[str, Layer]:
    """The outermost layers by name, as far as `keep` or else up to the last Dense."""
    known = model.scope.layers
    names = [name for name, placed in known.items() if not placed.inside]
    if keep is None:
        end = max((place for place, name in enumerate(names) if isinstance(known[name].layer, Dense)), default=0)
        if not end:
            raise ValueError(
                "This network has no Dense layer after others, so it is not clear where its head begins. "
                f"Name the last layer to keep, as in keep={names[0]!r}."
            )
    elif blocks := known[checks.one_of("layer", keep, known)].inside:
        raise ValueError(f"{keep} lies inside {blocks[0]}, which cannot be cut in two. Use keep={blocks[0]!r}.")
    else:
        end = names.index(keep) + 1
    return {name: known[name].layer for name in names[:end]}
