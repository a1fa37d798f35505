"""The block of 64-bit words through which Python calls compiled code: both ends of it."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ranvier.backends.native.code import Code
from ranvier.backends.native.narrow import stored_shape
from ranvier.backends.native.sources import Format, Source, column_stride
from ranvier.backends.native.store import Store, place
from ranvier.backends.native.threads import YIELD_CORE
from ranvier.backends.native.values import Int, Pointer
from ranvier.backends.native.views import Layout, View
from ranvier.graph import Shape, Variable
from ranvier.ragged import Rows, Sequences, values_of

Arrays = Mapping[str, Rows]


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
    ragged: Sequence[str]  # the inputs that are Sequences

    def words(self) -> list[object]:
        return [
            *("arena", "parts", "yield_core", *Header._fields),
            *(("store", number) for number in range(len(self.stores))),
            *((field, name) for name in self.inputs for field in ("input", "row stride", "column stride")),
            *(("output", name) for name in self.outputs),
            *(("starts", name) for name in self.ragged),
            *(("lengths", "output starts") if self.ragged else ()),
        ]

    def pack(
        self,
        arena: int,
        parts: int,
        header: Header,
        stores: Sequence[Store],
        inputs: Arrays,
        outputs: Sequence[Rows],
    ) -> bytes:
        """Values in the order of `words`. Compiled code trusts them, so they are checked against what it assumes."""
        words = [arena, parts, YIELD_CORE, *header]
        for store, shapes in zip(stores, self.stores, strict=True):
            if store.shapes != shapes:
                raise ValueError("The program was compiled for other variables.")
            words.append(store.address)
        for name, (shape, form) in self.inputs.items():
            rows, is_ragged = inputs[name], name in self.ragged
            array = values_of(rows)
            found = isinstance(rows, Sequences), array.shape[1:], Format.of(array)
            if found != (is_ragged, shape[is_ragged:], form) or len(rows) < header.rows:
                raise ValueError(f"The program was compiled for another kind of array than this {name}.")
            words += array.ctypes.data, array.strides[0], column_stride(array)
        words += [values_of(output).ctypes.data for output in outputs]
        if self.ragged:
            words += self._places([inputs[name] for name in self.ragged], outputs)
        return struct.pack(f"{len(words)}q", *words)

    @staticmethod
    def _places(inputs: Sequence[Rows], outputs: Sequence[Rows]) -> list[int]:
        given, made = ([each for each in rows if isinstance(each, Sequences)] for rows in (inputs, outputs))
        lengths = given[0].lengths
        if not all(each.lengths is lengths or np.array_equal(each.lengths, lengths) for each in given + made):
            raise ValueError("The sequences in a row must all have one length.")
        return [array.ctypes.data for array in (*(each.starts for each in given), lengths, (made or given)[0].starts)]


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

    def order(self) -> Pointer | None:
        return self.pointer("order") if self.signature.ordered else None

    def source(self, name: str) -> Source:
        _, form = self.signature.inputs[name]
        strides = (
            self.int(("row stride", name)),
            form.dtype.itemsize if form.packed else self.int(("column stride", name)),
        )
        starts = self.pointer(("starts", name)) if name in self.signature.ragged else None
        return Source(self.code, form, self.pointer(("input", name)), *strides, self.order(), starts)

    def output(self, name: str) -> Pointer:
        return self.pointer(("output", name))
