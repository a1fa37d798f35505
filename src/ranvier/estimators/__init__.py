"""Estimators do one task each: encode the data, choose a network, train it, and decode its answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ranvier.layers.base import snake_case

if TYPE_CHECKING:
    from ranvier.estimators.autoencoder import Autoencoder
    from ranvier.estimators.image_classifier import ImageClassifier
    from ranvier.estimators.perceptron import Perceptron
    from ranvier.estimators.table_classifier import TableClassifier
    from ranvier.estimators.table_regressor import TableRegressor

__all__ = ["Autoencoder", "ImageClassifier", "Perceptron", "TableClassifier", "TableRegressor"]


def __getattr__(name: str) -> Any:
    """Each is imported when first used, so that none waits for the others' libraries."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{snake_case(name)}"), name)
