"""Every search here trains networks of one shape, so that they share compiled code."""

import signal
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from support import python

import ranvier as rv
from ranvier.backends.native import jit
from ranvier.cluster import connected
from ranvier.estimators.members import OwnPace
from ranvier.tuning import race
from ranvier.tuning.plan import Plan
from ranvier.tuning.problems.cases import Cases
from ranvier.tuning.problems.choosing import problem_for
from ranvier.tuning.problems.tables import TableProblem

SPACE = {"learning_rate": (1e-3, 1e-1), "dropout": (0.01, 0.3)}


def rows(count=240):
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.normal(size=(count, 3)), columns=[*"abc"])
    return x, (x.a * x.b + x.c + 0.1 * generator.normal(size=count)).to_numpy()


def model(kind=rv.TableRegressor, **options):
    """At too low a rate, so that there is something to gain."""
    return kind((16,), **{"bins": 0, "dropout": 0.01, "epochs": 8, "ensemble": 3, "optimizer": rv.Adam(1e-4)} | options)


def search(estimator=None, data=None, **options):
    options = {"space": SPACE, "trials": 10, "folds": 2, "progress": False} | options
    return rv.tune(estimator or model(), *(data or rows()), **options)


def assert_same(first, second):
    assert [each._replace(seconds=0) for each in first.trials_] == [each._replace(seconds=0) for each in second.trials_]
    np.testing.assert_array_equal(*(each.best_estimator_.predict(rows()[0]) for each in (first, second)))


@pytest.fixture(scope="module")
def found():
    return search(n_jobs=2)


@pytest.fixture
def divisions(monkeypatch):
    """Each search's problem, and the rows that it held out."""
    calls, divide = [], TableProblem.divide
    monkeypatch.setattr(TableProblem, "divide", lambda *given: calls.append((given[0], divide(*given))) or calls[-1][1])
    return calls


def test_the_default_comes_first_poor_trials_stop_and_the_result_is_better(found):
    assert (found.trials_[0].params, found.trials_[0].state, len(found.trials_)) == ({}, "complete", 10)
    assert {each.state for each in found.trials_} == {"complete", "pruned"}
    assert found.best_trial_.score == min(each.score for each in found.trials_ if each.state == "complete")
    assert found.score_ < 0.7 * found.default_score_
    assert "never saw: rmse" in str(found)


def test_a_search_repeats_on_one_core_and_on_a_cluster(found, cluster):
    assert_same(search(n_jobs=1), found)
    with connected(cluster):
        assert_same(search(), found)


def test_a_blend_is_an_ordinary_model_that_its_settings_rebuild(found, tmp_path):
    x, y = rows()
    blend = found.best_estimator_
    assert len({repr(each) for each in found.best_params_["ensemble"]}) > 1
    blend.save(tmp_path / "blend.rvn")
    loaded = rv.load(tmp_path / "blend.rvn")
    for other in (loaded, clone(loaded).fit(x, y), model().set_params(**found.best_params_).fit(x, y)):
        np.testing.assert_array_equal(other.predict(x), blend.predict(x))


def test_members_of_unlike_shapes_follow_their_own_settings_and_act_as_one_model(tmp_path):
    x, y = rows()
    mixed = model(ensemble=[{}, {"hidden": (), "epochs": 3, "batch_size": 64}]).fit(x, y)
    assert mixed.training_.steps == (8 * 6, 3 * 3)
    assert mixed.network_.n_parameters == (16 * 16 + 16 + 17) + 17
    before = mixed.predict(x)
    explanation = rv.explain(mixed, x[:5])
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.base, before[:5], atol=1e-3)
    mixed.to_onnx(tmp_path / "mixed.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "mixed.onnx")
    exported = session.run(None, {name: x[name].to_numpy() for name in x})[0]
    np.testing.assert_allclose(exported.ravel(), before, atol=1e-4)
    assert (mixed.partial_fit(x, y).predict(x) != before).all()
    with pytest.raises(ValueError, match="Did you mean 'dropout'"):
        model(ensemble=[{"drop_out": 0.1}]).fit(x, y)


def test_the_score_is_of_rows_that_the_search_never_saw(found):
    x, y = rows()
    test = problem_for(model(), Plan(started=0)).divide(Cases(x, y), True, 2, 0)
    is_tested = np.isin(np.arange(len(y)), test.x.row_numbers)
    fitted = model().set_params(**found.best_params_).fit(x[~is_tested], y[~is_tested])
    assert found.score_ == pytest.approx(root_mean_squared_error(y[is_tested], fitted.predict(x[is_tested])))
    changed = search(data=(x, np.where(is_tested, -y, y)))
    assert ([each.score for each in changed.trials_], changed.best_params_) == (
        [each.score for each in found.trials_],
        found.best_params_,
    )
    assert changed.score_ > 2 * found.score_


def test_no_held_out_row_has_a_copy_among_those_searched():
    x, y = rows()
    x, y = pd.concat([x, x[:50]]), np.append(y, y[:50])  # too few copies for a fit to keep them together
    problem = problem_for(model(), Plan(started=0))
    test = problem.divide(Cases(x, y), True, None, 0)
    assert not {*test.y} & {*problem.cases.y}
    assert np.bincount(problem.fold).tolist() == pytest.approx([len(test.y)] * 5, abs=12)


@pytest.mark.parametrize("rule", ["groups", "time"])
def test_groups_stay_whole_and_no_trial_learns_from_the_future(rule, divisions, monkeypatch):
    values, left_out = np.random.default_rng(1).permutation(240) // 8, []
    monkeypatch.setattr("ranvier.tuning.problems.tables.OwnPace", lambda *a: left_out.append(a[3]) or OwnPace(*a))
    search(trials=1, folds=3, **{rule: values})
    [(problem, test)] = divisions
    searched, tested = getattr(problem.cases, rule), getattr(test, rule)
    assert len(left_out) == 3 * problem.networks_in_a_job
    for learned, scored in [(searched, tested), *((np.delete(searched, each), searched[each]) for each in left_out)]:
        assert learned.max() < scored.min() if rule == "time" else not {*learned} & {*scored}


def test_a_diverging_trial_is_recorded_and_a_refused_one_is_told_of():
    with pytest.warns(rv.DataNote, match="2 trials could not run.*dropout must be"):
        found = search(
            model(optimizer=rv.SGD()), space={"learning_rate": [1e9, 0.05], "dropout": [0.1, 2]}, method="grid"
        )
    assert [each.state for each in found.trials_] == ["complete", "failed", "failed", "complete", "failed"]
    assert found.trials_[1].error.startswith("Training diverged in epoch")


def test_a_classifier_is_tuned_by_a_named_metric_with_no_blend(divisions):
    x, y = rows()
    labels = np.where(y > 0.5, "high", "low")
    found = search(model(rv.TableClassifier), (x, labels), metric="roc_auc", ensemble=False, trials=4)
    assert found.best_trial_.score == max(each.score for each in found.trials_ if each.state == "complete")
    [(problem, test)] = divisions
    fitted = model(rv.TableClassifier).set_params(**found.best_params_).fit(problem.cases.x, problem.cases.y)
    assert found.score_ == pytest.approx(roc_auc_score(test.y == "high", fitted.predict_proba(test.x)[:, 0]))
    assert (found.best_estimator_.ensemble, found.best_estimator_.classes_.tolist()) == (3, ["high", "low"])


def test_the_built_in_space_leaves_the_users_arguments_alone_and_one_fold_is_screened_by_short_runs(monkeypatch):
    jobs, attempt = [], race._attempt
    monkeypatch.setattr(race, "_attempt", lambda *given: jobs.append(attempt(*given)) or jobs[-1])
    found = search(model(optimizer=None, activation="tanh", batch_size=32, l1=0), space=None, folds=1, trials=3)
    assert {*found.trials_[1].params} == {"learning_rate", "weight_decay"}
    assert {(job.part, outcome.epochs) for job, outcome in jobs} == {(-1, 2), (0, 8)}


def test_a_time_limit_ends_the_search_and_leaves_room_for_the_model(monkeypatch):
    """By a clock that only jobs move: a second each, and another for the first to compile."""
    now, attempt = [0], TableProblem.attempt

    def timed(problem, job):
        compiling = job[:2] == (0, 0)
        now[0] += 1 + compiling
        jit.waits.get().append(compiling)
        return attempt(problem, job)

    monkeypatch.setattr(TableProblem, "attempt", timed)
    monkeypatch.setattr(jit, "monotonic", lambda: now[0])
    for module in ("plan", "race", "search", "problems.estimator"):
        monkeypatch.setattr(f"ranvier.tuning.{module}.monotonic", lambda: now[0])
    found = search(time_limit=30, trials=None, n_jobs=1)
    assert 14 < now[0] <= 30 - 3 * 3 - 2
    assert found.trials_[0].seconds == 2
    assert (found.best_estimator_.training_.stopped, found.best_estimator_.time_limit) == ("epochs", None)


def test_a_killed_search_resumes_to_the_same_model_but_not_on_other_data(found, tmp_path, monkeypatch):
    path = tmp_path / "search.db"
    script = f"""
import os, sys
sys.path[:0] = {[str(Path(__file__).parent)]!r}
import test_tuning_tables as tests
attempt = tests.TableProblem.attempt
tests.TableProblem.attempt = lambda problem, job: os.kill(os.getpid(), 9) if job.number == 7 else attempt(problem, job)
tests.search(checkpoint={str(path)!r})
"""
    (process := python(script)).communicate()
    assert process.returncode == -signal.SIGKILL
    numbers, attempt = [], TableProblem.attempt
    monkeypatch.setattr(
        TableProblem, "attempt", lambda problem, job: numbers.append(job.number) or attempt(problem, job)
    )
    assert_same(search(checkpoint=path), found)
    assert 7 in numbers
    assert 0 not in numbers
    x, y = rows()
    for options, reason in (({"data": (x + 1e-3, y)}, "other data"), ({"estimator": model(l2=1e-3)}, "another model")):
        with pytest.raises(ValueError, match=reason):
            search(checkpoint=path, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"learningrate": [1]}}, "Did you mean 'learning_rate'"),
        ({"space": {"hidden": (32, 64)}}, "one value or a range"),
        ({"metric": "accuracy"}, "Choose from: rmse"),
        ({"data": rows(29)}, "at least 30 rows"),
        ({"groups": np.arange(240) % 2}, "more groups"),
        ({"estimator": rv.TableRegressor}, "Add parentheses"),
        ({"estimator": rv.Network([rv.Dense(1)], 3, "mse")}, "give a function"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        search(**options)
