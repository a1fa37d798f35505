"""What the table estimators share: from raw columns to an ensemble, and from that to its outputs."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields
from itertools import cycle
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ranvier import checks
from ranvier.activations import ActivationLike
from ranvier.data.rows import Indices
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.table import Table
from ranvier.estimators import bagging, calibration, ensemble
from ranvier.estimators.bagging import Course, Member
from ranvier.estimators.base import Estimator, Networks, Record, cores_for
from ranvier.estimators.members import FEWEST_TO_CHOOSE_AN_EPOCH, Designer, OwnPace, Rows
from ranvier.estimators.recipe import Recipe
from ranvier.estimators.samples import Sample, roles_without_target, target_names
from ranvier.estimators.texts.columns import scorer_tensors, with_saved_scorers, with_text_scores
from ranvier.estimators.texts.pooled import Pace
from ranvier.layers import Dense, Layer
from ranvier.network import Epoch, Network, records
from ranvier.network.history import StopReason
from ranvier.optimizers import Optimizer

if TYPE_CHECKING:
    from ranvier.estimators.stock import Stock


class Training(NamedTuple):
    """How a fit went."""

    members: int
    hidden: tuple[int, ...]  # of the first member
    batch_size: int
    epochs: int  # the most that a member was to take
    best_epochs: tuple[int | None, ...]  # by the rows that each was checked on
    steps: tuple[int, ...]  # that each took
    stopped: StopReason
    seconds: float | None  # None once saved, so that the same fit writes the same bytes


class OutOfFold(NamedTuple):
    """The outputs for rows that chose the best epochs, each from members that did not train on it."""

    outputs: NDArray[np.float64]
    y: NDArray[Any]
    weights: NDArray[np.float64]


class TableEstimator(Estimator):
    _classifies: ClassVar[bool]
    encoder_: ColumnEncoder
    network_: Network
    histories_: list[tuple[Epoch, ...]]  # of each member; not saved
    out_of_fold_: OutOfFold | None
    validation_loss_: float | None  # over those: log-loss, or root mean square error in the units of y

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
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.hidden, self.activation, self.dropout, self.optimizer = hidden, activation, dropout, optimizer
        self.l1, self.l2, self.bins, self.epochs, self.batch_size = l1, l2, bins, epochs, batch_size
        self.ensemble, self.time_limit, self.roles = ensemble, time_limit, roles
        self.random_state, self.n_jobs, self.device = random_state, n_jobs, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> Record:
        """Like a model file, a pickle holds nothing of the training rows."""
        state: Record = super().__getstate__()
        return state | {"out_of_fold_": None} if "out_of_fold_" in state else state

    # What differs between classes and amounts

    def _sample(self, table: Table, y: Any, sample_weight: ArrayLike | None) -> Sample:
        raise NotImplementedError

    def _fit_target(self, sample: Sample) -> None:
        raise NotImplementedError

    def _encode_target(self, y: NDArray[Any]) -> NDArray[Any]:
        raise NotImplementedError

    def _describe_target(self, encoded: NDArray[Any]) -> tuple[int, NDArray[Any]]:
        """How many outputs a network needs, and a few numbers for each row that show where bins should part."""
        raise NotImplementedError

    def _calibrate(self, held: OutOfFold | None) -> float:
        """Learn what can be from rows that did not train. Gives the factor on the members' mean."""
        raise NotImplementedError

    # Training

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        validation: Sequence[Any] | None = None,
        groups: Any = None,
        time: Any = None,
        progress: bool = False,
        stock: Stock | None = None,
    ) -> Self:
        """Learn from raw columns. If this raises, the estimator is as it was. Ctrl-C keeps what has been learned.

        validation: (X, y) or (X, y, sample_weight), to choose epochs and calibrate on, in place of folds of X.
        groups: rows with the same value stay in one fold. By default, those with a repeated identifier do.
        time: folds are consecutive blocks of it. This and `groups` are a column's name, or a value for each row.
        stock: the command's way to train on a whole file, of which X is a sample.
        """
        started, recipe, seed, table = monotonic(), self._recipe(), self._seed(), as_table(X)
        with self._all_or_nothing(afresh=True):
            sample = self._sample(table, y, sample_weight)
            self._fit_target(sample)
            rows = self._fit_encoder(sample, y)
            if validation is None or self.encoder_.text_columns:
                folds = recipe.folds_for(len(sample.y))
                fold = sample.deal(folds, self._classifies, groups, time, self.encoder_.decisions, seed)
                rows = self._learn_text(recipe, sample, rows, fold, started)
            if stock:
                stock.fill(self, sample, rows, fold, seed)
                started, recipe = started + stock.seconds, stock.paced(recipe)
            recipes = recipe.members
            networks = self._designer(rows).networks(recipes, seed, count=stock.rows if stock else None)
            if validation is None:
                held = [_held_out(fold, number) for number in range(len(networks))]
                checks = [(rows[0][each], rows[1][each], rows[2][each]) for each in held]
                if folds < len(networks):  # the same object, so that their outputs are averaged
                    checks = [checks[number % max(fold.max() + 1, 1)] for number in range(len(networks))]
            else:
                held, checks = [np.arange(0)] * len(networks), [self._validation(validation)] * len(networks)
            fewest = FEWEST_TO_CHOOSE_AN_EPOCH if validation is None else 0
            members: list[Member] = [
                OwnPace(network, own, rows[2], aside, check if len(aside) >= fewest else None)
                for network, own, aside, check in zip(networks, recipes, held, checks, strict=True)
            ]
            course = self._course(recipe, rows, max(each.epochs_for(len(sample.y)) for each in recipes), started)
            course = course._replace(progress=progress, averages=validation is None and recipe.averages_weights)
            if stock:
                members, course = stock.members(members), course._replace(stretches=stock.stretches)
            stopped = bagging.train(members, course)
            trained = _well_trained(members, stopped)
            checked = [check for member, check in zip(members, checks, strict=True) if member in trained]
            factor = self._calibrate(self._out_of_fold(trained, checked))
            self.network_ = ensemble.combine([member.network for member in trained], factor)
            self._record_training(trained, course, stopped, started)
        return self

    def _partial_fit(self, sample: Sample, y: Any) -> None:
        """One epoch for every member, on all of these rows and at a constant learning rate."""
        started, recipe, seed = monotonic(), self._recipe(), self._seed()
        if not hasattr(self, "network_"):
            rows = self._fit_encoder(sample, y)
            if self.encoder_.text_columns:
                folds = recipe.folds_for(len(sample.y))
                fold = sample.deal(folds, self._classifies, None, None, self.encoder_.decisions, seed)
                rows = self._learn_text(recipe, sample, rows, fold, started)
            self._members = self._designer(rows).networks(recipe.members, seed, is_endless=True)
            self.network_ = ensemble.combine(self._members)
        else:
            rows = self._encode(sample)
        if not hasattr(self, "_members"):
            pairs = enumerate(zip(cycle(recipe.members), ensemble.stacks_of(self.network_), strict=False))
            self._members = [own.network(layers, rows[0].shape, None, seed + n) for n, (own, layers) in pairs]
            ensemble.separate(self.network_, self._members)
        self._members = list(map(copy, self._members))  # so that a failure brings back untouched ones
        members = [Member(network, rows[2], None) for network in self._members]
        course = self._course(recipe, rows, 1, started)
        if (stopped := bagging.train(members, course)) == "interrupt":
            raise KeyboardInterrupt  # for the caller's loop
        ensemble.refresh(self.network_, self._members)
        self._calibrate(None)
        self._record_training(members, course, stopped, started)

    def _recipe(self) -> Recipe:
        return Recipe(self._classifies, *(getattr(self, each.name) for each in fields(Recipe)[1:]))

    def _fit_encoder(self, sample: Sample, y: Any) -> Rows:
        self.encoder_ = ColumnEncoder.fit(sample.table, roles_without_target(sample, y, self.roles))
        self.target_names_ = target_names(y)
        return self._encode(sample)

    def _learn_text(self, recipe: Recipe, sample: Sample, rows: Rows, fold: Indices, started: float) -> Rows:
        """On the members' own folds, so that the rows which check a member had no part in their own scores."""
        pace = Pace(cores_for(self.n_jobs), started + (recipe.time_limit or math.inf))
        self.encoder_, x = with_text_scores(self.encoder_, sample.table, *rows, fold, pace)
        return x, rows[1], rows[2]

    def _encode(self, sample: Sample) -> Rows:
        return self.encoder_.transform(sample.table), self._encode_target(sample.y), sample.weights

    def _validation(self, given: Sequence[Any]) -> Rows:
        x, y, weights = checks.validation(given)
        return self._encode(self._sample(as_table(x), y, weights))

    def _designer(self, rows: Rows) -> Designer:
        return Designer(rows, self.encoder_, self._describe_target)

    def _course(self, recipe: Recipe, rows: Rows, epochs: int, started: float) -> Course:
        size, deadline = recipe.batch_size_for(len(rows[0])), started + (recipe.time_limit or math.inf)
        return Course(rows[0], rows[1], epochs, size, cores_for(self.n_jobs), deadline, device=self.device)

    def _out_of_fold(self, members: Sequence[Member], checks: Sequence[Rows]) -> OutOfFold | None:
        """Members that were checked on the same rows are averaged, as in the ensemble."""
        outputs: dict[int, list[NDArray[np.float64]]] = {}
        for member, (x, *_) in zip(members, checks, strict=True):
            if len(x):
                values = member.network.predict(x, threads=1).astype(np.float64)
                outputs.setdefault(id(x), []).append(calibration.logits_of(values) if self._classifies else values)
        parts = {id(x): (np.mean(outputs[id(x)], axis=0), y, weights) for x, y, weights in checks if len(x)}
        return OutOfFold(*map(np.concatenate, zip(*parts.values(), strict=True))) if parts else None

    def _record_training(self, members: Sequence[Member], course: Course, stopped: StopReason, started: float) -> None:
        hidden = tuple(layer.units for layer in members[0].network.layers.values() if isinstance(layer, Dense))[:-1]
        best = tuple(each.best_epoch and math.ceil(each.best_epoch / course.stretches) for each in members)
        steps, seconds = tuple(each.steps for each in members), monotonic() - started
        epochs = course.epochs // course.stretches
        self.training_ = Training(len(members), hidden, course.batch_size, epochs, best, steps, stopped, seconds)
        self.histories_ = [each.network.history for each in members]

    # A fitted model

    @property
    def n_features_in_(self) -> int:
        return len(self.encoder_.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self.encoder_.has_names:
            raise AttributeError("The estimator was fitted on columns with no names.")
        return np.array(self.encoder_.columns, object)

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        if not hasattr(self, "network_"):  # looked at first, since the check takes as long as a row does
            check_is_fitted(self, "network_")
        x = self.encoder_.transform(X)
        threads = cores_for(self.n_jobs) if len(x) > 1 else 1
        return self.network_.predict(x, threads=threads, device=self.device).astype(np.float64)

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        training = self.training_._replace(seconds=None)._asdict()
        members = getattr(self, "_members", []) if training_state else []
        record: Record = {"encoder": self.encoder_.to_record(), "target_names": self.target_names_}
        record |= {"training": training, "validation_loss": self.validation_loss_} | scorer_tensors(self.encoder_)
        return record, {"model": self.network_} | {f"member_{number}": each for number, each in enumerate(members, 1)}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.encoder_ = with_saved_scorers(ColumnEncoder.from_record(fitted["encoder"]), fitted)
        self.network_ = networks.pop("model")
        if self.network_.input_shape != (len(self.encoder_.features),):
            raise ValueError("its columns do not match its network")
        self.target_names_, self.validation_loss_ = list(fitted["target_names"]), fitted["validation_loss"]
        self.out_of_fold_ = None
        self.training_ = Training(**{name: records.decode(each) for name, each in fitted["training"].items()})
        if networks:
            self._members = list(networks.values())
        ensemble.check(self.network_, list(networks.values()))


def _held_out(fold: Indices, member: int) -> Indices:
    return np.flatnonzero(fold == member % max(fold.max() + 1, 1))


def _well_trained(members: Sequence[Member], stopped: StopReason) -> list[Member]:
    """A run that is cut short may leave some far behind the others."""
    most = max(member.steps for member in members)
    if not most and stopped == "interrupt":
        raise KeyboardInterrupt
    if not most:
        raise TimeoutError("time_limit ran out while the rows and the code were being prepared. Allow longer.")
    if stopped == "interrupt":
        warnings.warn("Interrupted: the model keeps what it has learned so far.", stacklevel=3)
    return [member for member in members if member.is_done or 2 * member.steps >= most]
