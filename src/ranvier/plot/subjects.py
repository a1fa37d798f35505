"""The network inside a model, and the user's rows as that network takes them."""

from typing import Any

import numpy as np

from ranvier.data.images.pixels import as_pixels
from ranvier.data.images.sources import as_sources
from ranvier.data.text.sources import as_texts
from ranvier.estimators import Autoencoder, CharModel, ImageClassifier, Perceptron, SequenceClassifier, TextClassifier
from ranvier.estimators.characters import scoring
from ranvier.estimators.generation.forms import Pictures
from ranvier.estimators.sequences import sources
from ranvier.estimators.table import TableEstimator
from ranvier.estimators.texts.networks import as_steps, words_in
from ranvier.layers import Average, Dense, Trend
from ranvier.network import Network
from ranvier.network.examples import features
from ranvier.ragged import Rows


def network_of(model: Any) -> Network:
    """Of an autoencoder, the half that encodes."""
    if isinstance(model, Perceptron) and hasattr(model, "coef_"):
        neurons = Network([Dense(len(model.coef_), "step")], model.n_features_in_, "mse")
        neurons.set_weights(dict(zip(neurons.weights, [model.coef_.T, model.intercept_], strict=True)))
        return neurons
    network = getattr(model, "encoder_" if isinstance(model, Autoencoder) else "network_", model)
    if isinstance(network, Network):
        return network
    remedy = " A TextClassifier has one only with layers=." * isinstance(model, TextClassifier)
    raise TypeError(
        f"This plot needs a Network, or a fitted estimator that holds one, and {type(model).__name__} has none.{remedy}"
    )


def rows_for(model: Any, X: Any) -> Rows:
    """One for each of the user's."""
    network = network_of(model)
    if isinstance(model, TableEstimator):
        X = model.encoder_.transform(X)
    elif isinstance(model, ImageClassifier):
        X = as_pixels(as_sources(X), model.shape_).array
    elif isinstance(model, Autoencoder):
        rows = model.form_.read(X, 1) if isinstance(model.form_, Pictures) else model.form_.read(np.asarray(X, float))
        X = rows.reshape(-1, *network.input_shape)
    elif isinstance(model, SequenceClassifier):
        pieces, owners = model.encoder_.encode(given := sources.as_sources(X), np.arange(len(given)))
        X = pieces[np.unique(owners, return_index=True)[1]]
    elif isinstance(model, TextClassifier):
        X = as_steps(words_in(as_texts(X), model.max_words_), model.vocabulary_)
    elif isinstance(model, CharModel):
        X = scoring.inputs(model.alphabet_.spans([X] if isinstance(X, str) else [*X], model.lines_))
    elif not isinstance(model, Network | Perceptron):
        raise TypeError(f"This plot cannot read a {type(model).__name__}'s rows. Give its network_, and arrays.")
    return features(network.model, X, "X")


def flattened_from(model: Any, shape: Any) -> Any:
    """The shape of the pictures that a network takes flat: the user's, or else any that an autoencoder knows."""
    return model.shape_ if shape is None and isinstance(getattr(model, "form_", None), Pictures) else shape


def children(network: Network, block: str | None) -> list[str]:
    """The layers directly inside a block, or the outermost ones. Of an ensemble, those of its first member."""
    placed = network.model.scope.layers
    names = [name for name, each in placed.items() if each.inside[-1:] == ((block,) if block else ())]
    layer = placed[block].layer if block else None
    return names[: len(layer.members[0])] if isinstance(layer, Average) else names


def stages(network: Network, block: str | None = None) -> list[str]:
    """The layers that a row goes through in turn, where a block such as Residual counts as one."""
    placed = network.model.scope.layers
    return [
        stage
        for name in children(network, block)
        for stage in (stages(network, name) if isinstance(placed[name].layer, Average | Trend) else [name])
    ]
