"""When the members of an ensemble end, and which weights they keep."""

import math

import numpy as np
import pytest
from support import assert_close, assert_same_bits, classes, classifier, fit
from tabular import TABLES, problem, small

from ranvier.estimators.bagging import Course, Member, train

X, Y = classes()
HELD = X, np.where(np.arange(96) % 4, Y, (Y + 1) % 3)  # so that learning helps at first, and then does harm
EPOCHS, BATCH_SIZE = 60, 32


def trained(**options):
    member = Member(classifier(), np.ones(len(X)), HELD)
    train([member], Course(X, Y, EPOCHS, BATCH_SIZE, 1, math.inf, **options))
    return member


@pytest.fixture(scope="module")
def course():
    """The weights and the validation loss after each epoch of a network that trains by itself."""
    network, weights = classifier(), []
    record = [lambda network, _: weights.append(network.weights)]
    fit(network, X, Y, EPOCHS, BATCH_SIZE, sample_weight=np.ones(len(X)), validation=HELD, callbacks=record)
    return weights, [epoch.validation_loss for epoch in network.history]


def test_a_member_ends_well_after_its_best_epoch_and_keeps_that_epoch(course):
    (weights, losses), member = course, trained(ends_early=True)
    best = np.argmin(losses) + 1
    assert 2 < member.best_epoch == best
    assert 2 * best < member.epochs < EPOCHS
    assert_same_bits(member.network.weights, weights[best - 1])


@pytest.mark.parametrize("ends_early", [False, True])
def test_a_member_averages_its_weights_from_the_best_epoch_to_twice_that(course, ends_early):
    (weights, losses), member = course, trained(ends_early=ends_early, averages=True)
    best = np.argmin(losses) + 1
    mean = {name: np.mean([each[name] for each in weights[best - 1 : 2 * best]], axis=0) for name in weights[0]}
    assert_close(member.network.weights, mean)


@pytest.mark.parametrize("kind", TABLES)
def test_members_that_overfit_end_early_unless_the_epochs_were_given(kind):
    x, noise = problem(kind)[0], problem(kind, seed=1)[1]
    options = {"optimizer": "adam", "bins": 32, "hidden": (64,)}
    free = small(kind, epochs=None, **options).fit(x, noise).training_
    fixed = small(kind, epochs=free.epochs, **options).fit(x, noise).training_
    assert max(free.steps) < min(fixed.steps) == max(fixed.steps)


@pytest.mark.parametrize("kind", TABLES)
def test_members_end_and_average_alike_on_any_number_of_cores(kind, monkeypatch):
    monkeypatch.setattr("ranvier.estimators.base.usable_cores", lambda: 2)
    x, noise = problem(kind)[0], problem(kind, seed=1)[1]
    options = {"optimizer": "adam", "bins": 32, "hidden": (64,), "epochs": None}
    in_turns, at_once = (small(kind, n_jobs=jobs, **options).fit(x, noise) for jobs in (1, 2))
    assert_same_bits(in_turns.network_.weights, at_once.network_.weights)
