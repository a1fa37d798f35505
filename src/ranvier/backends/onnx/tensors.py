"""ONNX operations as expressions, which read like NumPy's. They are named and ordered only when they are encoded."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

INPUT, CONSTANT, RESULT = "input", "constant", "result"  # kinds of tensor that no operator makes
TEXT = np.dtype(object)
_END = 2**62


def _operator(kind: str, dtype: DTypeLike | None = None, swapped: bool = False) -> Callable[[Tensor, Like], Tensor]:
    def operate(self: Tensor, other: Like) -> Tensor:
        pair = self, as_tensor(other, self.dtype)
        return op(kind, *(pair[::-1] if swapped else pair), dtype=dtype)

    return operate


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """A number or an array beside one takes its type. As in ONNX, `/` between integers drops the fraction."""

    kind: str
    dtype: np.dtype[Any]
    operands: tuple[Tensor, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    results: int = 1

    __array_ufunc__ = None  # makes `array * tensor` defer to us
    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swapped=True)
    __matmul__ = _operator("MatMul")
    __lt__, __le__ = _operator("Less", bool), _operator("LessOrEqual", bool)
    __gt__, __ge__ = _operator("Greater", bool), _operator("GreaterOrEqual", bool)
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("BitwiseXor")
    equals = _operator("Equal", bool)

    def __invert__(self) -> Tensor:
        return op("Not", self)

    def __abs__(self) -> Tensor:
        return op("Abs", self)

    def __mod__(self, divisor: float) -> Tensor:
        """As in Python, for a divisor above 0."""
        if self.dtype.kind != "f":
            return op("Mod", self, as_tensor(divisor, self.dtype))
        rest = op("Mod", self, as_tensor(divisor, self.dtype), fmod=1)
        return where(rest < 0, rest + divisor, rest)

    def __floordiv__(self, divisor: float) -> Tensor:
        return (self - self % divisor) / divisor

    def astype(self, dtype: DTypeLike) -> Tensor:
        return self if self.dtype == dtype else op("Cast", self, dtype=dtype, to=np.dtype(dtype))

    def is_nan(self) -> Tensor:
        return op("IsNaN", self.astype(np.float32), dtype=bool)

    def at_least(self, low: Like) -> Tensor:
        """NaN comes through, which Max, Min and Clip do not promise."""
        return where(self < low, low, self)

    def at_most(self, high: Like) -> Tensor:
        return where(self > high, high, self)

    def clip(self, low: Like, high: Like) -> Tensor:
        return self.at_least(low).at_most(high)

    def size(self, axis: int) -> Tensor:
        """Of shape (1,)."""
        return op("Shape", self, dtype=np.int64, start=axis, end=axis + 1)

    def reshape(self, *sizes: Like) -> Tensor:
        return op("Reshape", self, _integers(sizes), allowzero=1)

    def expand(self, *sizes: Like) -> Tensor:
        return op("Expand", self, _integers(sizes))

    def transpose(self, *axes: int) -> Tensor:
        return op("Transpose", self, perm=axes)

    def unsqueeze(self, *axes: int) -> Tensor:
        return op("Unsqueeze", self, _integers(axes)) if axes else self

    def squeeze(self, axis: int) -> Tensor:
        return op("Squeeze", self, _integers([axis]))

    def slice(self, axis: int, start: Like, end: Like = _END) -> Tensor:
        return op("Slice", self, _integers([start]), _integers([end]), _integers([axis]))

    def pad(self, axis: int, before: Like, after: Like, value: float = 0) -> Tensor:
        return op("Pad", self, _integers([before, after]), constant(value, self.dtype), _integers([axis]))

    def take(self, indices: Like, axis: int = 0) -> Tensor:
        return op("Gather", self, as_tensor(indices, np.int64), axis=axis)

    def sum(self, *axes: int, keep: bool = False) -> Tensor:
        return op("ReduceSum", self, _integers(axes), keepdims=int(keep))

    def max(self, *axes: int, keep: bool = False) -> Tensor:
        return op("ReduceMax", self, _integers(axes), keepdims=int(keep))

    def argmax(self, axis: int, keep: bool = False) -> Tensor:
        return op("ArgMax", self, dtype=np.int64, axis=axis, keepdims=int(keep))

    def cumsum(self, axis: int = 0) -> Tensor:
        return op("CumSum", self.astype(np.int64), constant(axis, np.int64))

    def nonzero(self) -> Tensor:
        """The places in a vector."""
        return op("NonZero", self, dtype=np.int64).squeeze(0)


Like: TypeAlias = Tensor | ArrayLike


class Body(NamedTuple):
    """A graph within an operator. It reads nothing from outside."""

    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


def op(kind: str, *operands: Tensor, dtype: DTypeLike | None = None, **attributes: Any) -> Tensor:
    """By default, of its first operand's type."""
    return Tensor(kind, operands[0].dtype if dtype is None else np.dtype(dtype), operands, attributes)


def placeholder(dtype: DTypeLike) -> Tensor:
    return Tensor(INPUT, np.dtype(dtype))


def constant(values: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
    array = np.asarray(values, dtype)
    return Tensor(CONSTANT, array.dtype, attributes={"value": array})


def as_tensor(values: Like, dtype: DTypeLike) -> Tensor:
    return values if isinstance(values, Tensor) else constant(values, dtype)


def _integers(parts: Sequence[Like]) -> Tensor:
    """A vector, of numbers and of tensors that hold one each."""
    if not any(isinstance(part, Tensor) for part in parts):
        return constant(np.array(parts, np.int64))
    return concat([part if isinstance(part, Tensor) else constant(np.array([part], np.int64)) for part in parts], 0)


def concat(parts: Sequence[Tensor], axis: int) -> Tensor:
    return parts[0] if len(parts) == 1 else op("Concat", *parts, axis=axis)


def stack(parts: Sequence[Tensor], axis: int) -> Tensor:
    return concat([part.unsqueeze(axis) for part in parts], axis)


def where(condition: Tensor, yes: Like, no: Like) -> Tensor:
    """Float32 if neither choice is a tensor."""
    dtype = next((each.dtype for each in (yes, no) if isinstance(each, Tensor)), np.dtype(np.float32))
    return op("Where", condition, as_tensor(yes, dtype), as_tensor(no, dtype), dtype=dtype)


def zeros(dtype: DTypeLike, *sizes: Like) -> Tensor:
    return constant(0, dtype).expand(*sizes)


def arange(count: Tensor) -> Tensor:
    """`count` has the shape (1,)."""
    return op("Range", constant(0, np.int64), count.squeeze(0), constant(1, np.int64))


def mapped(keys: Tensor, numbers: Mapping[Any, int], otherwise: int = 0) -> Tensor:
    """The number of each text or integer."""
    numbers = numbers or {"" if keys.dtype == TEXT else 0: otherwise}  # since an empty list has no type
    listed = {"keys_strings" if keys.dtype == TEXT else "keys_int64s": [*numbers], "values_int64s": [*numbers.values()]}
    return op("LabelEncoder", keys, dtype=np.int64, domain="ai.onnx.ml", default_int64=otherwise, **listed)


def scan(
    step: Callable[[list[Tensor], list[Tensor]], Sequence[Tensor]],
    states: Sequence[Tensor],
    sequences: Sequence[Tensor],
    reverse: bool,
) -> list[Tensor]:
    """`step` maps the states and a slice of each sequence, along axis 1, to the new states and any other values.

    Gives the last states, and then each of those others as a sequence.
    """
    before, slices = ([placeholder(each.dtype) for each in some] for some in (states, sequences))
    body = Body([*before, *slices], step(before, slices))
    attributes: dict[str, Any] = {"body": body, "num_scan_inputs": len(slices)}
    for side, count in (("input", len(slices)), ("output", len(body.outputs) - len(states))):
        if count:
            attributes |= {f"scan_{side}_axes": [1] * count, f"scan_{side}_directions": [int(reverse)] * count}
    whole = Tensor("Scan", states[0].dtype, (*states, *sequences), attributes, len(body.outputs))
    return [op(RESULT, whole, dtype=each.dtype, number=number) for number, each in enumerate(body.outputs)]
