"""Optimizers. Each is a formula for one weight: from its gradient and slots to a direction and new slots."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from ranvier import checks, schedules
from ranvier.formula import Formula, FormulaError, Number, Scalar, ops, trace
from ranvier.schedules import LearningRate


@dataclass(frozen=True)
class Optimizer(ABC):
    """The base of every optimizer. A step is `weight -= learning_rate * direction`.

    `slots` names the numbers kept for each weight, which start at 0. `direction(gradient, *slots)` returns the
    direction, then the new slots. It is also given `step` (1 at first) and `weight` if it has keyword-only
    arguments of those names.

    `clip_value` bounds each element of the gradient. `clip_norm` then bounds the norm of all of them together.
    """

    learning_rate: LearningRate = 1e-3
    _: KW_ONLY
    clip_norm: float | None = None
    clip_value: float | None = None

    slots: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:
        direction: ClassVar[Callable[..., Any]]
    else:

        @abstractmethod
        def direction(self, gradient, *slots): ...

    def __post_init__(self) -> None:
        object.__setattr__(self, "learning_rate", schedules.resolve(self.learning_rate))
        for name in ("clip_norm", "clip_value"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))

    @property
    def decoupled_decay(self) -> float:
        """The share of itself that a weight loses for each unit of learning rate, apart from any gradient."""
        return 0.0

    def formula(self) -> Formula:
        """(gradient, weight, step, *slots) -> (direction, *slots)"""
        wanted, name = inspect.signature(self.direction).parameters, type(self).__name__
        if isinstance(self.slots, str) or len(set(self.slots)) != len(self.slots):
            raise TypeError(f"{name}.slots must be a tuple of different names, not {self.slots!r}.")

        def rule(gradient: Scalar, weight: Scalar, step: Scalar, *slots: Scalar) -> Any:
            offered = {"weight": weight, "step": step}
            return self.direction(gradient, *slots, **{key: offered[key] for key in offered if key in wanted})

        formula = trace(rule, 3 + len(self.slots), f"{name}.direction")
        if len(formula.results) != 1 + len(self.slots):
            raise FormulaError(
                f"{name}.direction must return the direction and then each of its {len(self.slots)} slots, "
                f"but it returns {len(formula.results)} numbers."
            )
        return formula


@dataclass(frozen=True)
class SGD(Optimizer):
    """Gradient descent, with optional momentum in its plain or Nesterov form (Sutskever et al., 2013)."""

    learning_rate: LearningRate = 1e-2
    momentum: float = 0.0
    nesterov: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not checks.fraction("momentum", self.momentum) and self.nesterov:
            raise ValueError("nesterov=True needs a momentum above 0, such as momentum=0.9.")

    @property
    def slots(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("velocity",) if self.momentum else ()

    def direction(self, gradient: Scalar, velocity: Number = 0.0) -> tuple[Scalar, ...]:
        if not self.momentum:
            return (gradient,)
        velocity = self.momentum * velocity + gradient
        return gradient + self.momentum * velocity if self.nesterov else velocity, velocity


@dataclass(frozen=True)
class AdaGrad(Optimizer):
    """Scale each step by the root of the sum of all squared gradients (Duchi, Hazan and Singer, 2011)."""

    learning_rate: LearningRate = 1e-2
    epsilon: float = 1e-10
    slots = ("sum_square",)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("epsilon", self.epsilon)

    def direction(self, gradient: Scalar, sum_square: Scalar) -> tuple[Scalar, ...]:
        sum_square = sum_square + gradient**2
        return gradient / (ops.sqrt(sum_square) + self.epsilon), sum_square


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Scale each step by a running root mean square of the gradient (Tieleman and Hinton, 2012)."""

    decay: float = 0.9
    epsilon: float = 1e-8
    slots: ClassVar[tuple[str, ...]] = ("mean_square",)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.fraction("decay", self.decay)
        checks.positive("epsilon", self.epsilon)

    def direction(self, gradient: Scalar, mean_square: Scalar) -> tuple[Scalar, ...]:
        mean_square = ops.blend(mean_square, gradient**2, self.decay)
        return gradient / (ops.sqrt(mean_square) + self.epsilon), mean_square


@dataclass(frozen=True)
class AdaDelta(Optimizer):
    """Scale each step by the ratio of recent steps to recent gradients (Zeiler, 2012)."""

    learning_rate: LearningRate = 1.0
    decay: float = 0.9
    epsilon: float = 1e-6
    slots = ("mean_square", "mean_square_step")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.fraction("decay", self.decay)
        checks.positive("epsilon", self.epsilon)

    def direction(self, gradient: Scalar, mean_square: Scalar, mean_square_step: Scalar) -> tuple[Scalar, ...]:
        mean_square = ops.blend(mean_square, gradient**2, self.decay)
        direction = gradient * ops.sqrt((mean_square_step + self.epsilon) / (mean_square + self.epsilon))
        return direction, mean_square, ops.blend(mean_square_step, direction**2, self.decay)


@dataclass(frozen=True)
class Adam(Optimizer):
    """Running means of the gradient and of its square, corrected for starting at 0 (Kingma and Ba, 2015)."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    slots = ("mean", "mean_square")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.fraction("beta1", self.beta1)
        checks.fraction("beta2", self.beta2)
        checks.positive("epsilon", self.epsilon)

    def direction(self, gradient: Scalar, mean: Scalar, mean_square: Scalar, *, step: Scalar) -> tuple[Scalar, ...]:
        mean = ops.blend(mean, gradient, self.beta1)
        mean_square = ops.blend(mean_square, gradient**2, self.beta2)
        # The paper's m / c1 / (sqrt(v / c2) + epsilon), with all that is the same for every weight kept together.
        root = ops.sqrt(1 - self.beta2**step)
        direction = root / (1 - self.beta1**step) * mean / (ops.sqrt(mean_square) + self.epsilon * root)
        return direction, mean, mean_square


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019). Biases and normalisation layers do not decay."""

    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.non_negative("weight_decay", self.weight_decay)

    @property
    def decoupled_decay(self) -> float:
        return self.weight_decay


@dataclass(frozen=True, kw_only=True)
class CustomOptimizer(Optimizer):
    """A user's optimizer as a model file holds it: the formula without its class."""

    name: str
    slot_names: tuple[str, ...]
    traced: Formula
    weight_decay: float = 0.0

    @property
    def slots(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.slot_names

    @property
    def decoupled_decay(self) -> float:
        return self.weight_decay

    def direction(self, gradient: Scalar, *slots: Scalar, weight: Scalar, step: Scalar) -> Any:
        return self.traced(gradient, weight, step, *slots)


OPTIMIZERS: dict[str, type[Optimizer]] = {
    kind.__name__.lower(): kind for kind in (SGD, AdaGrad, AdaDelta, RMSProp, Adam, AdamW)
}


def name_of(optimizer: Optimizer) -> str:
    """Its class's name, which a user's optimizer keeps through a model file."""
    return optimizer.name if isinstance(optimizer, CustomOptimizer) else type(optimizer).__name__


def resolve(optimizer: str | Optimizer) -> Optimizer:
    checks.not_a_class("optimizer", optimizer)
    return optimizer if isinstance(optimizer, Optimizer) else checks.named("optimizer", optimizer, OPTIMIZERS)()
