"""Estimators do one task each: encode the data, choose a network, train it, and decode its answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ranvier.layers.base import snake_case

if TYPE_CHECKING:
    from ranvier.estimators.autoencoder import Autoencoder
    from ranvier.estimators.char_model import CharModel
    from ranvier.estimators.forecaster import Forecaster
    from ranvier.estimators.image_classifier import ImageClassifier
    from ranvier.estimators.perceptron import Perceptron
    from ranvier.estimators.sequence_classifier import SequenceClassifier
    from ranvier.estimators.table_classifier import TableClassifier
    from ranvier.estimators.table_regressor import TableRegressor
    from ranvier.estimators.text_classifier import TextClassifier

__all__ = [
    "Autoencoder",
    "CharModel",
    "Forecaster",
    "ImageClassifier",
    "Perceptron",
    "SequenceClassifier",
    "TableClassifier",
    "TableRegressor",
    "TextClassifier",
]


def __getattr__(name: str) -> Any:
    """Each is imported when first used, so that none waits for the others' libraries."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{snake_case(name)}"), name)
