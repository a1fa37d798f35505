"""Loops that go along each sequence, or over each image's pixels, in turn."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from ranvier.backends.native import kernels, tiles
from ranvier.backends.native.kernels import REDUCTIONS, Call, exact_vectors
from ranvier.backends.native.sources import RowReader
from ranvier.backends.native.tiles import Span
from ranvier.backends.native.values import Index, Pointer
from ranvier.backends.native.views import MOST_PACKED, Axis, View
from ranvier.backends.native.weaving import Unfold
from ranvier.graph import Node, Repeat, Summary


def each_sequence(call: Call, like: Node) -> Iterator[tuple[Index, Call]]:
    """Its position in the block, and the call as it would be for it alone, with a row for each step."""
    steps = call.steps_of(like)
    for number in call.code.range(0, call.batch.stop):
        views = {node: steps.of(view, number) if node.grid else view for node, view in call.views.items()}
        destinations = {
            node: [steps.of(view, number) if node.grid else view for view in given]
            for node, given in call.destinations.items()
        }
        rows = Span(0, steps.length(number), like.pixels)
        yield steps.position(number), replace(call, rows=rows, views=views, destinations=destinations)


def gather(call: Call, reader: RowReader) -> None:
    root = call.kernel.root
    if root.shape[-1] <= MOST_PACKED and not call.woven:
        # Packed maps lie as the caller's do, so each is read as one long row.
        size = math.prod(root.shape)
        images = [View(call.code, view.origin, Axis(size), Axis(1), size) for view in call.destinations[root]]
        kernels.gather(replace(call, rows=call.batch, columns=Span.of(size), destinations={root: images}), reader, size)
        return
    for position, alone in each_sequence(call, root):
        kernels.gather(alone, reader.within(position, root.shape[-1]), root.shape[-1])


def write_output(call: Call, array_at: Callable[[Index], Pointer]) -> None:
    for position, alone in each_sequence(call, call.kernel.root):
        kernels.write_output(alone, array_at(position))


def summarise(call: Call, node: Summary) -> None:
    """y[row] = the sum or the maximum of x[row, time], or the time of the first maximum. With no steps it is 0."""
    code, (x,) = call.code, node.operands
    neutral, combine = REDUCTIONS["sum" if node.how == "sum" else "max"]
    for position, alone in each_sequence(call, x):
        for columns in tiles.panels(code, call.columns):
            carried = [code.constant(neutral)] * len(columns) + [code.constant(0.0)] * len(columns)
            for time in code.range(0, alone.rows.stop, carrying=carried):
                for at, column in enumerate(columns):
                    value, winner = alone.views[x][time, column], len(columns) + at
                    if node.how == "winner":
                        carried[winner] = (value > carried[at]).choose(code.word(time).converted(), carried[winner])
                    carried[at] = combine(value, carried[at])
            exists = code.word(alone.rows.stop).converted()
            for column, result in zip(columns, carried[len(columns) * (node.how == "winner") :], strict=False):
                call.finish(position, column, exists.choose(result, 0.0))


def repeat(call: Call, node: Repeat) -> None:
    """y[row, time] = x[row], or only at the winner's time"""
    code, steps = call.code, call.steps_of(node)
    for number in code.range(0, call.batch.stop):
        position = steps.position(number)
        for columns in tiles.panels(code, call.columns):
            given = [[call.views[operand][position, column] for operand in node.operands] for column in columns]
            for time in code.range(0, steps.length(number)):
                first, apart = steps.row(time)
                for column, (value, *winner) in zip(columns, given, strict=True):
                    wins = winner[0].compare("oeq", code.word(time).converted()) if winner else None
                    call.finish(first + number * apart, column, wins.choose(value, 0.0) if wins else value)


def unfold(call: Call, node: Unfold) -> None:
    """y[time] = the features of every step in the window there or, transposed, the sum of what each window gives it"""
    code, (x,), steps = call.code, node.operands, call.steps_of(node)
    (size,), (before,) = node.window.size, node.window.before
    channels = (node if node.transposed else x).shape[-1]
    windows = View(code, call.canvas, Axis(channels), Axis(1))
    source, result = (
        (windows, windows.starting_at(before)) if node.transposed else (windows.starting_at(before), windows)
    )
    for number in code.range(0, call.batch.stop):
        length, given = steps.length(number), steps.of(call.views[x], number)
        for at in code.range(0, (length + size) * channels, code.lanes):
            windows[0, at] = code.constant(0.0)
        for time in code.range(0, length):
            for column, real in exact_vectors(code, x.shape[-1]):
                value = given[time, column].first(real, 0.0)
                source[time, column] = source[time, column] + value if node.transposed else value
        for time in code.range(0, length):
            first, apart = steps.row(time)
            for column, _ in exact_vectors(code, node.shape[-1]):
                call.finish(first + number * apart, column, result[time, column])
