"""Tensors as the bytes of an ONNX file."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ranvier.backends.onnx.export import Port
from ranvier.backends.onnx.tensors import CONSTANT, INPUT, RESULT, Body, Tensor
from ranvier.graph import in_order
from ranvier.version import __version__

# Those of ONNX 1.13, which is the first with the bitwise operators that hashing words takes.
_IR_VERSION, _OPSETS = 8, {"": 18, "ai.onnx.ml": 2}
_MOST_BYTES = 2**31 - 2**24  # of weights, since a protocol buffer ends at 2 GB


def encoded(
    name: str, inputs: Sequence[Port], outputs: Sequence[Port], description: str, metadata: Mapping[str, str]
) -> bytes:
    encoder = _Encoder({port.name for port in (*inputs, *outputs)})
    given, wanted = ([(port.tensor, _declared(*port[:3], port.meaning)) for port in each] for each in (inputs, outputs))
    graph = encoder.graph(name, given, wanted)
    graph.initializer.extend(encoder.constants.values())
    domains = {"", *(node.domain for node in graph.node)}
    model = helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in sorted(domains)],
        producer_name="ranvier",
        producer_version=__version__,
        doc_string=description,
    )
    helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())


def _declared(name: str, tensor: Tensor, shape: Sequence[int | str] | None = None, meaning: str = "") -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), shape, meaning)


class _Encoder:
    def __init__(self, reserved: Collection[str]) -> None:
        self.constants: dict[Any, onnx.TensorProto] = {}  # equal ones are stored once
        self._bytes = 0
        self._names: Iterator[str] = (name for number in count() if (name := f"t{number}") not in reserved)

    def graph(self, title: str, inputs: Sequence[tuple[Tensor, Any]], outputs: Sequence[tuple[Tensor, Any]]) -> Any:
        """Each tensor comes with its declaration."""
        names, nodes = {tensor: [declared.name] for tensor, declared in inputs}, []
        for tensor in in_order(tensor for tensor, _ in outputs):
            if tensor.kind == CONSTANT:
                names[tensor] = [self._constant(tensor.attributes["value"])]
            elif tensor.kind == RESULT:
                names[tensor] = [names[tensor.operands[0]][tensor.attributes["number"]]]
            elif tensor.kind != INPUT:
                names[tensor] = [next(self._names) for _ in range(tensor.results)]
                attributes = {key: self._attribute(value) for key, value in tensor.attributes.items()}
                operands = [names[operand][0] for operand in tensor.operands]
                nodes.append(helper.make_node(tensor.kind, operands, names[tensor], **attributes))
        nodes += [helper.make_node("Identity", names[tensor], [declared.name]) for tensor, declared in outputs]
        return helper.make_graph(nodes, title, [each for _, each in inputs], [each for _, each in outputs])

    def _constant(self, array: np.ndarray[Any, Any]) -> str:
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self._bytes += array.nbytes
            if self._bytes > _MOST_BYTES:
                raise ValueError("This model's weights take over 2 GB, which is the most that an ONNX file holds.")
            self.constants[key] = numpy_helper.from_array(array, next(self._names))
        return str(self.constants[key].name)

    def _attribute(self, value: Any) -> Any:
        if isinstance(value, Body):
            inputs, outputs = ([(each, _declared(next(self._names), each)) for each in some] for some in value)
            return self.graph("step", inputs, outputs)
        return helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value
