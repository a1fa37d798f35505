"""The loops of nodes that go where an index says. Every index is clamped, so no value can lead outside a matrix."""

from ranvier.backends.native import tiles
from ranvier.backends.native.kernels import Call, clear


def take(call: Call) -> None:
    """y[row, j] = x[row, positions[j]]"""
    code, (x, positions) = call.code, call.kernel.root.operands
    for column in code.range(0, call.columns.most, code.lanes):
        chosen = [
            call.views[x].starting_at(0, code.load_index(call.views[positions].address(0, column + lane), x.shape[0]))
            for lane in range(code.lanes)
        ]
        for row in code.range(0, call.rows.stop):
            call.finish(row, column, code.load_lanes([view.address(row, 0) for view in chosen]))


def put(call: Call) -> None:
    """y[row, positions[j]] += x[row, j]"""
    code, (x, positions) = call.code, call.kernel.root.operands
    clear(call, result := call.destinations[call.kernel.root][0])
    for column in code.range(0, x.shape[0]):
        place = code.load_index(call.views[positions].address(0, column), call.columns.most)
        for row in code.range(0, call.rows.stop):
            code.store(result.address(row, place), result.splat(row, place) + call.views[x].splat(row, column), lanes=1)


def look_up(call: Call) -> None:
    """y[row] = sum over k of table[ids[row, k]]"""
    code, (ids, table) = call.code, call.kernel.root.operands
    for columns in tiles.panels(code, call.columns):
        for row in code.range(0, call.rows.stop):
            sums = [code.constant(0.0)] * len(columns)
            for k in code.range(0, ids.shape[-1], carrying=sums):
                entry = code.load_index(call.views[ids].address(row, k), table.shape[0])
                for number, column in enumerate(columns):
                    sums[number] += call.views[table][entry, column]
            for column, total in zip(columns, sums, strict=True):
                call.finish(row, column, total)


def shift(call: Call) -> None:
    """y[image, i, j] = x[image, i - down, j - right], mirrored first or not"""
    code, (x, *moves) = call.code, call.kernel.root.operands
    height, width = x.grid
    for image in code.range(0, call.batch.stop):
        down, right, mirrored = (
            code.load_index(call.views[move].address(image, 0), most + 1, least)
            for move, most, least in zip(moves, (height, width, 1), (-height, -width, 0), strict=True)
        )
        for i in code.range(0, height):
            line = image * height + code.minimum(code.maximum(i - down, 0), height - 1)
            for j in code.range(0, width):
                moved = code.minimum(code.maximum(j - right, 0), width - 1)
                source = line * width + code.select(code.equal(mirrored, 1), width - 1 - moved, moved)
                for columns in tiles.panels(code, call.columns):
                    for column in columns:
                        call.finish((image * height + i) * width + j, column, call.views[x][source, column])
