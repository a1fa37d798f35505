"""How fast a network's outputs change with its inputs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ranvier.formula import Scalar
from ranvier.layers import Activation, Embedding
from ranvier.layers.core import Affine
from ranvier.network import Network
from ranvier.plot.answers import Floats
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
        self.outputs = self._network.predict(rows)

    def along(self, directions: Floats) -> Any:
        """The gradient of each row's outputs times its direction, which has shape (outputs,) or (rows, outputs)."""
        outputs, width = self.outputs, self._network.output_shape[-1]
        targets: Any
        # The loss is a mean over outputs and steps, which these factors undo.
        if isinstance(outputs, Sequences):
            values = np.zeros((outputs.lengths.sum(), width))
            values[outputs.lengths.cumsum() - 1] = directions * width * outputs.lengths[:, None]
            targets = Sequences(values, outputs.lengths)
        else:
            targets = np.zeros(outputs.shape)
            targets.reshape(len(outputs), -1, width)[:, -1] = directions * outputs[0].size
        return self._network.input_gradients(self._rows, targets)
