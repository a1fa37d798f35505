"""onnxruntime, which folds batch norm into convolutions, fuses activations and blocks the channels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from benchmarks import layers as spec
from benchmarks.libraries import Call
from benchmarks.workloads import Inputs, Workload, as_images, initial_weight

OPSET = 17


def window(layer: spec.Conv | spec.MaxPool, shape: spec.Shape) -> dict[str, spec.Shape]:
    size, stride, padding = spec.planar_window(layer, shape)
    return {"kernel_shape": size, "strides": stride, "pads": padding * 2}


@dataclass
class Graph:
    """Values are known by their names."""

    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array.astype(np.float32), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def chain(self, layers: Sequence[spec.Layer], shape: spec.Shape, a: str) -> str:
        for placed in spec.with_shapes(layers, shape):
            a = self.through(*placed, a)
        return a

    def through(self, layer: spec.Layer, shape: spec.Shape, a: str) -> str:
        match layer:
            case spec.Dense(units):
                return self.node("Gemm", a, initial_weight((*shape, units), shape[0]), np.zeros(units))
            case spec.Conv(filters, bias=bias):
                inputs = (shape[-1], *spec.planar_window(layer, shape)[0])
                weights = [initial_weight((filters, *inputs), prod(inputs)), *[np.zeros(filters)] * bias]
                return self.node("Conv", a, *weights, **window(layer, shape))
            case spec.MaxPool():
                return self.node("MaxPool", a, **window(layer, shape))
            case spec.Activation("relu"):
                return self.node("Relu", a)
            case spec.Residual(layers, shortcut):
                return self.node("Add", self.chain(layers, shape, a), self.chain(shortcut, shape, a))
            case spec.BatchNorm():
                ones, zeros = np.ones(shape[-1]), np.zeros(shape[-1])
                return self.node("BatchNormalization", a, ones, zeros, zeros, ones)
            case spec.GlobalAvgPool():
                return self.node("Flatten", self.node("GlobalAveragePool", a))
            case spec.Flatten():
                return self.node("Flatten", a)
        raise ValueError(f"onnxruntime is not timed on networks with {layer}.")


def model(workload: Workload, input_shape: spec.Shape) -> ModelProto:
    built = Graph()
    output = built.node("Softmax", built.chain(workload.layers, workload.shape, "x"))
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", *input_shape])
    result = helper.make_tensor_value_info(output, TensorProto.FLOAT, ["rows", workload.classes])
    graph = helper.make_graph(built.nodes, "network", [source], [result], built.constants)
    # The oldest file format that has this opset: onnx's default can be newer than onnxruntime reads.
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def predictor(workload: Workload, x: Inputs, threads: int = 0) -> Call:
    """`threads` is the size of the intra-op pool; 0 gives one thread to each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    x = np.ascontiguousarray(np.moveaxis(as_images(x), -1, 1))  # channels first, as it wants them, and not timed
    network = model(workload, x.shape[1:])
    session = onnxruntime.InferenceSession(network.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return partial(session.run, [network.graph.output[0].name], {"x": x})
