"""One face for every model that takes columns: encode the rows once, then predict from changed copies of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.data.tables import cells
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.table import Column, Table
from ranvier.data.tables.words import name_key
from ranvier.data.wording import counted, listed
from ranvier.estimators import Perceptron, TableClassifier, TableRegressor
from ranvier.estimators.base import cores_for
from ranvier.explaining.networks import link_of
from ranvier.network import Network
from ranvier.network.examples import features

Floats = NDArray[np.float64]


class Encoded(NamedTuple):
    x: NDArray[Any]  # (rows, features)
    columns: Mapping[str, Column]  # as they were given, under the model's names, where those are not just x's


class Tabular(ABC):
    names: tuple[str, ...]  # of the columns
    outputs: list[Any]  # the classes, or the targets' names
    quantity: str
    classes: NDArray[Any] | None = None

    @property
    def owners(self) -> Indices:
        """The column that each feature comes from."""
        return np.arange(len(self.names))

    @abstractmethod
    def read(self, X: Any) -> Encoded: ...

    @abstractmethod
    def predict(self, x: NDArray[Any]) -> Floats:
        """(rows, outputs)"""

    def answers(self, predicted: Floats) -> Indices:
        return np.asarray(predicted.argmax(axis=1))


class OfEnsemble(Tabular):
    def __init__(self, model: TableClassifier | TableRegressor) -> None:
        check_is_fitted(model, "network_")
        self.model, self.names = model, model.encoder_.columns
        if isinstance(model, TableClassifier):
            self.classes, self.outputs, self.quantity = model.classes_, model.classes_.tolist(), "probability"
        else:
            (width,), names = model.network_.output_shape, model.target_names_
            self.outputs = [*names] if len(names) == width else [None] if width == 1 else [*range(width)]
            self.quantity = "prediction"

    @property
    def owners(self) -> Indices:
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers[feature.column] for feature in self.model.encoder_.features])

    def read(self, X: Any) -> Encoded:
        table, encoder = as_table(X), self.model.encoder_
        x = encoder.transform(table)
        if not (encoder.has_names and table.has_names):
            return Encoded(x, dict(zip(self.names, table.columns.values(), strict=True)))
        alike = {name_key(name): column for name, column in table.columns.items()}
        found = {name: table.columns.get(name) or alike.get(name_key(name)) for name in self.names}
        return Encoded(x, {name: column for name, column in found.items() if column})

    def predict(self, x: NDArray[Any]) -> Floats:
        outputs = self.model.network_.predict(x, threads=cores_for(self.model.n_jobs)).astype(np.float64)
        return outputs if self.classes is not None else self.model.units_.restore(outputs).reshape(outputs.shape)

    def answers(self, predicted: Floats) -> Indices:
        threshold = getattr(self.model, "threshold_", None)
        return super().answers(predicted) if threshold is None else (predicted[:, 1] > threshold).astype(np.intp)


class OfPerceptron(Tabular):
    def __init__(self, model: Perceptron) -> None:
        check_is_fitted(model)
        self.model, self.classes, self.outputs, self.quantity = model, model.classes_, model.classes_.tolist(), "total"
        self.names = tuple(map(str, getattr(model, "feature_names_in_", range(model.n_features_in_))))
        self.slopes, self.levels = model.coef_, model.intercept_
        if len(self.slopes) == 1:  # what speaks for the second class speaks against the first
            self.slopes, self.levels = (np.concatenate([-each, each]) for each in (self.slopes, self.levels))

    def read(self, X: Any) -> Encoded:
        if isinstance(X, Table):
            return Encoded(self._numbers(X), {})
        x = validate_data(self.model, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return Encoded(x.toarray() if hasattr(x, "toarray") else x, {})

    def _numbers(self, table: Table) -> Floats:
        names = [*table.columns]
        if table.has_names and hasattr(self.model, "feature_names_in_"):
            names = [cells.find_column(table, name, "the model") for name in self.names]
        if len(names) != len(self.names):
            raise ValueError(f"The model takes {counted(len(self.names), 'column')}, not {listed(names)}.")
        x = np.column_stack([cells.numbers(table, name) for name in names])
        for row, column in np.argwhere(~np.isfinite(x))[:1]:
            raise ValueError(
                f"A perceptron needs a number in {names[column]!r}, in row {table.row_numbers[row]:,} too."
            )
        return x

    def predict(self, x: NDArray[Any]) -> Floats:
        return np.asarray(x @ self.slopes.T + self.levels)


class OfNetwork(Tabular):
    def __init__(self, network: Network, X: Any) -> None:
        if len(network.input_shape) > 1 or len(network.output_shape) > 1:
            raise ValueError(f"This needs a network of flat rows, and {network!r} is not one. Use rv.explain.")
        self.network, self.outputs = network, [*range(network.output_shape[0])]
        self.names = tuple(map(str, getattr(X, "columns", range(network.input_shape[0]))))
        self.quantity = "output" if link_of(network) == "linear" else "probability"
        self.classes = np.array(self.outputs) if link_of(network) == "softmax" else None

    def read(self, X: Any) -> Encoded:
        return Encoded(np.asarray(features(self.network.model, X)), {})

    def predict(self, x: NDArray[Any]) -> Floats:
        return np.asarray(self.network.predict(x), np.float64)


def tabular(model: Any, X: Any) -> Tabular:
    if isinstance(model, TableClassifier | TableRegressor):
        return OfEnsemble(model)
    if isinstance(model, Perceptron):
        return OfPerceptron(model)
    if isinstance(model, Network):
        return OfNetwork(model, X)
    raise TypeError(
        f"This needs a TableClassifier, TableRegressor, Perceptron or Network, not {type(model).__name__}. "
        "rv.explain takes any model."
    )


def thinned(rows: Indices, most: int | None, generator: np.random.Generator) -> Indices:
    if most is None or len(rows) <= checks.whole("max_rows", most, least=2):
        return rows
    return np.sort(generator.choice(rows, most, replace=False))
