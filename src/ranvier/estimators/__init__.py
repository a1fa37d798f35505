"""Estimators do one task each: encode the data, choose a network, train it, and decode its answers."""

from ranvier.estimators.perceptron import Perceptron
from ranvier.estimators.table_classifier import TableClassifier
from ranvier.estimators.table_regressor import TableRegressor

__all__ = ["Perceptron", "TableClassifier", "TableRegressor"]
