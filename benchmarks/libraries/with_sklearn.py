"""scikit-learn's multi-layer perceptron."""

from functools import partial

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload


def trainer(workload: Workload, x: Inputs, y: Labels) -> Call:
    workload.require_plain_relu("sklearn")
    net = MLPClassifier(workload.hidden, batch_size=workload.batch, learning_rate_init=LEARNING_RATE, alpha=0)
    return partial(net.partial_fit, x, y, classes=np.arange(workload.classes))
