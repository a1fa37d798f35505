"""The built-in space for tables, and the trials that open a search of it.

A budget buys few trials on a large table, so the first ones are recipes that suit unlike kinds of data, and that err
in unlike ways when blended. Most have a high rate and little dropout, which adds noise that the blend averages away.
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
    activation: str = "relu"
    dropout: float = 0.03
    input_dropout: float = 0
    bins: int | None = None
    weight_decay: float = 0.03
    l1: float = 1e-3  # at one row: it falls with the root of the rows
    # Factors on the usual ones.
    learning_rate: float = 2
    epochs: float = 1
    batch_size: float = 1


_FOR_AMOUNTS = (
    _Opening(2, weight_decay=0.05, l1=4e-4, learning_rate=3),
    _Opening(2, dropout=0.02, input_dropout=0.1, bins=12, weight_decay=0.01, epochs=5),  # noisy rows, and near copies
    _Opening(2, dropout=0, weight_decay=0.05, l1=2e-3, learning_rate=2.5, epochs=2),  # fine detail, in a few columns
    _Opening(1, 64, dropout=0.08, weight_decay=0.3, l1=2e-2, learning_rate=1),  # few rows, or little signal
    _Opening(3, 64, dropout=0, weight_decay=0.01, epochs=3),
    _Opening(2, activation="gelu", dropout=0, weight_decay=0.02, learning_rate=3, epochs=2),
    _Opening(3, activation="gelu", bins=1, l1=1e-4, learning_rate=1, epochs=3),  # smooth in every number
    _Opening(0, l1=1e-2, learning_rate=1),
)
_FOR_CLASSES = (
    _Opening(1, 32, dropout=0, l1=5e-3, epochs=1.25),
    _Opening(0, l1=3e-3, learning_rate=1),  # a sum of one curve for each column
    _Opening(2, 256, "gelu", 0.08, l1=1e-4, learning_rate=1, epochs=2.5),  # intricate borders, and little noise
    _Opening(2, 64, dropout=0, weight_decay=0.01, l1=1e-2, epochs=1.25),
    _Opening(1, dropout=0.01, input_dropout=0.2, l1=5e-3, learning_rate=3, epochs=2),  # few rows, or little signal
    _Opening(1, 64, dropout=0, l1=5e-3, learning_rate=3, epochs=2),
    _Opening(3, activation="gelu", dropout=0.08, bins=1, l1=1e-4, learning_rate=1, epochs=3),
    _Opening(1, 32, dropout=0.01, input_dropout=0.3, l1=2e-3, learning_rate=3, epochs=3),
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
        "dropout": (0.0, 0.3),
        "input_dropout": [0, 0.1, 0.2, 0.3],
        "bins": [None, 1, 12, 24, 64],  # a blend gains from members whose edges differ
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
