"""The models here are saved samples where those will do, which hold no training rows and take no time to fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators.pictures import saved_as_files
from estimators.reviews import KIND, UNKIND, liked
from samples import make_forecaster_sample, make_sequence_classifier_sample
from support import assert_close, normal

import ranvier as rv
from ranvier.data.text.tokens import tokenised


def sample(name):
    return rv.load(Path(__file__).parents[1] / "samples" / f"{name}-1.rvn")


def assert_complete(found, output):
    assert_close(found.output, np.asarray(output, np.float64))
    sums = [np.sum(row, dtype=np.float64) for row in found.values]
    np.testing.assert_allclose(sums, found.output - found.base, rtol=0.01, atol=1e-6 * abs(found.output).max())
    assert "The baseline is" in str(found)


def assert_complete_for_classes(model, x, **options):
    found = rv.explain(model, x, **options)
    assert_complete(found, model.predict_proba(x)[np.arange(len(x)), model.classes_.searchsorted(found.target)])
    np.testing.assert_array_equal(found.answers, model.predict(x))
    return found


def test_pixels_that_equal_the_background_get_nothing(tmp_path):
    model = sample("ImageClassifier")
    height, width, channels = model.shape_
    pixels = np.full((3, height, width, channels), 200, np.uint8)
    pixels[:, :2, :2] = np.random.default_rng(0).integers(100, size=(3, 2, 2, channels))
    found = assert_complete_for_classes(model, saved_as_files(pixels.squeeze(), tmp_path))
    np.testing.assert_array_equal(found.values != 0, pixels[..., 0] != 200)
    assert [each.name for each in found.reasons(0)] == ["top left"]
    black = assert_complete_for_classes(model, pixels, baseline=0, target=model.classes_[0])
    assert_close(black.base, model.predict_proba(0 * pixels)[:, 0])
    with pytest.raises(ValueError, match="from 0 for black"):
        rv.explain(model, pixels, baseline=300)


def test_colour_pictures_on_a_base():
    pixels = np.random.default_rng(0).integers(256, size=(12, 4, 5, 3), dtype=np.uint8)
    base = rv.Network([rv.Rescale(), rv.Conv2D(3, 2, "relu"), rv.GlobalAvgPool(), rv.Dense(1)], (4, 5, 3), "mse")
    model = rv.ImageClassifier(base=base, augment=False, epochs=3).fit(
        pixels, [*"abc"] * 4, validation=(pixels, [*"abc"] * 4)
    )
    found = assert_complete_for_classes(model, pixels)
    flat = np.median(pixels, axis=(1, 2), keepdims=True) + 0 * pixels
    assert found.values.shape == (12, 4, 5)
    assert_close(found.base, model.network_.predict(flat)[np.arange(12), model.classes_.searchsorted(found.target)])


@pytest.mark.parametrize("form", ["pictures", "pixel-rows", "numbers"])
def test_an_autoencoder_explains_its_error_or_its_code(form):
    model = sample(f"Autoencoder-{form}")
    x, _ = model.generate(5)
    x[:, -1] = 0
    spread = model.form_.spread if form == "numbers" else 255
    errors = ((model.reconstruct(x) - x.astype(float)) / spread).reshape(5, -1)
    found = rv.explain(model, x)
    assert_close(found.output, (errors**2).mean(axis=1), tolerance=0.02)  # pictures are rebuilt in whole levels
    assert_complete(found, found.output)
    if form == "numbers":
        assert_complete(rv.explain(model, x, target=1, baseline=x[0]), model.encode(x)[:, 1])


def test_pooled_words_are_explained_exactly():
    model = rv.TextClassifier().fit(*liked())
    texts = ["Superb, SUPERB w3 but dull", "", "unheard-of", *liked(50, seed=1)[0]]
    found = assert_complete_for_classes(model, texts)
    assert abs(found.residual).max() < 1e-6
    assert found.inputs[0] == ["superb", ",", "superb", "w3", "but", "dull"]
    assert found.values[0][0] > 0 > found.values[0][-1]
    assert set(list(found.importance())[:8]) == {*KIND, *UNKIND}
    assert_close(found.base[:1], model.predict_proba([""])[:, 1])


def test_pooled_words_among_three_classes():
    model = rv.TextClassifier().fit(["red hot sun", "cold blue sea", "green wet grass"] * 10, [*"abc"] * 10)
    found = assert_complete_for_classes(model, ["the sea is blue", "grass in the sun", "hot " * 70_000, "sea"])
    assert abs(found.residual).max() < 1e-6
    assert {each.name for each in found.reasons(0, 2)} == {"sea", "blue"}


def test_a_network_explains_each_word_that_it_reads():
    model = sample("TextClassifier-network")
    texts = ["It's 東京, cafe\N{COMBINING ACUTE ACCENT}!", "", "good bad " * model.max_words_]
    found = assert_complete_for_classes(model, texts)
    assert found.inputs[0] == ["it", "s", "東", "京", ",", "café", "!"]
    assert [*map(len, found.values)] == [*map(len, found.inputs)] == np.bincount(next(tokenised(texts)).rows).tolist()
    assert not found.values[2][model.max_words_ // 2 : -model.max_words_ // 2].any()
    with pytest.raises(ValueError, match="takes no baseline"):
        rv.explain(model, texts, baseline="")


def test_characters_explain_the_next_one():
    model = sample("CharModel")
    first, second = model.alphabet_.characters[1:3]
    found = rv.explain(model, [first + second, ""], target=first)
    ids = [[0, 1, 2], [0]]
    assert_complete(found, [row[-1, 1] for row in model.network_.predict([np.array(each) for each in ids])])
    assert found.inputs == [["(start)", first, second], ["(start)"]]
    assert rv.explain(model, first).target[0] == (model.generate(1, first, length=1, temperature=0)[0] + "\n")[1]


@pytest.mark.parametrize("kind", ["numbers", "sounds"])
def test_sequences_and_sounds_are_explained_at_their_own_steps(kind, tmp_path):
    model, x = sample(f"SequenceClassifier-{kind}"), make_sequence_classifier_sample.inputs(kind, tmp_path)
    if kind == "numbers":
        x = [*x, np.tile(x[3], (5, 1)), x[0][:0]]  # with gaps, summarised in blocks, and one cut into pieces
        assert len(model.encoder_.encode(x, np.arange(6)).pieces) > 6
    found = assert_complete_for_classes(model, x)
    assert [each.shape for each in found.values] == [each.shape for each in found.inputs]
    if kind == "sounds":
        assert (found.names[0], found.times[0][5], found.baseline) == ("101 Hz", "0.10 s", "silence")
    else:
        assert [each.shape for each in found.values] == [each.shape for each in x]
        assert not rv.explain(model, x[:1], baseline=x[:1]).values[0].any()


def test_a_saved_forecaster_explains_each_series():
    model, history = sample("Forecaster"), make_forecaster_sample.history()
    for ahead in (1, 2):
        found = rv.explain(model, history, ahead=ahead)
        assert_complete(found, model.predict(history)["sales"][ahead - 1 :: 2])
    assert found.names == ("sales", "sky", "offer", "day (season)")
    assert sorted(found.labels) == ["bee, 2024-02-13", "蝶, 2024-02-13"]
    with pytest.raises(ValueError, match="ahead must be from 1 to 2"):
        rv.explain(model, history, ahead=3)


def test_a_forecast_is_traced_to_the_column_and_the_step_that_cause_it():
    rain, noise, offer = normal(303), normal(303, seed=1), normal(303, seed=2) > 0.5
    offer[-2] = True
    sales = 100 + 10 * np.roll(rain, 3) + 30 * offer
    days = pd.date_range("2024-01-01", periods=303)
    frame = pd.DataFrame({"day": days, "sales": sales, "rain": rain, "noise": noise, "offer": offer})
    history, future = frame[:300], frame[["day", "offer"]][300:]
    model = rv.Forecaster("sales", 3, known="offer", lookback=5, hidden=[rv.LSTM(4)], epochs=1).fit(history)
    found = rv.explain(model, history, future=future, ahead=2, earlier=40)
    assert_complete(found, [model.predict(history, future)["sales"][1], *found.output[1:]])
    assert list(found.importance())[:2] == ["offer", "rain"]
    assert {each.name for each in found.reasons(0, 2)} == {f"offer at {days[301]:%F}", f"rain at {days[298]:%F}"}
    assert_close(found.inputs[0, :5, 0], sales[295:300])
    higher = history.assign(sales=history.sales + 5000)  # beyond the levels of training
    assert_complete(rv.explain(model, higher, future=future), model.predict(higher, future)["sales"][:1])
