"""The built-in space for tables, and the trials that open a search of it.

A budget buys few trials on a large table, so the first ones are recipes that suit unlike kinds of data, and that err
in unlike ways when blended.
"""

import math
from typing import Any, NamedTuple

from ranvier.estimators.recipe import Recipe
from ranvier.tuning.problems.base import Usual
from ranvier.tuning.problems.estimator import epoch_range
from ranvier.tuning.space import logarithmic


class _Opening(NamedTuple):
    depth: int
    width: int = 128
    activation: str = "gelu"
    dropout: float = 0.08
    input_dropout: float = 0
    bins: int | None = None
    weight_decay: float = 0.03
    l1: float = 1e-3  # at one row: it falls with the root of the rows
    # Factors on the usual ones.
    learning_rate: float = 1
    epochs: float = 1
    batch_size: float = 1


_FOR_AMOUNTS = (
    _Opening(3, l1=2e-3, learning_rate=0.6, epochs=1.5, batch_size=0.25),  # fine detail, in few of the columns
    _Opening(2, dropout=0.05, input_dropout=0.2, l1=1e-4, epochs=4),  # noisy rows, with near copies among them
    _Opening(3, dropout=0.05, weight_decay=0.01, l1=3e-3, epochs=1.5),
    _Opening(1, 64, "relu", weight_decay=0.3, l1=2e-2),  # few rows, or little signal
    _Opening(3, bins=64, l1=1e-3, learning_rate=0.6, epochs=1.5, batch_size=0.5),
    _Opening(2, 256, "relu", 0.15, 0.2, l1=1e-4, epochs=2.5),
    _Opening(3, bins=1, dropout=0.03, l1=1e-4, epochs=3),  # smooth in every number
    _Opening(0, l1=1e-2),
)
_FOR_CLASSES = (
    _Opening(1, activation="relu", l1=1.5e-2),
    _Opening(0, l1=3e-3),  # a sum of one curve for each column
    _Opening(2, 256, l1=1e-4, epochs=2.5),  # intricate borders, and little noise
    _Opening(2, 64, l1=1e-2, epochs=1.5, batch_size=0.5),
    _Opening(1, 256, "relu", 0.3, weight_decay=0.8, l1=3e-3),
    _Opening(1, input_dropout=0.1, l1=7e-3, learning_rate=0.5, epochs=2),
    _Opening(3, bins=1, l1=1e-4, epochs=3),
    _Opening(1, 32, weight_decay=0.3, l1=3e-2, epochs=1.5),
)
_SMALLEST_BATCH = 16


def usual(recipe: Recipe, rows: int, rate: float) -> Usual:
    """Sizes are few, since each needs its own compiled code. Rates and penalties are free."""
    epochs, size, root = recipe.epochs_for(rows), recipe.batch_size_for(rows), math.sqrt(rows)

    def batch(factor: float) -> int:
        return max(round(size * factor), _SMALLEST_BATCH)

    space: dict[str, Any] = {
        "depth": [0, 1, 2, 3],
        "width": [32, 64, 128, 256],
        "activation": ["relu", "gelu"],
        "dropout": (0.0, 0.4),
        "input_dropout": [0, 0.1, 0.2, 0.3],
        "bins": [None, 1, 40, 64, 96],  # a blend gains from members whose edges differ
        "l1": logarithmic(3e-5 / root, 5e-2 / root),
        "epochs": epoch_range(epochs, 0.5, 5),
        "batch_size": sorted({batch(factor) for factor in (0.25, 0.5, 1)}),
    }
    openings = [
        each._asdict()
        | {"l1": each.l1 / root, "learning_rate": each.learning_rate * rate}
        | {"epochs": round(each.epochs * epochs), "batch_size": batch(each.batch_size)}
        for each in (_FOR_CLASSES if recipe.classifies else _FOR_AMOUNTS)
    ]
    return Usual(space, openings)
