"""Makes the members of a table's ensemble, each from its own recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.estimators.bagging import Course, Member
from ranvier.estimators.coding import Coding, fit_coding
from ranvier.estimators.recipe import Recipe
from ranvier.estimators.trend import Line, fit_line
from ranvier.layers import Dense, Trend
from ranvier.network import Network

Rows = tuple[NDArray[np.float32], NDArray[Any], NDArray[np.float64]]  # features, encoded targets and weights
FEWEST_TO_CHOOSE_AN_EPOCH = 10
_ROWS_FOR_AN_UPDATE, _UNITS_FOR_CODING = 12, 16  # that take as long as it does


@dataclass
class Designer:
    """Builds untrained networks for these rows. Recipes with the same `bins` share the work of choosing inputs."""

    rows: Rows
    encoder: ColumnEncoder
    describe_target: Callable[[NDArray[Any]], tuple[int, NDArray[Any]]]
    _fronts: dict[int | None, tuple[Line | None, Coding, int]] = field(default_factory=dict, init=False)

    def networks(
        self, recipes: Sequence[Recipe], seed: int, is_endless: bool = False, count: int | None = None
    ) -> list[Network]:
        """Endless ones have no number of epochs for their learning rate to fall over.

        count: the rows that they are to train on, if these are only a sample.
        """
        networks: list[Network] = []
        seeds = map(int, np.random.default_rng(seed).integers(2**62, size=len(recipes)))
        for number, (recipe, own_seed) in enumerate(zip(recipes, seeds, strict=True)):
            line, coding, outputs = self._front(recipe)
            shape = count or len(self.rows[0]), self.rows[0].shape[1]
            layers = recipe.layers(coding.layer, shape, outputs)
            fixed = {f"columns_1.{name}": values for name, values in coding.weights.items()}
            if line:
                layers = [Trend(layers, line.spread)]
                fixed |= {f"trend_1.{name}": values for name, values in line.weights.items()}
            if number and recipe is recipes[number - 1]:
                network = networks[-1].restarted(own_seed)
            else:
                network = recipe.network(layers, shape, None if is_endless else recipe.epochs_for(shape[0]), own_seed)
            network.set_weights(fixed)
            networks.append(network)
        return networks

    def operations(self, recipe: Recipe) -> float:
        """Roughly the work of training one network, for comparing recipes."""
        (_, coding, outputs), shape = self._front(recipe), self.rows[0].shape
        sizes = [each.units for each in recipe.layers(coding.layer, shape, outputs) if isinstance(each, Dense)]
        weights = sum(first * second for first, second in pairwise([coding.layer.width, *sizes]))
        for_a_row = weights * (1 + _ROWS_FOR_AN_UPDATE / recipe.batch_size_for(shape[0]))
        return recipe.epochs_for(shape[0]) * (for_a_row + _UNITS_FOR_CODING * coding.layer.width)

    def _front(self, recipe: Recipe) -> tuple[Line | None, Coding, int]:
        if recipe.bins not in self._fronts:
            x, y, levels = self.rows[0], self.rows[1], [feature.levels for feature in self.encoder.features]
            line = None if recipe.classifies or recipe.is_plain else fit_line(x, levels, y)
            outputs, targets = self.describe_target(line.rest if line else y)
            scores = sum(each.outputs for each in self.encoder.scorers.values())
            self._fronts[recipe.bins] = line, fit_coding(x, levels, targets, recipe, scores), outputs
        return self._fronts[recipe.bins]


class OwnPace(Member):
    """Takes its epochs and batches from its recipe, so that members of unlike recipes can follow one course."""

    def __init__(self, network: Network, recipe: Recipe, weights: NDArray[Any], held: Indices, check: Rows | None):
        weights = weights.copy()
        weights[held] = 0
        super().__init__(network, weights, check)
        self._recipe = recipe

    def paced(self, course: Course) -> Course:
        recipe, rows = self._recipe, len(course.x)
        return course._replace(
            epochs=recipe.epochs_for(rows), batch_size=recipe.batch_size_for(rows), ends_early=recipe.epochs is None
        )
