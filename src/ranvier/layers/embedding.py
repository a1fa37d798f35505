"""Learned vectors for ids."""

from dataclasses import KW_ONLY, dataclass

from ranvier import checks, initializers
from ranvier.graph import Node, lookup
from ranvier.initializers import Initializer, Normal
from ranvier.layers.base import Layer, Scope
from ranvier.layers.core import MOST_UNITS

_USUAL = Normal(1.0)


@dataclass(frozen=True)
class Embedding(Layer):
    """weight[id] for ids from 0 to `entries` - 1. Where a row or a step has several ids, the sum of theirs.

    A step of training leaves alone each weight whose gradient is 0, with its moments, so it costs only the ids used.
    """

    entries: int
    width: int
    _: KW_ONLY
    init: str | Initializer = _USUAL
    rate_factor: float = 1.0
    penalty_factor: float = 1.0

    def __post_init__(self) -> None:
        for name in ("entries", "width"):
            object.__setattr__(self, name, checks.whole(name, getattr(self, name), most=MOST_UNITS))
        initializers.resolve(self.init)
        checks.non_negative("rate_factor", self.rate_factor)
        checks.non_negative("penalty_factor", self.penalty_factor)

    def expand(self, scope: Scope, x: Node) -> Node:
        weight = scope.parameter(
            "weight",
            (self.entries, self.width),
            initializers.resolve(self.init),
            rate_factor=self.rate_factor,
            penalty_factor=self.penalty_factor,
            l1_factor=1.0,
            sparse=True,
        )
        if x is not scope.input:
            raise ValueError(f"{scope.name} takes ids as they are given, so it must be the first layer.")
        scope.most_id = self.entries - 1 if scope.most_id is None else min(scope.most_id, self.entries - 1)
        return scope.entrance(x, lookup(x, weight))
