"""Inputs are named after the user's columns, though in ONNX no two values may share a name."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ranvier.backends.onnx import Export, Tensor


class Names(NamedTuple):
    columns: Collection[str]
    outputs: Collection[str]

    def of(self, column: str) -> str:
        return self.spare(column) if not column or column in self.outputs else column

    def spare(self, name: str) -> str:
        """For an input that is not a column."""
        return self.spare(f"{name}_") if not name or name in self.columns or name in self.outputs else name

    def input(
        self, export: Export, column: str, meaning: str, dtype: DTypeLike = np.float64, shape: tuple[str, ...] = ()
    ) -> Tensor:
        name = self.of(column)
        return export.input(name, dtype, shape, meaning if name == column else f"the column {column!r}: {meaning}")
