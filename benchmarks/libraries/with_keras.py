"""Keras on its JAX back end."""

import os
from collections.abc import Sequence
from functools import partial

from benchmarks import layers as spec
from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload, as_images

os.environ["KERAS_BACKEND"] = "jax"  # read once, on import
import keras


def chain(layers: Sequence[spec.Layer], shape: spec.Shape, a: keras.KerasTensor) -> keras.KerasTensor:
    for placed in spec.with_shapes(spec.pooling_first(layers), shape):
        a = through(*placed, a)
    return a


def window(layer: spec.Conv | spec.MaxPool, shape: spec.Shape) -> tuple[spec.Shape, spec.Shape, str]:
    size, stride, _ = spec.planar_window(layer, shape)
    return size, stride, "same" if layer.padding else "valid"


def through(layer: spec.Layer, shape: spec.Shape, a: keras.KerasTensor) -> keras.KerasTensor:
    match layer:
        case spec.Dense(units):
            return keras.layers.Dense(units)(a)
        case spec.Conv(filters, bias=bias):
            return keras.layers.Conv2D(filters, *window(layer, shape), use_bias=bias)(a)
        case spec.MaxPool():
            return keras.layers.MaxPooling2D(*window(layer, shape))(a)
        case spec.Activation(name):
            return keras.layers.Activation(name)(a)
        case spec.Dropout(rate):
            return keras.layers.Dropout(rate)(a)
        case spec.Residual(layers, shortcut):
            return chain(layers, shape, a) + chain(shortcut, shape, a)
        case spec.BatchNorm():
            return keras.layers.BatchNormalization()(a)
        case spec.GlobalAvgPool():
            return keras.layers.GlobalAveragePooling2D()(a)
        case spec.Flatten():
            return keras.layers.Flatten()(a)


def trainer(workload: Workload, x: Inputs, y: Labels) -> Call:
    x = as_images(x)
    source = keras.Input(x.shape[1:])
    net = keras.Model(source, chain(workload.layers, workload.shape, source))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    steps = 5 if x.ndim == 2 else 1  # XLA runs a convolution inside a loop many times slower
    net.compile(keras.optimizers.Adam(LEARNING_RATE), loss, steps_per_execution=steps)
    return partial(net.fit, x, y, batch_size=workload.batch, verbose=0)
