"""The loop of a recurrence, forward or backward."""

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
    return (sequences + 5) | 1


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
    slots, matrices = View.of(code, call.canvas, work), View.of(code, code.advance(call.canvas, work.size), turned)
    states, products = slots, slots.starting_at(node.states * height)
    for number, matrix in enumerate(node.matrices if node.transposed else ()):
        transpose(code, call.views[matrix], units, units, matrices.starting_at(number * units))

    clear(replace(call, rows=Span.of(node.states * height)), states)
    for state, initial in zip(node.given, node.initial, strict=True):
        for number in code.range(0, call.batch.stop):
            for column in code.range(0, units, code.lanes):
                states[number + state * height, column] = call.views[initial][steps.position(number), column]

    results = [each for each in call.kernel.nodes if isinstance(each, Scanned) and call.destinations[each]]
    kept = [each for each in results if not each.last]
    formula = replace(node.formula, results=(*node.formula.results[: node.states], *(each.step for each in kept)))
    if node.transposed:
        summed = Depth(units, Span.of(len(node.matrices)), Axis(slots.rows.offset(height)))
        factors = [(states.starting_at((node.states - len(node.matrices)) * height), matrices, summed)]
    else:
        factors = [(states, call.views[matrix], Depth(units)) for matrix in node.matrices]

    def multiply(running: Index, a: View, b: View, depth: Depth, result: View) -> None:
        for start, width in tiles.groups(code, call.columns, call.tile_width):
            rows, panel = Span(0, running, call.batch.most), b.starting_at(0, start)
            for row, column, total in tiles.product(code, a, panel, rows, depth, width, None, tiles.IDLE):
                result[row, start + column] = total

    for turn in code.range(0, steps.longest):
        time = steps.longest - 1 - turn if node.reverse else turn
        running, (first, apart) = steps.running(time), steps.row(time)
        for number, factor in enumerate(factors):
            result = products.starting_at(number * height)
            code.routine(partial(multiply, running, *factor, result))()
        for panel in code.range(0, units, PANEL):
            for number in code.range(0, running):
                # A packed row's stores must know where it ends.
                for lane in (range if units <= MOST_PACKED else code.range)(0, min(units, PANEL), code.lanes):
                    here, row = slots.at(number, panel, lane), first + number * apart
                    arguments = [call.views[each].at(row, panel, lane)[0, 0] for each in node.inputs]
                    arguments += [here[(node.states + each) * height, 0] for each in range(len(factors))]
                    arguments += [here[state * height, 0] for state in range(node.states)]
                    values = [each.rounded() for each in formula.emit(arguments, code.constant, elementary.OPERATIONS)]
                    for state, value in enumerate(values[: node.states]):
                        here[state * height, 0] = value
                    for each, value in zip(kept, values[node.states :], strict=True):
                        call.destinations[each][0].at(row, panel, lane)[0, 0] = value

    for each in results:
        for number in code.range(0, call.batch.stop) if each.last else ():
            for column in code.range(0, units, code.lanes):
                state = node.formula.results.index(each.step)
                call.destinations[each][0][steps.position(number), column] = states[number + state * height, column]
