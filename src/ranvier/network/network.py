"""The public face of the engine."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier import checks, optimizers
from ranvier.backends.native import Store
from ranvier.backends.onnx import Export
from ranvier.files import PathLike
from ranvier.graph import Graph, sizes_text
from ranvier.layers import BatchNorm, Layer
from ranvier.layers.base import as_layers
from ranvier.losses import Loss, LossLike
from ranvier.machine import require_memory
from ranvier.network import devices, exporting, file, from_sklearn, snapshot, transfer
from ranvier.network.checkpoint import Checkpoint
from ranvier.network.engine import Engine
from ranvier.network.examples import Arrays, Examples, Given, examples, features
from ranvier.network.feeds import Feed
from ranvier.network.history import Epoch, History, Score
from ranvier.network.mapped import feed_for
from ranvier.network.model import Model, define
from ranvier.network.notebook import network_html
from ranvier.network.safeguards import TOO_LARGE, run_safely
from ranvier.network.state import State
from ranvier.network.stopping import Stopping
from ranvier.network.streaming import Stream
from ranvier.network.summary import count_parameters, summarise
from ranvier.network.training import Course
from ranvier.network.values import as_numbers, is_listed, refuse_not_finite
from ranvier.optimizers import Optimizer
from ranvier.ragged import Sequences

Weights = dict[str, NDArray[np.float32]]


class Network:
    """A stack of layers with its weights, its loss and its optimizer.

    `loss` is "cross_entropy", "binary_cross_entropy", "mse", "rmse", "mae", "huber" or a formula of (prediction,
    target). Training adds `l1 * sum(abs(w)) + l2 * sum(w ** 2)` over the weight matrices. `seed` fixes the first
    weights, the shuffling and the dropout. `metadata` is a dict for the user's own notes, saved with the network.
    """

    def __init__(
        self,
        layers: Iterable[Layer],
        input_shape: int | Sequence[int | None],
        loss: LossLike,
        optimizer: str | Optimizer = "adam",
        *,
        l1: float = 0.0,
        l2: float = 0.0,
        seed: int = 0,
    ) -> None:
        self._start(define(layers, input_shape, loss, optimizer, l1, l2), seed, {})

    def _start(self, model: Model, seed: int, given: Weights) -> None:
        seed = snapshot.check_seed(seed)
        size = 2 * Store.bytes_for(model.weight_shapes) + Store.bytes_for(model.moment_shapes)
        require_memory(size, f"A network of {count_parameters(model):,} parameters", TOO_LARGE)
        weights = Store(model.weight_shapes)
        for name, parameter in model.scope.parameters.items():
            # A stream for each name, so that adding a layer of another kind leaves the others' weights as they were.
            generator = np.random.default_rng([seed, *name.encode()])
            shape = parameter.variable.shape
            weights[name] = given[name] if name in given else parameter.initializer.draw(generator, shape)
        self._adopt(snapshot.Snapshot(model, seed, State(weights, Store(model.moment_shapes)), {}))

    def restarted(self, seed: int) -> Network:
        """An untrained network like this one, with another seed. The two share their compiled code."""
        network = type(self).__new__(type(self))
        network._start(self.model, seed, {})
        network._engine = self._engine
        return network

    def with_head(
        self,
        layers: Iterable[Layer],
        loss: LossLike | None = None,
        optimizer: str | Optimizer | None = None,
        *,
        keep: str | None = None,
        freeze: bool = True,
        seed: int | None = None,
    ) -> Network:
        """A new network for another task: this one's first layers with their weights, then `layers`, untrained.

        keep: the name of the last layer to keep. By default, all before the last Dense are kept.
        freeze: whether the kept layers stay as they are, until `unfreeze`.
        The loss, optimizer and seed are this network's unless given. So are the penalties.
        """
        kept = transfer.trunk(self.model, keep)
        within = self._within(list(kept))
        changes: dict[str, Any] = {
            "layers": [*kept.values(), *as_layers(layers)],
            "loss": self.loss if loss is None else loss,
            "optimizer": self.optimizer if optimizer is None else optimizer,
            "frozen": [name for name in self.layers if freeze and name in within],
        }
        store, parameters = self._state.predicting, self.model.scope.parameters
        # Layers are numbered in order, so the kept ones have the same names in both networks.
        weights = {name: store[name] for name, parameter in parameters.items() if parameter.layer in within}
        network = type(self).__new__(type(self))
        network._start(define(**self.model.definition() | changes), self.seed if seed is None else seed, weights)
        return network

    def _adopt(self, parts: snapshot.Snapshot) -> None:
        model, self.seed, self._state, self.metadata = parts
        self._engine = Engine(model)
        self._fitting = threading.Lock()

    @property
    def model(self) -> Model:
        """The definition without the weights, for the estimators that build on it."""
        return self._engine.model

    @property
    def layers(self) -> dict[str, Layer]:
        """Every layer by name, with those inside blocks."""
        return {name: placed.layer for name, placed in self.model.scope.layers.items()}

    @property
    def input_shape(self) -> tuple[Any, ...]:
        """A row's. Sequences of any length have None for their steps."""
        return self.model.scope.shown(self.model.input_shape)

    @property
    def output_shape(self) -> tuple[Any, ...]:
        return self.model.scope.shown(self.model.output_shape)

    @property
    def loss(self) -> Loss:
        return self.model.loss

    @property
    def n_parameters(self) -> int:
        """The numbers that gradient descent learns, frozen or not. Running statistics do not count."""
        return count_parameters(self.model)

    @property
    def history(self) -> tuple[Epoch, ...]:
        """Every epoch completed, over all calls of `fit`."""
        return tuple(self._state.history)

    @property
    def optimizer(self) -> Optimizer:
        """Assigning one of the same class keeps the moments. A different learning rate starts its schedule afresh."""
        return self.model.optimizer

    @optimizer.setter
    def optimizer(self, optimizer: str | Optimizer) -> None:
        old, state = self.optimizer, self._state
        self._redefine(optimizer=optimizer)
        if optimizers.name_of(self.optimizer) != optimizers.name_of(old) or self.optimizer.slots != old.slots:
            state.moments, state.position.optimizer_step = Store(self.model.moment_shapes), 0
        if self.optimizer.learning_rate != old.learning_rate:
            state.position.schedule_start, state.position.horizon = len(state.history), 0.0

    @property
    def frozen(self) -> tuple[str, ...]:
        return self.model.frozen

    def freeze(self, *names: str) -> None:
        """Keep these layers, and any inside them, as they are in `weights`, from which training then continues."""
        frozen = {*self.frozen, *self._within(names)}
        self._redefine(frozen=[name for name in self.layers if name in frozen])
        self._state.weights = self._state.predicting.copy()

    def unfreeze(self, *names: str) -> None:
        """Let these layers, or with no names all of them, learn again."""
        thawed = self._within(names or self.frozen)
        self._redefine(frozen=[name for name in self.frozen if name not in thawed])

    def _within(self, names: Sequence[str]) -> set[str]:
        """These layers and all inside them."""
        known = self.model.scope.layers
        chosen = {checks.one_of("layer", name, known) for name in names}
        return {name for name, placed in known.items() if chosen & {name, *placed.inside}}

    def _redefine(self, **changes: Any) -> None:
        self._engine = Engine(define(**self.model.definition() | changes))

    @property
    def weights(self) -> Weights:
        """Copies of the weights that predict, and of running statistics, in layer order."""
        return self._state.predicting.arrays()

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Replace some or all of `weights`. Training continues from the result."""
        store = self._state.predicting.copy()
        for name, values in weights.items():
            shape, array = checks.named("weight", name, store.shapes), as_numbers(name, values)
            if array.shape != shape:
                raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
            refuse_not_finite({name: array})
            if name.endswith(".variance") and array.min() < 0:
                raise ValueError(f"{name} cannot be negative, but holds {array.min()}.")
            store[name] = array
        self._state.continue_from(store)

    def fit(
        self,
        x: Given | Iterable[Sequence[Any]] | Feed,
        y: Given | None = None,
        epochs: int | None = None,
        batch_size: int | None = 32,
        *,
        sample_weight: ArrayLike | None = None,
        validation: Sequence[Any] | None = None,
        patience: int | None = None,
        monitor: str = "loss",
        time_limit: float | None = None,
        target_accuracy: float | None = None,
        target_loss: float | None = None,
        shuffle: bool = True,
        threads: int | None = None,
        device: devices.Device = "cpu",
        callbacks: Iterable[Callable[[Network, Epoch], object]] = (),
        checkpoint: PathLike | None = None,
        progress: bool = True,
    ) -> History:
        """Train for `epochs` more epochs, or until another rule or Ctrl-C stops it. If this raises, nothing changes.

        x, y: arrays or memory maps. Or x alone yields batches of (x, y[, sample_weight]); an iterator for one epoch.
        epochs: by default 10; up to 1,000 with `patience` or a target; unlimited with a `time_limit` in seconds.
        batch_size: rows for each step; None for all of them, or for each whole batch that x yields.
        validation: (x, y) or (x, y, sample_weight). The weights that score best on it are the ones that predict.
        patience: stop after this many epochs with no gain in `monitor`, which is "loss" or "accuracy".
        target_accuracy, target_loss: stop on reaching these, on the validation data if there is any.
        threads: the most to use. The result is the same on any number.
        device: "cpu"; "gpu", which needs JAX; or "jax", for the same path on whatever JAX has.
        callbacks: each is called with (network, epoch) after every epoch, and may return True to stop.
        checkpoint: a file that is saved after epochs, as often as costs little, and when training stops.
        """
        model, device = self.model, devices.choose(device)
        size = None if batch_size is None else checks.whole("batch_size", batch_size)
        data = feed_for(model, x, y, sample_weight, size)
        stopping = Stopping(epochs, patience, time_limit, target_accuracy, target_loss, monitor)
        stopping.check(has_accuracy=model.loss.link != "linear")
        if whole := data.whole:
            size = min(size or len(whole), len(whole))
        placed = model.scope.layers.values()
        if size == 1 and any(
            isinstance(each.layer, BatchNorm) and each.output.pixels == 1 and not (model.ragged and each.output.grid)
            for each in placed
        ):
            warnings.warn("In batches of one row, BatchNorm passes nothing on. Use LayerNorm.", stacklevel=2)
        course = Course(
            data,
            None if validation is None else self._validation(validation),
            size,
            shuffle,
            _check_threads(threads),
            stopping,
            progress,
            [partial(callback, self) for callback in _check_callbacks(callbacks)],
            None if checkpoint is None else Checkpoint(checkpoint, self.save),
            device,
        )
        return run_safely(self, course)

    def _validation(self, arrays: Sequence[Any]) -> Examples:
        x, y, weights = checks.validation(arrays)
        return examples(self.model, x, y, weights, "validation ")

    def resume(self, contents: file.Contents) -> None:
        """Go on from a later state of this network, with the code already compiled for it."""
        later = snapshot.restore(contents)
        if later.model != self.model:
            self._engine = Engine(later.model)
        self._state = later.state

    @overload
    def predict(self, x: NDArray[Any], *, threads: int | None = None, device: str = "cpu") -> NDArray[np.float32]: ...
    @overload
    def predict(self, x: Given, *, threads: int | None = None, device: str = "cpu") -> Any: ...
    def predict(self, x: Given, *, threads: int | None = None, device: str = "cpu") -> Any:
        """Shape (rows, *output_shape): probabilities under a cross-entropy loss, otherwise values."""
        engine = self._engine if device == "cpu" else self._engine.on(device)  # a call would show in one row's time
        rows = features(engine.model, x)
        return _like(x, engine.predict(self._state.predicting, rows, _check_threads(threads)))

    def stream(self, rows: int = 1) -> Stream:
        """Predicts `rows` sequences a step at a time, carrying the recurrent state from each step to the next."""
        return Stream(self._engine, self._state.predicting.copy(), rows)

    def evaluate(
        self,
        x: Given,
        y: Given,
        sample_weight: ArrayLike | None = None,
        *,
        threads: int | None = None,
        device: str = "cpu",
    ) -> Score:
        engine, data = self._engine.on(device), examples(self.model, x, y, sample_weight)
        return engine.evaluate(self._state.predicting, data, _check_threads(threads))

    def activations(self, x: Given) -> dict[str, Any]:
        """Each layer's output, as in prediction."""
        outputs = self._engine.activations(self._state.predicting, features(self.model, x))
        return {name: _like(x, output) for name, output in outputs.items()}

    def gradients(self, x: Given, y: Given, sample_weight: ArrayLike | None = None) -> Weights:
        """The gradient of the loss and penalties in each of `weights`, with all the rows as one batch.

        Dropout is off. BatchNorm uses these rows' statistics. Running statistics get zeros, as do weights that
        cannot learn: those that are frozen, or lie before an activation with no slope.
        """
        return self._engine.gradients(self._state.predicting, examples(self.model, x, y, sample_weight))

    def input_gradients(self, x: Given, y: Given) -> Any:
        """The gradient of each row's own loss in that row of x, as in prediction."""
        return _like(x, self._engine.input_gradients(self._state.predicting, examples(self.model, x, y, by_row=True)))

    def compute(self, graph: Callable[[Model], Graph], arrays: Arrays, threads: int | None = None) -> list[Any]:
        """For the packages that build on this one: each output of a graph over the weights that predict."""
        return self._engine._map(graph, (), self._state.predicting, arrays, threads)

    def summary(self) -> None:
        """Print the layers and their sizes. `str(network)` is the same text."""
        print(self)

    def __str__(self) -> str:
        return summarise(self.model)

    def __repr__(self) -> str:
        inputs, outputs = sizes_text(self.input_shape), sizes_text(self.output_shape)
        sizes = f"{inputs} inputs, {outputs} outputs, {self.n_parameters:,} parameters"
        return f"<Network: {sizes}, {len(self._state.history)} epochs trained>"

    def _repr_html_(self) -> str:
        return network_html(self.model, self.history, self._state.position.step)

    def save(self, path: PathLike, *, training_state: bool = True) -> None:
        """Write a file for `ranvier.load`. Without `training_state` it is smaller, but cannot resume exactly."""
        file.write(path, self.to_contents(training_state))

    def to_onnx(self, path: PathLike) -> Export:
        """Write a file that any ONNX runtime can run. Print the result to see its inputs and outputs."""
        return exporting.export_network(self).save(path)

    def onnx_inputs(self, x: Given) -> exporting.Inputs:
        """What `predict` takes, as the arrays that the file from `to_onnx` takes."""
        return exporting.network_inputs(self.model, x)

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Network:
        """A fitted MLPClassifier or MLPRegressor, with its weights. Any labels are in `metadata["classes"]`."""
        return from_sklearn.taken_over(cls, estimator)

    def to_contents(self, training_state: bool) -> file.Contents:
        return self._describe(training_state, self.metadata)

    def _describe(self, training_state: bool, metadata: dict[str, Any]) -> file.Contents:
        return snapshot.describe(snapshot.Snapshot(self.model, self.seed, self._state, metadata), training_state)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Network:
        network = cls.__new__(cls)
        network._adopt(snapshot.restore(contents))
        return network

    def __copy__(self) -> Network:
        """An independent network, which shares only the compiled code."""
        twin = type(self).__new__(type(self))
        twin._adopt(snapshot.Snapshot(self.model, self.seed, self._state.copy(), dict(self.metadata)))
        twin._engine = self._engine
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_contents, (self._describe(True, {}),), {"metadata": self.metadata}


def _like(x: Given, result: Any) -> Any:
    """Sequences come back as an array if they were given as one."""
    if isinstance(result, Sequences) and not (isinstance(x, Sequences) or is_listed(x)):
        return result.values.reshape(len(result), result.longest, result.values.shape[1])
    return result


def _check_callbacks(callbacks: Any) -> list[Any]:
    listed = list(callbacks) if isinstance(callbacks, Iterable) and not isinstance(callbacks, str) else [callbacks]
    for callback in listed:
        if not callable(callback):
            raise TypeError(f"callbacks must be functions of (network, epoch), not {callback!r}.")
    return listed


def _check_threads(threads: int | None) -> int | None:
    return None if threads is None else checks.whole("threads", threads)
