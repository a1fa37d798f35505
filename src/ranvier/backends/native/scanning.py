"""The loop of a recurrence, forward or backward."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ranvier.backends.native import elementary, tiles
from ranvier.backends.native.kernels import Call, clear
from ranvier.backends.native.tiles import Depth, Span
from ranvier.backends.native.transposing import transpose
from ranvier.backends.native.values import Index
from ranvier.backends.native.views import MOST_PACKED, PANEL, Axis, Layout, View
from ranvier.graph import Scan, Scanned


def _height(sequences: int) -> int:
    """Rows for each state or product, with room for a tile that passes the last."""
    return (sequences + 7) | 1


def room(node: Scan, sequences: int) -> list[Layout]:
    """For the states and then the products, and for the matrices, if they are to be transposed."""
    units, matrices = node.shape[-1], len(node.matrices)
    return [
        Layout.of(((node.states + matrices) * _height(sequences), units)),
        Layout.of((matrices * units * node.transposed + PANEL, units)),
    ]


def scan(call: Call, node: Scan) -> None:
    """At each step, for the sequences that have it: the products, then the formula for each of their vectors."""
    code, steps, units, height = call.code, call.steps_of(node), node.shape[-1], _height(call.batch.most)
    work, turned = room(node, call.batch.most)
    slots = View.of(code, call.canvas, work)
    states = [slots.starting_at(state * height) for state in range(node.states)]
    if node.transposed:
        matrices = View.of(code, code.advance(call.canvas, work.size), turned)
        for gate, matrix in enumerate(node.matrices):
            transpose(code, call.views[matrix], units, units, matrices.starting_at(gate * units))
        depth = Depth(units, Span.of(len(node.matrices)), Axis(slots.rows.offset(height)))
        factors = [(states[-len(node.matrices)], matrices, depth)]
    else:
        factors = [(states[0], call.views[matrix], Depth(units)) for matrix in node.matrices]
    products = [slots.starting_at((node.states + number) * height) for number in range(len(factors))]

    clear(replace(call, rows=Span.of(node.states * height)), slots)
    for state, initial in zip(node.given, node.initial, strict=True):
        for number in code.range(0, call.batch.stop):
            for column in code.range(0, units, code.lanes):
                states[state][number, column] = call.views[initial][steps.position(number), column]

    results = [each for each in call.kernel.nodes if isinstance(each, Scanned) and call.destinations[each]]
    for turn in code.range(0, steps.longest):
        time = steps.longest - 1 - turn if node.reverse else turn
        running = Span(0, steps.running(time), call.batch.most)
        for factor, result in zip(factors, products, strict=True):
            code.routine(partial(_multiply, call, running, *factor, result))()
        _step(call, node, time, running, slots, [each for each in results if not each.last])

    for each in (each for each in results if each.last):
        last = states[node.formula.results.index(each.step)]
        for number in code.range(0, call.batch.stop):
            for column in code.range(0, units, code.lanes):
                call.destinations[each][0][steps.position(number), column] = last[number, column]


def _multiply(call: Call, rows: Span, a: View, b: View, depth: Depth, result: View) -> None:
    for start, width in tiles.groups(call.code, call.columns, call.tile_width):
        for row, column, total in tiles.product(
            call.code, a, b.starting_at(0, start), rows, depth, width, None, tiles.IDLE
        ):
            result[row, start + column] = total


def _step(call: Call, node: Scan, time: Index, running: Span, slots: View, kept: Sequence[Scanned]) -> None:
    code, units, (first, apart) = call.code, node.shape[-1], call.steps_of(node).row(time)
    formula = replace(node.formula, results=(*node.formula.results[: node.states], *(each.step for each in kept)))
    used = [slot * _height(call.batch.most) for slot in range(formula.arity - len(node.inputs))]
    states, products = used[: node.states], used[node.states :]
    for panel in code.range(0, units, PANEL):
        for number in code.range(0, running.stop):
            # A packed row's stores must know where it ends.
            for lane in (range if units <= MOST_PACKED else code.range)(0, min(units, PANEL), code.lanes):
                here, row = slots.at(number, panel, lane), first + number * apart
                arguments = [call.views[each].at(row, panel, lane)[0, 0] for each in node.inputs]
                arguments += [here[slot, 0] for slot in products + states]
                values = formula.emit(arguments, code.constant, elementary.OPERATIONS)
                for slot, value in zip(states, values, strict=False):
                    here[slot, 0] = value
                for each, value in zip(kept, values[node.states :], strict=True):
                    call.destinations[each][0].at(row, panel, lane)[0, 0] = value
