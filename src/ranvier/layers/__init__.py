"""Layers are immutable records that expand into graph nodes. Weights live in the network."""

from ranvier.layers.base import Layer, Mode, Parameter, Scope
from ranvier.layers.core import Activation, Dense, Dropout, Residual
from ranvier.layers.normalization import BatchNorm, LayerNorm, Rescale
from ranvier.layers.tabular import Average, Columns, FocusedDense, Trend

__all__ = [
    "Activation",
    "Average",
    "BatchNorm",
    "Columns",
    "Dense",
    "Dropout",
    "FocusedDense",
    "Layer",
    "LayerNorm",
    "Mode",
    "Parameter",
    "Rescale",
    "Residual",
    "Scope",
    "Trend",
]
