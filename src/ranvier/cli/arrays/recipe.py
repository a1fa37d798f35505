"""Chooses the network and the length of training, wherever the user has not."""

import math
from dataclasses import dataclass

from ranvier.cli.choices import Choices
from ranvier.layers import Dense, Dropout, Layer, Rescale
from ranvier.network import Network
from ranvier.optimizers import OPTIMIZERS, AdamW, Optimizer
from ranvier.schedules import CosineDecay, LearningRate

_WIDE_INPUT, _WIDE_HIDDEN, _NARROW_HIDDEN = 256, (256, 128), (128, 128)
_DROPOUT, _FEWEST_UNITS_FOR_DROPOUT = 0.15, 64
_MANY_ROWS, _LARGE_BATCH, _SMALL_BATCH = 10_000, 128, 32
_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 5000, 10, 1000
_PEAK_RATE, _OTHER_PEAK_RATES = 3e-3, {"sgd": 0.02, "adagrad": 0.03, "adadelta": 1.0}
_SIGMOID_SLOPE, _WARMUP_SHARE, _FINE_TUNING_SHARE = 0.25, 0.05, 0.1
_DECAY_ROWS, _MOST_DECAY = 100, 0.6


@dataclass(frozen=True)
class Recipe(Choices):
    patience: int | None = None
    target_accuracy: float | None = None
    base: Network | None = None  # whose layers are kept, all but the last
    fine_tune: bool = False
    is_quiet: bool = False  # as a trial is

    def layers(self, inputs: int, outputs: int, classifies: bool) -> list[Layer]:
        usual = _WIDE_HIDDEN if inputs >= _WIDE_INPUT else _NARROW_HIDDEN
        layers: list[Layer] = [Rescale()]
        for units in usual if self.hidden is None else self.hidden:
            # A narrow layer has no units to spare, and dropout's noise biases a regression.
            usual_dropout = _DROPOUT if classifies and units >= _FEWEST_UNITS_FOR_DROPOUT else 0
            dropout = usual_dropout if self.dropout is None else self.dropout
            layers += [Dense(units, self.activation), *[Dropout(dropout)] * (dropout > 0)]
        return [*layers, Dense(outputs)]

    def batch_size_for(self, rows: int) -> int:
        return self.batch_size or (_LARGE_BATCH if rows >= _MANY_ROWS else _SMALL_BATCH)

    def epochs_for(self, rows: int) -> int | None:
        """Enough steps to converge however few the rows are; None when another rule is to end training."""
        if self.epochs or self.patience or self.target_accuracy:
            return self.epochs
        steps_per_epoch = math.ceil(rows / self.batch_size_for(rows))
        return min(max(math.ceil(_STEPS / steps_per_epoch), _FEWEST_EPOCHS), _MOST_EPOCHS)

    def optimizer_for(self, rows: int) -> Optimizer:
        kind, rate = OPTIMIZERS[self.optimizer or "adamw"], self._rate(self.epochs_for(rows))
        if kind is AdamW and self.hidden is None and self.base is None:
            # The usual network could memorise a small data set, so fewer rows get more decay.
            return AdamW(rate, weight_decay=min(max(_DECAY_ROWS / rows, AdamW.weight_decay), _MOST_DECAY))
        return kind(rate)

    def _rate(self, epochs: int | None) -> LearningRate:
        slope = _SIGMOID_SLOPE if self.activation == "sigmoid" else 1  # a flatter activation needs longer steps
        peak = _OTHER_PEAK_RATES.get(self.optimizer or "adamw", _PEAK_RATE / slope)
        peak *= _FINE_TUNING_SHARE if self.fine_tune else 1
        if epochs is None:
            # With no known end to fall towards, the rate must be low enough to settle at.
            return self.learning_rate or peak / 3
        return CosineDecay(self.learning_rate or peak, warmup=_WARMUP_SHARE * epochs)
