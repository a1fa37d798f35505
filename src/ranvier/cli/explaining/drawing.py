"""The picture of --picture."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ranvier.cli.explaining.findings import Findings
from ranvier.cli.output import note
from ranvier.files import check_writable, write_atomically
from ranvier.network.file import looks_like_a_model

_FORMATS = (".png", ".svg", ".pdf")
_DOTS_AN_INCH = 150


def check_picture(path: Path | None, inputs: Sequence[Path], output: Path | None) -> None:
    """Inside a folder of data it could replace a picture, or later be taken for one."""
    if path is None:
        return
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"Cannot draw {path}. Give --picture a name that ends in {', '.join(_FORMATS)}.")
    check_writable(path)
    target = path.resolve()
    is_input = any(target.is_relative_to(each.resolve()) for each in inputs)
    if is_input or (path.exists() and looks_like_a_model(path)):
        raise ValueError(f"Cannot write {path}: it is a model, or among the data. Give --picture another name.")
    if output and target == output.resolve():
        raise ValueError(f"{path} is given for both -o and --picture. Give each its own name.")


def draw(found: Findings, path: Path, top: int | None) -> None:
    """The most particular thing that was asked for. Only columns and words have a picture of all the rows."""
    from ranvier import plot

    explanation = found.explanation
    limit: dict[str, Any] = {} if top is None else {"top": top}
    if found.dependences:
        figure = plot.partial_dependence([*found.dependences])
    elif found.shuffled:
        figure = plot.importance(found.shuffled, **limit)
    elif explanation.kind in ("table", "text") and len(explanation) > 1 and not found.is_by_row:
        figure = plot.importance(explanation, **limit)
    else:
        figure = plot.explanation(explanation, int(found.shown[0]) if len(found.shown) else 0, **limit)
    figure.savefig(buffer := io.BytesIO(), format=path.suffix[1:].lower(), dpi=_DOTS_AN_INCH)
    write_atomically(path, buffer.getvalue())
    note(f"Drew {path}")
