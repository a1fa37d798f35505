"""Values that are carried through time, and their gradient."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from ranvier.formula import Formula, Scalar
from ranvier.formula.rules import DERIVATIVES
from ranvier.formula.scalar import argument, call, lift
from ranvier.graph.build import broadcast, product
from ranvier.graph.nodes import Form, Node, Scan, Scanned

_CHEAP = {
    "add",
    "subtract",
    "multiply",
    "negative",
    "abs",
    "maximum",
    "minimum",
    "where",
    "less",
    "less_equal",
    "equal",
}
_scanned: WeakValueDictionary[tuple[int, int, bool], Scanned] = WeakValueDictionary()


def scan(
    cell: Formula, inputs: Sequence[Node], matrices: Sequence[Node], initial: Sequence[Node], reverse: bool
) -> Scan:
    """`cell` maps (*inputs, *the first state's product with each matrix, *states) to the new states."""
    arguments = [argument(position) for position in range(cell.arity)]
    results = cell.run(arguments, lift, call)
    # The old first state is listed so that it is a step of the formula, which the gradient can ask for.
    formula, _ = Formula.of([*results, arguments[-len(results)]], range(cell.arity))
    given = tuple(range(len(initial)))
    operands = (*inputs, *matrices, *initial)
    return Scan(
        formula,
        len(results),
        len(matrices),
        given,
        reverse,
        False,
        shape=inputs[0].shape,
        batched=True,
        operands=operands,
    )


def scanned(node: Scan, step: int, last: bool = False) -> Node:
    made = Scanned(step, last, shape=node.shape[-1:] if last else node.shape, batched=True, operands=(node,))
    return _scanned.setdefault((id(node), step, last), made)


def back_through_time(node: Scan, gradients: Mapping[Scanned, Node]) -> dict[int, Node]:
    """The gradient in each of the scan's inputs and matrices, by position, given those of its results.

    It is a scan in the other direction. Its states are the gradients of the states, and of the products.
    """
    formula, states, count = node.formula, node.states, len(node.inputs)
    new_states, whole = formula.results[:states], {each: broadcast(found, each) for each, found in gradients.items()}
    values = _values(node)
    changes: dict[int, Scalar] = {}

    def add(step: int, change: Scalar) -> None:
        changes[step] = changes[step] + change if step in changes else change

    add(new_states[0], argument("product"))
    for state, step in enumerate(new_states):
        add(step, argument(state))
    for each, found in whole.items():
        if not each.last:
            add(each.step, argument(found))
    for step in reversed(range(len(formula.steps))):
        operation, *operands = formula.steps[step]
        for rule, operand in zip(DERIVATIVES.get(operation, ()), operands, strict=False):
            if rule and step in changes:
                add(operand, rule(changes[step], values[step], *(values[each] for each in operands)))

    steps = {details[0]: step for step, (operation, *details) in enumerate(formula.steps) if operation == "argument"}
    slopes = [changes.get(steps.get(position, -1), lift(0)) for position in range(formula.arity)]
    results = [*slopes[-states:], *slopes[count:-states], *slopes[:count]]
    inputs = [key for key in Formula.of(results)[1] if isinstance(key, Node)]
    carried = states + len(node.matrices)
    backward, _ = Formula.of(results, [*inputs, "product", *range(carried)])
    ends = {new_states.index(each.step): found for each, found in whole.items() if each.last}
    back = replace(
        node,
        formula=backward,
        states=carried,
        given=tuple(ends),
        reverse=not node.reverse,
        transposed=True,
        operands=(*inputs, *node.matrices, *ends.values()),
    )
    before = scanned(node, formula.results[states])
    outputs = [scanned(back, step) for step in backward.results]
    return dict(
        enumerate([*outputs[carried:], *(product(before, each, Form.OUTER) for each in outputs[states:carried])])
    )


def _values(node: Scan) -> list[Scalar]:
    """Each step of the formula as the gradient reads it: kept from the way forward, or worked out again if cheap."""
    values: list[Scalar] = []
    for step, (operation, *details) in enumerate(node.formula.steps):
        if operation == "constant":
            values.append(lift(details[0]))
        elif operation == "argument" and details[0] < len(node.inputs):
            values.append(argument(node.inputs[details[0]]))
        elif operation in _CHEAP and step not in node.formula.results:
            values.append(call(operation, *(values[each] for each in details)))
        else:
            values.append(argument(scanned(node, step)))
    return values
