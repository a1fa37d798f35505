"""Ranvier, through its public interface and with its defaults."""

from functools import partial

import ranvier as rv
from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload


def network(workload: Workload) -> rv.Network:
    layers = []
    for units in workload.hidden:
        if workload.batch_norm:
            layers += [rv.Dense(units), rv.BatchNorm(), rv.Activation(workload.activation)]
        else:
            layers.append(rv.Dense(units, workload.activation))
        if workload.dropout:
            layers.append(rv.Dropout(workload.dropout))
    layers.append(rv.Dense(workload.classes))
    return rv.Network(layers, input_shape=(workload.inputs,), loss="cross_entropy", optimizer=rv.Adam(LEARNING_RATE))


def trainer(workload: Workload, x: Inputs, y: Labels, threads: int | None = None) -> Call:
    epoch = partial(network(workload).fit, x, y, epochs=1, batch_size=workload.batch, progress=False)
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
