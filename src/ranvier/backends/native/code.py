"""Writes one module of LLVM text.

The text goes straight to instruction selection, already in SSA form with repeated work shared. That is several
times quicker than building it with `llvmlite.ir` and cleaning it up with optimisation passes.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ranvier.backends.native.targets import Target
from ranvier.backends.native.values import Flag, Index, Int, Pointer, Vector, Words, float_text, multiple_of

_NAME = re.compile(r"(?<![\w.])[vb]\d+\b")


@dataclass
class _Body:
    """A function that is being written."""

    block: str
    stack: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    known: dict[str, str] = field(default_factory=dict)  # pure instructions whose results reach this point


class Code:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.lanes = target.vectors.lanes
        self.floats, self.words, self.flags = (f"<{self.lanes} x {kind}>" for kind in ("float", "i32", "i1"))
        self._declarations = dict.fromkeys(target.architecture.declarations)
        self._definitions: list[str] = []
        self._routines: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self._count = 0
        self._body = _Body("")

    def text(self) -> str:
        # Without "no-builtins", LLVM may turn a loop into a call of memset, which nothing links.
        attributes = (
            f'attributes #0 = {{ noinline nounwind "no-builtins" "min-legal-vector-width"="{32 * self.lanes}" }}'
        )
        return "\n".join([*(f"declare {line}" for line in self._declarations), *self._definitions, attributes])

    # Instructions

    def declare(self, signature: str) -> None:
        self._declarations[signature] = None

    def _register(self, kind: str) -> str:
        self._count += 1
        self._types[name := f"%v{self._count}"] = kind
        return name

    def _label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def do(self, text: str) -> None:
        self._body.lines.append(text)

    def compute(self, kind: str, text: str) -> str:
        register = self._register(kind)
        self.do(f"{register} = {text}")
        return register

    def pure(self, kind: str, text: str) -> str:
        """An instruction that touches no memory, so that an earlier copy of it will do."""
        known = self._body.known
        if text not in known:
            known[text] = self.compute(kind, text)
        return known[text]

    # Functions

    @contextmanager
    def entry(self, name: str) -> Iterator[tuple[Pointer, Int]]:
        """`int name(void *arguments, int thread)`, which the caller ends with `finish`."""
        arguments, thread = self._register("ptr"), self._register("i32")
        self._body = body = _Body(self._label())
        first = body.block
        yield arguments, Int(self, self.pure("i64", f"zext i32 {thread} to i64"))
        header = f"define i32 @{name}(ptr {arguments}, i32 {thread}) #0 {{"
        self._definitions.append("\n".join([header, f"{first}:", *body.stack, *body.lines, "}"]))

    def finish(self, status: Index) -> None:
        self.do(f"ret i32 {self.pure('i32', f'trunc i64 {status} to i32')}")

    def routine(self, write: Callable[..., None], arity: int = 0) -> Callable[..., None]:
        """Put what `write(*integers)` writes in a function of its own, and give a way to call that.

        Outer values that it uses become further parameters. Small functions compile quickly, and equal ones (the
        layers of a deep network) are compiled only once.
        """
        parameters = [Int(self, self._register("i64")) for _ in range(arity)]
        outer, first_inner = self._body, self._count + 1
        self._body = inner = _Body(self._label())
        write(*parameters)
        self._body = outer
        names: dict[str, str] = {}
        lines = "\n".join([f"b{first_inner}:", *inner.stack, *inner.lines, "ret void"])
        lines = _NAME.sub(lambda found: names.setdefault(found[0], f"n{len(names)}"), lines)
        taken = {f"%{old}": f"%{new}" for old, new in names.items() if int(old[1:]) < first_inner}
        definition = f"({', '.join(f'{self._types[old]} {new}' for old, new in taken.items())}) #0 {{\n{lines}\n}}"
        if definition not in self._routines:
            self._routines[definition] = f"@routine{len(self._routines)}"
            self._definitions.append(f"define internal void {self._routines[definition]}{definition}")

        def call(*arguments: Index) -> None:
            given = {parameter.register: value for parameter, value in zip(parameters, arguments, strict=True)}
            values = ", ".join(f"{self._types[old]} {given.get(old, old)}" for old in taken)
            self.do(f"call void {self._routines[definition]}({values})")

        return call

    # Control flow. A `for` over one of these generators runs its body once, to write the loop's body.

    def _begin(self, label: str) -> None:
        self.do(f"{label}:")
        self._body.block = label

    @contextmanager
    def _scope(self) -> Iterator[None]:
        known = self._body.known
        count = len(known)
        yield
        while len(known) > count:
            known.popitem()

    @contextmanager
    def when(self, flag: Flag) -> Iterator[None]:
        if flag == "true":
            yield
            return
        inside, after = self._label(), self._label()
        self.do(f"br i1 {flag}, label %{inside}, label %{after}")
        self._begin(inside)
        with self._scope():
            yield
        self.do(f"br label %{after}")
        self._begin(after)

    @contextmanager
    def while_(self, condition: Callable[[], Flag]) -> Iterator[None]:
        head, inside, after = self._label(), self._label(), self._label()
        self.do(f"br label %{head}")
        self._begin(head)
        self.do(f"br i1 {condition()}, label %{inside}, label %{after}")
        self._begin(inside)
        with self._scope():
            yield
        self.do(f"br label %{head}")
        self._begin(after)

    def range(
        self, start: Index, stop: Index, step: Index = 1, *, carrying: list[Vector] | None = None
    ) -> Iterator[Index]:
        """Values that the body assigns in `carrying` pass to the next turn, and out of the loop."""
        if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and stop <= start + step:
            yield from range(start, stop, step)
            return
        multiple = math.gcd(multiple_of(start), multiple_of(step))
        for index, _ in self.strides(start, stop, lambda _: step, multiple, carrying):
            yield index

    def strides(
        self,
        start: Index,
        stop: Index,
        size_at: Callable[[Int], Index],
        multiple: int = 1,
        carrying: list[Vector] | None = None,
    ) -> Iterator[tuple[Int, Index]]:
        """A loop whose step is decided on each turn."""
        carried = carrying or []
        initial, first, limit = list(carried), str(start), str(stop)
        inside, after = self._label(), self._label()
        may_skip = not (isinstance(start, int) and isinstance(stop, int) and start < stop)
        self.do(
            f"br i1 {self.less(start, stop)}, label %{inside}, label %{after}" if may_skip else f"br label %{inside}"
        )
        before = self._body.block
        self._begin(inside)
        lines, position = self._body.lines, len(self._body.lines)
        index = Int(self, self._register("i64"), multiple)
        carried[:] = entering = [Vector(self, self._register(self.floats)) for _ in carried]
        with self._scope():
            size = size_at(index)
            yield index, size
            following = str(index + size)
            self.do(f"br i1 {self.pure('i1', f'icmp slt i64 {following}, {limit}')}, label %{inside}, label %{after}")
        last = self._body.block
        merges = [
            f"phi {self.floats} [{old.register}, %{before}], [{new.register}, %{last}]"
            for old, new in zip(initial, carried, strict=True)
        ]
        lines[position:position] = [
            f"{index} = phi i64 [{first}, %{before}], [{following}, %{last}]",
            *(f"{value.register} = {merge}" for value, merge in zip(entering, merges, strict=True)),
        ]
        self._begin(after)
        carried[:] = [Vector(self, self.compute(self.floats, merge)) for merge in merges] if may_skip else carried

    # Integers

    def less(self, a: Index, b: Index) -> Flag:
        return self.pure("i1", f"icmp slt i64 {a}, {b}")

    def equal(self, a: Index, b: Index) -> Flag:
        return self.pure("i1", f"icmp eq i64 {a}, {b}")

    def select(self, flag: Flag, yes: Index, no: Index) -> Int:
        register = self.pure("i64", f"select i1 {flag}, i64 {yes}, i64 {no}")
        return Int(self, register, math.gcd(multiple_of(yes), multiple_of(no)))

    def minimum(self, a: Index, b: Index) -> Index:
        return min(a, b) if isinstance(a, int) and isinstance(b, int) else self.select(self.less(a, b), a, b)

    def maximum(self, a: Index, b: Index) -> Index:
        return self.select(self.less(a, b), b, a)

    # Vectors

    def constant(self, value: float) -> Vector:
        return Vector(self, f"splat (float {float_text(value)})")

    def _splat(self, kind: str, register: str) -> str:
        vector = f"<{self.lanes} x {kind}>"
        one = self.pure(vector, f"insertelement {vector} poison, {kind} {register}, i32 0")
        return self.pure(vector, f"shufflevector {vector} {one}, {vector} poison, {self.words} zeroinitializer")

    def word(self, value: Index) -> Words:
        """The low 32 bits, in every lane."""
        if isinstance(value, int):
            return Words(self, f"splat (i32 {(value + 2**31) % 2**32 - 2**31})")
        return Words(self, self._splat("i32", self.pure("i32", f"trunc i64 {value} to i32")))

    def count_from(self, first: Index) -> Words:
        """first, first + 1, ..."""
        return Words(self, f"<{', '.join(f'i32 {lane}' for lane in range(self.lanes))}>") + first

    # Memory

    def allocate(self, size: int) -> Pointer:
        """Bytes on the stack. Keep a function's total under 4 KiB, past which Windows needs a probe."""
        register = self._register("ptr")
        self._body.stack.append(f"{register} = alloca i8, i32 {size}, align {min(size & -size, 64)}")
        return register

    def advance(self, pointer: Pointer, count: Index, kind: str = "float") -> Pointer:
        if isinstance(count, Int):
            pointer = self.pure("ptr", f"getelementptr {kind}, ptr {pointer}, i64 {count.register}")
            # Hides from LLVM how the many addresses near this one follow the loop. Weighing all the ways to step
            # them would take most of its time, for no better code.
            pointer = self.pure("ptr", f"freeze ptr {pointer}")
            count = count.offset
        return self.pure("ptr", f"getelementptr {kind}, ptr {pointer}, i64 {count}") if count else pointer

    def advance_all(self, pointers: Sequence[Pointer], count: Index) -> list[Pointer]:
        """Several pointers by one count, which is left for the processor to add as it loads."""
        if isinstance(count, int) or len(set(pointers)) == 1:
            return [self.advance(pointer, count) for pointer in pointers]
        hidden = self.pure("i64", f"freeze i64 {count.register}")
        moved = (self.pure("ptr", f"getelementptr float, ptr {pointer}, i64 {hidden}") for pointer in pointers)
        return [self.advance(pointer, count.offset) for pointer in moved]

    def load(self, pointer: Pointer) -> Vector:
        return Vector(self, self.compute(self.floats, f"load {self.floats}, ptr {pointer}, align 4"))

    def load_splat(self, pointer: Pointer) -> Vector:
        return Vector(self, self._splat("float", self.compute("float", f"load float, ptr {pointer}, align 4")))

    def load_lanes(self, pointers: Sequence[Pointer]) -> Vector:
        """Each lane from its own address."""
        vector = "poison"
        for lane, pointer in enumerate(pointers):
            value = self.compute("float", f"load float, ptr {pointer}, align 4")
            vector = self.pure(self.floats, f"insertelement {self.floats} {vector}, float {value}, i32 {lane}")
        return Vector(self, vector)

    def load_index(self, pointer: Pointer, count: int, least: int = 0) -> Int:
        """A float as a whole number from `least` and below `count`, whatever it holds."""
        value = self.compute("float", f"load float, ptr {pointer}, align 4")
        for predicate, bound in (("ogt", float_text(least)), ("olt", float_text(count))):
            within = self.pure("i1", f"fcmp {predicate} float {value}, {bound}")
            value = self.pure("float", f"select i1 {within}, float {value}, float {bound}")
        whole = Int(self, self.pure("i64", f"fptosi float {value} to i64"))
        return self.select(self.less(whole, count), whole, count - 1)

    def store(self, pointer: Pointer, value: Vector, lanes: int | None = None) -> None:
        """Write all the lanes, or only the first few."""
        if lanes is None or lanes == self.lanes:
            self.do(f"store {value}, ptr {pointer}, align 4")
            return
        kind, picks = f"<{lanes} x float>", ", ".join(f"i32 {lane}" for lane in range(lanes))
        first = self.pure(kind, f"shufflevector {value}, {value}, <{lanes} x i32> <{picks}>")
        self.do(f"store {kind} {first}, ptr {pointer}, align 4")

    def load_int(self, pointer: Pointer, kind: str = "i64") -> Int:
        register = self.compute(kind, f"load {kind}, ptr {pointer}")
        return Int(self, register if kind == "i64" else self.pure("i64", f"zext {kind} {register} to i64"))

    def store_int(self, pointer: Pointer, value: Index, kind: str = "i64") -> None:
        narrowed = value if kind == "i64" else self.pure(kind, f"trunc i64 {value} to {kind}")
        self.do(f"store {kind} {narrowed}, ptr {pointer}")

    def load_pointer(self, pointer: Pointer) -> Pointer:
        return self.compute("ptr", f"load ptr, ptr {pointer}")

    def prefetch(self, pointer: Pointer, to_write: bool = False) -> None:
        """Start fetching a cache line. Any address is safe."""
        self.declare("void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self.do(f"call void @llvm.prefetch.p0(ptr {pointer}, i32 {to_write:d}, i32 3, i32 1)")


class Cell:
    """An integer that changes."""

    def __init__(self, code: Code, initial: Index) -> None:
        self._code, self._pointer = code, code.allocate(8)
        self.set(initial)

    def get(self) -> Int:
        return self._code.load_int(self._pointer)

    def set(self, value: Index) -> None:
        self._code.store_int(self._pointer, value)
