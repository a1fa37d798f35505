"""TextClassifier, pooled and as a network."""

import json
import pickle
import signal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviews import liked, reviews
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from support import output_of, python
from tabular import DATA, assert_same_answers, needs_real_data

import ranvier as rv
from ranvier.data.text.scorer import matrix_of
from ranvier.data.text.tokens import tokenised
from ranvier.data.text.vocabulary import bag_of
from ranvier.estimators.texts import pooled
from ranvier.network import file

SAMPLES = Path(__file__).parents[1] / "samples"
BOTH = pytest.mark.parametrize("layers", [None, "lstm"])
ODD = ["", None, "never seen", "好😀", "SUPERB " * 50_000, "dull"]


def small(layers, **options):
    return rv.TextClassifier(layers, **({"epochs": 8, "max_words": 16} if layers else {}) | options)


@cache
def fitted(layers):
    return small(layers).fit(*liked())


@pytest.mark.parametrize(
    "layers",
    [None, "lstm", "conv", (rv.Embedding(20, 8, init=rv.Normal(0.01), rate_factor=9), rv.GlobalAvgPool())],
)
def test_it_learns(layers):
    assert fitted(layers).score(*liked(seed=1)) > 0.9


def test_the_pooled_weights_are_those_of_ridge_regression(monkeypatch):
    monkeypatch.setattr(pooled, "_TELLING_SHARE", 0)
    texts, stars = reviews()
    weights, fold = np.random.default_rng(0).uniform(0.5, 2, 300), np.arange(300) % 3
    y = pooled.targets_for(np.sign(stars + 1) + 1, 3)
    scorer, scores, _ = pooled.learn(texts, y, weights, fold, pooled.Pace(1, np.inf, passes=50))
    terms = bag_of(*tokenised(texts))
    x = matrix_of(scorer.vocabulary.ids(terms.hashes), terms.lengths, scorer.rarity).toarray()

    def reference(rows):
        centred = y[rows] - np.average(y[rows], 0, weights[rows])
        return Ridge(fit_intercept=False).fit(x[rows], centred, weights[rows] / weights[rows].mean()).predict(x)

    np.testing.assert_allclose(scorer.scores(texts), reference(fold >= 0), atol=1e-4)
    np.testing.assert_allclose(scores[fold == 1], reference(fold != 1)[fold == 1], atol=1e-4)


def test_word_pairs_and_scripts_without_spaces_are_learned():
    texts = ["菜很好吃", "服务很好", "菜不好吃", "服务不好", "not bad", "not good", "so good", "so bad"]
    model = rv.TextClassifier().fit(texts, [1, 1, 0, 0, 1, 0, 1, 0])
    assert model.predict(["这里很好", "这里不好", "NOT BAD!", "Not good."]).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(("flipped", "copies"), [(0.15, 1), (0.5, 1), (0.5, 3)])
def test_probabilities_are_calibrated_even_on_noise_and_copies(flipped, copies):
    (texts, y), (new, truth) = liked(1000, flipped=flipped), liked(2000, 1, flipped)
    chances = rv.TextClassifier().fit(texts * copies, np.tile(y, copies)).predict_proba(new)
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(chances.argmax(axis=1) == truth), abs=0.04)


@BOTH
def test_an_answer_depends_on_neither_padding_nor_the_other_texts(layers):
    model, texts = fitted(layers), [*ODD, *liked(20, seed=1)[0]]
    together = model.predict_proba(texts)
    np.testing.assert_array_equal(together, np.vstack([model.predict_proba([text]) for text in texts]))
    np.testing.assert_allclose(together.sum(axis=1), 1)
    assert together[0].tolist() == together[1].tolist()
    assert together[4, 1] > 0.5 > together[5, 1]
    assert model.predict([]).shape == (0,)


@BOTH
def test_neither_cores_nor_rows_without_weight_or_label_change_the_model(layers):
    (texts, y), (others, _) = liked(), liked(40, seed=2)
    labels, weights = [*y, *[True] * 39, None], [1] * 300 + [0] * 39 + [1]
    with pytest.warns(rv.DataNote, match="Skipped 1 row"):
        model = small(layers, n_jobs=1).fit(texts + others, labels, weights)
    assert_same_answers(model, fitted(layers), others)


@BOTH
def test_class_weights_are_sample_weights(layers):
    texts, y = liked()
    model = small(layers, class_weight={True: 4}).fit(texts, y)
    assert_same_answers(model, small(layers).fit(texts, y, 1 + 3 * y), texts)
    assert model.predict_proba([""])[0, 1] > fitted(layers).predict_proba([""])[0, 1]


@BOTH
def test_contrary_validation_rows_take_away_its_confidence(layers):
    texts, y = liked(seed=1)
    model = small(layers).fit(*liked(), validation=(texts, ~y))
    assert model.predict_proba(texts).max(axis=1).mean() < 0.6


def test_validation_rows_of_one_class_do_not_rule_out_the_other():
    texts, y = liked()
    model = rv.TextClassifier().fit(texts, y, validation=(np.array(texts)[y], y[y]))
    assert np.array_equal(model.predict_proba(texts), rv.TextClassifier().fit(texts, y).predict_proba(texts))


@pytest.mark.parametrize("classes", [["neg", "neutral", "pos"], [-5, 0, 70]])
def test_labels_come_back_as_given_from_sorted_rows_and_a_class_of_one(classes):
    texts, y = liked()
    texts, numbers = [*np.array(texts)[y.argsort()], "so so, neither here nor there"], [*np.sort(y) * 2, 1]
    model = rv.TextClassifier().fit(texts, np.array(classes)[numbers])
    assert model.classes_.tolist() == classes
    assert model.predict(["dull", "fun"]).tolist() == [classes[0], classes[2]]
    assert model.predict_proba(texts)[:, 1].argmax() == 300


@pytest.mark.parametrize(
    ("layers", "options"),
    [
        (None, {"epochs": 1}),
        (None, {"random_state": 1}),
        ("lstm", {"max_words": 9}),
        ("lstm", {"optimizer": rv.AdamW(0.02, beta2=0.99, weight_decay=0.25)}),
    ],
)
def test_each_setting_changes_the_model(layers, options):
    texts, y = liked()
    assert (small(layers, **options).fit(texts, y).predict_proba(texts) != fitted(layers).predict_proba(texts)).any()


def test_ctrl_c_and_the_time_limit_keep_what_has_been_learned(monkeypatch):
    timed = rv.TextClassifier(epochs=10**9, time_limit=0.3).fit(*liked())
    step = pooled._Ridge.step
    monkeypatch.setattr(pooled._Ridge, "step", lambda self: (step(self), signal.raise_signal(signal.SIGINT)))
    with pytest.warns(UserWarning, match="Interrupted"):
        interrupted = rv.TextClassifier().fit(*liked())
    assert (timed.training_.stopped, interrupted.training_.stopped) == ("time_limit", "interrupt")
    assert min(timed.score(*liked(seed=1)), interrupted.score(*liked(seed=1))) > 0.9


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, ["", None, " ", ""], "Every text is empty"),
        ({}, ["a", "b"], "2 rows, but y has 4"),
        ({"layers": "lsmt"}, list("abcd"), "Did you mean 'lstm'"),
        ({"layers": [rv.Dense(4)]}, list("abcd"), "GlobalMaxPool"),
        ({"layers": "gru", "max_words": 0}, list("abcd"), "max_words must be from 1"),
        ({"batch_size": 8}, list("abcd"), "batch_size is for a network"),
        ({"time_limit": 1e-9}, list("abcd"), "time_limit ran out"),
    ],
)
def test_a_failed_fit_says_why_and_leaves_the_model_as_it_was(options, texts, message):
    model = pickle.loads(pickle.dumps(fitted(None))).set_params(**options)
    with pytest.raises((ValueError, TimeoutError), match=message):
        model.fit(texts, [0, 1, 0, 1])
    assert_same_answers(model, fitted(None), ODD)


def test_it_works_within_scikit_learn():
    with pytest.raises(NotFittedError):
        clone(fitted(None)).predict(["fun"])
    assert GridSearchCV(rv.TextClassifier(), {"epochs": [1, 5]}, cv=2).fit(*liked()).best_score_ > 0.9


def test_a_fresh_process_in_another_locale_predicts_the_same_bits(tmp_path):
    script = """
        import json, sys
        import ranvier as rv
        for path in sys.argv[2:]:
            print(rv.load(path).predict_proba(json.loads(sys.argv[1])).tobytes().hex())
    """
    texts, paths = ["Superb İyi 好", "DULL w3"], {layers: tmp_path / f"{layers}.rvn" for layers in (None, "lstm")}
    for layers, path in paths.items():
        fitted(layers).save(path)
        assert b"charming" not in path.read_bytes()
    settings = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0, "PYTHONHASHSEED": 1}
    found = output_of(python(script, json.dumps(texts), *paths.values(), **settings))
    assert found.split() == [fitted(layers).predict_proba(texts).tobytes().hex() for layers in paths]


@pytest.mark.parametrize("name", ["TextClassifier-pooled", "TextClassifier-network", "TableClassifier-text"])
@pytest.mark.parametrize("version", range(1, file.FORMAT + 1))
def test_the_sample_of_each_format_loads_and_predicts(name, version):
    sample = SAMPLES / f"{name}-{version}.rvn"
    expected = json.loads(sample.with_suffix(".json").read_text())
    np.testing.assert_allclose(rv.load(sample).predict_proba(expected["x"]), expected["answers"], atol=1e-4)


@pytest.mark.parametrize(
    ("layers", "tensor", "change"),
    [
        (None, "terms", np.flipud),
        (None, "terms", np.negative),
        (None, "rarity", np.zeros_like),
        (None, "weights", lambda weights: weights[1:]),
        (None, "weights", lambda weights: np.tile(weights, 3)),
        ("lstm", "terms", lambda _: np.arange(2000, dtype=np.float32).reshape(-1, 2)),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(layers, tensor, change, tmp_path):
    fitted(layers).save(path := tmp_path / "model.rvn")
    contents = file.read(path).contents
    contents.tensors[f"fitted/{tensor}"] = np.ascontiguousarray(change(contents.tensors[f"fitted/{tensor}"]))
    file.write(path, contents)
    with pytest.raises(rv.ModelFileError, match="is damaged"):
        rv.load(path)


@needs_real_data
def test_a_few_real_reviews_are_enough():
    frame = pd.read_csv(DATA / "imdb_train.csv.gz")
    some, others = train_test_split(frame, train_size=1000, test_size=1000, random_state=0)
    assert rv.TextClassifier().fit(some["text"], some["label"]).score(others["text"], others["label"]) > 0.84
