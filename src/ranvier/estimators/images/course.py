"""One network's training: its rows, its length and its optimizer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier import checks, optimizers
from ranvier.data.rows import Indices
from ranvier.estimators.fitting import Training, fit_until
from ranvier.layers import BatchNorm
from ranvier.network import Network
from ranvier.network.history import StopReason
from ranvier.optimizers import AdamW, Optimizer
from ranvier.schedules import LinearDecay

_PEAK_RATE, _OTHER_PEAK_RATES = 5e-3, {"sgd": 0.2, "adagrad": 0.05, "adadelta": 1.0, "rmsprop": 2e-3}
_WARMUP_SHARE = 0.1
_FORGOTTEN = 1e-4


class Sample(NamedTuple):
    x: NDArray[Any]  # pixels, or a base's features
    y: Indices
    weights: NDArray[np.float64]

    def take(self, rows: Indices) -> Sample:
        return self if len(rows) == len(self.y) else Sample(self.x[rows], self.y[rows], self.weights[rows])


class Trained(NamedTuple):
    network: Network
    training: Training

    def cut_short(self, error: TimeoutError | KeyboardInterrupt) -> Trained:
        """What there is to keep when a later stage cannot be done."""
        stopped: StopReason = "time_limit" if isinstance(error, TimeoutError) else "interrupt"
        return Trained(self.network, self.training._replace(stopped=stopped))


class Usual(NamedTuple):
    """What suits a network and its rows, where the user has not chosen."""

    epochs: int
    batch_size: int
    rate_share: float  # of the learning rate for learning from scratch


@dataclass(frozen=True)
class Course:
    """The user's choices."""

    epochs: int | None
    batch_size: int | None
    optimizer: str | Optimizer | None
    seed: int
    threads: int
    deadline: float  # by `monotonic`
    progress: bool
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size"):
            if getattr(self, name) is not None:
                checks.whole(name, getattr(self, name))
        if self.optimizer is not None:
            optimizers.resolve(self.optimizer)

    def as_usual(self) -> Course:
        """For a fit on the way to the one that the user's choices are about."""
        return replace(self, epochs=None, batch_size=None, optimizer=None, progress=False)

    def within(self, share: float) -> Course:
        """With this share of the time that is left."""
        now = monotonic()
        return replace(self, deadline=now + share * (self.deadline - now))

    def train(self, network: Network, sample: Sample, validation: Sample | None, usual: Usual) -> Trained:
        epochs, rows = self.epochs or usual.epochs, len(sample.y)
        size = min(self.batch_size or _even_batches(rows, usual.batch_size), rows)
        if (optimizer := self._optimizer(usual.rate_share, epochs)) != network.optimizer:
            network.optimizer = optimizer
        history = fit_until(
            self.deadline,
            network,
            sample.x,
            sample.y,
            epochs=epochs,
            batch_size=size,
            sample_weight=sample.weights,
            validation=validation,
            threads=self.threads,
            device=self.device,
            progress=self.progress,
        )
        if history.best_epoch is None:  # or else they are the statistics that scored best
            _forget_first_statistics(network, history.step)
        return Trained(network, Training(int(epochs), int(size), history.stopped, None))

    def _optimizer(self, share: float, epochs: int) -> Optimizer:
        if isinstance(self.optimizer, Optimizer):
            return self.optimizer
        return usual_optimizer(self.optimizer, warmup=_WARMUP_SHARE * epochs, share=share)


def usual_optimizer(name: str | None, peak: float | None = None, *, warmup: float = 0.5, share: float = 1) -> Optimizer:
    """With the settings that suit pictures. The usual peak rate is `share` of that for learning from scratch."""
    name = checks.one_of("optimizer", name or "adamw", optimizers.OPTIMIZERS)
    rate = LinearDecay(peak or share * _OTHER_PEAK_RATES.get(name, _PEAK_RATE), warmup)
    return AdamW(rate, beta2=0.99, weight_decay=0.25) if name == "adamw" else optimizers.OPTIMIZERS[name](rate)


def _even_batches(rows: int, most: int) -> int:
    """A last batch of a few rows would disturb BatchNorm's running statistics just before they are used."""
    return next(size for size in range(most, 0, -1) if not 0 < rows % size < size / 2 or rows < size)


def _forget_first_statistics(network: Network, steps: int) -> None:
    """After few steps, BatchNorm's running mean and variance are still partly the 0 and 1 that they began as."""
    shares = {
        name: layer.decay**steps
        for name, layer in network.layers.items()
        if isinstance(layer, BatchNorm) and name not in network.frozen and layer.decay**steps > _FORGOTTEN
    }
    if shares:
        weights = network.weights
        for name, share in shares.items():
            weights[f"{name}.mean"] /= 1 - share
            weights[f"{name}.variance"] = (weights[f"{name}.variance"] - share).clip(0) / (1 - share)
        network.set_weights(weights)
