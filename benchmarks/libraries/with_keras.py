"""Keras on its JAX back end, several steps to a call."""

import os
from functools import partial

from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload


def trainer(workload: Workload, x: Inputs, y: Labels) -> Call:
    workload.require_plain_relu("keras")
    os.environ["KERAS_BACKEND"] = "jax"  # read once, on import
    import keras

    hidden = [keras.layers.Dense(units, "relu") for units in workload.hidden]
    net = keras.Sequential([keras.Input((workload.inputs,)), *hidden, keras.layers.Dense(workload.classes)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    net.compile(keras.optimizers.Adam(LEARNING_RATE), loss, steps_per_execution=5)
    return partial(net.fit, x, y, batch_size=workload.batch, verbose=0)
