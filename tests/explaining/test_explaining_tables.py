import numpy as np
import pandas as pd
import pytest
from estimators.reviews import reviews
from sklearn import inspection
from sklearn.exceptions import NotFittedError
from support import assert_close, normal

import ranvier as rv

USEFUL, USELESS = ["strong", "shop", "weak"], ["noise", "colour", "day"]


def planted(rows, seed):
    """Useful columns in order of strength: a number with gaps, an embedded category, and a curve."""
    random = np.random.default_rng(seed)
    shop, (strong, weak, noise) = random.integers(60, size=rows), random.normal(size=(3, rows))
    frame = pd.DataFrame(
        {
            "id": [f"K{seed}{number:05}" for number in range(rows)],
            "noise": 1000 * noise,
            "weak": weak,
            "colour": random.choice(["red", "green", "blue"], rows),
            "strong": np.where(random.random(rows) < 0.05, np.nan, strong),
            "shop": [f"shop {number}" for number in shop],
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D"),
        }
    )
    return frame, 4 * strong + 3 * (shop % 2) + 1.5 * abs(weak) - 2.7


@pytest.fixture(scope="module")
def classifier():
    frame, y = planted(3000, 0)
    return rv.TableClassifier(16, ensemble=2, epochs=12).fit(frame, np.where(y > 0, "yes", "no"))


@pytest.fixture(scope="module")
def regressor():
    """Its prices are capped, and its second target is a straight line."""
    frame, y = planted(3000, 0)
    return rv.TableRegressor(16, ensemble=2, epochs=12).fit(frame, pd.DataFrame({"price": 100 * y.clip(max=4), "y": y}))


def assert_complete(found, output):
    assert_close(found.output, output)
    np.testing.assert_allclose(found.values.sum(axis=1), found.output - found.base, rtol=0.01, atol=1e-6)


def test_an_ensemble_gives_one_attribution_for_each_row_and_original_column(classifier, tmp_path):
    frame, _ = planted(500, 1)
    classifier.save(tmp_path / "model.rvn")
    found = rv.explain(rv.load(tmp_path / "model.rvn"), frame)
    assert (found.values.shape, found.names) == (frame.shape, tuple(frame))
    assert_complete(found, classifier.predict_proba(frame)[:, 1])
    np.testing.assert_array_equal(found.answers, classifier.predict(frame))
    assert not found.values[:, 0].any()
    assert_close(rv.explain(classifier, frame.head()[frame.columns[::-1]], target="no").values, -found.values[:5])


def test_both_methods_rank_planted_columns_correctly(classifier, regressor):
    frame, y = planted(1000, 1)
    for ranking in (
        rv.explain(classifier, frame).importance(),
        rv.explain(regressor, frame, target="y").importance(),
        rv.permutation_importance(classifier, frame, np.where(y > 0, "yes", "no")).ranked(),
        rv.permutation_importance(regressor, frame, np.column_stack([100 * y.clip(max=4), y]), metric="r2").ranked(),
    ):
        assert list(ranking)[:3] == USEFUL
        assert max(ranking[name] for name in USELESS) < ranking["weak"] / 2


def test_a_capped_amount_is_explained_as_it_is_predicted(regressor):
    frame, _ = planted(300, 1)
    found = rv.explain(regressor, frame)
    assert (found.output > 399.99).any()
    assert set(found.target) == {"price"}
    assert_complete(found, regressor.predict(frame)[:, 0])


def test_only_the_columns_that_differ_from_a_given_baseline_get_anything(classifier):
    row = planted(1, 2)[0].assign(strong=0.1, shop="shop 2")
    changed = pd.concat([row.assign(shop="shop 3"), row.assign(strong=np.nan), row.assign(colour="?", weak=3)])
    with pytest.warns(rv.DataNote, match="unseen"):
        found = rv.explain(classifier, changed.replace("?", "mauve"), baseline=row.iloc[0])
    assert [{each.name for each in found.reasons(at)} for at in range(3)] == [{"shop"}, {"strong"}, {"colour", "weak"}]
    assert_close(found.base, classifier.predict_proba(row)[[0, 0, 0], 1])
    assert "strong = missing" in str(found)


def test_a_line_and_a_text_column():
    texts, stars = reviews(300)
    frame = pd.DataFrame({"size": 50 + 10 * normal(300), "other": normal(300, seed=1), "review": texts})
    model = rv.TableRegressor(8, ensemble=1, epochs=3).fit(frame, 7 * frame["size"] + 3 * stars)
    assert "trend_1" in model.network_.layers
    far = frame.head(3).assign(size=[np.nan, 400, 1e25])
    found = rv.explain(model, pd.concat([frame, far]))
    assert_complete(found, model.predict(pd.concat([frame, far])))
    assert list(found.importance()) == ["size", "review", "other"]
    assert_close(found.values[:300, 0], 7 * (frame["size"] - frame["size"].median()), tolerance=0.03)
    with pytest.raises(ValueError, match="free text"):
        rv.partial_dependence(model, frame, "review")


def test_a_perceptron_is_exact_about_its_mean_row(tmp_path):
    x = normal(60, 3) + np.array([0, 2000, 0])
    y = np.where(x[:, 0] > 0, "b", "a")
    rv.Perceptron().fit(x, y).save(tmp_path / "model.rvn")
    model = rv.load(tmp_path / "model.rvn")
    found = rv.explain(model, x)
    np.testing.assert_allclose(found.values, (x - x.mean(axis=0)) * model.coef_)
    assert_complete(found, model.decision_function(x))
    expected = inspection.permutation_importance(model, x, y, n_repeats=50, random_state=0).importances_mean
    np.testing.assert_allclose(rv.permutation_importance(model, x, y, repeats=50).values, expected, atol=0.03)


@pytest.mark.parametrize(("column", "grid"), [("weak", 5), ("colour", 5), ("day", 3), ("strong", [1, None, "2.5"])])
def test_partial_dependence_is_the_mean_prediction_with_a_column_replaced(classifier, column, grid):
    frame, _ = planted(200, 1)
    found = rv.partial_dependence(classifier, frame, column, grid=grid)
    expected = np.array([classifier.predict_proba(frame.assign(**{column: each}))[:, 1:] for each in found.grid])
    assert (found.targets, found.is_categorical, len(found.grid) > 2) == (("yes",), column == "colour", True)
    assert_close(found.values, expected.mean(axis=1))
    assert_close(found.high, np.quantile(expected, 0.9, axis=1))
    assert len(str(found).splitlines()) == 2 + len(found.grid)


def test_shuffling_heeds_weights_and_repeats_exactly(classifier):
    frame, y = planted(200, 1)
    y, weights = np.where(y > 0, "yes", "no"), np.arange(200) < 120
    found = rv.permutation_importance(classifier, frame, y, weights, metric="accuracy")
    assert (found.rows, found.score) == (120, pytest.approx(classifier.score(frame[:120], y[:120])))
    again = rv.permutation_importance(classifier, frame[:120], y[:120], metric="accuracy")
    np.testing.assert_array_equal(found.values, again.values)
    assert rv.permutation_importance(classifier, frame, y, max_rows=50).rows == 50


def test_mistakes_are_named(classifier):
    frame, y = planted(20, 1)
    for call, error, words in [
        (lambda: rv.explain(rv.TableClassifier(), frame), NotFittedError, "not fitted"),
        (lambda: rv.explain(classifier, frame, target="maybe"), ValueError, "from 'no', 'yes'"),
        (lambda: rv.explain(classifier, frame.drop(columns="weak")), ValueError, "lacks the column 'weak'"),
        (lambda: rv.partial_dependence(classifier, frame, "id"), ValueError, "does not use 'id'"),
        (lambda: rv.partial_dependence(classifier, frame, "week"), ValueError, "Did you mean 'weak'"),
        (lambda: rv.permutation_importance(classifier, frame, y[:5] > 0), ValueError, "X has 20 rows"),
        (lambda: rv.permutation_importance(classifier, frame, ["no"] * 20, metric="r2"), ValueError, "no metric"),
        (lambda: rv.permutation_importance(rv.CharModel(), frame, y), TypeError, "not CharModel"),
    ]:
        with pytest.raises(error, match=words):
            call()
