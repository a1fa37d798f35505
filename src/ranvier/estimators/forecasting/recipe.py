"""The lookback, the network and the course of training, wherever the user has not chosen them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ranvier import checks
from ranvier.data.series.readings import Readings
from ranvier.data.series.timeline import DAY, WEEK
from ranvier.data.series.windows import ABSENT, Windows
from ranvier.estimators.recipe import sizes_and_layers, usual_optimizer
from ranvier.formula import Number, Scalar, ops
from ranvier.layers import Activation, BatchNorm, Dense, Dropout, Layer, LayerNorm, Lookback, Residual
from ranvier.network import Network
from ranvier.optimizers import AdamW, Optimizer
from ranvier.schedules import CosineDecay

MOST_STEPS = 2048  # of a lookback or a horizon
_FLAT_LAYERS = (Dense, Dropout, Activation, LayerNorm, BatchNorm, Residual)
_USUAL_LAGS = 512  # at most, of all the targets together
HIDDEN, _DROPOUT = (64,), 0.1
OPTIMIZER = AdamW(CosineDecay(2e-3), beta2=0.99, weight_decay=0.1)
_EPOCHS, _MOST_WINDOWS = 10, 400_000  # in a whole fit


@dataclass(frozen=True)
class Recipe:
    """A forecaster's choices. None leaves one to be made from the data."""

    horizon: int
    lookback: int | None
    hidden: Any
    optimizer: str | Optimizer | None
    epochs: int | None

    def __post_init__(self) -> None:
        checks.whole("horizon", self.horizon, most=MOST_STEPS)
        if self.lookback is not None:
            checks.whole("lookback", self.lookback, most=MOST_STEPS)
        if self.epochs is not None:
            checks.whole("epochs", self.epochs)
        self.layers()

    def lookback_for(self, readings: Readings, has_known: bool) -> int:
        """Some seasons or horizons, but no more than a quarter of a typical series."""
        least = self.horizon if has_known else 1  # the known values of the horizon ride in the window
        if self.lookback is not None and self.lookback < least:
            raise ValueError(
                f"With known columns, lookback must be at least the horizon, {least}, not {self.lookback}."
            )
        first, last = readings.extents(readings.observed)
        length = int(np.median((last - first + 1)[readings.series]))
        season, duration = readings.timeline.season, readings.timeline.duration
        usual = 7 * season if 0 < duration < DAY else 90 if duration < WEEK else 2 * season
        most = min(
            max(length // 4, season * (2 * season <= length)), max(_USUAL_LAGS // readings.targets.shape[1], season)
        )
        return self.lookback or max(min(max(usual, 2 * self.horizon, 8), most, MOST_STEPS), least)

    def layers(self) -> list[Layer]:
        layers: list[Layer] = []
        for each in sizes_and_layers(HIDDEN if self.hidden is None else self.hidden):
            layers += [each] if isinstance(each, Layer) else [Dense(each, "relu"), Dropout(_DROPOUT)]
        return layers

    def network(self, windows: Windows, inputs: int, seed: int) -> Network:
        layers = self.layers()
        steps = 0 if all(isinstance(layer, _FLAT_LAYERS) for layer in layers) else windows.lookback
        optimizer = self.optimizer or OPTIMIZER
        optimizer = usual_optimizer(optimizer) if isinstance(optimizer, str) else optimizer
        around = Lookback(layers, inputs, windows.y.shape[1], steps)
        return Network([around], windows.x.shape[1], _absolute_error, optimizer, seed=seed)

    def course(self, windows: int) -> tuple[int, int]:
        """Epochs, and the size of a batch."""
        epochs = self.epochs or min(_EPOCHS, math.ceil(_MOST_WINDOWS / windows))
        return epochs, 128 if windows >= 20_000 else 64 if windows >= 2000 else 16


def _absolute_error(prediction: Scalar, target: Scalar) -> Number:
    return ops.where(target > ABSENT / 2, 0, abs(prediction - target))
