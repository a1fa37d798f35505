"""From a text's characters to its label."""

from typing import Any

from ranvier.backends.onnx import Export
from ranvier.backends.onnx.tensors import op
from ranvier.data.text.sources import as_texts
from ranvier.estimators import TextClassifier
from ranvier.estimators.exporting import words
from ranvier.network.exporting import Inputs, add_classes, predicted


def write_classifier(export: Export, model: TextClassifier) -> None:
    points = export.input("text", words.POINT, ("characters",), words.MEANING)
    export.leave(words.STEP)
    if hasattr(model, "scorer_"):
        scores = words.scores(model.scorer_, points).pad(1, len(model.classes_) - model.scorer_.outputs, 0)
        chances = op("Softmax", scores + model.biases_)
    else:
        chances = predicted(model.network_, *words.steps(model.vocabulary_, model.max_words_, points))
    add_classes(export, model.classes_, chances)


def text_inputs(model: TextClassifier, X: Any) -> Inputs:
    return {"text": words.code_points(as_texts(X))}
