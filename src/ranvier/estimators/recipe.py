"""The network and the course of training for a table, wherever the user has not chosen them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

from ranvier import checks, optimizers
from ranvier.activations import ActivationLike
from ranvier.initializers import Normal
from ranvier.layers import Columns, Dense, Dropout, FocusedDense, Layer, Trend
from ranvier.network import Network
from ranvier.optimizers import AdamW, Optimizer
from ranvier.schedules import CosineDecay, Schedule


class _Usual(NamedTuple):
    epochs: int
    dropout: float
    input_dropout: float  # with many features and few rows; less otherwise
    l1: float  # for each feature, at one row: it grows with the features and falls with the root of the rows


# Dropping inputs adds noise that a regression cannot afford.
_FOR_CLASSES = _Usual(epochs=32, dropout=0.08, input_dropout=0.25, l1=1e-4)
_FOR_AMOUNTS = _Usual(epochs=48, dropout=0.03, input_dropout=0.0, l1=3e-5)
_MANY_FEATURES, _MOST_PENALISED_FEATURES = 40, 100
_FEWEST_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 500, 4, 128
_VERY_FEW_ROWS, _FEW_ROWS, _MANY_ROWS = 500, 5000, 20_000
_PEAK_RATE, _OTHER_PEAK_RATES = 6e-3, {"sgd": 0.05, "adagrad": 0.05, "adadelta": 1.0}
MOST_MEMBERS, _MOST_BINS, _FEWEST_FOLDS = 64, 256, 5
_ROWS_IN_A_BLENDS_FOLD = 200
OF_A_MEMBER = ("hidden", "activation", "dropout", "optimizer", "l1", "l2", "bins", "epochs", "batch_size")
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "dropout": checks.fraction,
    "bins": partial(checks.whole, least=0, most=_MOST_BINS),
    "epochs": checks.whole,
    "batch_size": checks.whole,
    "time_limit": checks.positive,
}


@dataclass(frozen=True)
class Recipe:
    """An estimator's choices. None leaves one to be made from the data."""

    classifies: bool
    hidden: Any
    activation: ActivationLike
    dropout: float | None
    optimizer: str | Optimizer | None
    l1: float | None
    l2: float | None
    bins: int | None
    epochs: int | None
    batch_size: int | None
    ensemble: int | Sequence[Mapping[str, Any]]
    time_limit: float | None

    def __post_init__(self) -> None:
        is_listed = isinstance(self.ensemble, list | tuple)
        checks.whole("ensemble", len(self.members) if is_listed else self.ensemble, most=MOST_MEMBERS)
        for name, check in _CHECKS.items():
            if getattr(self, name) is not None:
                check(name, getattr(self, name))

    @property
    def members(self) -> list[Recipe]:
        """A recipe for each network."""
        if not isinstance(self.ensemble, Sequence):
            return [self] * self.ensemble
        for own in self.ensemble:
            if not isinstance(own, Mapping):
                raise TypeError(f"ensemble must be a number, or a dict of arguments for each member, not {own!r}.")
            for name in own:
                checks.one_of("argument of a member", name, OF_A_MEMBER)
        return [replace(self, ensemble=1, **own) for own in self.ensemble]

    @property
    def averages_weights(self) -> bool:
        """A blend of classifiers gains more from how its members' best epochs differ than from steadying each."""
        return len(self.members) > 1 and not (self.classifies and isinstance(self.ensemble, Sequence))

    @property
    def is_plain(self) -> bool:
        return self.bins == 0

    @property
    def _usual(self) -> _Usual:
        usual = _FOR_CLASSES if self.classifies else _FOR_AMOUNTS
        return _Usual(usual.epochs, 0, 0, 0) if self.is_plain else usual

    def folds_for(self, rows: int) -> int:
        """A blend's members share folds, rather than choose their epochs by a handful of rows."""
        most = rows // _ROWS_IN_A_BLENDS_FOLD if isinstance(self.ensemble, Sequence) else MOST_MEMBERS
        return max(min(len(self.members), most), _FEWEST_FOLDS)

    def batch_size_for(self, rows: int) -> int:
        return self.batch_size or (256 if rows >= 50_000 else 128 if rows >= 3000 else 64 if rows >= 1000 else 32)

    def epochs_for(self, rows: int) -> int:
        usual = math.ceil(self._usual.epochs * min(math.sqrt(_MANY_ROWS / rows), 1))
        enough = min(_FEWEST_STEPS // math.ceil(rows / self.batch_size_for(rows)), _MOST_EPOCHS)
        return self.epochs or max(usual, enough, _FEWEST_EPOCHS)

    def _usual_hidden(self, rows: int, outputs: int) -> tuple[int, ...]:
        """A yes or no tells so little that, until rows are many, a second layer mostly fits noise."""
        if self.classifies and outputs == 2 and rows < _MANY_ROWS:
            return (192,)
        return (64, 64) if rows < _VERY_FEW_ROWS else (128, 128)

    def layers(self, columns: Columns, shape: tuple[int, int], outputs: int) -> list[Layer]:
        """For a table of this shape."""
        hidden = self._usual_hidden(shape[0], outputs) if self.hidden is None else self.hidden
        dropout = self._usual.dropout if self.dropout is None else self.dropout
        need = math.sqrt(min(shape[1] / _MANY_FEATURES, 1) * min(_FEW_ROWS / shape[0], 1))
        layers: list[Layer] = [columns, *_dropout(0 if self.dropout == 0 else self._usual.input_dropout * need)]
        later_l1 = 0 if self.l1 is None else 1  # the usual penalty is there to choose among the inputs
        for number, each in enumerate(sizes_and_layers(hidden)):
            if isinstance(each, Layer):
                layers.append(each)
            else:
                layer = Dense(each, self.activation, l1_factor=later_l1 if number else 1)
                if not number and not self.is_plain:
                    # Twice He's deviation, since a bin's input varies far less than a standardised number.
                    layer = FocusedDense(each, self.activation, init=Normal(math.sqrt(8 / columns.width)))
                layers += [layer, *_dropout(dropout)]
        return [*layers, Dense(outputs, init=Normal(0.01), l1_factor=later_l1)]

    def network(self, layers: Sequence[Layer], shape: tuple[int, int], epochs: int | None, seed: int) -> Network:
        """With no number of epochs to fall over, the learning rate is constant."""
        rows, features = shape
        l1 = self._usual.l1 * min(features, _MOST_PENALISED_FEATURES) / math.sqrt(rows)
        if isinstance(layers[0], Trend):
            l1 *= layers[0].spread ** 2  # as the loss is
        l1 = l1 if self.l1 is None else self.l1
        loss = "cross_entropy" if self.classifies else "mse"
        return Network(layers, features, loss, self._optimizer(epochs), l1=l1, l2=self.l2 or 0, seed=seed)

    def _optimizer(self, epochs: int | None) -> Optimizer:
        chosen = self.optimizer
        given = usual_optimizer(chosen) if chosen is None or isinstance(chosen, str) else optimizers.resolve(chosen)
        if not isinstance(schedule := given.learning_rate, Schedule) or schedule.epochs is not None:
            return given
        if isinstance(schedule, CosineDecay) and epochs is None:
            return replace(given, learning_rate=schedule.peak / 3)
        if isinstance(schedule, CosineDecay):
            schedule = replace(schedule, warmup=min(schedule.warmup, (epochs or 0) / 4))
        elif epochs is None and schedule.formula().reads(1):
            raise ValueError(f"For partial_fit, give {type(schedule).__name__} its horizon, as in epochs=100.")
        return replace(given, learning_rate=replace(schedule, epochs=epochs))


def sizes_and_layers(hidden: Any) -> Iterator[int | Layer]:
    """What was given as `hidden`, checked one at a time."""
    hidden = [hidden] if isinstance(hidden, Integral) else hidden
    if isinstance(hidden, str) or not hasattr(hidden, "__iter__"):
        raise TypeError(f"hidden must be sizes such as (64, 32), or a list of layers, not {hidden!r}.")
    for each in hidden:
        checks.not_a_class("A layer in hidden", each)
        yield each if isinstance(each, Layer) else checks.whole("Each size in hidden", each)


def usual_optimizer(name: str | None, peak: float | None = None) -> Optimizer:
    """With the settings that suit tables."""
    name = checks.one_of("optimizer", name or "adamw", optimizers.OPTIMIZERS)
    rate = CosineDecay(peak or _OTHER_PEAK_RATES.get(name, _PEAK_RATE), warmup=2)
    return AdamW(rate, beta2=0.95, weight_decay=0.05) if name == "adamw" else optimizers.OPTIMIZERS[name](rate)


def _dropout(rate: float) -> list[Layer]:
    return [Dropout(rate)] if rate else []
