"""The straight line that a regressor fits apart from its networks."""

import numpy as np
import pytest
from support import assert_close, fit, normal
from tabular import assert_same_answers, problem, small

import ranvier as rv
from ranvier.layers import Trend

SLOPES = [1, -1, 0.5]
X, Y = problem(rv.TableRegressor, noise=0.05)
FAR = 20 * problem(rv.TableRegressor, 50, seed=1)[0]


def regressor(**options):
    return small(rv.TableRegressor, **options)


def has_line(model):
    return any(isinstance(layer, Trend) for layer in model.network_.layers.values())


def test_the_layer_adds_a_fixed_line_within_reach_to_what_it_learns():
    network = rv.Network([Trend([rv.Dense(2)], 0.25)], 3, "mse", rv.SGD(0.1))
    x, line = normal(40, 3), {"reach": np.float32([0.5, 9, 0]), "slopes": normal(3, 2), "level": normal(2)}
    network.set_weights({f"trend_1.{name}": values for name, values in line.items()})
    before = network.predict(x)
    fit(network, x, normal(40, 2), 2)
    rest = x @ network.weights["dense_1.weight"] + network.weights["dense_1.bias"]
    assert_close(network.predict(x), x.clip(-line["reach"], line["reach"]) @ line["slopes"] + line["level"] + rest / 4)
    assert not np.allclose(network.predict(x), before)


@pytest.mark.parametrize("factors", [1, [1e-6, -1e6]])
def test_a_line_is_followed_far_past_the_training_rows(factors):
    model = regressor().fit(X + 1000, np.multiply.outer(Y, factors))
    assert_close(model.predict(FAR + 1000) / factors, np.multiply.outer(FAR @ SLOPES, np.ones_like(factors)), 0.02)


def test_the_networks_learn_the_curve_that_the_line_leaves():
    curve = 0.15 * np.abs(X[:, 0])
    model = regressor(epochs=40).fit(X, X @ SLOPES + curve)
    assert has_line(model)
    assert (model.predict(X) - X @ SLOPES - curve).std() < curve.std() / 3


def test_no_line_is_fitted_to_a_noisy_target_or_for_a_plain_network():
    assert not has_line(regressor().fit(*problem(rv.TableRegressor)))
    assert not has_line(regressor(bins=0).fit(X, Y))


@pytest.mark.parametrize("gaps_in_training", [0, 3])
def test_a_missing_number_counts_as_a_typical_one(gaps_in_training):
    x, rows = X + 1000, X[:50] + 1000
    x[:gaps_in_training, 2] = rows[:, 2] = np.nan
    model = regressor().fit(x, Y)
    assert has_line(model)
    np.testing.assert_allclose(model.predict(rows), X[:50, :2] @ SLOPES[:2], atol=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_a_gap_in_one_of_two_near_copies_gives_no_wild_answer(seed):
    x, _ = problem(rv.TableRegressor, seed=seed)
    celsius, y = 10 * x[:, 0], x[:, 0] + 0.1 * x[:, 2]
    x = np.column_stack([celsius.round(2), (1.8 * celsius + 32).round(2), x[:, 1]])
    model = regressor().fit(x, y)
    x[:, 1] = np.nan
    assert has_line(model)
    assert model.score(x, y) > 0.5


def test_a_small_difference_of_large_columns_is_followed():
    x = np.column_stack([100 * X[:, 0] + X[:, 1], 100 * X[:, 0], X[:, 2]])
    assert regressor().fit(x, X[:, 1] + 0.02 * X[::-1, 2]).score(5 * x, 5 * X[:, 1]) > 0.99


def test_an_absurd_number_gives_a_finite_answer():
    assert np.isfinite(regressor().fit(X, Y).predict([[1e38, -1e38, 1e38]])).all()


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_a_file_keeps_the_line_and_partial_fit_resumes_beside_it(start, tmp_path):
    model = getattr(regressor(), start)(X, Y)
    model.save(tmp_path / "model.rvn", training_state=True)
    loaded = rv.load(tmp_path / "model.rvn")
    assert_same_answers(loaded, model, FAR)
    assert_same_answers(loaded.partial_fit(X, Y), model.partial_fit(X, Y), FAR)
    assert_close(loaded.predict(FAR), FAR @ SLOPES, 0.02)


def test_a_model_with_a_line_is_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("ranvier.estimators.base.usable_cores", lambda: 4)
    first, second = (regressor(n_jobs=jobs).fit(X, Y) for jobs in (1, 4))
    assert has_line(first)
    assert_same_answers(first, second, FAR)
