"""Layers are immutable records that expand into graph nodes. Weights live in the network."""

from ranvier.layers.base import Layer, Mode, Parameter, Scope
from ranvier.layers.core import Activation, Dense, Dropout, Residual
from ranvier.layers.embedding import Embedding
from ranvier.layers.latent import Latent
from ranvier.layers.normalization import BatchNorm, LayerNorm, Rescale
from ranvier.layers.recurrent import GRU, LSTM, RNN, Bidirectional, Cell, Recurrent, TracedCell
from ranvier.layers.spatial import (
    Augment,
    AvgPool1D,
    AvgPool2D,
    Conv1D,
    Conv2D,
    Flatten,
    GlobalAvgPool,
    GlobalMaxPool,
    MaxPool1D,
    MaxPool2D,
)
from ranvier.layers.tabular import Average, Columns, FocusedDense, Trend
from ranvier.layers.windows import Lookback

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "Activation",
    "Augment",
    "Average",
    "AvgPool1D",
    "AvgPool2D",
    "BatchNorm",
    "Bidirectional",
    "Cell",
    "Columns",
    "Conv1D",
    "Conv2D",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "FocusedDense",
    "GlobalAvgPool",
    "GlobalMaxPool",
    "Latent",
    "Layer",
    "LayerNorm",
    "Lookback",
    "MaxPool1D",
    "MaxPool2D",
    "Mode",
    "Parameter",
    "Recurrent",
    "Rescale",
    "Residual",
    "Scope",
    "TracedCell",
    "Trend",
]
