"""Explains classifiers of pictures, and autoencoders."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from ranvier.data.images.pixels import as_pixels
from ranvier.estimators import Autoencoder, ImageClassifier
from ranvier.estimators.generation.forms import WHITE, Numbers, Pictures
from ranvier.explaining import aims
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import attribute
from ranvier.explaining.path import Readout
from ranvier.explaining.results import Explanation
from ranvier.layers import Activation, Flatten, Rescale, Residual
from ranvier.network import Network
from ranvier.ragged import values_of

# Black would hide whatever is dark. The median is the paper of a drawing, and a neutral colour for a photo.
_BLANK = "each picture wiped to its own median colour"


def explain_pictures(model: ImageClassifier, X: Any, request: Request) -> Explanation:
    pixels = _pixels(X, model.shape_, request)
    chances = model.network_.predict(pixels, threads=request.effort.threads)
    numbers = aims.chosen_class(request.target, model.classes_, chances)
    readout = Readout(aims.one_hot(numbers, len(model.classes_)))
    found = attribute(model.network_, pixels, _blank(pixels, request), readout, request.effort)
    return found.explanation(
        "picture",
        values_of(found.values).sum(axis=-1),
        pixels,
        model.classes_[numbers],
        "probability",
        request.baseline_or(_BLANK),
        answers=model.classes_[chances.argmax(axis=1)],
    )


def explain_autoencoder(model: Autoencoder, X: Any, request: Request) -> Explanation:
    """The mean squared error of the reconstruction, which says how unusual a row is; or one number of the code."""
    form, shape = model.form_, model.encoder_.input_shape
    x: NDArray[Any]
    if isinstance(form, Pictures):
        inputs = x = _pixels(X, form.shape, request)
        baseline, usual = _blank(x, request), _BLANK
    else:
        inputs = validate_data(model, X, reset=False)
        x = form.read(inputs)
        if request.baseline is not None:
            baseline = form.read(validate_data(model, aims.as_rows(request.baseline), reset=False))
        else:
            baseline = 0 * x[:1] if isinstance(form, Numbers) else np.median(x, axis=1, keepdims=True) + 0 * x[:1]
        usual = "the mean row of training" if isinstance(form, Numbers) else _BLANK
    if request.target is None:
        network, target, width = _squared_errors(model), np.full(len(x), None), math.prod(shape)
        direction: NDArray[Any] = np.broadcast_to(np.float32(1 / width), (len(x), width))
    else:
        network, target = model.encoder_, aims.chosen(request.target, range(model.latent_), 0, len(x))
        direction = aims.one_hot(target, model.latent_)
    starts = aims.for_every_row(baseline.reshape(-1, *shape), x)
    found = attribute(network, x.reshape(-1, *shape), starts, Readout(direction), request.effort)
    values = values_of(found.values).reshape(x.shape)
    quantity = "reconstruction error" if request.target is None else "code"
    if isinstance(form, Pictures):
        return found.explanation("picture", values.sum(axis=-1), inputs, target, quantity, request.baseline_or(usual))
    names = tuple(map(str, getattr(model, "feature_names_in_", range(x.shape[1]))))
    return found.explanation("table", values, inputs, target, quantity, request.baseline_or(usual), names=names)


def _squared_errors(model: Autoencoder) -> Network:
    """Of each value: in a column's spreads, or in brightness from 0 to 1."""
    encoder, decoder, (width,) = model.encoder_, model.decoder_, model.decoder_.output_shape
    error = Residual([*encoder.model.layers, *decoder.model.layers], shortcut=[Flatten(), Rescale()])
    network = Network([error, Activation(lambda miss: miss * miss)], encoder.input_shape, "mse", "sgd")
    scaling = np.zeros(width), np.full(width, -1 if isinstance(model.form_, Numbers) else -1 / WHITE)
    weights = [*encoder.weights.values(), *decoder.weights.values(), *scaling]
    network.set_weights(dict(zip(network.model.weight_shapes, weights, strict=True)))
    return network


def _pixels(images: Any, shape: tuple[int, ...], request: Request) -> NDArray[np.uint8]:
    height, width, channels = shape
    pixels = as_pixels(images, (height, width, channels), threads=request.effort.threads).array
    aims.require_rows(len(pixels))
    return pixels


def _blank(pixels: NDArray[np.uint8], request: Request) -> NDArray[Any]:
    """The user's baseline is a level of grey, or a list of pictures."""
    given = request.baseline
    if given is None:
        return np.broadcast_to(np.median(pixels, axis=(1, 2), keepdims=True).astype(np.float32), pixels.shape)
    if not isinstance(given, Real):
        return np.asarray(aims.for_every_row(_pixels(given, pixels.shape[1:], request), pixels))
    if not 0 <= float(given) <= WHITE:
        raise ValueError(f"A number as baseline is a grey, from 0 for black to {WHITE} for white, not {given}.")
    return np.broadcast_to(np.float32(given), pixels.shape)
