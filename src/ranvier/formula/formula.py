"""A traced function as plain data, which can be compared, stored, replayed and differentiated."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.formula.rules import DEFINITIONS, DERIVATIVES
from ranvier.formula.scalar import MEANINGS, Number, Scalar, argument, call, lift

T = TypeVar("T")
Step = tuple[Any, ...]


class FormulaError(TypeError):
    """A function cannot be traced."""


@dataclass(frozen=True)
class Formula:
    """Straight-line code. A step is ("argument", position), ("constant", value) or (operation, *earlier steps)."""

    arity: int
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    @staticmethod
    def of(results: Sequence[Scalar], keys: Sequence[Hashable] = ()) -> tuple[Formula, list[Any]]:
        """Flatten expressions, sharing equal parts. Also gives each argument's key: `keys`, then any others met."""
        positions = {key: position for position, key in enumerate(keys)}
        steps: dict[Step, int] = {}
        seen: dict[Scalar, int] = {}

        def visit(scalar: Scalar) -> int:
            if scalar not in seen:
                if scalar.operation == "argument":
                    details: Step = (positions.setdefault(scalar.value, len(positions)),)
                else:
                    details = (scalar.value,) if scalar.operation == "constant" else tuple(map(visit, scalar.operands))
                seen[scalar] = steps.setdefault((scalar.operation, *details), len(steps))
            return seen[scalar]

        indices = tuple(map(visit, results))
        return Formula(len(positions), tuple(steps), indices), list(positions)

    def run(self, arguments: Sequence[T], constant: Callable[[float], T], apply: Callable[..., T]) -> list[T]:
        """The results, in whatever kind of value `constant(number)` and `apply(operation, *values)` give."""
        values: list[T] = []
        for operation, *details in self.steps:
            if operation == "argument":
                values.append(arguments[details[0]])
            elif operation == "constant":
                values.append(constant(details[0]))
            else:
                values.append(apply(operation, *(values[index] for index in details)))
        return [values[index] for index in self.results]

    def __call__(self, *arguments: Number) -> Any:
        """Replay within another formula: one Scalar, or a tuple where there are several results."""
        results = self.run([lift(value) for value in arguments], lift, call)
        return results[0] if len(results) == 1 else tuple(results)

    def emit(
        self, arguments: Sequence[T], constant: Callable[[float], T], operations: Mapping[str, Callable[..., T]]
    ) -> list[T]:
        """Run with a back end's implementations of the operations in `MEANINGS`, and of any in `DEFINITIONS`."""
        expanded = _expanded(self, frozenset(DEFINITIONS.keys() & operations.keys()))
        return expanded.run(arguments, constant, lambda operation, *values: operations[operation](*values))

    def evaluate(self, *arguments: ArrayLike) -> NDArray[np.float64]:
        """The first result, computed by NumPy in double precision."""
        with np.errstate(all="ignore"):
            result = self.emit([np.asarray(value, np.float64) for value in arguments], np.asarray, MEANINGS)[0]
        return np.asarray(result, np.float64)

    def derivative(self, position: int) -> Formula | None:
        """(*arguments, result, d) -> d times the first result's derivative in one argument; None where that is zero."""
        return _derivative(self, position)

    def operations(self) -> list[str]:
        """What a back end will be asked to do."""
        return [operation for operation, *_ in _expanded(self).steps if operation in MEANINGS]

    def reads(self, position: int) -> bool:
        return ("argument", position) in self.steps

    def never_falls(self, position: int) -> bool:
        """Whether its form alone shows that the first result never falls as one argument rises."""
        trends = [_Trend.RISING if index == position else _Trend.LEVEL for index in range(self.arity)]
        return (
            self.run(trends, lambda value: _Trend.POSITIVE if value > 0 else _Trend.LEVEL, _trend)[0] is _Trend.RISING
        )

    def check(self) -> None:
        """Refuse steps that no trace could have produced. For formulas read from a file."""
        for index, (operation, *details) in enumerate(self.steps):
            if operation == "constant":
                valid = len(details) == 1 and isinstance(details[0], float)
            elif operation == "argument":
                valid = len(details) == 1 and _are_indices(details, self.arity)
            else:
                valid = len(details) == len(DERIVATIVES.get(operation, ())) > 0 and _are_indices(details, index)
            if not valid:
                raise ValueError(f"step {index} of a formula is not valid: {operation} {details}")
        if not self.results or not _are_indices(self.results, len(self.steps)):
            raise ValueError(f"a formula's results are not valid: {self.results}")


class _Trend(IntEnum):
    POSITIVE = auto()  # a constant above zero
    LEVEL = auto()
    RISING = auto()
    UNKNOWN = auto()


def _trend(operation: str, *operands: _Trend) -> _Trend:
    worst = max(*operands, _Trend.LEVEL)
    keeps_order = (
        operation in ("add", "maximum", "minimum", "tanh", "sigmoid", "softplus")
        or (operation == "subtract" and operands[1] <= _Trend.LEVEL)
        or (operation == "multiply" and _Trend.POSITIVE in operands)
    )
    return worst if keeps_order or worst is _Trend.LEVEL else _Trend.UNKNOWN


def _are_indices(values: Sequence[object], limit: int) -> bool:
    return all(isinstance(value, int) and 0 <= value < limit for value in values)


def trace(function: Callable[..., Any], arity: int, what: str = "the function") -> Formula:
    """Record what `function` does to `arity` numbers. `what` names it in an error."""
    try:
        returned = function(*map(argument, range(arity)))
        results = [lift(value) for value in (returned if isinstance(returned, tuple | list) else [returned])]
    except (TypeError, AttributeError) as error:
        raise FormulaError(
            f"Cannot trace {what}: {error}. A formula uses arithmetic and ranvier.ops, not NumPy or math."
        ) from error
    return Formula.of(results, range(arity))[0]


@lru_cache(maxsize=256)
def _expanded(formula: Formula, whole: frozenset[str] = frozenset()) -> Formula:
    def expand(operation: str, *operands: Scalar) -> Scalar:
        is_defined = operation in DEFINITIONS and operation not in whole
        return DEFINITIONS[operation](*operands) if is_defined else call(operation, *operands)

    return trace(lambda *arguments: formula.run(arguments, lift, expand), formula.arity)


@lru_cache(maxsize=256)
def _derivative(formula: Formula, position: int) -> Formula | None:
    """Forward mode. Unlike reverse mode, it never multiplies the unused branch of a `where` by zero, which is NaN
    when that branch overflows."""
    *arguments, result, seed = map(argument, range(formula.arity + 2))
    values: list[Scalar] = []
    changes: list[Scalar | None] = []
    for index, (operation, *details) in enumerate(formula.steps):
        if operation == "argument":
            values.append(arguments[details[0]])
            changes.append(seed if details[0] == position else None)
        elif operation == "constant":
            values.append(lift(details[0]))
            changes.append(None)
        else:
            operands = [values[step] for step in details]
            values.append(result if index == formula.results[0] else call(operation, *operands))
            terms = [
                rule(changes[step], values[index], *operands)
                for rule, step in zip(DERIVATIVES[operation], details, strict=True)
                if rule and changes[step] is not None
            ]
            changes.append(sum(terms[1:], terms[0]) if terms else None)
    change = changes[formula.results[0]]
    return None if change is None else Formula.of([change], range(formula.arity + 2))[0]
