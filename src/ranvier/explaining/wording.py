"""Results as text for people."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ranvier.data.tables.values import plain, spelled
from ranvier.data.wording import counted, printable

if TYPE_CHECKING:
    from ranvier.explaining.results import Dependence, Explanation, Importance

MOST_NAMES, USUAL_ROWS, USUAL_REASONS = 10, 3, 5
_BAR, _LONGEST_NAME, _MOST_TARGETS = 24, 48, 8


def cell(value: Any) -> str:
    value = plain(value)
    if value is None or value != value or value == "":
        return "missing"
    return format(value, ".7g") if isinstance(value, float) and not value.is_integer() else spelled(value)


def amount(value: float, quantity: str = "", sign: str = "") -> str:
    if quantity == "probability":
        return format(value, f"{sign}.1%")
    return format(value, f"{sign},.0f" if 1e3 <= abs(value) < 1e15 else f"{sign}.4g")


def subject(quantity: str, target: Any) -> str:
    """Such as "probability of 'yes'"."""
    return quantity if target is None else f"{quantity} of {plain(target)!r}"


def _shown(text: str) -> str:
    """On one short line, and with nothing that a terminal would obey."""
    text = text if text.isprintable() and text.strip() else repr(text)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def _bars(sizes: Mapping[str, float], quantity: str, most: int) -> list[str]:
    top = dict(islice(((name, size) for name, size in sizes.items() if size), most))
    lines = _aligned([(_shown(name), amount(size, quantity)) for name, size in top.items()])
    largest, rest = max(top.values(), default=0), [size for name, size in sizes.items() if name not in top]
    bars = ("#" * round(_BAR * size / largest) if size > 0 else "" for size in top.values())
    more = [f"  and {len(rest):,} more{'' if any(rest) else ', with no effect'}"] * bool(rest)
    return [*(f"{line}  {bar}".rstrip() for line, bar in zip(lines, bars, strict=True)), *more]


def _of_row(explanation: Explanation, row: int, count: int) -> list[str]:
    quantity, output, base = explanation.quantity, explanation.output[row], explanation.base[row]
    answer = "" if explanation.answers is None else f" is predicted {plain(explanation.answers[row])!r}"
    reasons = explanation.reasons(row, count)
    lines = [(_shown(f"{name} = {held}" if held else name), value) for name, held, value in reasons]
    if len(explanation.reasons(row, count + 1)) > count:
        lines.append(("all the rest", output - base - explanation.residual[row] - sum(each.value for each in reasons)))
    return [
        f"{printable(explanation.label(row))}{answer}. The {subject(quantity, explanation.target[row])} is "
        f"{amount(output, quantity)}, against {amount(base, quantity)} at the baseline.",
        *_aligned([(name, amount(value, quantity, "+")) for name, value in lines]),
    ]


def of_explanation(explanation: Explanation, rows: Iterable[int] | None = None, count: int | None = None) -> str:
    total, kind, paragraphs = len(explanation), explanation.kind, []
    if (total > 1 or kind == "forecast") and (sizes := explanation.importance()):
        every = counted(total, {"table": "row", "array": "row", "characters": "text"}.get(kind, kind))
        title = f"What matters most in {every}, by its mean effect on the {explanation.quantity}:"
        paragraphs.append([title, *_bars(sizes, explanation.quantity, count or MOST_NAMES)])
    shown = range(min(total, USUAL_ROWS)) if rows is None else rows
    paragraphs += [_of_row(explanation, row, count or USUAL_REASONS) for row in shown]
    changes = abs(explanation.output - explanation.base)
    worst = (abs(explanation.residual) / np.where(changes > 0, changes, np.inf)).max()
    paragraphs.append(
        [f"The baseline is {explanation.baseline}.", f"Each row's effects add up to its change to within {worst:.2%}."]
    )
    return "\n\n".join(map("\n".join, paragraphs))


def of_importance(importance: Importance, count: int | None = None) -> str:
    title = (
        f"{importance.metric} is {amount(importance.score)} on {counted(importance.rows, 'row')}. "
        "With one column shuffled, it is worse by:"
    )
    return "\n".join([title, *_bars(importance.ranked(), "", count or MOST_NAMES)])


def of_dependence(dependence: Dependence) -> str:
    quantity, targets = dependence.quantity, dependence.targets[:_MOST_TARGETS]
    head = [dependence.column, *(subject(quantity, each) if len(targets) == 1 else str(each) for each in targets)]
    rows = [
        [cell(value), *(amount(mean, quantity) for mean in means[:_MOST_TARGETS])]
        for value, means in zip(dependence.grid, dependence.values, strict=True)
    ]
    title = (
        f"The mean {quantity} over {counted(dependence.rows, 'row')}, if all had one value of {dependence.column!r}:"
    )
    return "\n".join([title, *_aligned([[*map(_shown, row)] for row in [head, *rows]])])
