"""A network's answers for arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.cli.arrays.scoring import class_probabilities, classes_of
from ranvier.cli.spreadsheet import Field, class_fields
from ranvier.data.arrays import find_arrays
from ranvier.data.idx import read_idx
from ranvier.data.numpy_files import NPY_MAGIC, NPZ_MAGIC, list_npz, read_npy, read_npz
from ranvier.data.rows import checked_rows
from ranvier.network import Network


def predict_arrays(network: Network, data: Path) -> list[Field]:
    x = _read_inputs(data)
    rows = checked_rows(x, np.zeros(x.shape[:1]), str(data), "")
    rows.require_width(network.input_shape[0], "the model takes")
    predictions = network.predict(rows.x)
    if classes := classes_of(network):
        probabilities = class_probabilities(predictions)
        return class_fields("predicted", classes, probabilities.argmax(axis=1), probabilities)
    if predictions.shape[1] == 1:
        return [Field("predicted", predictions[:, 0])]
    return [Field(f"predicted_{number}", values) for number, values in enumerate(predictions.T)]


def _read_inputs(data: Path) -> NDArray[Any]:
    """A lone array, or else the rows that `evaluate` would score."""
    if not data.is_dir():
        with data.open("rb") as file:
            start = file.read(len(NPY_MAGIC))
        if not start.startswith(NPZ_MAGIC):
            return read_npy(data) if start == NPY_MAGIC else read_idx(data)
        if len(keys := list_npz(data)) == 1:
            return read_npz(data, keys[0])
    splits = find_arrays(data).splits
    return splits["test" if "test" in splits else "train"].x.read()
