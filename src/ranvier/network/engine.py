"""Runs a model's graphs on a back end, compiling each the first time that it is needed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import Crew, Format, NotFiniteError, Program, Store, capacity_for, overrides
from ranvier.formula import trace
from ranvier.graph import Graph
from ranvier.network.examples import Examples, refuse_not_finite
from ranvier.network.history import Score
from ranvier.network.model import Model
from ranvier.network.state import State

Arrays = dict[str, NDArray[Any]]


@contextmanager
def naming_bad_values(arrays: Arrays, label: str = "") -> Iterator[None]:
    """Compiled code only notices that some value is not finite. Finding it is left until then."""
    try:
        yield
    except NotFiniteError:
        refuse_not_finite(arrays, label)
        raise


class Engine:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._programs: dict[Hashable, Program] = {}
        self._from_mean = trace(model.loss.from_mean, 1)

    def _program(
        self,
        graph: Callable[..., Graph],
        details: tuple[Any, ...],
        stores: Sequence[Store],
        arrays: Arrays,
        capacity: int | None,
        ordered: bool = False,
    ) -> Program:
        key = graph.__name__, details, capacity, overrides.get().vectors, *map(Format.of, arrays.values())
        if key not in self._programs:
            self._programs[key] = Program(graph(*details), stores, arrays, capacity, ordered)
        return self._programs[key]

    def predict(self, weights: Store, x: NDArray[Any], threads: int | None) -> NDArray[np.float32]:
        arrays = {"x": x}
        program = self._program(self.model.prediction, (), [weights], arrays, 1 if len(x) == 1 else None)
        with naming_bad_values(arrays):
            return program.map([weights], arrays, threads)[0]

    def activations(self, weights: Store, x: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        arrays = {"x": x}
        with naming_bad_values(arrays):
            outputs = self._program(self.model.activations, (), [weights], arrays, None).map([weights], arrays)
        return dict(zip(self.model.scope.layers, outputs, strict=True))

    def _map(
        self, graph: Callable[..., Graph], weights: Store, data: Examples, threads: int | None = None
    ) -> list[NDArray[np.float32]]:
        with naming_bad_values(data.arrays, data.label):
            return self._program(graph, (data.targets,), [weights], data.arrays, None).map(
                [weights], data.arrays, threads
            )

    def evaluate(self, weights: Store, data: Examples, threads: int | None) -> Score:
        measures = self._map(self.model.evaluation, weights, data, threads)
        total = data.arrays["weight"].sum(dtype=np.float64) if data.targets.weighted else len(data.rows)
        return self.score([float(values.sum(dtype=np.float64) / total) for values in measures])

    def score(self, means: Sequence[float]) -> Score:
        return Score(float(self._from_mean.evaluate(means[0])), *means[1:])

    def input_gradients(self, weights: Store, data: Examples) -> NDArray[np.float32]:
        return self._map(self.model.input_gradients, weights, data)[0]

    def gradients(self, weights: Store, data: Examples) -> dict[str, NDArray[np.float32]]:
        found = Store({f"{name}/gradient": shape for name, shape in weights.shapes.items()})
        stores, count = [weights, found], len(data.rows)
        program = self._program(self.model.gradients, (data.targets,), stores, data.arrays, capacity_for(count), True)
        with Crew() as crew, naming_bad_values(data.arrays):
            parts, _ = program.steps_for(crew, count, 1, 1.0)
            program.run(stores, data.arrays, data.rows, count, self.model.settings, crew, parts)
        return dict(zip(weights.shapes, found.arrays().values(), strict=True))

    def trainer(self, state: State, data: Examples, batch_size: int) -> Program:
        stores, capacity = [state.weights, state.moments], capacity_for(batch_size)
        return self._program(self.model.training, (data.targets,), stores, data.arrays, capacity, True)
