"""Rosenblatt's perceptron (1958)."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ranvier import checks
from ranvier.estimators import targets
from ranvier.estimators.base import Estimator, Networks, Record, classes_from, classes_record, finite_from
from ranvier.formula import Scalar, ops
from ranvier.initializers import Normal
from ranvier.layers import Dense
from ranvier.network import Network
from ranvier.optimizers import SGD

_NUMBERS = {"accept_sparse": "csr", "dtype": np.float64}
_TIE = 1e-4  # totals up to this count as 0, or rounding would settle ties one way in training and another afterwards


def _mistake(total: Scalar, target: Scalar) -> Scalar:
    """1 for a wrong answer and 0 for a right one, with the slope that makes a step of descent the classic rule."""
    miss = (total > _TIE) - target
    return abs(miss) + miss * (total - ops.stop_gradient(total))


class Perceptron(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Answers step(x @ weights + bias). After each row, `weights += (target - answer) * x`, starting from zero.

    X is numbers, which are standardised for training; `coef_` and `intercept_` are in their own units. Training ends
    when no row is wrong, or after `epochs` with the weights that got fewest wrong. With more than two classes there
    is a perceptron for each, and the largest total wins.
    """

    def __init__(self, epochs: int = 100, *, shuffle: bool = True, random_state: Any = 0, device: str = "cpu") -> None:
        self.epochs, self.shuffle, self.random_state, self.device = epochs, shuffle, random_state, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        with self._all_or_nothing(afresh=True):
            labels, missing = targets.as_labels(y)
            x = validate_data(self, X, **_NUMBERS)
            weights = targets.row_weights(sample_weight, missing, x.shape[0])
            used = weights > 0
            x, labels, weights = x[used].toarray() if hasattr(x, "toarray") else x[used], labels[used], weights[used]
            self.classes_ = targets.find_classes(labels)
            answers = targets.class_numbers(labels, self.classes_)[:, None] == np.arange(len(self.classes_))
            mean, spread = targets.mean_and_deviation(x)
            spread[spread == 0] = np.inf
            network = self._train((x - mean) / spread, answers[:, 1:] if answers.shape[1] == 2 else answers, weights)
            slopes, biases = network.weights.values()
            self.coef_, self.mean_ = slopes.T / spread, mean
            self.intercept_ = biases - self.coef_ @ mean - _TIE
            self.mistakes_ = [epoch.validation_loss for epoch in network.history]
        return self

    def _train(self, x: NDArray[Any], answers: NDArray[np.bool_], weights: NDArray[np.float64]) -> Network:
        count = answers.shape[1]  # the loss is a mean over these, which the learning rate undoes
        network = Network([Dense(count, init=Normal(0))], x.shape[1], _mistake, SGD(count), seed=self._seed())
        network.fit(
            x,
            answers,
            checks.whole("epochs", self.epochs),
            batch_size=1,
            sample_weight=weights,
            validation=(x, answers, weights),
            target_loss=0,
            shuffle=self.shuffle,
            device=self.device,
            progress=False,
        )
        return network

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The totals before the step."""
        check_is_fitted(self)
        totals = validate_data(self, X, reset=False, **_NUMBERS) @ self.coef_.T + self.intercept_
        return np.asarray(totals[:, 0] if len(self.coef_) == 1 else totals)

    def predict(self, X: Any) -> NDArray[Any]:
        totals = self.decision_function(X)
        return self.classes_.take(totals > 0 if totals.ndim == 1 else totals.argmax(axis=1))

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        names = getattr(self, "feature_names_in_", None)
        weights = {"coef": self.coef_, "intercept": self.intercept_, "mean": self.mean_, "mistakes": self.mistakes_}
        return weights | {"classes": classes_record(self.classes_), "names": names}, {}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.classes_, self.mistakes_ = classes_from(fitted["classes"]), list(fitted["mistakes"])
        self.coef_, self.intercept_ = finite_from(fitted["coef"]), finite_from(fitted["intercept"])
        count, self.n_features_in_ = self.coef_.shape
        self.mean_ = finite_from(fitted.get("mean", np.zeros(self.n_features_in_))).reshape(self.n_features_in_)
        if self.intercept_.shape != (count,) or self.classes_.shape != (max(count, 2),) or count == 2:
            raise ValueError("its classes do not match its weights")
        if fitted["names"] is not None:
            self.feature_names_in_ = np.array(fitted["names"], object).reshape(self.n_features_in_)
