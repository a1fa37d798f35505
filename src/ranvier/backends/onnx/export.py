"""An exported model: what goes in, what comes out, and what is left for its caller to do."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from ranvier.backends.onnx.tensors import TEXT, Tensor, placeholder
from ranvier.files import PathLike, write_atomically

BATCH, STEPS = "batch", "steps"
_WIDTH, _MOST_LISTED = 110, 100


class Port(NamedTuple):
    """An input or an output. A size that is a word is free."""

    name: str
    tensor: Tensor
    shape: tuple[int | str, ...]
    meaning: str

    @property
    def type(self) -> str:
        return "string" if self.tensor.dtype == TEXT else str(self.tensor.dtype)

    def to_record(self) -> dict[str, Any]:
        return {"name": self.name, "type": self.type, "shape": [*self.shape], "meaning": self.meaning}


@dataclass(repr=False)
class Export:
    """Print it to see how to call the model. The file's metadata holds the same."""

    kind: str
    inputs: list[Port] = field(default_factory=list)
    outputs: list[Port] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)  # that ONNX cannot take, and so the caller must
    details: dict[str, Any] = field(default_factory=dict)  # such as the classes

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str], meaning: str) -> Tensor:
        self.inputs.append(Port(name, placeholder(dtype), (BATCH, *shape), meaning))
        return self.inputs[-1].tensor

    def output(self, name: str, tensor: Tensor, shape: Sequence[int | str], meaning: str) -> None:
        self.outputs.append(Port(name, tensor, (BATCH, *shape), meaning))

    def leave(self, step: str) -> None:
        """To the caller."""
        if step not in self.steps:
            self.steps.append(step)

    def to_record(self) -> dict[str, Any]:
        ports = {name: [port.to_record() for port in getattr(self, name)] for name in ("inputs", "outputs")}
        return {"kind": self.kind, **ports, "steps": self.steps, **self.details}

    def save(self, path: PathLike) -> Export:
        if find_spec("onnx") is None:
            raise ImportError('Export needs the onnx package. In a clone of Ranvier, run: pip install ".[onnx]"')
        from ranvier.backends.onnx.encoding import encoded

        metadata = {name: json.dumps(value) for name, value in self.to_record().items()}
        write_atomically(path, encoded(self.kind, self.inputs, self.outputs, str(self), metadata))
        return self

    def __repr__(self) -> str:
        lines = ["Inputs:", *_listing(self.inputs), "Outputs:", *_listing(self.outputs)]
        if self.steps:
            lines.append("Before calling it (in Python, model.onnx_inputs(...) does all this):")
            lines += [
                textwrap.fill(step, _WIDTH, initial_indent="  - ", subsequent_indent="    ") for step in self.steps
            ]
        return "\n".join(lines)


def _listing(ports: Sequence[Port]) -> list[str]:
    if len(ports) > _MOST_LISTED:
        return [*_listing(ports[:_MOST_LISTED]), f"  and {len(ports) - _MOST_LISTED:,} more, which the metadata lists"]
    forms = [f"{port.type}[{', '.join(map(str, port.shape))}]" for port in ports]
    name_width, form_width = (max(map(len, each)) for each in ([port.name for port in ports], forms))
    return [
        f"  {port.name:{name_width}}  {form:{form_width}}  {port.meaning}"
        for port, form in zip(ports, forms, strict=True)
    ]
