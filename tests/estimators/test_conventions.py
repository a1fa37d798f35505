"""The estimators within scikit-learn."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks
from tabular import EVERY, answers, problem, small

import ranvier as rv

REPEATED = "Repeated rows make more steps, in another order, than weighted ones. A weight of 0 is tested separately."


def exemptions(estimator):
    return {f"check_sample_weight_equivalence_on_{kind}_data": REPEATED for kind in ("dense", "sparse")}


# With few inputs and layers, since the checks use many shapes of table and each is compiled.
QUICK = {"hidden": (), "bins": 0, "ensemble": 1, "epochs": 10, "optimizer": rv.SGD(0.1)}


@parametrize_with_checks(
    [rv.Perceptron(), rv.TableClassifier(**QUICK), rv.TableRegressor(**QUICK)], expected_failed_checks=exemptions
)
@pytest.mark.filterwarnings("ignore::ranvier.DataNote")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", EVERY)
def test_a_grid_search_tunes_a_pipeline(kind):
    x, y = problem(kind)
    pipeline = make_pipeline(StandardScaler(), small(kind))
    search = GridSearchCV(pipeline, {f"{kind.__name__.lower()}__epochs": [1, 20]}, cv=2, error_score="raise").fit(x, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.score(*problem(kind, seed=1)) > 0.7


@pytest.mark.parametrize("kind", EVERY)
def test_worker_processes_give_the_same_scores(kind):
    scores = [cross_val_score(small(kind), *problem(kind), cv=2, n_jobs=jobs, error_score="raise") for jobs in (1, 2)]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("kind", EVERY)
def test_a_clone_is_unfitted_and_learns_the_same(kind, tmp_path):
    x, y = problem(kind)
    model = small(kind).fit(x, y)
    copy = clone(model)
    for use in (lambda: copy.predict(x), lambda: copy.save(tmp_path / "model.rvn")):
        with pytest.raises(NotFittedError):
            use()
    np.testing.assert_array_equal(answers(copy.fit(x, y), x), answers(model, x))


@pytest.mark.parametrize("kind", EVERY)
def test_an_estimator_shows_its_settings_in_a_terminal_and_a_notebook(kind):
    assert repr(kind(epochs=3)) == f"{kind.__name__}(epochs=3)"
    assert "Not fitted" in estimator_html_repr(small(kind))
    page = small(kind).fit(*problem(kind))._repr_html_()
    assert kind.__name__ in page
    assert "Not fitted" not in page
