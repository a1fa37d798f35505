"""A trial for a blend is judged as one network of many."""

import numpy as np
import pytest

import ranvier as rv
from ranvier.estimators.bagging import Member
from ranvier.tuning import blending
from ranvier.tuning.plan import Plan
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.problems.choosing import problem_for


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("count", [2, 5, 20])
def test_two_networks_foretell_the_error_of_many(count):
    generator = np.random.default_rng(0)
    errors = generator.normal(size=20_000) + 0.4 * generator.normal(size=(count, 20_000))
    foretold = blending.error_of_many(rms(errors[:2]), rms(errors[:2].mean(axis=0)), count)
    assert foretold == pytest.approx(rms(errors.mean(axis=0)), rel=0.005)


def test_a_perfect_pair_stays_perfect():
    assert blending.error_of_many(0.1, 0, 20) == blending.error_of_many(0, 0, 20) == 0


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_a_blend_prefers_noise_that_averages_away_to_a_smaller_error_that_stays(metric):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(1200, 2))
    problem = problem_for(rv.TableRegressor(), Plan(metric=metric, started=0))
    problem.divide(Cases(x, x.sum(axis=1)), False, 1, 0)
    truth = problem._designer.rows[1][problem.fold == 0][:, None]
    steady = truth + 0.1 * generator.normal(size=truth.shape).repeat(2, axis=1)
    noisy = truth + 0.05 * generator.normal(size=truth.shape) + 0.15 * generator.normal(size=steady.shape)
    assert rms(steady - truth) < rms(noisy.mean(axis=1, keepdims=True) - truth)
    shares = problem.shares([steady, noisy], 0)
    assert shares[1] > shares[0]


def test_listed_classifiers_keep_their_best_epochs_and_others_average(monkeypatch):
    averaged = []
    monkeypatch.setattr(Member, "settle", lambda member: averaged.append(member._summed > 0))
    x = np.random.default_rng(0).normal(size=(100, 2))
    for kind, ensemble in ((rv.TableClassifier, [{}, {}]), (rv.TableClassifier, 2), (rv.TableRegressor, [{}, {}])):
        kind((), bins=0, epochs=2, ensemble=ensemble).fit(x, (x[:, 0] > 0) * 1)
    assert averaged == [False] * 2 + [True] * 4


def test_the_default_keeps_half_of_a_blend_unless_it_is_clearly_beaten():
    portions = np.array([0, 0.75, 0.25])
    assert blending.cautious(portions, 1, 0.98, 500) == pytest.approx([0.5, 0.375, 0.125])
    assert blending.cautious(portions, 1, 0.98, 500_000)[0] < 0.01
    assert blending.cautious(portions, 1, 0.3, 500)[0] < 0.01


def test_members_of_a_small_tables_blend_share_folds_and_each_row_is_out_of_fold_once():
    x = np.random.default_rng(0).normal(size=(100, 2))
    model = rv.TableRegressor((), bins=0, epochs=2, ensemble=[{}] * 12).fit(x, x[:, 0])
    assert None not in model.training_.best_epochs
    np.testing.assert_allclose(np.sort(model.out_of_fold_.y.ravel()), np.sort(x[:, 0]), atol=1e-5)
