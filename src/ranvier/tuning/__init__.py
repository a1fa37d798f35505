"""Searches for an estimator's best settings."""

from ranvier.tuning.search import Search, tune
from ranvier.tuning.trials import Trial

__all__ = ["Search", "Trial", "tune"]
