"""Ranvier trains small and medium neural networks on an ordinary CPU, as compiled vector code."""

from ranvier.formula import FormulaError, Scalar, ops
from ranvier.initializers import He, Normal, Xavier
from ranvier.layers import Activation, BatchNorm, Dense, Dropout, LayerNorm, Rescale, Residual
from ranvier.loading import load
from ranvier.losses import Huber
from ranvier.network import DivergenceError, Epoch, History, ModelFileError, Network, Score
from ranvier.optimizers import SGD, AdaDelta, AdaGrad, Adam, AdamW, Optimizer, RMSProp
from ranvier.schedules import CosineDecay, ExponentialDecay, LinearDecay, OneCycle, Schedule, StepDecay
from ranvier.version import __version__

__all__ = [
    "SGD",
    "Activation",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "BatchNorm",
    "CosineDecay",
    "Dense",
    "DivergenceError",
    "Dropout",
    "Epoch",
    "ExponentialDecay",
    "FormulaError",
    "He",
    "History",
    "Huber",
    "LayerNorm",
    "LinearDecay",
    "ModelFileError",
    "Network",
    "Normal",
    "OneCycle",
    "Optimizer",
    "RMSProp",
    "Rescale",
    "Residual",
    "Scalar",
    "Schedule",
    "Score",
    "StepDecay",
    "Xavier",
    "__version__",
    "load",
    "ops",
]
