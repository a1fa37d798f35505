"""Takes over scikit-learn's multi-layer perceptrons."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ranvier.activations import ActivationLike
from ranvier.formula import Scalar, ops
from ranvier.layers import Dense
from ranvier.losses import LossLike
from ranvier.optimizers import SGD, Adam, Optimizer

if TYPE_CHECKING:
    from ranvier.network.network import Network


def _poisson(rate: Scalar, count: Scalar) -> Scalar:
    return rate - count * ops.log(rate)


_HIDDEN = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
# For each output activation, our last layer's and the loss. A cross-entropy applies its own.
_ENDINGS: dict[str, tuple[ActivationLike, LossLike]] = {
    "softmax": ("linear", "cross_entropy"),
    "logistic": ("linear", "binary_cross_entropy"),
    "identity": ("linear", "mse"),
    "exp": (ops.exp, _poisson),
}


def taken_over(kind: type[Network], mlp: Any) -> Network:
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.utils.validation import check_is_fitted

    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise TypeError(
            f"from_sklearn takes a fitted MLPClassifier or MLPRegressor, not a {type(mlp).__name__}. "
            "Of a pipeline, pass pipeline[-1], and give the network pipeline[:-1].transform(X)."
        )
    check_is_fitted(mlp)
    last, loss = _ENDINGS[mlp.out_activation_]
    *hidden, outputs = (len(bias) for bias in mlp.intercepts_)
    layers = [*(Dense(units, _HIDDEN[mlp.activation]) for units in hidden), Dense(outputs, last)]
    network = kind(layers, len(mlp.coefs_[0]), loss, _optimizer_of(mlp))
    arrays = (array for pair in zip(mlp.coefs_, mlp.intercepts_, strict=True) for array in pair)
    network.set_weights(dict(zip(network.weights, arrays, strict=True)))
    if isinstance(mlp, MLPClassifier) and (mlp.out_activation_ == "softmax" or outputs == 1):
        network.metadata["classes"] = mlp.classes_.tolist()
    return network


def _optimizer_of(mlp: Any) -> Optimizer:
    """L-BFGS has no counterpart, so Adam stands in for it."""
    if mlp.solver == "sgd":
        return SGD(mlp.learning_rate_init, momentum=mlp.momentum, nesterov=mlp.nesterovs_momentum and mlp.momentum > 0)
    return Adam(mlp.learning_rate_init, beta1=mlp.beta_1, beta2=mlp.beta_2, epsilon=mlp.epsilon)
