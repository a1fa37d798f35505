import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from ranvier.assessment import baselines, metrics
from ranvier.assessment.answers import Classified, Estimated
from ranvier.assessment.doubts import doubts
from ranvier.assessment.holdout import splits
from ranvier.assessment.leaks import telltale_inputs
from ranvier.assessment.trial import Marks
from ranvier.assessment.uncertainty import Sample, interval
from ranvier.data.tables.features import LARGEST
from ranvier.data.tasks import is_ordered_score


@pytest.fixture
def random():
    return np.random.default_rng(0)


def marked(right):
    return Classified(np.zeros(len(right), int), np.zeros((len(right), 2)), np.where(right, 0, 1))


@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_class_scores_agree_with_scikit_learn(random, classes, positive):
    y, weights = random.integers(0, classes, 300), random.integers(0, 4, 300).astype(float)
    counts = random.integers(1, 5, (300, classes)) + np.eye(classes)[y]  # so that probabilities tie
    p = counts / counts.sum(axis=1, keepdims=True)
    chosen, judged = p.argmax(axis=1), list(range(classes)) if positive is None else [positive]
    truth, scores = np.eye(classes)[y][:, judged], p[:, judged]
    expected = {
        metrics.ACCURACY: reference.accuracy_score(y, chosen, sample_weight=weights),
        metrics.BALANCED_ACCURACY: reference.balanced_accuracy_score(y, chosen, sample_weight=weights),
        metrics.F1: reference.f1_score(y, chosen, labels=judged, average="macro", sample_weight=weights),
        metrics.ROC_AUC: reference.roc_auc_score(truth, scores, sample_weight=weights),
        metrics.AVERAGE_PRECISION: reference.average_precision_score(truth, scores, sample_weight=weights),
        metrics.LOG_LOSS: reference.log_loss(y, p, sample_weight=weights),
    }
    assert {each: each(Classified(y, p, chosen, positive), weights) for each in expected} == pytest.approx(expected)


def test_regression_scores_agree_with_scikit_learn(random):
    y, weights = random.normal(size=(100, 2)) * [1, 50], random.random(100)
    guess = y + random.normal(size=y.shape)
    expected = {
        metrics.RMSE: reference.mean_squared_error(y, guess, sample_weight=weights) ** 0.5,
        metrics.MAE: reference.mean_absolute_error(y, guess, sample_weight=weights),
        metrics.R2: reference.r2_score(y, guess, sample_weight=weights),
    }
    assert {each: each(Estimated(y, guess), weights) for each in expected} == pytest.approx(expected)


def test_an_undefined_score_is_none():
    assert metrics.ROC_AUC(marked([True, False])) is None
    assert metrics.R2(Estimated(np.full((3, 1), 0.1), np.zeros((3, 1)))) is None


@pytest.mark.parametrize(("right", "rows"), [(320, 400), (40, 40)])
def test_an_interval_is_near_the_exact_one_even_for_a_perfect_score(right, rows):
    found = interval(metrics.ACCURACY, marked(np.arange(rows) < right), Sample(np.ones(rows)), 0)
    assert found == pytest.approx(tuple(binomtest(right, rows).proportion_ci()), abs=0.01)


def test_copies_of_a_row_do_not_narrow_the_interval():
    groups = np.arange(1000) // 10
    found = interval(metrics.ACCURACY, marked(groups < 70), Sample(np.ones(1000), groups), 0)
    assert found == pytest.approx(tuple(binomtest(70, 100).proportion_ci()), abs=0.02)


def test_with_groups_and_times_the_test_rows_are_later_and_of_other_groups():
    customer, month = np.divmod(np.arange(2000), 10)
    ((training, test),) = splits(2000, None, customer, month, 0)
    assert month[training].max() < month[test].min()
    assert not set(customer[training]) & set(customer[test])
    assert (len(training), len(test)) == (140 * 8, 60 * 2)


def test_a_small_table_is_cross_validated():
    assert sorted(row for split in splits(50, None, None, None, 0) for row in split.test) == list(range(50))


def test_only_a_column_that_gives_the_answer_away_is_named(random):
    rain, other = random.exponential(size=(2, 500))
    customer = np.arange(500) // 50
    x = np.column_stack([rain + 0.2 * other, np.log(rain), np.where(rain > 1, np.nan, other), customer])
    assert telltale_inputs(x, (rain > 1) * 1, None) == [1, 2]
    assert telltale_inputs(x, rain[:, None], None) == [1]
    assert telltale_inputs(x, customer % 2, customer) == []


def test_the_linear_baseline_fills_gaps_and_spreads_categories(random):
    x = np.column_stack([random.normal(size=400) * 1e4, random.integers(0, 3, 400)]).astype(np.float32)
    x[::10, 0] = np.nan
    y = (np.nan_to_num(x[:, 0] / 1e4, nan=3) + 5 * (x[:, 1] == 1))[:, None]
    guesses = baselines.linear(x[:300], y[:300], np.ones(300), 0, [False, True], x[300:])
    np.testing.assert_allclose(guesses, y[300:], atol=0.1)


@pytest.mark.parametrize(
    ("seen", "unseen", "linear", "expected"),
    [
        (0.4, 0.5, 0.8, []),
        (0.0, 0.7, 0.9, ["overfits"]),
        (0.7, 0.7, 0.3, ["worse_than_linear"]),
        (0.5, 0.5, 0.5, ["no_better_than_linear"]),
        (1.0, 1.0, 1.0, ["no_better_than_trivial"]),
    ],
)
def test_doubts(random, seen, unseen, linear, expected):
    y, sample = random.normal(size=(500, 1)), Sample(np.ones(500))
    on_training, *others = (Estimated(y, y * (1 - error)) for error in (seen, unseen, 1, linear))
    assert list(doubts(Marks(*others, sample), on_training, sample, 0)) == expected


def test_an_ordered_score_is_told_from_codes_for_classes():
    assert is_ordered_score(np.repeat(np.arange(3, 9), [10, 53, 681, 638, 199, 18]))
    assert not is_ordered_score(np.repeat(np.arange(1, 7), [211, 283, 35, 2, 9, 17]))
    assert not is_ordered_score(np.arange(100) % 10)


def test_an_infinite_cell_does_not_blind_the_linear_baseline(random):
    x = random.normal(size=(200, 1)).astype(np.float32)
    y = 2.0 * x
    x[0] = LARGEST
    assert reference.r2_score(y, baselines.linear(x, y, np.ones(200), 0, [False], x).clip(-9, 9)) > 0.95
