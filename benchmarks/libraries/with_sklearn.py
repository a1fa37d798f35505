"""scikit-learn's multi-layer perceptron."""

from functools import partial

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.layers import RELU, Dense
from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload


def trainer(workload: Workload, x: Inputs, y: Labels) -> Call:
    if not all(layer == RELU or isinstance(layer, Dense) for layer in workload.layers):
        raise ValueError(f"scikit-learn is timed on plain ReLU networks only, not on {workload}.")
    hidden = [layer.units for layer in workload.layers[:-1] if isinstance(layer, Dense)]
    net = MLPClassifier(hidden, batch_size=workload.batch, learning_rate_init=LEARNING_RATE, alpha=0)
    return partial(net.partial_fit, x, y, classes=np.arange(workload.classes))
