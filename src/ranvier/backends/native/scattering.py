"""The gradient of a table that was read at ids, and the update that is fused with it.

Each part takes its own ids, and adds their rows in a short list of *slots*. So a step costs what the batch used of the
table, not its size. Slots are left as they were found: zero.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from ranvier.backends.native import tiles
from ranvier.backends.native.code import Cell
from ranvier.backends.native.fusion import Kernel
from ranvier.backends.native.kernels import Call
from ranvier.backends.native.values import Flag, Index, Pointer
from ranvier.backends.native.views import PANEL, Axis, View, round_up
from ranvier.formula.scalar import MEANINGS
from ranvier.graph import Map, Node, Scatter, Variable

_FETCHED_AHEAD = 8  # slots


def _most_slots(node: Scatter, capacity: int) -> int:
    """The first is for every id that is absent."""
    ids = node.operands[0]
    return min(node.shape[0], capacity * ids.pixels * ids.shape[-1]) + 2 + _FETCHED_AHEAD


def room(node: Scatter, capacity: int) -> list[int]:
    """Floats for each id's slot, each slot's id, and each slot's sum."""
    slots = _most_slots(node, capacity)
    return [round_up(node.shape[0], PANEL), round_up(slots, PANEL), slots * round_up(node.shape[1], PANEL)]


def leaves_the_rest(kernel: Kernel) -> bool:
    """Whether, where the gradient is 0, its formulas give each variable its old value."""
    values: dict[Node, Any] = {kernel.root: 0.0}

    def fold(operation: str, *operands: Any) -> Any:
        if operation == "where" and isinstance(operands[0], float):
            return operands[1] if operands[0] else operands[2]
        is_known = operation == "equal" and all(isinstance(each, float) for each in operands)
        return float(MEANINGS[operation](*operands)) if is_known else None

    for node in kernel.nodes:
        if isinstance(node, Map):
            values[node] = node.formula.run([values.get(each, each) for each in node.operands], float, fold)[0]
    olds = [(variable, values[node]) for variable, node in kernel.updates]
    return all(isinstance(old, Variable) and old.name == variable.name for variable, old in olds)


def scatter(
    call: Call,
    node: Scatter,
    scratch: Pointer,
    rows: Callable[[], Iterator[Index]],
    is_ours: Callable[[Index], Flag],
    only_used: bool,
) -> None:
    """table[ids[row, k]] += x[row], in order of row"""
    code, (ids, x), (entries, width) = call.code, node.operands, node.shape
    sizes, used = room(node, call.batch.most), Cell(code, 1)
    sums = View(code, code.advance(scratch, sizes[0] + sizes[1]), Axis(round_up(width, PANEL)), Axis(1))

    def slot_of(entry: Index) -> Pointer:
        return code.advance(scratch, entry)

    def entry_of(slot: Index) -> Pointer:
        return code.advance(scratch, slot + sizes[0])

    def columns() -> Iterator[Index]:
        return chain.from_iterable(tiles.panels(code, call.columns))

    slot: Index
    for row in rows():
        for k in code.range(0, ids.shape[-1]):
            entry = code.load_index(call.views[ids].address(row, k), entries)
            with code.when(is_ours(entry)):
                # With no branch on whether it is new, which could not be foreseen.
                old, free = code.load_int(slot_of(entry), "i32"), used.get()
                slot = code.select(code.equal(old, 0), free, old)
                code.store_int(slot_of(entry), slot, "i32")
                code.store_int(entry_of(free), entry, "i32")
                used.set(code.select(code.equal(old, 0), free + 1, free))
                for column in columns():
                    sums[slot, column] += call.views[x][row, column]

    for each in () if only_used else code.range(0, entries):
        with code.when(is_ours(each)):
            slot = code.load_int(slot_of(each), "i32")
            for column in columns():
                call.finish(each, column, sums[slot, column])
    for slot in code.range(1, used.get()):
        entry, later = (code.load_int(entry_of(slot + ahead), "i32") for ahead in (0, _FETCHED_AHEAD))
        code.store_int(slot_of(entry), 0, "i32")
        for panel in code.range(0, width, PANEL) if only_used else ():
            for variable, _ in call.kernel.updates:
                code.prefetch(call.views[variable].address(later, panel), to_write=True)
        for column in columns():
            if only_used:
                call.finish(entry, column, sums[slot, column])
            sums[slot, column] = code.constant(0.0)
