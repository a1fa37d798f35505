"""Why a model answers as it does: for each row, and over a whole table."""

from ranvier.explaining.dependence import partial_dependence
from ranvier.explaining.importance import permutation_importance
from ranvier.explaining.models import explain
from ranvier.explaining.results import Dependence, Explanation, Importance, Reason

__all__ = [
    "Dependence",
    "Explanation",
    "Importance",
    "Reason",
    "explain",
    "partial_dependence",
    "permutation_importance",
]
