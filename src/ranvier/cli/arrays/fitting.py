"""From rows as the user has them to a trained network that takes and returns the same units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.cli.arrays.partition import Partition, partition
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.scoring import Exam
from ranvier.cli.output import note
from ranvier.data.rows import Indices, Rows
from ranvier.data.scaling import Moments, column_moments, fit_scaling
from ranvier.data.targets import class_numbers, find_classes, quantities
from ranvier.data.tasks import Task
from ranvier.data.wording import counted, listed
from ranvier.layers import Dense
from ranvier.network import History, Network


class Fitted(NamedTuple):
    network: Network
    history: History
    parts: Partition
    exam: Exam | None  # rows that neither trained nor chose the weights
    data: Rows


def fit(data: Rows, test: Rows | None, task: Task, recipe: Recipe) -> Fitted:
    train = _classifier if task is Task.CLASSIFICATION else _regressor
    return train(data, test, recipe)


def _classifier(data: Rows, test: Rows | None, recipe: Recipe) -> Fitted:
    classes = find_classes(data)
    y, _ = class_numbers(data, classes)
    parts = partition(y, test is not None, recipe.seed)
    network = _network(data, parts.training, len(classes), "cross_entropy", recipe)
    network.metadata["classes"] = classes
    exam = _exam(network, data, test, parts.held_out)
    return Fitted(network, _train(network, data, y, parts, recipe), parts, exam, data)


def _regressor(data: Rows, test: Rows | None, recipe: Recipe) -> Fitted:
    if recipe.target_accuracy is not None:
        raise ValueError("--until-accuracy is for classification, and this is regression. Use --patience instead.")
    y = quantities(data, data.y[0].size)
    parts = partition(np.zeros(len(y), np.intp), test is not None, recipe.seed)
    moments = column_moments(y, parts.training)
    if not moments.deviation.any():
        raise ValueError(f"Every training label in {data.y_name} is the same, so there is nothing to learn.")
    if moments.blurred_columns():
        raise ValueError(
            f"The labels in {data.y_name} vary too little for their size: a network's answers have about 7 digits. "
            "Subtract a typical value from them."
        )
    network = _network(data, parts.training, y.shape[1], "mse", recipe)
    exam = _exam(network, data, test, parts.held_out)
    standardised = (y - moments.mean) / np.where(moments.deviation > 0, moments.deviation, 1)
    history = _train(network, data, standardised, parts, recipe)
    _restore_units(network, moments)
    return Fitted(network, history, parts, exam, data)


def _network(data: Rows, training: Indices, outputs: int, loss: str, recipe: Recipe) -> Network:
    inputs, optimizer = data.x.shape[1], recipe.optimizer_for(len(training))
    if recipe.base is not None:
        return recipe.base.with_head([Dense(outputs)], loss, optimizer, freeze=not recipe.fine_tune, seed=recipe.seed)
    layers = recipe.layers(inputs, outputs, classifies=loss == "cross_entropy")
    network = Network(layers, inputs, loss, optimizer, l1=recipe.l1 or 0, l2=recipe.l2 or 0, seed=recipe.seed)
    scaling = fit_scaling(data, training)
    network.set_weights({"rescale_1.offset": scaling.offset, "rescale_1.scale": scaling.scale})
    if scaling.blurred_columns and not recipe.is_quiet:
        note(
            "The network keeps about 7 digits of each value, which loses most of the variation in these columns "
            f"(counted from 0): {listed(scaling.blurred_columns)}. Subtract a typical value from each."
        )
    return network


def _exam(network: Network, data: Rows, test: Rows | None, held_out: Indices) -> Exam | None:
    if test is not None:
        return Exam.of_test_split(network, test)
    if len(held_out):
        return Exam(network, data.take(held_out), "held_out", "set aside at random before training", held_out)
    return None


def _train(network: Network, data: Rows, y: NDArray[Any], parts: Partition, recipe: Recipe) -> History:
    x, rows, validation = data.shaped(network.input_shape), len(parts.training), parts.validation
    widths = [data.x.shape[1], *(layer.units for layer in network.layers.values() if isinstance(layer, Dense))]
    choosing = f"; {len(validation):,} more choose the best epoch" if len(validation) else ""
    trained = "a new last layer" if network.frozen else f"a {'-'.join(map(str, widths))} network"
    if not recipe.is_quiet:
        note(f"Training {trained} on {counted(rows, 'row')}{choosing}.")
    # A weight of 0 leaves a row out, with no copy of the others.
    trains = np.zeros(len(x), np.float32)
    trains[parts.training] = 1
    history = network.fit(
        x,
        y,
        recipe.epochs_for(rows),
        recipe.batch_size_for(rows),
        sample_weight=trains,
        validation=(x[validation], y[validation]) if len(validation) else None,
        patience=recipe.patience,
        time_limit=recipe.time_limit,
        target_accuracy=recipe.target_accuracy,
        threads=recipe.threads,
        device=recipe.device,
        progress=not recipe.is_quiet,
    )
    if not history.step:
        if history.stopped == "interrupt":
            raise KeyboardInterrupt
        raise TimeoutError("The time ran out before the first step of training. Raise --time-limit.")
    return history


def _restore_units(network: Network, moments: Moments) -> None:
    """The last layer is linear, so it can undo the standardisation of the targets itself."""
    *_, last = network.layers
    weights = network.weights
    network.set_weights(
        {
            f"{last}.weight": weights[f"{last}.weight"] * moments.deviation,
            f"{last}.bias": weights[f"{last}.bias"] * moments.deviation + moments.mean,
        }
    )
