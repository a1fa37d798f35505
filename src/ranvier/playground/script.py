"""Writes the Python program that ends on the same weights as the page."""

from collections.abc import Sequence

from ranvier.playground.points import Points
from ranvier.playground.settings import OPTIMIZERS, Descent, Design

Stage = tuple[Descent, int]  # and its epochs


def script(points: Points, design: Design, stages: Sequence[Stage]) -> str:
    cut = points.training_rows
    dropout = f" rv.Dropout({design.dropout!r})," if design.dropout else ""
    optimizer = _optimizer(stages[0][0])
    lines = [
        "import ranvier as rv",
        "",
        f"x, y = {points.call}",
        *[f"x = (x - x[:{cut}].mean(axis=0)) / x[:{cut}].std(axis=0)"] * points.is_standardised,
        "net = rv.Network(",
        "    [",
        *(f'        rv.Dense({size}, "{design.activation}"),{dropout}' for size in design.layers),
        f"        rv.Dense({len(points.classes)}),",
        "    ],",
        "    input_shape=(2,),",
        '    loss="cross_entropy",',
        f"    optimizer={optimizer},",
        *(f"    {name}={value!r}," for name, value in (("l1", design.l1), ("l2", design.l2)) if value),
        f"    seed={design.seed},",
        ")",
    ]
    for descent, epochs in stages:
        if optimizer != (optimizer := _optimizer(descent)):
            lines.append(f"net.optimizer = {optimizer}")
        lines.append(f"net.fit(x[:{cut}], y[:{cut}], epochs={epochs}, batch_size={descent.batch_size})")
    return "\n".join([*lines, f"print(net.evaluate(x[{cut}:], y[{cut}:]))  # held out", ""])


def _optimizer(descent: Descent) -> str:
    kind, options = OPTIMIZERS[descent.optimizer]
    return f"rv.{kind.__name__}({descent.learning_rate!r}{''.join(f', {k}={v!r}' for k, v in options.items())})"
