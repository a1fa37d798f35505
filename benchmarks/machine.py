"""Say where the figures came from, since times do not carry over from one machine to another."""

import os
import platform
from importlib import metadata
from pathlib import Path

from benchmarks.processes import CAN_PIN

PACKAGES = ("ranvier", "llvmlite", "numpy", "torch", "jax", "optax", "keras", "scikit-learn", "onnxruntime")


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def describe() -> str:
    cores = len(os.sched_getaffinity(0)) if CAN_PIN else os.cpu_count()
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"{cpu_name()}, {cores} cores, {platform.system()}. Python {platform.python_version()}, {versions}."
