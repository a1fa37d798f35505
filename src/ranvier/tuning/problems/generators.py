"""Tunes the models that need no labels: those of characters, and autoencoders."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import check_array

from ranvier.data.images.duplicates import duplicate_groups
from ranvier.data.rows import Indices
from ranvier.data.text.characters import divided
from ranvier.estimators.base import cores_for
from ranvier.estimators.generation import forms, networks
from ranvier.layers import Dense
from ranvier.optimizers import Optimizer, resolve
from ranvier.tuning import shorthands
from ranvier.tuning.problems.base import Usual
from ranvier.tuning.problems.cases import Cases, require_enough
from ranvier.tuning.problems.estimator import EstimatorProblem, epoch_range
from ranvier.tuning.space import Params, logarithmic

_ROWS_AT_ONCE = 256


class CharProblem(EstimatorProblem):
    metric, enough_rows, short_names = "nats", 1, ("width", "depth")

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        """Equal items stay together. Running text is cut into pieces, which are taken in order."""
        parts, self.estimator.lines = divided(given.x, self.estimator.lines)
        if self.estimator.lines:
            cases = given._replace(x=parts, y=None, groups=parts if given.groups is None else given.groups)
            return cases, cases.deal(count, len(parts), np.arange(len(parts)), None, seed)
        text = "".join(parts)
        require_enough(len(text))
        pieces = [text[len(text) * each // count : len(text) * (each + 1) // count] for each in range(count)]
        return Cases(pieces, time=np.arange(count)), np.arange(count)[::-1]

    def score(self, model: Any, cases: Cases) -> float:
        return float(model.loss(cases.x))

    def arguments(self, params: Params) -> Params:
        return shorthands.with_hidden(params, self.estimator.hidden or 128)

    def _whole_space(self, epochs: int) -> Usual:
        space: dict[str, Any] = {"epochs": epoch_range(epochs)}
        if self.estimator.layers is None:
            space |= {"hidden": [64, 128, 192, 256], "dropout": (0.0, 0.5)}
        return Usual(space if self.estimator.optimizer else space | {"learning_rate": logarithmic(3e-3, 4e-2)})


class AutoencoderProblem(EstimatorProblem):
    """The code's size and price are left out of the built-in space, since a larger, cheaper code always wins."""

    metric, short_names = "reconstruction_rmse", (*shorthands.OF_OPTIMIZER, "width")

    def read(self, given: Cases, count: int, seed: int) -> tuple[Cases, Indices]:
        estimator, groups = self.estimator, given.groups
        if forms.holds_pictures(given.x):
            form = forms.Pictures.fit(given.x, estimator.size)
            x = form.read(given.x, cores_for(estimator.n_jobs)).reshape(-1, *form.shape)
            groups, estimator.size = duplicate_groups(x) if groups is None else groups, form.shape[:2]
        else:
            x = check_array(given.x)
        cases = given._replace(x=x, y=None, groups=groups)
        return cases, cases.deal(count, len(x), np.arange(len(x)), None, seed)

    def score(self, model: Any, cases: Cases) -> float:
        """In levels of 0 to 255, or in each column's spread."""
        scaled = model.form_.read if isinstance(model.form_, forms.Numbers) else np.asarray
        parts = np.split(cases.x, range(_ROWS_AT_ONCE, len(cases.x), _ROWS_AT_ONCE))
        gaps = (np.subtract(scaled(model.reconstruct(each)), scaled(each), dtype=np.float64) for each in parts)
        return float(np.sqrt(sum(np.sum(gap**2) for gap in gaps) / cases.x.size))

    def _usual_optimizer(self, name: str | None) -> Optimizer:
        return resolve(name or networks.OPTIMIZER)

    def arguments(self, params: Params) -> Params:
        arguments = super().arguments(params)
        if "width" in arguments:
            arguments |= dict.fromkeys(("encoder", "decoder"), (Dense(arguments.pop("width"), "relu"),))
        return arguments

    def _whole_space(self, epochs: int) -> Usual:
        return Usual(super()._whole_space(epochs).space | {"width": [128, 256, 512], "batch_size": [32, 64, 128]})
