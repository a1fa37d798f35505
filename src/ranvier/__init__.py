"""Ranvier trains small and medium neural networks on an ordinary CPU, as compiled vector code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ranvier.data import datasets
from ranvier.data.notes import DataNote
from ranvier.formula import FormulaError, Scalar, ops
from ranvier.initializers import He, Normal, Xavier
from ranvier.layers import (
    GRU,
    LSTM,
    RNN,
    Activation,
    Augment,
    AvgPool1D,
    AvgPool2D,
    BatchNorm,
    Bidirectional,
    Cell,
    Conv1D,
    Conv2D,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    GlobalAvgPool,
    GlobalMaxPool,
    LayerNorm,
    MaxPool1D,
    MaxPool2D,
    Recurrent,
    Rescale,
    Residual,
)
from ranvier.loading import load
from ranvier.losses import Huber
from ranvier.network import DivergenceError, Epoch, History, ModelFileError, Network, Score, Stream, resumable
from ranvier.optimizers import SGD, AdaDelta, AdaGrad, Adam, AdamW, Optimizer, RMSProp
from ranvier.ragged import Sequences
from ranvier.schedules import CosineDecay, ExponentialDecay, LinearDecay, OneCycle, Schedule, StepDecay
from ranvier.version import __version__

if TYPE_CHECKING:
    from ranvier import plot
    from ranvier.estimators import (
        Autoencoder,
        CharModel,
        Forecaster,
        ImageClassifier,
        Perceptron,
        SequenceClassifier,
        TableClassifier,
        TableRegressor,
        TextClassifier,
    )
    from ranvier.explaining import explain, partial_dependence, permutation_importance
    from ranvier.tuning import tune

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "SGD",
    "Activation",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Augment",
    "Autoencoder",
    "AvgPool1D",
    "AvgPool2D",
    "BatchNorm",
    "Bidirectional",
    "Cell",
    "CharModel",
    "Conv1D",
    "Conv2D",
    "CosineDecay",
    "DataNote",
    "Dense",
    "DivergenceError",
    "Dropout",
    "Embedding",
    "Epoch",
    "ExponentialDecay",
    "Flatten",
    "Forecaster",
    "FormulaError",
    "GlobalAvgPool",
    "GlobalMaxPool",
    "He",
    "History",
    "Huber",
    "ImageClassifier",
    "LayerNorm",
    "LinearDecay",
    "MaxPool1D",
    "MaxPool2D",
    "ModelFileError",
    "Network",
    "Normal",
    "OneCycle",
    "Optimizer",
    "Perceptron",
    "RMSProp",
    "Recurrent",
    "Rescale",
    "Residual",
    "Scalar",
    "Schedule",
    "Score",
    "SequenceClassifier",
    "Sequences",
    "StepDecay",
    "Stream",
    "TableClassifier",
    "TableRegressor",
    "TextClassifier",
    "Xavier",
    "__version__",
    "datasets",
    "explain",
    "load",
    "ops",
    "partial_dependence",
    "permutation_importance",
    "plot",
    "resumable",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Estimators are imported when first used, since scikit-learn takes longer to load than a network to train."""
    if name not in __all__:
        raise AttributeError(f"module 'ranvier' has no attribute {name!r}")
    if name == "plot":
        return import_module("ranvier.plot")
    if name in ("explain", "partial_dependence", "permutation_importance"):
        return getattr(import_module("ranvier.explaining"), name)
    return getattr(import_module("ranvier.tuning" if name == "tune" else "ranvier.estimators"), name)


def __dir__() -> list[str]:
    return __all__
