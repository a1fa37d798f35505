"""A network's answers for arrays."""

from pathlib import Path

import numpy as np

from ranvier.cli.arrays.scoring import class_probabilities, classes_of
from ranvier.cli.spreadsheet import Field, class_fields
from ranvier.data.arrays import read_inputs
from ranvier.data.rows import checked_rows
from ranvier.network import Network


def predict_arrays(network: Network, data: Path) -> list[Field]:
    x = read_inputs(data)
    rows = checked_rows(x, np.zeros(x.shape[:1]), str(data), "")
    rows.require_width(network.input_shape[0], "the model takes")
    predictions = network.predict(rows.x)
    if classes := classes_of(network):
        probabilities = class_probabilities(predictions)
        return class_fields("predicted", classes, probabilities.argmax(axis=1), probabilities)
    if predictions.shape[1] == 1:
        return [Field("predicted", predictions[:, 0])]
    return [Field(f"predicted_{number}", values) for number, values in enumerate(predictions.T)]
