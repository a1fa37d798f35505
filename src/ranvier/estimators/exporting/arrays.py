"""The estimators that take pictures, or rows of plain numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ranvier import checks
from ranvier.backends.onnx import Export, Tensor
from ranvier.backends.onnx.tensors import op, stack
from ranvier.data.images.pixels import as_pixels
from ranvier.estimators import Autoencoder, ImageClassifier, Perceptron
from ranvier.estimators.exporting.names import Names
from ranvier.estimators.generation.forms import MOST_SPAN, WHITE, Numbers, Pictures, PixelRows
from ranvier.graph import Shape
from ranvier.network.exporting import LABEL, Inputs, add_classes, add_label, predicted

_SCORES, _CODE, _RECONSTRUCTION = "scores", "code", "reconstruction"


def _columns(model: Perceptron | Autoencoder) -> Names:
    outputs = (LABEL, _SCORES) if isinstance(model, Perceptron) else (_CODE, _RECONSTRUCTION)
    return Names(dict.fromkeys(getattr(model, "feature_names_in_", ())), outputs)


def _rows(export: Export, model: Perceptron | Autoencoder) -> Tensor:
    """An input for each column, if they had names."""
    if (names := _columns(model)).columns:
        return stack([names.input(export, column, "a number") for column in names.columns], 1)
    return export.input("x", np.float64, (model.n_features_in_,), "rows of numbers, as in training")


def row_inputs(model: Perceptron | Autoencoder, X: Any) -> Inputs:
    x, names = validate_data(model, X, reset=False, accept_sparse=True, dtype=np.float64), _columns(model)
    x = x.toarray() if hasattr(x, "toarray") else x
    return dict(zip(map(names.of, names.columns), x.T.copy(), strict=True)) if names.columns else {"x": x}


def write_perceptron(export: Export, model: Perceptron) -> None:
    totals = _rows(export, model) @ model.coef_.T + model.intercept_
    if len(model.coef_) == 1:
        add_label(export, model.classes_, totals.squeeze(1) > 0, "the second class where the score is above 0")
        export.output(_SCORES, totals.squeeze(1), (), "the total before the step")
    else:
        add_label(export, model.classes_, totals.argmax(1), "the class with the largest score")
        export.output(_SCORES, totals, model.classes_.shape, "each class's total before the step")


def _pixels(export: Export, shape: Shape) -> Tensor:
    height, width, channels = shape
    colours = {1: "grey (0.299 R + 0.587 G + 0.114 B)", 3: "RGB"}.get(channels, f"{channels} channels")
    export.leave(
        "Decode each picture, turn it upright by its EXIF tag, and lay any transparency over white. Stretch the whole "
        f"of it to {height} high and {width} wide, with bilinear antialiasing as in Pillow's resize, and give it as "
        f"{colours} from 0 to 255. Scaling is done inside."
    )
    return export.input("pixels", np.uint8, shape, "pictures, as (height, width, channels)")


def write_image_classifier(export: Export, model: ImageClassifier) -> None:
    add_classes(export, model.classes_, predicted(model.network_, _pixels(export, model.shape_)))


def picture_inputs(model: ImageClassifier | Autoencoder, X: Any) -> Inputs:
    height, width, channels = model.shape_
    return {"pixels": np.ascontiguousarray(as_pixels(X, (height, width, channels)).array)}


def write_autoencoder(export: Export, model: Autoencoder, *, part: str = "whole") -> None:
    checks.one_of("part", part, ["whole", "encoder", "decoder"])
    if part == "decoder":
        code = export.input(_CODE, np.float32, (model.latent_,), "as encode gives")
    else:
        x = _scaled(export, model)
        code = predicted(model.encoder_, x.reshape(x.size(0), *model.encoder_.model.input_shape))
        export.output(_CODE, code, (model.latent_,), "as encode gives")
    if part == "encoder":
        return
    form, outputs = model.form_, predicted(model.decoder_, code)
    if isinstance(form, Numbers):
        restored, shape = outputs.astype(np.float64) * form.spread + form.mean, form.shape
    else:
        shape = form.shape if isinstance(form, PixelRows) or form.has_channel_axis else form.shape[:2]
        restored = op("Round", outputs * WHITE).astype(np.uint8).reshape(outputs.size(0), *shape)
    export.output(_RECONSTRUCTION, restored, shape, "as decode gives")


def _scaled(export: Export, model: Autoencoder) -> Tensor:
    if isinstance(form := model.form_, Pictures):
        return _pixels(export, form.shape)
    rows = _rows(export, model)
    if isinstance(form, PixelRows):
        return rows
    return ((rows - form.mean) / np.where(form.spread > 0, form.spread, math.inf)).clip(-MOST_SPAN, MOST_SPAN)


def autoencoder_inputs(model: Autoencoder, X: Any) -> Inputs:
    return picture_inputs(model, X) if isinstance(model.form_, Pictures) else row_inputs(model, X)
