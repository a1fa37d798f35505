"""Predicts a label from a table's raw columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ranvier import checks
from ranvier.activations import ActivationLike
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.table import Table
from ranvier.estimators import calibration, targets
from ranvier.estimators.base import Networks, Record, classes_from, classes_record
from ranvier.estimators.samples import Sample
from ranvier.estimators.table import OutOfFold, TableEstimator
from ranvier.layers import Layer
from ranvier.optimizers import Optimizer


class TableClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """An ensemble of small networks, with calibrated probabilities. Whatever is None is chosen from the data.

    hidden: the size of each hidden layer, such as (64, 32); or your own layers, to go before the output layer.
    activation, dropout: for the layers that are given as sizes.
    optimizer: a name, which gets a suitable learning rate and schedule; or one such as `rv.Adam(1e-3)`, used as it is.
    l1, l2: penalties on the weights, as in `Network`.
    bins: how many each number is cut into, besides entering whole. 0 gives a plain multi-layer perceptron.
    ensemble: how many networks. Each is checked on its own fold of the rows, which decides when it ends.
        Or a dict for each, of the arguments above in which it differs, as in [{}, {"hidden": 64, "dropout": 0.2}].
    time_limit: in seconds.
    roles: overrules what columns are taken for, as in {"zip": "category"}. `print(model.encoder_)` shows them.
    class_weight: "balanced", or a dict of labels and weights.
    n_jobs: the most cores to use. The model is the same on any number.
    device: "cpu", "gpu" or "jax", as in `Network.fit`. It is not saved with the model.
    """

    _classifies = True
    classes_: NDArray[Any]
    class_weight_: dict[Any, float]

    def __init__(
        self,
        hidden: int | Sequence[int | Layer] | None = None,
        *,
        activation: ActivationLike = "relu",
        dropout: float | None = None,
        optimizer: str | Optimizer | None = None,
        l1: float | None = None,
        l2: float | None = None,
        bins: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        ensemble: int | Sequence[Mapping[str, Any]] = 5,
        time_limit: float | None = None,
        roles: Mapping[str | int, str] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.hidden, self.activation, self.dropout, self.optimizer = hidden, activation, dropout, optimizer
        self.l1, self.l2, self.bins, self.epochs, self.batch_size = l1, l2, bins, epochs, batch_size
        self.ensemble, self.time_limit, self.roles, self.class_weight = ensemble, time_limit, roles, class_weight
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device

    def partial_fit(
        self, X: Any, y: Any, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take one pass over these rows. The first call fixes the columns' roles and scales, and the `classes`."""
        if isinstance(self.class_weight, str):
            raise ValueError("class_weight='balanced' needs all the rows at once. For partial_fit, give a dict.")
        with self._all_or_nothing(afresh=False):
            if classes is not None:
                given = targets.find_classes(np.unique(targets.as_labels(classes)[0]), each_once=True)
                if not np.array_equal(getattr(self, "classes_", given), given):
                    raise ValueError(f"classes is {given}, which is not the same as before: {self.classes_}.")
                self.classes_ = given
            sample = self._sample(as_table(X), y, sample_weight)
            if not hasattr(self, "classes_"):
                self._fit_target(sample)
            self._partial_fit(sample, y)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Shape (rows, classes), in the order of `classes_`."""
        chances = self._outputs(X)
        return chances / chances.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label; or, with a `threshold_`, `classes_[1]` wherever its probability is above that."""
        chances, threshold = self.predict_proba(X), self._threshold()
        return np.asarray(self.classes_.take(chances.argmax(1) if threshold is None else chances[:, 1] > threshold))

    def choose_threshold(self, metric: str = "f1", positive: Any = None) -> Self:
        """Set `threshold_` to what scores best out of fold, in "f1", "balanced_accuracy" or "accuracy".

        `positive` is the label whose F1 counts: by default, the rarer one. Scores heed sample weights, but not
        `class_weight`, which is a means of training.
        """
        check_is_fitted(self, "network_")
        self._require_two_classes()
        if self.out_of_fold_ is None:
            raise ValueError(
                "There are no out-of-fold predictions. Call this after a `fit` on at least 20 rows, and before saving."
            )
        chances, y, weights = self.out_of_fold_
        weights = weights / self._class_factors(self.classes_)[y]
        side = np.bincount(y, minlength=2).argmin()
        if positive is not None:
            (side,) = targets.class_numbers(np.array([positive], object), self.classes_)
        threshold = calibration.best_threshold(chances[:, side], y == side, weights, metric)
        self.threshold_ = threshold if side else 1 - threshold
        return self

    def _require_two_classes(self) -> None:
        if len(self.classes_) != 2:
            raise ValueError(f"A threshold decides between two classes, and there are {len(self.classes_)}.")

    def _threshold(self) -> float | None:
        """Checked on use, since it may be assigned."""
        if (threshold := getattr(self, "threshold_", None)) is None:
            return None
        self._require_two_classes()
        if checks.non_negative("threshold_", threshold) > 1:
            raise ValueError(f"threshold_ is a probability, such as 0.3 for 30%, not {threshold}.")
        return float(threshold)

    def _sample(self, table: Table, y: Any, sample_weight: ArrayLike | None) -> Sample:
        labels, missing = targets.as_labels(y)
        weights = targets.row_weights(sample_weight, missing, len(table))
        used, is_first = weights > 0, not hasattr(self, "classes_")
        if self.class_weight is None:
            self.class_weight_ = {}
            return Sample.of(table, labels, weights)
        is_new = isinstance(self.class_weight, Mapping) and self.class_weight != getattr(self, "class_weight_", None)
        if is_first or is_new:  # so validation rows are balanced as the training rows were
            classes = targets.find_classes(labels[used]) if is_first else self.classes_
            self.class_weight_ = targets.class_weights(self.class_weight, classes, labels[used], weights[used])
        weights[used] *= self._class_factors(labels[used])
        return Sample.of(table, labels, weights)

    def _class_factors(self, labels: NDArray[Any]) -> NDArray[np.float64]:
        return np.array([self.class_weight_.get(label, 1.0) for label in labels.tolist()])

    def _fit_target(self, sample: Sample) -> None:
        self.classes_ = targets.find_classes(sample.y)

    def _encode_target(self, y: NDArray[Any]) -> NDArray[Any]:
        return targets.class_numbers(y, self.classes_)

    def _describe_target(self, encoded: NDArray[Any]) -> tuple[int, NDArray[Any]]:
        commonest = np.argsort(-np.bincount(encoded), kind="stable")[:8]
        return len(self.classes_), (encoded[:, None] == commonest[: 1 if len(commonest) == 2 else None]) * 1.0

    def _calibrate(self, held: OutOfFold | None) -> float:
        self.out_of_fold_ = self.validation_loss_ = None
        if held is None:
            return 1.0
        factor = calibration.sharpness(*held)
        chances = softmax(factor * held.outputs, axis=1)
        losses = -np.log(chances[np.arange(len(chances)), held.y])
        self.out_of_fold_ = held._replace(outputs=chances)
        self.validation_loss_ = float(np.average(losses, weights=held.weights))
        return factor

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        record, networks = super()._fitted(training_state)
        return record | {"classes": classes_record(self.classes_), "threshold": self._threshold()}, networks

    def _restore(self, fitted: Record, networks: Networks) -> None:
        super()._restore(fitted, networks)
        self.classes_ = classes_from(fitted["classes"])
        if self.classes_.shape != self.network_.output_shape:
            raise ValueError("its classes do not match its network")
        if fitted["threshold"] is not None:
            self.threshold_ = fitted["threshold"]
            self._threshold()
