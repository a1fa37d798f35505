"""onnxruntime, on a graph of Gemm nodes that it fuses with their activations."""

from functools import partial

import numpy as np
import onnxruntime
from onnx import ModelProto, TensorProto, helper, numpy_helper

from benchmarks.libraries import Call
from benchmarks.workloads import Inputs, Workload

OPSET = 17


def model(workload: Workload) -> ModelProto:
    workload.require_plain_relu("onnxruntime")
    nodes, constants = [], []
    for i, w in enumerate(workload.initial_weights()):
        bias = np.zeros(w.shape[1], np.float32)
        constants += [numpy_helper.from_array(w, f"w{i}"), numpy_helper.from_array(bias, f"bias{i}")]
        nodes.append(helper.make_node("Gemm", [f"a{i}", f"w{i}", f"bias{i}"], [f"z{i}"]))
        nodes.append(helper.make_node("Relu" if i < len(workload.hidden) else "Softmax", [f"z{i}"], [f"a{i + 1}"]))
    source = helper.make_tensor_value_info("a0", TensorProto.FLOAT, ["rows", workload.inputs])
    result = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, ["rows", workload.classes])
    graph = helper.make_graph(nodes, "network", [source], [result], constants)
    # The oldest file format that has this opset: onnx's default can be newer than onnxruntime reads.
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def predictor(workload: Workload, x: Inputs, threads: int = 0) -> Call:
    """`threads` is the size of the intra-op pool; 0 gives one thread to each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    network = model(workload)
    session = onnxruntime.InferenceSession(network.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return partial(session.run, [network.graph.output[0].name], {"a0": x})
