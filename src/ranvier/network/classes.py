"""What a network's outputs stand for."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ranvier.losses import BinaryCrossEntropy

if TYPE_CHECKING:
    from ranvier.network.network import Network

Label = str | bool | int | float


def classes_of(network: Network) -> list[Label] | None:
    """The labels that the outputs stand for: those saved with the network, or else their numbers."""
    width = math.prod(size or 1 for size in network.output_shape)
    if network.loss.link == "linear" or (isinstance(network.loss, BinaryCrossEntropy) and width > 1):
        return None
    count, saved = max(width, 2), network.metadata.get("classes")
    # Metadata is the user's own, and may use this key for something else.
    if isinstance(saved, list) and len(saved) == count and all(isinstance(each, Label) for each in saved):
        return saved
    return list(range(count))
