"""Run a measurement in a process of its own, so that no library inherits another's threads, caches or memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIME_LIMIT = 300  # seconds; a deadlock should cost one measurement, not the run
CAN_PIN = hasattr(os, "sched_setaffinity")
# Tells glibc not to give freed memory back, or a peer would fault in fresh pages for its tensors at every step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


class MeasurementError(Exception):
    """A measuring process crashed or hung."""


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def measure(
    *arguments: str,
    module: str = "benchmarks.measure",
    one_core: bool = False,
    environment: Mapping[str, str] | None = None,
) -> float:
    """The number that `python -m MODULE ARGUMENTS` prints."""
    try:
        process = subprocess.run(
            [sys.executable, "-m", module, *arguments],
            cwd=ROOT,
            env={**os.environ, **(environment or {})},
            preexec_fn=pin_to_one_core if one_core else None,  # before any import has sized a thread pool
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise MeasurementError(f"no result in {TIME_LIMIT} s") from None
    if process.returncode:
        sys.stderr.write(process.stderr)
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise MeasurementError(f"exit status {process.returncode}: {last_line or 'no message'}")
    return float(process.stdout.split()[-1])


def startup(library: str, workload: str, warm: bool = False) -> float:
    """The wall time of a process that trains for one epoch, less the time that it spent making the data."""
    arguments = ("first-epoch", library, workload)
    with tempfile.TemporaryDirectory() as cache:
        environment = {"RANVIER_CACHE_DIR": cache}
        if warm:
            measure(*arguments, environment=environment)
        start = time.perf_counter()
        making_data = measure(*arguments, environment=environment)
        return time.perf_counter() - start - making_data
