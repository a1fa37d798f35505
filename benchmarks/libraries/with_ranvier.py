"""Ranvier, through its public interface and with its defaults."""

from collections.abc import Sequence
from functools import partial

import numpy as np

import ranvier as rv
from benchmarks import layers as spec
from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload


def build(layers: Sequence[spec.Layer], shape: spec.Shape) -> list[rv.layers.Layer]:
    return [build_layer(*placed) for placed in spec.with_shapes(layers, shape)]


def build_layer(layer: spec.Layer, shape: spec.Shape) -> rv.layers.Layer:
    match layer:
        case spec.Dense(units):
            return rv.Dense(units)
        case spec.Conv(filters, size, stride, padding, bias):
            conv = rv.Conv1D if len(shape) == 2 else rv.Conv2D
            return conv(filters, size, stride=stride, padding=padding, bias=bias)
        case spec.MaxPool(size, stride, padding):
            return (rv.MaxPool1D if len(shape) == 2 else rv.MaxPool2D)(size, stride=stride, padding=padding)
        case spec.Recurrent(cell, units, sequences):
            return {"RNN": rv.RNN, "GRU": rv.GRU, "LSTM": rv.LSTM}[cell](units, sequences=sequences)
        case spec.Activation(name):
            return rv.Activation(name)
        case spec.Dropout(rate):
            return rv.Dropout(rate)
        case spec.Residual(layers, shortcut):
            return rv.Residual(build(layers, shape), build(shortcut, shape))
        case spec.BatchNorm():
            return rv.BatchNorm()
        case spec.GlobalAvgPool():
            return rv.GlobalAvgPool()
        case spec.Flatten():
            return rv.Flatten()


def network(workload: Workload) -> rv.Network:
    shape = (None, workload.shape[1]) if workload.mixed else workload.shape
    return rv.Network(build(workload.layers, workload.shape), shape, "cross_entropy", rv.Adam(LEARNING_RATE))


def without_padding(workload: Workload, x: Inputs) -> rv.Sequences:
    return rv.Sequences(x.reshape(-1, x.shape[2]), workload.lengths(), np.arange(len(x)) * x.shape[1])


def trainer(workload: Workload, x: Inputs, y: Labels, threads: int | None = None) -> Call:
    inputs = without_padding(workload, x) if workload.mixed else x
    epoch = partial(network(workload).fit, inputs, y, epochs=1, batch_size=workload.batch, progress=False)
    if threads is None:
        return epoch

    # `fit(threads=)` is only an upper bound, so it cannot show what too many threads cost.
    from ranvier.backends.native import override

    def forced_epoch() -> None:
        with override(threads=threads):
            epoch()

    return forced_epoch


def predictor(workload: Workload, x: Inputs) -> Call:
    return partial(network(workload).predict, x)
