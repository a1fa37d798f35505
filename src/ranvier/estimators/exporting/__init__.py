"""Each estimator as an ONNX model: the steps before and after its network, and the inputs that it then takes."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, NamedTuple

from sklearn.utils.validation import check_is_fitted

from ranvier import estimators
from ranvier.backends.onnx import Export
from ranvier.estimators.exporting import arrays, characters, forecasts, sequences, tables, texts
from ranvier.network.exporting import Inputs


class _Exporter(NamedTuple):
    write: Callable[..., None]  # (export, model, *, options)
    inputs: Callable[..., Inputs]  # (model, raw data)


_EXPORTERS = {
    estimators.TableClassifier: _Exporter(tables.write_classifier, tables.table_inputs),
    estimators.TableRegressor: _Exporter(tables.write_regressor, tables.table_inputs),
    estimators.Perceptron: _Exporter(arrays.write_perceptron, arrays.row_inputs),
    estimators.ImageClassifier: _Exporter(arrays.write_image_classifier, arrays.picture_inputs),
    estimators.Autoencoder: _Exporter(arrays.write_autoencoder, arrays.autoencoder_inputs),
    estimators.TextClassifier: _Exporter(texts.write_classifier, texts.text_inputs),
    estimators.CharModel: _Exporter(characters.write_char_model, characters.character_inputs),
    estimators.SequenceClassifier: _Exporter(sequences.write_classifier, sequences.sequence_inputs),
    estimators.Forecaster: _Exporter(forecasts.write_forecaster, forecasts.history_inputs),
}


def export(model: Any, options: Mapping[str, Any]) -> Export:
    write, exported = _exporter(model).write, Export(type(model).__name__)
    for name in options:
        if name not in [*signature(write).parameters][2:]:
            raise TypeError(f"{name} is not an option for exporting this {exported.kind}. Leave it out.")
    write(exported, model, **options)
    return exported


def inputs(model: Any, *data: Any, **more: Any) -> Inputs:
    return _exporter(model).inputs(model, *data, **more)


def _exporter(model: Any) -> _Exporter:
    check_is_fitted(model)
    for kind, exporter in _EXPORTERS.items():
        if isinstance(model, kind):
            return exporter
    raise TypeError(f"A {type(model).__name__} cannot be exported. Export the estimator that it holds.")
