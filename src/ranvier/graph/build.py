"""Constructors that work out a node's shape."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

from ranvier.formula import Formula, Scalar, trace
from ranvier.formula.scalar import argument, call, lift
from ranvier.graph.nodes import Cut, Extent, Form, Join, Lookup, Map, Node, Product, Put, Reduce, Take

# Equal maps are one node, so that a value which many formulas need (Adam's bias correction) is computed once.
_maps: WeakValueDictionary[tuple[Any, ...], Map] = WeakValueDictionary()


class _Term(NamedTuple):
    """An expression whose arguments are nodes."""

    scalar: Scalar
    extent: Extent


def _joined(extents: Iterable[Extent]) -> Extent:
    given = set(extents)
    batched, shapes = any(batched for batched, _ in given), [shape for _, shape in given]
    largest = max(shapes, key=len)[:-1] + max(shape[-1:] for shape in shapes)
    fitting = {(False, ()), (batched, ()), (False, largest[-1:]), (batched, largest)}
    if batched and len(largest) > 1:
        fitting.add((True, (*largest[:-1], 1)))
    if not given <= fitting:
        raise ValueError(f"Shapes {sorted(shapes)} cannot be combined element by element.")
    return batched, largest


def _node(scalar: Scalar, extent: Extent, beside: Iterable[Node] = ()) -> Node:
    formula, operands = Formula.of([scalar], list(dict.fromkeys(beside)))
    if scalar.operation == "argument" and operands == [scalar.value] and scalar.value.extent == extent:
        return operands[0]  # type: ignore[no-any-return]
    made = Map(formula, batched=extent[0], shape=extent[1], operands=tuple(operands))
    return _maps.setdefault((formula, extent, *map(id, operands)), made)


def _constant(value: float) -> _Term:
    return _Term(lift(value), (False, ()))


def _operate(operation: str, *terms: _Term) -> _Term:
    """One operation. A part that varies less than the whole becomes a node of its own, computed once and broadcast."""
    extent = _joined(term.extent for term in terms)
    if operation == "divide" and terms[1].extent != extent:
        return _operate("multiply", terms[0], _operate("divide", _constant(1), terms[1]))
    scalars = [
        argument(_node(*term)) if term.extent != extent and term.scalar.operands else term.scalar for term in terms
    ]
    return _Term(call(operation, *scalars), extent)


def apply_many(function: Callable[..., Any], *operands: Node) -> list[Node]:
    """A node for each result of a formula, element by element."""
    formula = function if isinstance(function, Formula) else trace(function, len(operands))
    terms = formula.run([_Term(argument(node), node.extent) for node in operands], _constant, _operate)
    extent = _joined(node.extent for node in operands)
    # Results that all name the same operands end up in one loop, which can then overwrite those operands safely.
    beside = [node for node in operands if node.extent == extent] if len(terms) > 1 else []
    return [_node(term.scalar, extent, beside) for term in terms]


def apply(function: Callable[..., Any], *operands: Node) -> Node:
    """A formula with one result, element by element."""
    (result,) = apply_many(function, *operands)
    return result


def apply_lazily(formula: Formula, *operands: Node) -> Node:
    """Like `apply`, but the result is only as large as the operands that the formula reads."""
    (term,) = formula.run([_Term(argument(node), node.extent) for node in operands], _constant, _operate)
    return _node(*term)


def broadcast(node: Node, like: Node) -> Node:
    return _node(argument(node), like.extent)


def product(a: Node, b: Node, form: Form = Form.PLAIN) -> Node:
    subscripts, result = form.value.split("->")
    sizes: dict[str, int] = {}
    for letters, node in zip(subscripts.split(","), (a, b), strict=True):
        features, own = letters.removeprefix("r"), node.shape[len(node.grid) :]
        fits = node.batched == (features != letters) and len(features) == len(own)
        if not fits or any(sizes.setdefault(*pair) != pair[1] for pair in zip(features, own, strict=True)):
            raise ValueError(f"Cannot multiply {a} and {b} as {form.value}.")
    shape = tuple(sizes[letter] for letter in result.removeprefix("r"))
    batched = result.startswith("r")
    return Product(form, shape=a.grid + shape if batched else shape, batched=batched, operands=(a, b))


def _require_flat(x: Node) -> None:
    if x.grid:
        raise ValueError(f"Columns can be picked only from flat rows, not from rows of shape {x.shape}.")


def take(x: Node, positions: Node) -> Node:
    _require_flat(x)
    return Take(shape=positions.shape, batched=True, operands=(x, positions))


def put(x: Node, positions: Node, width: int) -> Node:
    _require_flat(x)
    return Put(shape=(width,), batched=True, operands=(x, positions))


def lookup(ids: Node, table: Node) -> Node:
    return Lookup(shape=ids.grid + table.shape[1:], batched=True, operands=(ids, table))


def join(*parts: Node) -> Node:
    return Join(shape=(*parts[0].grid, sum(part.shape[-1] for part in parts)), batched=True, operands=parts)


def cut(x: Node, start: int, width: int) -> Node:
    return Cut(start, shape=(*x.grid, width), batched=True, operands=(x,))


def reduce(node: Node, over: Literal["features", "rows"], how: Literal["sum", "max"] = "sum") -> Node:
    if over == "features":
        return Reduce(how, over, shape=(*node.grid, 1) if node.grid else (), batched=node.batched, operands=(node,))
    return Reduce(how, over, shape=node.shape[-1:], operands=(node,))


def total(node: Node) -> Node:
    """The sum of every element."""
    if node.batched or len(node.shape) > 1:
        node = reduce(node, "rows")
    return reduce(node, "features") if node.shape else node


def mean_over_features(node: Node) -> Node:
    return apply(lambda total: total / node.shape[-1], reduce(node, "features"))
