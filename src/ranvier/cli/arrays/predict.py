"""A network's answers for arrays."""

from ranvier.cli.arrays.scoring import class_probabilities
from ranvier.cli.source import Source
from ranvier.cli.spreadsheet import Field, class_fields
from ranvier.network import Network
from ranvier.network.classes import classes_of


def predict_arrays(network: Network, source: Source, device: str) -> list[Field]:
    rows = source.inputs()
    predictions = network.predict(rows.shaped(network.input_shape), device=device).reshape(len(rows), -1)
    if classes := classes_of(network):
        probabilities = class_probabilities(predictions)
        return class_fields("predicted", classes, probabilities.argmax(axis=1), probabilities)
    if predictions.shape[1] == 1:
        return [Field("predicted", predictions[:, 0])]
    return [Field(f"predicted_{number}", values) for number, values in enumerate(predictions.T)]
