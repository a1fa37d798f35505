"""A network's definition, and the graph for each thing that can be done with it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from ranvier import checks, losses, optimizers
from ranvier.activations import activate
from ranvier.formula import ops
from ranvier.graph import (
    ROWS,
    Graph,
    Input,
    Node,
    Reshape,
    Scan,
    Shape,
    Summary,
    Windowed,
    apply,
    gradients,
    join,
    reduce,
    total,
)
from ranvier.layers import Activation, Layer, Mode, Parameter, Scope
from ranvier.layers.base import MOST_MAP_VALUES, as_layers
from ranvier.layers.core import MOST_UNITS, Affine
from ranvier.losses import CrossEntropy, Loss, LossLike
from ranvier.network.updates import Updater, beside
from ranvier.optimizers import Optimizer


class Targets(NamedTuple):
    """The form of the data that a loss is given."""

    features: Shape  # none for one class number a row
    weighted: bool


@dataclass(frozen=True)
class Model:
    layers: tuple[Layer, ...]
    input_shape: Shape
    loss: Loss
    optimizer: Optimizer
    l1: float = 0.0
    l2: float = 0.0
    frozen: tuple[str, ...] = ()
    ragged: bool = False  # sequences have any length, up to that in `input_shape`

    def __post_init__(self) -> None:
        if isinstance(self.loss, CrossEntropy) and len(self.output_shape) > 2:
            raise ValueError(
                f"cross_entropy needs an output for each class, and the last layer gives a map of shape "
                f"{self.output_shape}. End with Flatten() or GlobalAvgPool(), and then Dense."
            )
        if isinstance(self.loss, CrossEntropy) and self.output_shape[-1] == 1:
            raise ValueError(
                "cross_entropy needs an output for each class, and the last layer has one. "
                "Give it more units, or use loss='binary_cross_entropy'."
            )
        last = getattr(self.layers[-1], "activation", None)
        if self.loss.link != "linear" and last in ("sigmoid", "softmax") and last != self.loss.link:
            raise ValueError(
                f"This loss applies {self.loss.link} to the last layer's output, which has already been through "
                f"{last}. Leave out the last activation."
            )
        if self.loss.link == "sigmoid" and last in ("relu", "step"):
            raise ValueError(
                f"After {last}, an output is never negative, so binary_cross_entropy could never answer no. "
                "Leave out the last activation."
            )

    def definition(self) -> dict[str, Any]:
        """The arguments of `define`."""
        given = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "ragged"}
        return given | {"input_shape": self.scope.shown(self.input_shape)}

    def for_steps(self, steps: int) -> Model:
        """With room for sequences this long."""
        return replace(self, input_shape=(steps, self.input_shape[1])) if self.ragged else self

    @property
    def state_size(self) -> int:
        return sum(node.shape[0] for node in self.scope.carried_out)

    @cached_property
    def scope(self) -> Scope:
        """The network as it predicts."""
        return self._expand(Mode.PREDICT)[0]

    @cached_property
    def updater(self) -> Updater:
        return Updater(self.optimizer, self.l1, self.l2)

    @cached_property
    def output_shape(self) -> Shape:
        return next(placed for placed in reversed(self.scope.layers.values()) if not placed.inside).output.shape

    @property
    def weight_shapes(self) -> dict[str, Shape]:
        return {name: parameter.variable.shape for name, parameter in self.scope.parameters.items()}

    @property
    def moment_shapes(self) -> dict[str, Shape]:
        return {
            f"{name}/{slot}": parameter.variable.shape
            for name, parameter in self.scope.parameters.items()
            for slot in self.optimizer.slots
            if parameter.learned
        }

    @cached_property
    def settings(self) -> dict[str, float]:
        """Every setting of the graphs but STEP and RATE."""
        return self._expand(Mode.TRAIN)[0].settings | self.updater.settings

    def _expand(self, mode: Mode, for_loss: bool = False, state: Node | None = None) -> tuple[Scope, Input, Node]:
        """A loss takes logits, so a last activation that it would apply itself is left out for it."""
        *layers, last = self.layers
        if for_loss and isinstance(last, Affine | Activation) and last.activation == self.loss.link:
            last = replace(last, activation="linear")  # type: ignore[type-var]
        x = Input("x", self.layers[0].takes_missing, self.ragged, shape=self.input_shape)
        scope = Scope(mode, x, self.frozen, state)
        return scope, x, scope.chain([*layers, last], x)

    def predicting(self) -> tuple[Scope, Node]:
        """A fresh expansion, and the prediction in it."""
        scope, _, outputs = self._expand(Mode.PREDICT, for_loss=True)
        return scope, activate(self.loss.link, outputs)

    def prediction(self) -> Graph:
        return Graph({"prediction": self.predicting()[1]})

    def one_step(self) -> Graph:
        """From a step and the `state` before it, to the prediction and the state after it."""
        nodes = self.prediction().nodes()
        if not self.state_size or any(
            isinstance(node, Windowed | Summary | Reshape) or (isinstance(node, Scan) and node.reverse)
            for node in nodes
        ):
            raise ValueError(
                "A stream needs a recurrent layer, and no layer that looks at other steps: "
                "no Bidirectional, convolution, pooling or Flatten."
            )
        short = replace(self, input_shape=(1, self.input_shape[1]), ragged=False)
        scope, _, outputs = short._expand(Mode.PREDICT, True, Input("state", shape=(self.state_size,)))
        return Graph({"prediction": activate(self.loss.link, outputs), "state": join(*scope.carried_out)})

    def activations(self) -> Graph:
        return Graph({name: placed.output for name, placed in self.scope.layers.items()})

    def _measures(self, scope: Scope, outputs: Node, targets: Targets) -> dict[str, Node]:
        """For each row: its loss and, under a classification loss, its accuracy, times its weight."""

        def per_row(node: Node) -> Node:
            return reduce(scope.mean_over_pixels(node), "features") if node.grid else node

        shape = outputs.grid + targets.features
        y, weight = Input("y", ragged=self.ragged and bool(outputs.grid), shape=shape), Input("weight")
        loss = apply(lambda own, *added: sum(added, own), *map(per_row, [self.loss.per_row(outputs, y), *scope.losses]))
        accuracy = self.loss.accuracy(outputs, y)
        measures = {"loss": loss, "accuracy": accuracy and per_row(accuracy)}
        return {
            name: apply(lambda value, weight: ops.where(weight > 0, value * weight, 0), node, weight)
            if targets.weighted
            else node
            for name, node in measures.items()
            if node is not None
        }

    def evaluation(self, targets: Targets) -> Graph:
        scope, _, outputs = self._expand(Mode.PREDICT, for_loss=True)
        return Graph(self._measures(scope, outputs, targets))

    def input_gradients(self, targets: Targets) -> Graph:
        """Of each row's own loss."""
        scope, x, outputs = self._expand(Mode.PREDICT, for_loss=True)
        loss = apply(self.loss.from_mean, self._measures(scope, outputs, targets)["loss"])
        return Graph({"gradient": gradients(loss, [x]).get(x) or apply(lambda x: 0, x)})

    def _backward(self, mode: Mode, targets: Targets) -> tuple[Scope, dict[str, Node], dict[Parameter, Node]]:
        """The batch's summed measures, and the gradient of its loss in each weight that has one."""
        scope, _, outputs = self._expand(mode, for_loss=True)
        sums = {name: total(node) for name, node in self._measures(scope, outputs, targets).items()}
        loss = apply(lambda total, rows: self.loss.from_mean(total / rows), sums["loss"], ROWS)
        learning = [each for each in scope.parameters.values() if each.learned and each.layer not in self.frozen]
        found = gradients(loss, [parameter.variable for parameter in learning])
        return scope, sums, {each: found[each.variable] for each in learning if each.variable in found}

    def gradients(self, targets: Targets) -> Graph:
        """Writes each weight's gradient to the variable `name/gradient`."""
        _, sums, found = self._backward(Mode.MEASURE, targets)
        updates = {beside(each, "gradient"): self.updater.penalised(each, node) for each, node in found.items()}
        return Graph({"loss": sums["loss"]}, updates)

    def training(self, targets: Targets) -> Graph:
        scope, sums, found = self._backward(Mode.TRAIN, targets)
        if not found:
            raise ValueError(
                "No weight can learn: each is frozen or lies before an activation with no slope, such as 'step'."
            )
        return Graph(sums, scope.updates | self.updater.updates(found))


def define(
    layers: Iterable[Layer],
    input_shape: int | Sequence[int | None],
    loss: LossLike,
    optimizer: str | Optimizer,
    l1: float,
    l2: float,
    frozen: Iterable[str] = (),
) -> Model:
    """Check a definition, from the user or from a file."""
    sizes = input_shape if isinstance(input_shape, Sequence) else [input_shape]
    if len(sizes) == 1 and sizes[0] is None:
        raise ValueError("input_shape needs the features of each step too. For one id or number a step, use (None, 1).")
    ragged = len(sizes) == 2 and sizes[0] is None
    shape = tuple(checks.whole("input_shape", size, most=MOST_UNITS) for size in ((1, sizes[1]) if ragged else sizes))
    if not 1 <= len(shape) <= 3:
        raise ValueError(
            f"input_shape must be one row's: (features,), (time, features) or (height, width, channels), not {shape}. "
            "Leave out the number of rows."
        )
    if math.prod(shape[:-1]) > MOST_UNITS or math.prod(shape) > MOST_MAP_VALUES:
        raise ValueError(
            f"input_shape {shape} is past the limit of {MOST_UNITS:,} pixels or {MOST_MAP_VALUES:,} values."
        )
    penalties = checks.non_negative("l1", l1), checks.non_negative("l2", l2)
    model = Model(
        as_layers(layers), shape, losses.resolve(loss), optimizers.resolve(optimizer), *penalties, tuple(frozen), ragged
    )
    for name in model.frozen:
        checks.one_of("layer", name, model.scope.layers)
    model.updater.rule  # noqa: B018 - traced now, so that a faulty optimizer is reported where it is given
    return model
