"""Take one measurement in this process, and print it in seconds.

python -m benchmarks.measure step jax-scan digits
taskset -c 0 python -m benchmarks.measure step torch spiral
python -m benchmarks.measure step ranvier table --threads 8
python -m benchmarks.measure predict onnxruntime table --rows 10000 --threads 1
"""

import argparse
import time
from timeit import Timer

import numpy as np

from benchmarks import libraries
from benchmarks.workloads import WORKLOADS, Workload

REPEATS = 4  # the best of these counts, since other work on the machine only ever adds time


def seconds(call: libraries.Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def step(library: str, workload: Workload, **options: int) -> float:
    """The time of a training step in the best epoch, after a first one that compiles."""
    if library == libraries.THROUGH_JAX:
        from benchmarks.libraries.through_jax import epoch_seconds

        return min(epoch_seconds(workload, REPEATS)) / workload.steps
    epoch = libraries.trainer(library, workload, *workload.data(), **options)
    epoch()
    return min(seconds(epoch) for _ in range(REPEATS)) / workload.steps


def first_epoch(library: str, workload: Workload, **options: int) -> float:
    """Train for one epoch. Return the time spent making the data, for whoever times this process to subtract."""
    start = time.perf_counter()
    x, y = workload.data()
    making_data = time.perf_counter() - start
    libraries.trainer(library, workload, x, y, **options)()
    return making_data


def predict(library: str, workload: Workload, rows: int = 1, **options: int) -> float:
    """The time of one call, averaged over enough calls to dwarf the clock's own cost."""
    x = np.random.default_rng(0).standard_normal((rows, *workload.shape), dtype=np.float32)
    call = libraries.predictor(library, workload, x, **options)
    call()
    timer = Timer(call)
    calls, _ = timer.autorange()
    return min(timer.repeat(REPEATS, calls)) / calls


def main() -> None:
    measures = {"step": step, "first-epoch": first_epoch, "predict": predict}
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.measure",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("library", choices=[*libraries.TRAINERS | libraries.PREDICTORS, libraries.THROUGH_JAX])
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--threads", type=int, help="force the count, for Ranvier's training or onnxruntime")
    parser.add_argument("--rows", type=int, help="rows to predict in one call (default: 1)")
    options = vars(parser.parse_args())
    measure, library, workload = (options.pop(name) for name in ("measure", "library", "workload"))
    print(measures[measure](library, WORKLOADS[workload], **options))


if __name__ == "__main__":
    main()
