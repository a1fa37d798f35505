"""Scalar expressions: a Python function of numbers, traced to data and differentiated symbolically."""

from ranvier.formula.formula import Formula, FormulaError, trace
from ranvier.formula.scalar import Number, Scalar

__all__ = ["Formula", "FormulaError", "Number", "Scalar", "trace"]
