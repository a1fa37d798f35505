"""A network's layers as a table of text."""

import math

from ranvier import losses, optimizers
from ranvier.graph import sizes_text
from ranvier.layers import Dropout, Layer
from ranvier.network.model import Model


def count_parameters(model: Model, layer: str | None = None) -> int:
    parameters = model.scope.parameters.values()
    return sum(math.prod(each.variable.shape) for each in parameters if each.learned and layer in (None, each.layer))


def _detail(layer: Layer) -> str:
    if isinstance(layer, Dropout):
        return f"rate {layer.rate:g}"
    activation = getattr(layer, "activation", "")
    return activation if isinstance(activation, str) else "custom"


def layer_rows(model: Model) -> list[tuple[str, str, str, str]]:
    """Under a header."""
    rows = [("Layer", "", "Output", "Parameters"), ("input", "", sizes_text(model.scope.shown(model.input_shape)), "")]
    for name, placed in model.scope.layers.items():
        count = count_parameters(model, name)
        detail = ", ".join(filter(None, [_detail(placed.layer), "frozen" * (name in model.frozen)]))
        rows.append(
            (
                "  " * len(placed.inside) + name,
                detail,
                sizes_text(model.scope.shown(placed.output.shape)),
                f"{count:,}" if count else "",
            )
        )
    return rows


def summarise(model: Model) -> str:
    rows = layer_rows(model)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>", widths, strict=True)).rstrip()
        for row in rows
    ]
    optimizer = optimizers.name_of(model.optimizer)
    total = f"{count_parameters(model):,} parameters; loss {losses.name_of(model.loss)}; optimizer {optimizer}"
    return "\n".join([lines[0], "-" * len(lines[0]), *lines[1:], "-" * len(lines[0]), total])
