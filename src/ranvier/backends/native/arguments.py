"""The block of 64-bit words through which Python calls compiled code: both ends of it."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.code import Code
from ranvier.backends.native.narrow import stored_shape
from ranvier.backends.native.sources import Format, Source, column_stride
from ranvier.backends.native.store import Store, place
from ranvier.backends.native.threads import YIELD_CORE
from ranvier.backends.native.values import Int, Pointer
from ranvier.backends.native.views import Layout, View
from ranvier.graph import Shape, Variable

Arrays = Mapping[str, NDArray[Any]]


class Header(NamedTuple):
    rows: int
    batch_size: int
    order: int = 0  # the address of int32 row numbers
    settings: int = 0  # the address of a float32 table with a row for each step
    first_step: int = 0
    seed: int = 0
    is_prepared: bool = False  # the arena already holds what depends on the variables alone


@dataclass(frozen=True)
class Signature:
    stores: Sequence[Mapping[str, Shape]]
    inputs: Mapping[str, tuple[Shape, Format]]
    outputs: Sequence[str]
    settings: Sequence[str]
    ordered: bool

    def words(self) -> list[object]:
        return [
            *("arena", "parts", "yield_core", *Header._fields),
            *(("store", number) for number in range(len(self.stores))),
            *((field, name) for name in self.inputs for field in ("input", "row stride", "column stride")),
            *(("output", name) for name in self.outputs),
        ]

    def pack(
        self,
        arena: int,
        parts: int,
        header: Header,
        stores: Sequence[Store],
        inputs: Arrays,
        outputs: Sequence[NDArray[np.float32]],
    ) -> bytes:
        """Values in the order of `words`. Compiled code trusts them, so they are checked against what it assumes."""
        words = [arena, parts, YIELD_CORE, *header]
        for store, shapes in zip(stores, self.stores, strict=True):
            if store.shapes != shapes:
                raise ValueError("The program was compiled for other variables.")
            words.append(store.address)
        for name, expected in self.inputs.items():
            array = inputs[name]
            if (array.shape[1:], Format.of(array)) != expected or len(array) < header.rows:
                raise ValueError(f"The program was compiled for another kind of array than this {name}.")
            words += array.ctypes.data, array.strides[0], column_stride(array)
        words += [output.ctypes.data for output in outputs]
        return struct.pack(f"{len(words)}q", *words)


class Arguments:
    """The words, as compiled code reads them."""

    def __init__(self, code: Code, origin: Pointer, signature: Signature) -> None:
        self.code, self._origin, self.signature = code, origin, signature
        self._words = {word: position for position, word in enumerate(signature.words())}
        self._variables = {
            name: (number, offset)
            for number, shapes in enumerate(signature.stores)
            for name, offset in place(shapes)[0].items()
        }

    def int(self, word: object) -> Int:
        return self.code.load_int(self.code.advance(self._origin, self._words[word], "i64"))

    def pointer(self, word: object) -> Pointer:
        return self.code.load_pointer(self.code.advance(self._origin, self._words[word], "i64"))

    def variable(self, variable: Variable) -> View:
        (store, offset), layout = self._variables[variable.name], Layout.of(variable.shape)
        if stored_shape(self.signature.stores[store][variable.name]) != variable.shape:
            raise ValueError(f"{variable} is stored with another shape.")
        return View.of(self.code, self.code.advance(self.pointer(("store", store)), offset), layout)

    def source(self, name: str) -> Source:
        _, form = self.signature.inputs[name]
        strides = (
            self.int(("row stride", name)),
            form.dtype.itemsize if form.packed else self.int(("column stride", name)),
        )
        order = self.pointer("order") if self.signature.ordered else None
        return Source(self.code, form, self.pointer(("input", name)), *strides, order)

    def output(self, name: str) -> Pointer:
        return self.pointer(("output", name))
