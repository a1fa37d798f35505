"""Probabilities, thresholds and intervals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score
from tabular import DATA, needs_real_data, problem, small

import ranvier as rv

SCORES = {"f1": f1_score, "balanced_accuracy": balanced_accuracy_score, "accuracy": accuracy_score}


def coins(rows, seed):
    """Rows, labels of which about a quarter are 1, and the true chance of each."""
    x, logits = problem(rv.TableRegressor, rows, seed, noise=0)
    chances = 1 / (1 + np.exp(1.5 - logits))
    return x, (np.random.default_rng(seed + 100).random(rows) < chances).astype(int), chances


def calibration_error(chances, happened):
    bins = np.minimum(chances * 10, 9).astype(int)
    return np.abs(np.bincount(bins, chances - happened)).sum() / len(chances)


def coverage(model, x, y, share=0.9):
    low, high = model.predict_interval(x, share)
    return np.mean((low <= y) & (y <= high))


def test_probabilities_are_near_the_true_ones():
    x, _, chances = coins(2000, seed=1)
    predicted = small(rv.TableClassifier).fit(*coins(6000, seed=0)[:2]).predict_proba(x)[:, 1]
    assert np.abs(predicted - chances).mean() < 0.04
    assert calibration_error(predicted, chances) < 0.02


@pytest.mark.parametrize(
    ("metric", "positive", "class_weight"),
    [
        ("f1", None, None),
        ("f1", 0, None),
        ("f1", 1, "balanced"),
        ("balanced_accuracy", 1, None),
        ("accuracy", 0, {1: 5}),
    ],
)
def test_no_threshold_scores_better_than_the_chosen_one(metric, positive, class_weight):
    def score(predicted):
        side = 1 if positive is None else positive
        return SCORES[metric](y == side, predicted == side, sample_weight=weights)

    (x, y, _), weights = coins(80, seed=1), np.arange(80) % 3 + 1
    model = small(rv.TableClassifier, class_weight=class_weight).fit(*coins(300, 0)[:2], validation=(x, y, weights))
    chances = model.predict_proba(x)[:, 1]
    best = max(score(chances > threshold) for threshold in [0, *chances])
    assert score(model.choose_threshold(metric, positive).predict(x)) == pytest.approx(best)


def test_a_threshold_is_saved_and_a_new_fit_forgets_it(tmp_path):
    x, y, _ = coins(300, seed=0)
    model = small(rv.TableClassifier).fit(x, y)
    model.threshold_ = np.float32(0.25)
    model.save(tmp_path / "model.rvn")
    np.testing.assert_array_equal(rv.load(tmp_path / "model.rvn").predict(x), model.predict_proba(x)[:, 1] > 0.25)
    assert not hasattr(model.fit(x, y), "threshold_")


@pytest.mark.parametrize(("classes", "threshold", "message"), [(2, 30, "0.3 for 30%"), (3, 0.3, "two classes")])
def test_a_threshold_that_means_nothing_is_refused(classes, threshold, message):
    x, _ = problem(rv.TableClassifier)
    model = small(rv.TableClassifier).fit(x, np.arange(300) % classes)
    model.threshold_ = threshold
    with pytest.raises(ValueError, match=message):
        model.predict(x)


def test_thresholds_and_intervals_say_when_they_lack_rows_that_did_not_train():
    x, y = problem(rv.TableClassifier)
    with pytest.raises(ValueError, match="out-of-fold"):
        small(rv.TableClassifier).partial_fit(x, y).choose_threshold()
    with pytest.raises(ValueError, match="out-of-fold"):
        small(rv.TableRegressor).partial_fit(x, y).predict_interval(x)
    with pytest.raises(ValueError, match="at least 20"):
        small(rv.TableRegressor).fit(x, y, validation=(x[:5], y[:5])).predict_interval(x)


def test_intervals_cover_their_share_where_errors_are_small_and_where_they_are_large():
    x, signal = problem(rv.TableRegressor, 16_000, noise=0)
    y = signal + np.random.default_rng(1).normal(size=16_000) * np.exp(signal / 3) / 2
    model = small(rv.TableRegressor, ensemble=5).fit(x[:6000], y[:6000])
    for half in (signal < 0, signal > 0):
        half[:6000] = False
        for share in (0.5, 0.9):
            assert coverage(model, x[half], y[half], share) == pytest.approx(share, abs=0.035)


def test_no_negative_amount_is_predicted_if_training_had_none():
    x, y = problem(rv.TableRegressor)
    model = small(rv.TableRegressor).fit(x, np.exp(y))
    assert min(model.predict(3 * x).min(), model.predict_interval(3 * x, 0.99)[0].min()) >= 0


@needs_real_data
@pytest.mark.filterwarnings("ignore::ranvier.DataNote")
def test_probabilities_are_calibrated_on_the_census():
    train, test = (pd.read_csv(DATA / f"adult.{part}.gz", header=None) for part in ("data", "test"))
    y, truth = (frame.pop(14).str.contains(">") for frame in (train, test))
    model = rv.TableClassifier(32, epochs=6, ensemble=2).fit(train, y)
    assert calibration_error(model.predict_proba(test)[:, 1], truth) < 0.02
    assert model.score(test, truth) > 0.85


@needs_real_data
@pytest.mark.filterwarnings("ignore::ranvier.DataNote")
def test_intervals_cover_house_prices():
    frame = pd.read_csv(DATA / "california_housing.csv.gz").sample(frac=1, random_state=0)
    y = frame.pop("median_house_value")
    model = rv.TableRegressor(32, epochs=10, ensemble=2).fit(frame[4000:], y[4000:])
    assert 0.87 < coverage(model, frame[:4000], y[:4000]) < 0.93
