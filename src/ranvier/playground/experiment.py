"""One network on one set of points, and the numbers from which the page draws it."""

from __future__ import annotations

import base64
import copy
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.network import DivergenceError, Network
from ranvier.playground.points import Points
from ranvier.playground.script import Stage, script
from ranvier.playground.settings import MOST_EPOCHS, Descent, Design

_GRID, _NEURON_STRIDE = 97, 3
_RUNAWAY = 1e30  # short of float32's limit, so that the page can still subtract two values


class Experiment:
    def __init__(self, points: Points, design: Design, descent: Descent) -> None:
        self._points, self._design = points, design
        layers, penalties = design.stack(len(points.classes)), {"l1": design.l1, "l2": design.l2}
        self.network = Network(layers, 2, "cross_entropy", descent.build(), **penalties, seed=design.seed)
        x, cut = points.inputs(points.x), points.training_rows
        self._training, self._held_out = (x[:cut], points.y[:cut]), (x[cut:], points.y[cut:])
        (left, bottom), (right, top) = points.corners
        across, down = np.meshgrid(np.linspace(left, right, _GRID), np.linspace(top, bottom, _GRID))
        self._grid = points.inputs(np.column_stack([across.ravel(), down.ravel()]))
        self._stages: list[Stage] = []

    def scene(self) -> dict[str, Any]:
        """What does not change as the network trains."""
        points = self._points
        return {
            "x": points.x.tolist(),
            "y": points.y.tolist(),
            "training_rows": points.training_rows,
            "corners": points.corners.tolist(),
            "axes": points.axes,
            "classes": points.classes,
            "notes": points.notes,
            "layers": self._design.layers,
            "parameters": self.network.n_parameters,
            "grid": _GRID,
            "neuron_grid": len(range(0, _GRID, _NEURON_STRIDE)),
        }

    def advance(self, descent: Descent, epochs: int) -> dict[str, Any]:
        """Train, and give the new frame. A DivergenceError leaves everything as it was."""
        done = sum(count for _, count in self._stages)
        epochs = min(epochs, MOST_EPOCHS - done)
        network, stages = copy.copy(self.network), [*self._stages]
        earlier = stages.pop()[1] if stages and stages[-1][0] == descent else 0
        stages.append((descent, earlier + epochs))
        if epochs:
            if (optimizer := descent.build()) != network.optimizer:
                network.optimizer = optimizer
            # With validation data, the best weights would be drawn in place of the latest.
            network.fit(*self._training, epochs, descent.batch_size, threads=1, progress=False)
        frame = self._frame(network)
        if epochs:
            self.network, self._stages = network, stages
        progress = {"epoch": done + epochs, "finished": done + epochs == MOST_EPOCHS}
        return frame | progress | {"code": script(self._points, self._design, stages)}

    def _frame(self, network: Network) -> dict[str, Any]:
        *hidden, logits = (values for name, values in network.activations(self._grid).items() if "dense" in name)
        training, held_out = (network.evaluate(*rows, threads=1) for rows in (self._training, self._held_out))
        largest = np.max([np.abs(values).max() for values in (*hidden, logits)])
        if not (largest < _RUNAWAY and math.isfinite(training.loss + held_out.loss)):
            raise DivergenceError("The outputs are no longer finite.")
        return {
            "training": training._asdict(),
            "held_out": held_out._asdict(),
            "logits": _packed(logits, "<f4"),
            "neurons": [_thumbnails(values) for values in (self._grid, *hidden)],
            "weights": [_packed(values, "<f4") for values in network.weights.values() if values.ndim == 2],
        }


def _thumbnails(layer: NDArray[Any]) -> str:
    """Each neuron's output over the plane, from -127 to 127 as a share of its own largest."""
    maps = layer.reshape(_GRID, _GRID, -1)[::_NEURON_STRIDE, ::_NEURON_STRIDE].transpose(2, 0, 1)
    peaks = np.abs(maps).max(axis=(1, 2), keepdims=True)
    return _packed(np.rint(maps / np.maximum(peaks, 1e-6) * 127), "i1")


def _packed(values: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
