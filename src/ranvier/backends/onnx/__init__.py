"""Writes a graph, and whatever is put around it, as an ONNX model. Only `encoding.py` needs the onnx package."""

from ranvier.backends.onnx.export import Export, Port
from ranvier.backends.onnx.lowering import lower
from ranvier.backends.onnx.tensors import Tensor

__all__ = ["Export", "Port", "Tensor", "lower"]
