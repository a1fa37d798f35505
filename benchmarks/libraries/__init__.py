"""Each library's way to run a workload, as an expert in it would write it.

A module is imported only when it is asked for, so a process pays for one library and holds one thread pool.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

Call = Callable[[], object]  # the work that is timed: an epoch, or a prediction

RANVIER = "ranvier"
THROUGH_JAX = "ranvier-jax"  # only the time of a step is measured
PACKED = "torch-packed"  # only for sequences of mixed lengths

# name: (module, options for its `trainer`)
TRAINERS: dict[str, tuple[str, dict[str, Any]]] = {
    RANVIER: ("with_ranvier", {}),
    "torch": ("with_torch", {}),
    "torch-compile": ("with_torch", {"compiled": True}),
    PACKED: ("with_torch", {"packed": True}),
    "jax": ("with_jax", {}),
    "jax-scan": ("with_jax", {"scanned": True}),
    "jax-unroll": ("with_jax", {"scanned": True, "unroll": 2}),
    "keras": ("with_keras", {}),
    "sklearn": ("with_sklearn", {}),
}
PREDICTORS = {RANVIER: "with_ranvier", "onnxruntime": "with_onnxruntime"}


def trainer(name: str, *arguments: Any, **options: Any) -> Call:
    """A function that trains for one more epoch each time it is called."""
    module, variant = TRAINERS[name]
    epoch: Call = import_module(f"{__name__}.{module}").trainer(*arguments, **variant, **options)
    return epoch


def predictor(name: str, *arguments: Any, **options: Any) -> Call:
    """A function that returns class probabilities for the same rows each time it is called."""
    predict: Call = import_module(f"{__name__}.{PREDICTORS[name]}").predictor(*arguments, **options)
    return predict
