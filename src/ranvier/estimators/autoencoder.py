"""Squeezes pictures or rows of numbers into short codes, rebuilds them from those, and makes new ones."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ranvier import checks
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.estimators import targets
from ranvier.estimators.base import Estimator, Networks, Record, classes_from, classes_record, cores_for
from ranvier.estimators.fitting import Training, deadline_for, fit_until
from ranvier.estimators.generation import forms, networks
from ranvier.estimators.generation.forms import Numbers, Pictures
from ranvier.estimators.generation.mixture import Mixture
from ranvier.graph import Shape
from ranvier.layers import Layer
from ranvier.machine import require_memory
from ranvier.network.values import as_numbers
from ranvier.optimizers import Optimizer

_CHUNK_VALUES = 1 << 22  # decoded at a time, so that pictures are never all held as floats
_MOST_LATENT = 1024  # a Gaussian of codes takes the square of this in memory, and the cube in time


class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Learns a code of `latent` numbers for each picture, or each row of numbers, and the way back from it.

    variational: train with noise on the code and a price on what it holds, so that nearby codes decode alike.
    kl_weight: a factor on that price. More gives smoother samples, and less gives closer reconstructions.
    encoder, decoder: your own layers to go before the code, and between the code and the output layer.
    size: a side, or (height, width), for pictures. By default, large ones are shrunk to about 64 x 64.
    """

    classes_: NDArray[Any] | None
    form_: forms.Form

    def __init__(
        self,
        latent: int | None = None,
        *,
        variational: bool = True,
        kl_weight: float = 1.0,
        encoder: Sequence[Layer] | None = None,
        decoder: Sequence[Layer] | None = None,
        size: int | tuple[int, int] | None = None,
        optimizer: str | Optimizer | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.latent, self.variational, self.kl_weight = latent, variational, kl_weight
        self.encoder, self.decoder, self.size, self.optimizer = encoder, decoder, size, optimizer
        self.epochs, self.batch_size, self.time_limit = epochs, batch_size, time_limit
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array, tags.transformer_tags.preserves_dtype = True, ["float32"]
        return tags

    # Training

    def fit(self, X: Any, y: Any = None, *, progress: bool = False) -> Self:
        """Labels serve only `generate`. If this raises, the estimator is as it was. Ctrl-C keeps what was learned."""
        started, deadline, seed = monotonic(), deadline_for(self.time_limit), self._seed()
        self._check_arguments()
        with self._all_or_nothing(afresh=True):
            rows = self._fit_form(X, progress)
            self.classes_, members = _classes(y, len(rows))
            design = networks.Design.of(self.form_, self.encoder, self.latent, self.decoder)
            Mixture.require_room(len(members), design.latent)
            kl_weight, optimizer = self.kl_weight if self.variational else None, self.optimizer or networks.OPTIMIZER
            whole = design.whole(rows, kl_weight, optimizer, seed)
            epochs = int(self.epochs or networks.epochs_for(len(rows)))
            size = min(int(self.batch_size or networks.batch_size_for(len(rows))), len(rows))
            options = {"epochs": epochs, "batch_size": size, "threads": cores_for(self.n_jobs), "progress": progress}
            history = fit_until(
                deadline, whole, rows.reshape(-1, *whole.input_shape), rows, device=self.device, **options
            )
            self.encoder_, self.decoder_ = design.halves(whole)
            self._mixture = Mixture.fit(lambda some: self._codes(rows[some]), members, seed)
            self.loss_curve_ = history.loss
            self.training_ = Training(epochs, size, history.stopped, None).ended(started)
        return self

    def _check_arguments(self) -> None:
        for name, most in (("latent", _MOST_LATENT), ("epochs", math.inf), ("batch_size", math.inf)):
            if getattr(self, name) is not None:
                checks.whole(name, getattr(self, name), most=most)
        checks.flag("variational", self.variational)
        checks.non_negative("kl_weight", self.kl_weight)

    def _fit_form(self, X: Any, progress: bool) -> NDArray[Any]:
        if forms.holds_pictures(X):
            self.form_ = Pictures.fit(X, self.size)
            return self.form_.read(X, cores_for(self.n_jobs), progress)
        if self.size is not None:
            raise ValueError(f"size={self.size} is for pictures, and X is rows of numbers. Leave it out, or reshape X.")
        rows = validate_data(self, X)
        self.form_ = forms.form_of_rows(rows)
        return self.form_.read(rows)

    # A fitted model

    @property
    def shape_(self) -> Shape:
        """(height, width, channels) for pictures, and (columns,) for rows."""
        return self.form_.shape

    @property
    def latent_(self) -> int:
        return self.decoder_.model.input_shape[0]

    _n_features_out = latent_

    def encode(self, X: Any) -> NDArray[np.float32]:
        """Shape (rows, latent). A variational code is given as its mean, with no noise."""
        check_is_fitted(self)
        if isinstance(self.form_, Pictures):
            return self._codes(self.form_.read(X, cores_for(self.n_jobs)))
        return self._codes(self.form_.read(validate_data(self, X, reset=False)))

    def decode(self, codes: ArrayLike) -> NDArray[Any]:
        """Pictures as uint8, and numbers in their own units."""
        check_is_fitted(self)
        array = as_numbers("codes", codes)
        if array.shape[1:] != (self.latent_,) or not len(array):
            raise ValueError(f"codes has shape {array.shape}, but must be rows of {self.latent_}, as encode gives.")
        return self._decoded(array, is_new=False)

    def transform(self, X: Any) -> NDArray[np.float32]:
        return self.encode(X)

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        return self.decode(X)

    def reconstruct(self, X: Any) -> NDArray[Any]:
        return self.decode(self.encode(X))

    def generate(
        self, count: int, label: Any = None, *, random_state: int = 0
    ) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """New samples and their labels: of one class, or of all in the proportions that they had in training."""
        check_is_fitted(self)
        count, seed = checks.whole("count", count), checks.whole("random_state", random_state, least=0)
        width = math.prod(self.shape_) * (8 if isinstance(self.form_, Numbers) else 1) + 8 * self.latent_
        require_memory(count * width, f"Generating {count:,} samples", "Ask for fewer at a time.")
        codes, owners = self._mixture.draw(count, None if label is None else self._class_number(label), seed)
        return self._decoded(codes, is_new=True), None if self.classes_ is None else self.classes_[owners]

    def _class_number(self, label: Any) -> int:
        if self.classes_ is None:
            raise ValueError(f"This model has no classes, so it cannot make {label!r}. Pass labels to fit as y.")
        if np.ndim(label):
            raise TypeError(f"label must be one class, not {label!r}. Call generate once for each.")
        return int(targets.class_numbers(np.array([label], object), self.classes_)[0])

    def _codes(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        shaped = rows.reshape(-1, *self.encoder_.model.input_shape)
        return np.asarray(self.encoder_.predict(shaped, threads=cores_for(self.n_jobs), device=self.device))

    def _decoded(self, codes: NDArray[Any], is_new: bool) -> NDArray[Any]:
        size, result = max(_CHUNK_VALUES // math.prod(self.shape_), 1), np.empty(0)
        for start in range(0, len(codes), size):
            outputs = self.decoder_.predict(
                codes[start : start + size], threads=cores_for(self.n_jobs), device=self.device
            )
            part = self.form_.restore(outputs, is_new)
            result = result if start else np.empty((len(codes), *part.shape[1:]), part.dtype)
            result[start : start + size] = part
        return result

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        record = {
            "form": forms.to_record(self.form_),
            "names": getattr(self, "feature_names_in_", None),
            "classes": None if self.classes_ is None else classes_record(self.classes_),
            "loss_curve": self.loss_curve_,
            "training": self.training_.to_record(),
        }
        return record | self._mixture._asdict(), {"encoder": self.encoder_, "decoder": self.decoder_}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.form_, self.encoder_, self.decoder_ = (
            forms.from_record(fitted["form"]),
            networks["encoder"],
            networks["decoder"],
        )
        flat = (math.prod(self.shape_),)
        ends_match = self.encoder_.input_shape in (flat, self.shape_) and self.decoder_.output_shape == flat
        if not ends_match or self.encoder_.output_shape != self.decoder_.input_shape:
            raise ValueError("its networks do not match its data, or each other")
        self.classes_ = None if fitted["classes"] is None else classes_from(fitted["classes"]).reshape(-1)
        self._mixture = Mixture.from_record(fitted, 1 if self.classes_ is None else len(self.classes_), self.latent_)
        self.loss_curve_, self.training_ = list(fitted["loss_curve"]), Training(**fitted["training"])
        if not isinstance(self.form_, Pictures):
            (self.n_features_in_,) = self.shape_
        if fitted["names"] is not None:
            self.feature_names_in_ = np.array(fitted["names"], object).reshape(self.shape_)


def _classes(y: Any, count: int) -> tuple[NDArray[Any] | None, list[Indices]]:
    """The classes, and the rows of each. A row with no label trains the network all the same."""
    everything = None, [np.arange(count)]
    if y is None:
        return everything
    try:
        labels, missing = targets.as_labels(y)
        rows, known = np.flatnonzero(~missing), labels[~missing]
        classes = known[:1] if len(set(known.tolist())) < 2 else targets.find_classes(known)
    except ValueError:
        if np.asarray(y).dtype.kind not in "biuf":
            raise
        # A Pipeline passes on a regressor's target.
        warnings.warn("y is not one class for each row, so generate will not give labels.", DataNote, stacklevel=3)
        return everything
    if len(labels) != count:
        raise ValueError(f"X has {count:,} rows, but y has {len(labels):,}. Each row needs one label, or None.")
    if not len(known):
        raise ValueError("No row has a label: y is missing or NaN throughout. To train without labels, leave y out.")
    numbers = targets.class_numbers(known, classes)
    return classes, [rows[numbers == number] for number in range(len(classes))]
