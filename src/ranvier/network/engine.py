"""Runs a model's graphs on a back end, compiling each the first time that it is needed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native import Crew, Format, NotFiniteError, Program, Store, capacity_for, overrides, weave_of
from ranvier.formula import trace
from ranvier.graph import Graph
from ranvier.network import devices
from ranvier.network.examples import Arrays, Examples, inputs
from ranvier.network.history import Score
from ranvier.network.model import Model
from ranvier.network.state import State
from ranvier.network.values import refuse_not_finite
from ranvier.ragged import Rows, Sequences, values_of

if TYPE_CHECKING:
    from ranvier.backends import jax

_FEW_ROWS = 16


@contextmanager
def naming_bad_values(arrays: Arrays, label: str = "") -> Iterator[None]:
    """Compiled code only notices that some value is not finite. Finding it is left until then."""
    try:
        yield
    except NotFiniteError:
        refuse_not_finite(arrays, label)
        raise


def _room_for(x: Rows) -> int:
    """Steps for each sequence. Unused room takes no time, so many lengths share code while its memory is slight."""
    if not isinstance(x, Sequences):
        return 1
    bits = max(x.longest - 1, 63).bit_length()
    return 1 << bits + bits % 2 if bits <= 12 else -(-x.longest >> bits - 3) << bits - 3


class _Ready(NamedTuple):
    key: Hashable
    rows: NDArray[np.float32]
    call: Callable[[], list[Any]]


class Engine:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._programs: dict[Hashable, Program] = {}
        self._compiling = threading.Lock()
        self._ready: list[_Ready] = []
        self._from_mean = trace(model.loss.from_mean, 1)
        self._sources: dict[Hashable, jax.Source] = {}

    def on(self, device: devices.Device) -> Engine:
        """The same model there, to predict, evaluate and train."""
        chosen = devices.choose(device)
        return self if isinstance(chosen, str) else _OnDevice(self, chosen)

    def _program(
        self,
        graph: Callable[..., Graph],
        details: tuple[Any, ...],
        stores: Sequence[Store],
        arrays: Arrays,
        capacity: int | None,
        ordered: bool = False,
    ) -> Program:
        steps = _room_for(arrays["x"])
        key = graph.__name__, details, capacity, steps, overrides.get().vectors, *map(Format.of, arrays.values())
        if key not in self._programs:
            with self._compiling:
                if key not in self._programs:
                    self._programs[key] = Program(
                        graph(self.model.for_steps(steps), *details), stores, arrays, capacity, ordered
                    )
        return self._programs[key]

    def _map(
        self,
        graph: Callable[..., Graph],
        details: tuple[Any, ...],
        weights: Store,
        arrays: Arrays,
        threads: int | None = None,
        label: str = "",
    ) -> list[Any]:
        with naming_bad_values(arrays, label):
            program = self._program(graph, details, [weights], arrays, None)
            outputs = program.map([weights], arrays, threads)
        if self.model.ragged:  # one long row must not hold its memory for ever
            program.release()
        return outputs

    def predict(self, weights: Store, x: Rows, threads: int | None) -> Any:
        # A few images can be worth several threads.
        if isinstance(x, Sequences) or len(x) > (_FEW_ROWS if x.ndim == 2 else 1):
            return self._map(Model.prediction, (), weights, inputs(x), threads)[0]
        # A few rows are copied to a call that stands ready, of which each thread that is predicting takes its own.
        key = len(x), x.dtype, weights.version, overrides.get()
        try:
            ready = self._ready.pop()
        except IndexError:
            ready = None
        if ready is None or ready.key != key:
            arrays: Arrays = {"x": (rows := np.empty(x.shape, x.dtype))}
            program = self._program(Model.prediction, (), [weights], arrays, 1 if len(x) == 1 else None)
            ready = _Ready(key, rows, program.bind(weights, arrays))
        try:
            ready.rows[...] = x
            prediction = ready.call()[0].copy()
        except NotFiniteError:  # `naming_bad_values` would add a third to the time of a row
            refuse_not_finite({"x": x})
            raise
        self._ready.append(ready)
        return prediction

    def stepper(self, weights: Store, arrays: Arrays) -> Callable[[], list[Any]]:
        rows = len(arrays["x"])
        return self._program(Model.one_step, (), [weights], arrays, 1 if rows == 1 else None).bind(weights, arrays)

    def activations(self, weights: Store, x: Rows) -> dict[str, Any]:
        outputs = self._map(Model.activations, (), weights, inputs(x))
        return dict(zip(self.model.scope.layers, outputs, strict=True))

    def evaluate(self, weights: Store, data: Examples, threads: int | None) -> Score:
        measures = self._map(Model.evaluation, (data.targets,), weights, data.arrays, threads, data.label)
        total = values_of(data.arrays["weight"]).sum(dtype=np.float64) if data.targets.weighted else len(data)
        return self.score([float(values.sum(dtype=np.float64) / total) for values in measures])

    def score(self, means: Sequence[float]) -> Score:
        return Score(float(self._from_mean.evaluate(means[0])), *means[1:])

    def input_gradients(self, weights: Store, data: Examples) -> Any:
        return self._map(Model.input_gradients, (data.targets,), weights, data.arrays)[0]

    def gradients(self, weights: Store, data: Examples) -> dict[str, NDArray[np.float32]]:
        found = Store({f"{name}/gradient": shape for name, shape in weights.shapes.items()})
        stores, count = [weights, found], len(data)
        program = self._program(Model.gradients, (data.targets,), stores, data.arrays, capacity_for(count), True)
        with Crew() as crew, naming_bad_values(data.arrays):
            parts, _ = program.steps_for(crew, data.arrays, count, 1, 1.0)
            program.run(stores, data.arrays, data.in_turn(), count, self.model.settings, crew, parts)
        self.release()
        return dict(zip(weights.shapes, found.arrays().values(), strict=True))

    def release(self) -> None:
        for program in list(self._programs.values()):
            program.release()

    def trainer(self, state: State, data: Examples, batch_size: int) -> Program:
        stores, capacity = [state.weights, state.moments], capacity_for(batch_size)
        return self._program(Model.training, (data.targets,), stores, data.arrays, capacity, True)


class _OnDevice(Engine):
    """Its programs take the same calls as native ones, but for `bind`, which only streams and few rows use."""

    def __init__(self, engine: Engine, device: jax.Device) -> None:
        vars(self).update(vars(engine))
        self._device = device

    def _program(  # type: ignore[override]
        self,
        graph: Callable[..., Graph],
        details: tuple[Any, ...],
        stores: Sequence[Store],
        arrays: Arrays,
        capacity: int | None,
        ordered: bool = False,
    ) -> jax.Program:
        from ranvier.backends import jax

        steps = _room_for(arrays["x"])
        if (key := (graph.__name__, details, capacity, steps)) not in self._sources:
            made = graph(self.model.for_steps(steps), *details)
            self._sources[key] = jax.Source(made, weave_of(made, capacity, self.model.ragged) if capacity else None)
        return jax.Program(self._sources[key], self._device)

    def predict(self, weights: Store, x: Rows, threads: int | None) -> Any:
        return self._map(Model.prediction, (), weights, inputs(x))[0]
