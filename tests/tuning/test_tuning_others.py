"""The built-in space of every other estimator, at sizes that need little compiling."""

import numpy as np
import pandas as pd
import pytest

import ranvier as rv

generator = np.random.default_rng(0)
LABELS = np.arange(72) % 2
NUMBERS = generator.normal(size=(72, 4, 4)) + 2 * LABELS[:, None, None]
PIXELS = (90 + 25 * NUMBERS).astype(np.uint8)
TEXTS = [f"a {['dull', 'fine'][label]} film of w{number % 7} and w{number % 11}" for number, label in enumerate(LABELS)]
STEPS = {"epochs": 8, "batch_size": 8}
CASES = {
    "pictures": (rv.ImageClassifier([rv.Flatten()], augment=False, **STEPS), PIXELS, LABELS, "log_loss"),
    "texts": (rv.TextClassifier(), TEXTS, LABELS, "log_loss"),
    "sequences": (rv.SequenceClassifier([rv.GlobalAvgPool()], **STEPS), NUMBERS, LABELS, "log_loss"),
    "perceptron": (rv.Perceptron(), NUMBERS[:, 0], LABELS, "accuracy"),
    "autoencoder": (rv.Autoencoder(2, encoder=[], decoder=[], **STEPS), NUMBERS[:, 0], None, "reconstruction_rmse"),
    "characters": (rv.CharModel([rv.RNN(8, sequences=True)], epochs=4, batch_size=4), "abcde " * 400, None, "nats"),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_is_tuned_scored_and_fitted_on_all_its_rows(kind):
    estimator, x, y, metric = CASES[kind]
    before = repr(estimator)
    found = rv.tune(estimator, x, y, trials=3, folds=1, progress=False)
    assert (found.metric_, len(found.trials_), repr(estimator)) == (metric, 3, before)
    assert not any(each.error for each in found.trials_)
    assert np.isfinite([found.score_, found.default_score_]).all()
    again = type(estimator)(**estimator.get_params() | found.best_params_).fit(x, y)
    answer = next(name for name in ("predict_proba", "decision_function", "encode", "loss") if hasattr(again, name))
    np.testing.assert_array_equal(getattr(found.best_estimator_, answer)(x), getattr(again, answer)(x))


def test_a_forecasters_search_never_sees_the_period_of_its_backtest():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "sales": np.sin(np.arange(200)) + 5})
    frame["sales"] += generator.normal(0, 0.1, 200)
    model = rv.Forecaster("sales", 2, lookback=8, hidden=4, epochs=2)
    first = rv.tune(model, frame, trials=3, progress=False)
    backtest = first.best_estimator_.backtest_
    assert first.score_ == backtest.scores["sales"].scaled_mae["network"]
    frame.loc[frame.day >= backtest.start, "sales"] *= 2
    second = rv.tune(model, frame, trials=3, progress=False)
    assert [each.score for each in second.trials_] == [each.score for each in first.trials_]
    assert second.score_ > 2 * first.score_
