"""Spaces, samplers and the checkpoint, on functions that cost nothing."""

import itertools
import sqlite3

import numpy as np
import pytest
from scipy import stats

import ranvier as rv
from ranvier.tuning import blending

SQUARE = {"a": (-1.0, 1.0), "b": (-1.0, 1.0)}


def bowl(a, b):
    return (a - 0.3) ** 2 + 5 * (b + 0.2) ** 2


def search(function=bowl, space=SQUARE, **options):
    return rv.tune(function, space=space, progress=False, **options)


def course(found):
    return [(each.number, each.params, each.state, each.score) for each in found.trials_]


def test_the_bayesian_search_beats_a_far_longer_random_one_and_repeats_on_any_cores():
    found = search(trials=24, n_jobs=1)
    assert 10 * found.best_trial_.score < search(trials=100, method="random").best_trial_.score
    assert found.best_params_ == pytest.approx({"a": 0.3, "b": -0.2}, abs=0.03)
    assert course(search(trials=13, n_jobs=2))[:12] == course(found)[:12]
    assert course(search(trials=4, random_state=1)) != course(found)[:4]


def test_it_finds_the_best_of_unordered_choices():
    costs = {"x": 3, "y": 0, "z": 2, None: 4}
    found = search(
        lambda kind, size: costs[kind] + abs(size - 64) / 64, {"kind": [*costs], "size": [256, 16, 64]}, trials=11
    )
    assert found.best_params_ == {"kind": "y", "size": 64}


def test_each_form_of_range_is_sampled_as_documented():
    space = {
        "even": (0.0, 0.5),
        "wide": (1e-4, 1.0),
        "whole": (1, 3),
        "own": stats.norm(5),
        "counts": stats.randint(2, 4),
    }
    trials = search(lambda **_: 0, space, method="random", trials=200).trials_
    drawn = {name: np.array([each.params[name] for each in trials]) for name in space}
    for name, law in (("even", stats.uniform(0, 0.5)), ("wide", stats.loguniform(1e-4, 1)), ("own", stats.norm(5))):
        assert stats.kstest(drawn[name], law.cdf).pvalue > 0.01
    assert stats.chisquare(np.bincount(drawn["whole"])[1:]).pvalue > 0.01
    assert {*drawn["counts"]} == {2, 3}


@pytest.mark.parametrize("method", ["grid", "random", "bayesian"])
def test_a_small_space_is_used_up_with_no_trial_repeated(method):
    found = search(space={"a": [0, 0.3, 1], "b": range(-1, 2)}, method=method)
    assert sorted(tuple(each.params.values()) for each in found.trials_) == [
        *itertools.product([0, 0.3, 1], [-1, 0, 1])
    ]


def test_a_grid_takes_the_ends_and_middle_of_a_range():
    trials = search(lambda rate: rate, {"rate": (1e-4, 1e-2)}, method="grid").trials_
    assert [each.params["rate"] for each in trials] == [1e-4, 1e-3, 1e-2]


def test_failed_trials_are_recorded_and_then_avoided():
    found = search(lambda a, b: np.nan if a < -0.4 else bowl(a, b), trials=20)
    assert all((each.state == "failed") == (each.params["a"] < -0.4) for each in found.trials_)
    assert sum(each.state == "failed" for each in found.trials_[:8]) > sum(
        each.has_diverged for each in found.trials_[12:]
    )
    legend = [each.get_text() for each in rv.plot.search(found).axes[0].get_legend().get_texts()]
    assert {"Complete", "Best so far", "Failed"} <= {*legend}
    with pytest.raises(ValueError, match=r"No trial succeeded.*unexpected keyword"):
        search(lambda: 0, trials=2)


def test_a_search_resumes_where_it_stopped_and_can_be_extended(tmp_path):
    calls, path = [], tmp_path / "search.db"

    def counted(a, b):
        calls.append(a)
        if len(calls) == 11:
            raise SystemExit
        return bowl(a, b)

    with pytest.raises(SystemExit):
        search(counted, trials=12, checkpoint=path, n_jobs=1)
    assert course(search(counted, trials=16, checkpoint=path, n_jobs=1)) == course(search(trials=16))
    assert len(calls) == 17
    assert [*tmp_path.iterdir()] == [path]
    for change, reason in (({"space": SQUARE | {"a": (-1.0, 2.0)}}, "another space"), ({"random_state": 1}, "seed")):
        with pytest.raises(ValueError, match=reason):
            search(counted, checkpoint=path, **change)


def test_a_checkpoint_never_replaces_another_file(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n" * 50)
    connection = sqlite3.connect(tmp_path / "other.db")
    connection.execute("CREATE TABLE about (x)")
    connection.close()
    for path in [*tmp_path.iterdir()]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match="not the checkpoint of a search"):
            search(checkpoint=path)
        assert path.read_bytes() == before


def test_ctrl_c_keeps_the_best_so_far():
    calls = itertools.count(1)

    def interrupted(a, b):
        if next(calls) == 7:
            raise KeyboardInterrupt
        return bowl(a, b)

    found = search(interrupted, n_jobs=1)
    assert [each.state for each in found.trials_] == ["complete"] * 6
    assert found.best_trial_.score == min(bowl(**each.params) for each in found.trials_)


def test_the_end_of_a_search_halts_the_fits_that_are_running(monkeypatch):
    """This one has no limit of its own."""
    endings = []

    def endless(a, b):
        monkeypatch.setattr("ranvier.tuning.race.monotonic", lambda: 1e18)
        network, x = rv.Network([rv.Dense(1)], 1, "mse"), np.ones((4, 1))
        endings.append(network.fit(x, x, 10**9, threads=1, progress=False).stopped)
        return 0

    with pytest.warns(rv.DataNote, match="no room for a whole trial"):
        found = search(endless, time_limit=600, n_jobs=1)
    assert (endings, found.best_trial_) == (["interrupt"], None)


def test_a_functions_own_timeout_is_not_taken_for_the_end_of_the_search():
    def stalled(a, b):
        raise TimeoutError("no answer")

    with pytest.raises(TimeoutError, match="no answer"):
        search(stalled)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"a": (1, 0)}}, "a range as"),
        ({"space": {"a": []}}, "a list of values"),
        ({"space": {"a": 3}}, "a list of values"),
        ({"space": None}, "no built-in space"),
        ({"method": "bayes"}, "Did you mean 'bayesian'"),
        ({"trials": 0}, "trials must be"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"method": "grid", "space": dict.fromkeys("abc", range(100))}, "1,000,000 points"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        search(**options)


def test_a_blend_prefers_trials_that_err_differently():
    generator = np.random.default_rng(0)
    shared, own, poor = generator.normal(size=(3, 2000, 1))
    errors = np.array([shared, shared, 1.1 * own, 3 + poor], np.float32)
    first, copy, other, worst = blending.shares(errors, lambda blend, _: np.mean(blend**2), generator)
    assert (first + copy, other, worst) == pytest.approx((0.6, 0.4, 0), abs=0.15)
    assert np.bincount(blending.seating(np.array([0.5, 0.3, 0.2]), 10)).tolist() == [5, 3, 2]
