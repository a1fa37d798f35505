"""Learning rates that change as training goes on. Each is a formula of the epochs done, which grow with every step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from ranvier import checks
from ranvier.formula import Formula, FormulaError, Number, Scalar, ops, trace


@dataclass(frozen=True)
class Schedule(ABC):
    """`epochs` fixes the horizon. Without it, the horizon is the `epochs` of the `fit` that starts the schedule."""

    epochs: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.epochs is not None:
            checks.positive("epochs", self.epochs)

    @abstractmethod
    def rate(self, epoch: Scalar, horizon: Scalar) -> Number: ...

    def formula(self) -> Formula:
        return trace(self.rate, 2, f"the schedule {type(self).__name__}")


@dataclass(frozen=True)
class ExponentialDecay(Schedule):
    """initial * factor ** epoch"""

    initial: float
    factor: float = 0.95

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("initial", self.initial)
        checks.positive("factor", self.factor)

    def rate(self, epoch: Scalar, horizon: Scalar) -> Number:
        return self.initial * self.factor**epoch


@dataclass(frozen=True)
class StepDecay(ExponentialDecay):
    """Multiply by `factor` after each `every` epochs."""

    factor: float = 0.1
    every: float = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("every", self.every)

    def rate(self, epoch: Scalar, horizon: Scalar) -> Number:
        return super().rate(ops.floor(epoch / self.every), horizon)


@dataclass(frozen=True)
class LinearDecay(Schedule):
    """Rise from 0 to `peak` over `warmup` epochs, then fall in a straight line to `final` at the horizon."""

    peak: float
    warmup: float = 0
    final: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("peak", self.peak)
        checks.non_negative("warmup", self.warmup)
        checks.non_negative("final", self.final)

    def height(self, progress: Scalar) -> Scalar:
        return 1 - progress

    def rate(self, epoch: Scalar, horizon: Scalar) -> Number:
        progress = ops.where(epoch < horizon, (epoch - self.warmup) / (horizon - self.warmup), 1)
        falling = self.final + (self.peak - self.final) * self.height(progress)
        return ops.where(epoch < self.warmup, self.peak * epoch / self.warmup, falling)


@dataclass(frozen=True)
class CosineDecay(LinearDecay):
    """Rise from 0 to `peak` over `warmup` epochs, then fall along half a cosine to `final` at the horizon."""

    def height(self, progress: Scalar) -> Scalar:
        return 0.5 + 0.5 * ops.cos(math.pi * progress)


@dataclass(frozen=True)
class OneCycle(Schedule):
    """Rise from peak / 25 for the first `rise` of the horizon, then fall to almost 0, both along half a cosine."""

    peak: float
    rise: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("peak", self.peak)
        checks.fraction("rise", self.rise)

    def rate(self, epoch: Scalar, horizon: Scalar) -> Number:
        top, first = self.rise * horizon, self.peak / 25
        rising = CosineDecay(first, final=self.peak).rate(epoch, top)
        return ops.where(
            epoch < top, rising, CosineDecay(self.peak, final=first / 1e4).rate(epoch - top, horizon - top)
        )


@dataclass(frozen=True)
class CustomSchedule(Schedule):
    """The user's formula of (epoch, horizon)."""

    traced: Formula

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.traced.arity, len(self.traced.results)) != (2, 1):
            raise FormulaError("A schedule must take (epoch, horizon) and return one number.")

    def rate(self, epoch: Scalar, horizon: Scalar) -> Number:
        return self.traced(epoch, horizon)  # type: ignore[no-any-return]


LearningRate = float | Schedule | Callable[[Scalar, Scalar], Number]


def resolve(learning_rate: LearningRate) -> float | Schedule:
    if isinstance(learning_rate, Schedule):
        return learning_rate
    if callable(learning_rate):
        return CustomSchedule(trace(learning_rate, 2, "the learning rate, a function of (epoch, horizon)"))
    return checks.non_negative("learning_rate", learning_rate)
