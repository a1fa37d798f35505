"""The layers of a plain feed-forward network."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from ranvier import activations, checks, initializers
from ranvier.activations import ActivationLike
from ranvier.formula import ops
from ranvier.graph import Node, apply, product
from ranvier.initializers import Constant, He, Initializer, Xavier
from ranvier.layers.base import Layer, Mode, Scope, as_layers

MOST_UNITS = 1 << 24  # float32 counts exactly up to here, and class numbers are compared as floats


class Affine(Layer):
    """Some product with a weight, then a bias and an activation. Its dataclasses declare these fields."""

    activation: ActivationLike
    bias: bool
    init: str | Initializer | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "activation", activations.resolve(self.activation))
        if self.init is not None:
            initializers.resolve(self.init)
        for name, factor in self._factors.items():
            checks.non_negative(name, factor)

    @property
    def _factors(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rate_factor", "penalty_factor", "l1_factor")}

    def before(self, following: Layer | None) -> Layer:
        activation = self.activation
        if activation == "linear" and isinstance(following, Activation):
            activation = following.activation
        init = self.init or (He() if activations.is_rectifier(activation) else Xavier())
        return replace(self, init=init)  # type: ignore[type-var]

    @abstractmethod
    def _multiply(self, scope: Scope, x: Node, init: Initializer) -> Node: ...

    def expand(self, scope: Scope, x: Node) -> Node:
        x = self._multiply(scope, x, initializers.resolve(self.init or Xavier()))
        if self.bias:
            bias = scope.parameter("bias", x.shape[-1:], Constant(0), rate_factor=self._factors["rate_factor"])
            x = apply(lambda total, bias: total + bias, x, bias)
        return activations.activate(self.activation, x)


@dataclass(frozen=True)
class Dense(Affine):
    """activation(x @ weight + bias), where weight has shape (inputs, units). On a sequence, at each step.

    `init` is "normal", "xavier", "he" or an initializer. By default it is He before a ReLU-like activation, and
    Xavier otherwise. `rate_factor` multiplies this layer's learning rate, and `penalty_factor` its L1, L2 and decay.
    `l1_factor` multiplies L1 alone.
    """

    units: int
    activation: ActivationLike = "linear"
    _: KW_ONLY
    bias: bool = True
    init: str | Initializer | None = None
    rate_factor: float = 1.0
    penalty_factor: float = 1.0
    l1_factor: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", checks.whole("units", self.units, most=MOST_UNITS))
        super().__post_init__()

    def _multiply(self, scope: Scope, x: Node, init: Initializer) -> Node:
        if len(x.grid) > 1:
            raise ValueError(
                f"{scope.name} takes a flat row or a sequence, but is given rows of shape {x.shape}. Put Flatten() or "
                "GlobalAvgPool() before it. If that shape is input_shape, it must leave out the number of rows."
            )
        return product(x, scope.parameter("weight", (x.shape[-1], self.units), init, **self._factors))


@dataclass(frozen=True)
class Activation(Layer):
    """An activation on its own: a name, or a formula of one number."""

    activation: ActivationLike

    def __post_init__(self) -> None:
        object.__setattr__(self, "activation", activations.resolve(self.activation))

    def expand(self, scope: Scope, x: Node) -> Node:
        return activations.activate(self.activation, x)


@dataclass(frozen=True)
class Dropout(Layer):
    """In training, set each value to 0 with probability `rate`, and divide the others by 1 - rate."""

    rate: float

    def __post_init__(self) -> None:
        checks.fraction("rate", self.rate)

    def expand(self, scope: Scope, x: Node) -> Node:
        if scope.mode is not Mode.TRAIN or not self.rate:
            return x
        noise, rate = scope.random(x.shape), scope.setting("rate", self.rate)
        return apply(lambda x, noise, rate: ops.where(noise < rate, 0, x / (1 - rate)), x, noise, rate)


@dataclass(frozen=True)
class Residual(Layer):
    """x + layers(x) or, where the layers change the shape of x, shortcut(x) + layers(x)."""

    layers: Sequence[Layer]
    shortcut: Sequence[Layer] = ()

    def __post_init__(self) -> None:
        for name in ("layers", "shortcut"):
            given = getattr(self, name)
            is_unused = name == "shortcut" and not given
            object.__setattr__(
                self, name, () if is_unused else as_layers([given] if isinstance(given, Layer) else given)
            )

    def expand(self, scope: Scope, x: Node) -> Node:
        change, x = scope.chain(self.layers, x), scope.chain(self.shortcut, x)
        if change.shape != x.shape:
            remedy = (
                "Keep the shape, as padding='same' does, or add a shortcut that makes the same one"
                if x.grid
                else f"End it with Dense({x.shape[-1]})"
            )
            raise ValueError(
                f"{scope.name} adds its input, of shape {scope.shown(x.shape)}, to its layers' output, "
                f"of shape {scope.shown(change.shape)}. "
                f"{remedy}."
            )
        return apply(lambda x, change: x + change, x, change)
