"""Opens whatever is given as a base, and keeps the layers that carry over to new classes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ranvier import estimators
from ranvier.data.notes import DataNote
from ranvier.estimators.images import recipe, resnet
from ranvier.graph import Shape
from ranvier.layers import Augment, BatchNorm, Conv2D, Flatten, Layer, Rescale, Residual
from ranvier.layers.spatial import GlobalPooling, Pooling
from ranvier.network import Network, file
from ranvier.network.model import Model

NOT_SAVED = "(not saved)"  # stands in a model file for a base that was a path or another model
_GATHERING = Pooling, GlobalPooling, Residual  # a convolution that none of these follows is part of the head


def shape_for(base: object, count: int, fine_tune: bool) -> Shape:
    """That suits this base, and this many pictures. Nothing is downloaded."""
    network = _network_in(base)
    return resnet.shape_for(count, fine_tune) if network is None else network.input_shape


def open_base(base: Any, shape: Shape, augment: Sequence[Layer]) -> Network:
    """A network from pictures of this shape, with pixels of 0 to 255, to rows of features."""
    if (given := _network_in(base)) is None:
        layers, weights = resnet.layers(), resnet.read_weights(resnet.download() if base == resnet.NAME else Path(base))
    else:
        layers, weights = _kept(given, shape)
    network = Network([*augment, *recipe.flattened(layers)], shape, "mse", "sgd")
    network.set_weights(dict(zip(network.model.weight_shapes, weights, strict=True)))
    return network


def _kept(network: Network, shape: Shape) -> tuple[list[Layer], list[NDArray[Any]]]:
    """The weights are in order and without names, which change when a layer is put before them."""
    keep = _last_general_layer(network.model)
    if keep is None and shape != network.input_shape:
        raise ValueError(
            f"The base has no convolutions, so it takes only pictures of {network.input_shape}. Omit size."
        )
    cut = network.with_head([Flatten()], "mse", "sgd", keep=keep)
    layers = [layer for layer in cut.model.layers[:-1] if not isinstance(layer, Augment)]
    weights = list(cut.weights.values())
    if any(isinstance(layer, Rescale | BatchNorm) for layer in layers[:2]):
        return layers, weights
    note = "The base does not scale its input, so it is taken to have learned from pixels of 0 to 1."
    warnings.warn(f"{note} If it did not, train it with a Rescale layer first.", DataNote, stacklevel=5)
    return [Rescale(), *layers], [np.zeros(shape[-1]), np.full(shape[-1], 1 / 255), *weights]


def _last_general_layer(model: Model) -> str | None:
    """None if there are no convolutions. The head, which follows it, knows little but the old classes."""
    if not any(len(shape) == 4 for shape in model.weight_shapes.values()):
        return None
    names = [name for name, placed in model.scope.layers.items() if not placed.inside]
    placed = [model.scope.layers[name] for name in names]
    flat = next((place for place, each in enumerate(placed) if not each.output.grid), len(names) - 1)
    layers = [each.layer for each in placed[: flat + 1]]
    convolutions = [place for place, layer in enumerate(layers) if isinstance(layer, Conv2D)]
    if len(convolutions) > 2 and not any(isinstance(layer, _GATHERING) for layer in layers[convolutions[-1] :]):
        return names[convolutions[-1] - 1]
    return names[flat]


def _network_in(base: object) -> Network | None:
    """None stands for ResNet-18's weights."""
    if isinstance(base, str | os.PathLike):
        if base == resnet.NAME or not _is_model_file(base):
            return None
        base = _load(Path(base))
    if isinstance(base, estimators.ImageClassifier):
        check_is_fitted(base, msg="The base is not fitted. In a grid search, which clones it, give its file's path.")
        base = base.network_
    if not isinstance(base, Network):
        raise TypeError(f"base must be {resnet.NAME!r}, a path, or a fitted ImageClassifier or Network, not {base!r}.")
    if len(base.input_shape) != 3 or base.input_shape[-1] not in (1, 3):
        raise ValueError(
            f"The base takes rows of shape {base.input_shape}, not pictures of (height, width, 1 or 3 channels). "
            "In Python, Network.with_head gives any network a new head."
        )
    return base


def _is_model_file(path: str | os.PathLike[str]) -> bool:
    if path == NOT_SAVED:
        raise ValueError("A model file does not hold its base. To fit again, give one with set_params(base=...).")
    if not Path(path).is_file():
        raise FileNotFoundError(f"The base {os.fspath(path)!r} is not a file. Give a model's path, or {resnet.NAME}.")
    return file.looks_like_a_model(path)


def _load(path: Path) -> object:
    contents = file.read(path).contents
    with file.blaming(path):
        kind = contents.description["kind"]
        if kind in ("Network", "ImageClassifier"):
            return (Network if kind == "Network" else estimators.ImageClassifier).from_contents(contents)
    raise ValueError(f"{path} is of the kind {kind!r}. A base must be an ImageClassifier or a Network.")
