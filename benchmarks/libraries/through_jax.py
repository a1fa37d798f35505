"""Ranvier's path for a GPU, on whatever JAX has."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.libraries.with_ranvier import network
from benchmarks.workloads import Workload


def epoch_seconds(workload: Workload, epochs: int, clock: Callable[[], float] = time.perf_counter) -> list[float]:
    """Those after the first of one fit, since the peers too have their data on the device before they are timed."""
    ends: list[float] = []
    options = {"callbacks": [lambda *_: ends.append(clock())], "progress": False}
    network(workload).fit(*workload.data(), 1 + epochs, workload.batch, device="jax", **options)
    return np.diff(ends).tolist()
