"""How fast a network's outputs change with its inputs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ranvier.data.rows import Indices
from ranvier.explaining.networks import at_the_end, direction_for
from ranvier.formula import Scalar
from ranvier.layers import Activation, Embedding
from ranvier.layers.core import Affine
from ranvier.network import Network
from ranvier.ragged import Rows, Sequences


def _projection(output: Scalar, direction: Scalar) -> Scalar:
    return output * direction


class Slopes:
    """Outputs are taken before a softmax or sigmoid, whose slope vanishes where the network is sure.

    Ids have no slope, so an Embedding's vectors count as the inputs. Of a sequence of outputs, the last step counts.
    """

    def __init__(self, network: Network, rows: Rows) -> None:
        layers, shape = [*network.model.layers], network.input_shape
        if isinstance(last := layers[-1], Affine | Activation) and last.activation == network.loss.link:
            layers[-1] = replace(last, activation="linear")  # type: ignore[type-var]
        if isinstance(layers[0], Embedding):
            front = Network(layers[:1], shape, "mse")
            front.set_weights({name: network.weights[name] for name in front.weights})
            layers, shape, rows = layers[1:], front.output_shape, front.predict(rows)
        self._network, self._rows, weights = Network(layers, shape, _projection), rows, network.weights
        self._network.set_weights({name: weights[name] for name in self._network.weights})
        self._outputs = self._network.predict(rows)

    @property
    def largest(self) -> Indices:
        """Each row's largest output."""
        return np.asarray(at_the_end(self._outputs).argmax(axis=1))

    def of(self, numbers: Indices) -> Any:
        """For each row, the gradient of the output with that number."""
        direction = direction_for(self._outputs, numbers)
        # The loss is a mean over each row's outputs and steps, which these factors undo.
        if isinstance(direction, Sequences):
            counts = np.repeat(direction.lengths, direction.lengths)[:, None] * direction.values.shape[1]
            return self._network.input_gradients(self._rows, direction.with_values(direction.values * counts))
        return self._network.input_gradients(self._rows, direction * direction[0].size)
