"""Learning curves, confusions, calibration, residuals and forecasts."""

import numpy as np
import pandas as pd
import pytest
from looking import ODD, read, tick_names
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import classes, classifier, fit, normal, regressor

import ranvier as rv
from ranvier import plot

X, Y = classes()


def counts_in(figure):
    ax = figure.axes[0]
    counts = np.zeros(ax.images[0].get_array().shape, int)
    for text in ax.texts:
        counts[text.get_position()[::-1]] = int(text.get_text())
    return counts


def guesses(count, rows=2000):
    generator = np.random.default_rng(0)
    truth = generator.integers(count, size=rows)
    return truth, np.where(generator.random(rows) < 0.8, truth, generator.integers(count, size=rows))


def test_learning_curves_follow_every_fit_and_ring_the_best_epoch():
    network = classifier()
    fit(network, X, Y, 3, validation=classes(seed=1))
    last = fit(network, X, Y, 2, validation=classes(seed=1))
    figure = plot.learning_curves(network)
    for ax, name in zip(figure.axes, ["loss", "accuracy"], strict=True):
        training, validation, ring = ax.lines
        assert list(training.get_xdata()) == [1, 2, 3, 4, 5]
        assert list(training.get_ydata()[3:]) == getattr(last, name)
        assert list(validation.get_ydata()[3:]) == getattr(last, f"validation_{name}")
        assert list(ring.get_xdata()) == [last.best_epoch]
    assert {"Epoch", "Loss", "Accuracy", "Training", "Validation"} <= set(read(figure))


def test_runs_are_compared_under_their_names_and_one_epoch_shows():
    figure = plot.learning_curves({name: fit(classifier(), X, Y, 1) for name in ODD}, "loss")
    assert set(ODD) <= set(read(figure))
    assert len({line.get_marker() for line in figure.axes[0].lines} - {""}) == len(ODD)


def test_a_table_has_a_curve_for_each_member_until_it_is_saved(tmp_path):
    model = rv.TableClassifier(4, ensemble=2, epochs=3).fit(*classes(300))
    assert [len(line.get_xdata()) for line in plot.learning_curves(model).axes[0].lines] == [3, 3, 1] * 2
    model.save(tmp_path / "model.rvn")
    with pytest.raises(ValueError, match="until it is saved"):
        plot.learning_curves(rv.load(tmp_path / "model.rvn"))


def test_26_classes_are_counted_as_scikit_learn_counts_them():
    truth, said = guesses(26)
    figure = plot.confusion_matrix(truth, said)
    np.testing.assert_array_equal(counts_in(figure), metrics.confusion_matrix(truth, said))
    assert f"{metrics.accuracy_score(truth, said):.1%} of 2,000 rows right" in read(figure)


def test_of_200_classes_the_worst_are_shown_and_no_mistake_looks_right():
    truth, said = guesses(200)
    said[truth == 150] = 151
    figure = plot.confusion_matrix(truth, said)
    *names, rest = tick_names(figure.axes[0].yaxis)
    kept, whole, counts = [*map(int, names)], metrics.confusion_matrix(truth, said), counts_in(figure)
    assert {150, 151} <= set(kept) and rest == "(180 others)" and counts[-1, -1] == 0
    np.testing.assert_array_equal(counts[:-1, :-1], whole[np.ix_(kept, kept)])
    np.testing.assert_array_equal(counts[:-1].sum(axis=1), whole[kept].sum(axis=1))


@pytest.mark.parametrize(
    ("truth", "answers", "given", "names", "counts"),
    [
        (["b", "a", None], ["a", "a", "b"], None, ["a", "b"], [[1, 0], [1, 0]]),
        (["b", "a"], ["a", "a"], ["b", "a"], ["b", "a"], [[0, 1], [0, 1]]),
        ([0, 1, 1], [0.2, 0.4, 0.9], ["no", "yes"], ["no", "yes"], [[1, 0], [1, 1]]),
        ([1, 2, 2], [1, 1, 2], ["one", "two"], ["one", "two"], [[1, 0], [1, 1]]),
        ([-1, 0], [0, 0], ["only"], ["only", "(unknown)"], [[1, 0], [1, 0]]),
        ([[0, 1], [1, 0]], [[0.7, 0.3], [0.6, 0.4]], None, ["0", "1"], [[1, 0], [1, 0]]),
        (["0", "1", "1"], [0, 1, 0], None, ["0", "1"], [[1, 0], [1, 1]]),
        ([True, False], [True, True], None, ["False", "True"], [[0, 1], [0, 1]]),
    ],
)
def test_labels_and_answers_come_in_many_forms(truth, answers, given, names, counts):
    figure = plot.confusion_matrix(truth, answers, classes=given)
    assert (tick_names(figure.axes[0].xaxis), counts_in(figure).tolist()) == (names, counts)


def test_models_are_asked_for_their_answers():
    network, other = classifier(), LogisticRegression().fit(X, labels := np.array(ODD)[Y])
    expected = metrics.confusion_matrix(Y, network.predict(X).argmax(axis=1))
    np.testing.assert_array_equal(counts_in(plot.confusion_matrix(network, X, Y)), expected)
    figure = plot.confusion_matrix(other, X, labels)
    np.testing.assert_array_equal(counts_in(figure), metrics.confusion_matrix(labels, other.predict(X)))
    assert read(figure).count("$x^2$") == 2


@pytest.mark.parametrize("positive", [None, "$x^2$"])
def test_calibration_agrees_with_scikit_learn_and_wilson(positive):
    model = LogisticRegression(C=0.05).fit(X, labels := np.array(ODD)[Y])
    chances = model.predict_proba(X)
    happened, said = (labels == positive, chances[:, 0]) if positive else (model.predict(X) == labels, chances.max(1))
    figure = plot.calibration(model, X, labels, positive=positive, bins=5)
    bars, dots = figure.axes[0].collections
    shares, means = calibration_curve(happened, said, n_bins=5)
    np.testing.assert_allclose(dots.get_offsets(), np.c_[means, shares])
    last = happened[said >= means[-1] // 0.2 * 0.2]
    interval = binomtest(int(last.sum()), len(last)).proportion_ci(method="wilson")
    np.testing.assert_allclose(bars.get_segments()[-1][:, 1], interval, atol=1e-4)
    assert ("Share that were “$x^2$”" in read(figure)) == bool(positive)


def test_residuals_are_truth_less_prediction_and_skip_gaps():
    network, y = regressor(), pd.Series(3e6 * X[:, 0], name="$x^2$").mask(np.arange(len(X)) == 0)
    figure, said = plot.residuals(network, X, y), network.predict(X)[:, 0]
    np.testing.assert_allclose(figure.axes[1].collections[0].get_offsets(), np.c_[said, y - said][1:], rtol=1e-5)
    assert {"Predicted $x^2$", "True $x^2$", "5,000,000"} <= set(read(figure))


def test_many_residuals_are_all_counted():
    truth, said = normal(5000, 2), normal(5000, 2, seed=1)
    assert plot.residuals(truth, said, target=1).axes[0].collections[0].get_array().sum() == 5000


def test_a_forecast_shows_the_chosen_series_between_its_bounds():
    days = pd.date_range("2024-01-01", periods=90)
    shops = [
        pd.DataFrame({"day": days, "shop": name, "$y$": 50 * k + normal(90, seed=k)}) for k, name in enumerate(ODD)
    ]
    frame = pd.concat(shops[:2])
    history = frame[frame.day < days[80]]
    model = rv.Forecaster("$y$", 4, series="shop", lookback=7, hidden=4, epochs=1).fit(history)
    figure = plot.forecast(model, history, truth=frame, series=ODD[0], steps=20, coverage=0.8)
    expected = model.predict(history, coverage=0.8).query("shop == '<script>'")
    past, ahead, truth = figure.axes[0].lines
    np.testing.assert_allclose(past.get_ydata(), shops[0]["$y$"][60:80], rtol=1e-6)
    np.testing.assert_allclose(ahead.get_ydata(), expected["$y$"])
    np.testing.assert_allclose(truth.get_ydata(), shops[0]["$y$"][80:84], rtol=1e-6)
    assert list(ahead.get_xdata()) == list(truth.get_xdata()) == list(days[80:84])
    edges = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert set(edges) == {*expected["$y$_low"], *expected["$y$_high"]}
    assert {"shop = <script>", "shop = $x^2$", "$y$", "day", "90% bounds"} <= set(read(plot.forecast(model, history)))
    assert (
        plot.forecast(model, history.assign(day=history.day.dt.tz_localize("UTC"))).axes[0].get_xlabel() == "day (UTC)"
    )
    with pytest.raises(ValueError, match="no forecast for the series 'north'"):
        plot.forecast(model, history, series="north")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plot.learning_curves(classifier()), "no record of a finished epoch"),
        (lambda: plot.learning_curves(fit(regressor(), X, Y, 1), "accuracy"), "only under a cross-entropy"),
        (lambda: plot.confusion_matrix(classifier(), X), r"as in \(model, X, y\)"),
        (lambda: plot.confusion_matrix(regressor(), X, Y), "for classifiers"),
        (lambda: plot.confusion_matrix(LinearRegression().fit(X, Y), X, Y), "LinearRegression gives amounts"),
        (lambda: plot.confusion_matrix([0, 1], [0]), "y has 2 rows"),
        (lambda: plot.confusion_matrix([], []), "nothing to plot"),
        (lambda: plot.confusion_matrix([[1, 1], [0, 1]], [0, 1]), "not one-hot"),
        (lambda: plot.confusion_matrix(LogisticRegression().fit(X, Y), X, Y, classes=ODD[:3]), "its own classes"),
        (lambda: plot.calibration([0, 1], [0.5, 1.5]), "from 0 to 1"),
        (lambda: plot.calibration(["a", "b"], np.full((2, 3), 1 / 3)), "classes="),
        (lambda: plot.calibration([0, 1], [0.5, 0.5], positive=2), "positive must be"),
        (lambda: plot.residuals(normal(5, 2), normal(5)), "2 targets"),
        (lambda: plot.residuals([np.nan], [1.0]), "nothing to plot"),
        (lambda: plot.forecast_band([1, 2], [1], [0], [2]), "one entry a step"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
