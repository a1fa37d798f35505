"""Models of pictures, texts, sequences and time series in onnxruntime."""

import runpy
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from export.runtime import SAMPLES, Exported, agree, agree_on_classes
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import normal, unsettle

import ranvier as rv
from ranvier.data.text.scorer import Scorer
from ranvier.data.text.tokens import tokenised
from ranvier.data.text.vocabulary import Vocabulary, bag_of

pytestmark = pytest.mark.filterwarnings("ignore::ranvier.DataNote")
TEXTS = ["LOVELIER and TRÈS BIEN, très bien!", "", "不好 แย่", "अच्छा😡", "  ", "Dreadful, lovely; schlecht 😀 bien bien"]
# A letter, a capital, a space, an apostrophe, NUL, a sign, a mark, an invisible joiner, Han, a ligature and an emoji.
AWKWARD = st.lists(st.text("aaabbİ '\0!\u0301\u200d好ﬁ😀", max_size=14), min_size=1, max_size=4)


def sample(name):
    return rv.load(SAMPLES / f"{name}-1.rvn")


def test_pictures_go_in_as_bytes():
    model, x = sample("ImageClassifier"), np.random.default_rng(0).integers(256, size=(5, 9, 9, 3), dtype=np.uint8)
    exported = Exported(model)
    agree_on_classes(exported(x), model, x)
    assert "6 high and 7 wide" in exported.metadata["steps"][0]


@pytest.mark.parametrize("form", ["numbers", "pictures", "pixel-rows"])
def test_an_autoencoder_agrees_whole_and_in_halves(form):
    model, random = sample(f"Autoencoder-{form}"), np.random.default_rng(0)
    x = random.integers(256, size=(6, *model.shape_), dtype=np.uint8) + (
        np.array([1e6 - 99, 0]) if form == "numbers" else 0
    )
    outputs, codes = Exported(model)(x), model.encode(x)
    agree(outputs["code"], codes)
    agree(outputs["reconstruction"], model.reconstruct(x))
    assert [*Exported(model, part="encoder")(x)] == ["code"]
    agree(Exported(model, part="decoder").run({"code": codes * 2})["reconstruction"], model.decode(codes * 2))


@pytest.mark.parametrize("kind", ["pooled", "network"])
def test_texts_are_split_and_hashed_inside(kind):
    model = sample(f"TextClassifier-{kind}")
    exported = Exported(model)
    for texts in (TEXTS, [""], ["!"]):
        agree_on_classes(exported(texts), model, texts)


def test_any_text_has_the_same_terms_in_the_export():
    """Every term of the texts has a weight, for each of three classes."""
    model = sample("TextClassifier-pooled")
    model.classes_, model.biases_ = np.arange(3), np.array([0.1, 0, -0.2])

    @settings(max_examples=6)
    @given(st.lists(AWKWARD, min_size=10, max_size=10))  # batches, which share an export
    @example([["a" * 3000 + " b"]])  # so long that a letter's place overflows
    def check(batches):
        vocabulary = Vocabulary.commonest(bag_of(next(tokenised([*chain(*batches)]))), 10_000)
        model.scorer_ = Scorer(vocabulary, 1 + abs(normal(len(vocabulary))), normal(len(vocabulary), 3))
        exported = Exported(model)
        for texts in batches:
            agree(exported.run(model.onnx_inputs(texts))["probabilities"], model.predict_proba(texts))

    check()


def test_a_character_model_scores_and_carries_on():
    model = sample("CharModel")
    exported, texts = Exported(model), ["aÉ蝶?b🦋", "", "ab"]
    outputs = exported(texts)
    for text, chances, loss in zip(texts, outputs["probabilities"], model.losses(texts), strict=True):
        following = model.alphabet_.encode(text + "\n")
        assert -np.log(chances[np.arange(len(following)), following]).mean() == pytest.approx(loss, abs=1e-5)
    more = {"text": np.full((3, 1), ord("a"), np.int32), "lengths": np.ones(3, int), "state": outputs["next_state"]}
    longer = exported([text + "a" for text in texts])["probabilities"]
    agree(exported.run(more)["probabilities"][:, 0], longer[range(3), [len(text) + 1 for text in texts]])


@pytest.mark.parametrize(("stride", "steps"), [(1, None), (3, None), (3, 4)])
def test_sequences_are_scaled_filled_summarised_and_cut_inside(stride, steps):
    model = sample("SequenceClassifier-numbers")
    model.encoder_ = replace(model.encoder_, stride=stride)
    shape = steps, model.encoder_.width
    model.network_ = unsettle(rv.Network([rv.Flatten() if steps else rv.RNN(3), rv.Dense(2)], shape, "cross_entropy"))
    x = [normal(length, 2).astype(float) for length in ([11, 12, 10] if steps else [7, 0, 1, 6200, 1025, 30])]
    for each in x:
        each[:-1][abs(each[:-1]) < 0.4] = np.nan
    x[0][:, 1], x[0][:2], x[0][3, 0] = np.nan, np.nan, 1e9
    agree_on_classes(Exported(model)(x), model, x)


def test_sounds_can_be_prepared_from_the_message_alone(tmp_path):
    model = sample("SequenceClassifier-sounds")
    paths = runpy.run_path(SAMPLES / "make_sequence_classifier_sample.py")["inputs"]("sounds", tmp_path)
    exported = Exported(model)
    agree_on_classes(exported(paths), model, paths)
    (step,) = exported.metadata["steps"]
    assert all(phrase in step for phrase in ("round(0.04 * rate)", "seconds / 0.02", "60 to 3600 Hz", "1 + 100000 *"))
    wave, edges = np.sin(np.arange(1000) ** 1.5 / 50), np.geomspace(760, 4300, 34) - 700
    wave = np.pad(wave - wave.mean(), (320 // 4, 320))
    frames = [wave[160 * k :][:320] * np.sin(np.pi * (np.arange(320) + 0.5) / 320) ** 2 for k in range(6)]
    triangles = [np.interp(25 * np.arange(161), edges[b : b + 3], [0, 1, 0]) for b in range(32)]
    power = abs(np.fft.rfft(frames)) ** 2 @ np.transpose(triangles)
    agree(model.onnx_inputs(paths[:1])["x"][0], np.log(1 + 1e5 * power / power.max()) / np.log(1e5))


def agree_on_forecasts(exported, model, *data, coverage=0.9):
    outputs, expected = exported(*data), model.predict(*data, coverage=coverage)
    for at, target in enumerate(model.layout_.targets):
        for name, ending in (("prediction", ""), ("low", "_low"), ("high", "_high")):
            agree(outputs[name][:, :, at].ravel(), np.asarray(expected[target + ending]))


def test_a_forecast_takes_the_raw_history():
    model, history = sample("Forecaster"), runpy.run_path(SAMPLES / "make_forecaster_sample.py")["history"]()
    exported = Exported(model, coverage=0.6)
    agree_on_forecasts(
        exported, model, history | {"shop": np.char.replace(history["shop"], "bee", "bEe")}, coverage=0.6
    )
    feed = {
        "sales": history["sales"][None, 32:62],
        "shop": np.array(["BEE"], object),
        "sky": history["sky"][None, 32:62].astype(object),
        "offer": history["offer"][None, 32:].astype(model.onnx_inputs(history)["offer"].dtype),
        "present": np.ones((1, 32), bool),
        "time": history["day"][None, 32:62].astype("M8[s]").astype(float),
    }
    history["sales"][59:61] = np.finfo(float).min, np.inf  # which the feed is a view of
    agree(exported.run(feed)["prediction"].ravel(), model.predict(history)["sales"][:2])


@pytest.mark.parametrize(("local", "phrase"), [((), "zone to UTC"), (("day",), "drop the zone without converting")])
def test_a_forecast_says_which_clock_it_keeps(local, phrase, tmp_path):
    model = sample("Forecaster")
    model.local_ = local
    assert phrase in model.to_onnx(tmp_path / "model.onnx").steps[-1]


def test_a_forecast_agrees_on_gaps_new_series_and_new_levels():
    random, step = np.random.default_rng(0), np.tile(np.arange(120), 3)
    frame = pd.DataFrame(
        {
            "town": np.repeat(["a", "a", "b"], 120),
            "floor": np.repeat([1, 2, 1], 120),
            "time": np.datetime64("2024-01-01T00") + step.astype("m8[h]"),
            "low": (np.sin(step * np.pi / 12) + random.normal(size=360) / 4).clip(0),
            "heat": np.cumsum(random.normal(size=360)) / 3,
            "wind": np.where(step % 7, random.normal(size=360), np.nan),
            "present": np.where(step % 5, random.normal(size=360), np.nan),
            "kind": random.choice(["x", "y", None], 360),
        }
    )
    settings = {"series": ["town", "floor"], "known": ["present", "kind"], "lookback": 6, "epochs": 2}
    model = rv.Forecaster(["low", "heat"], 3, "time", hidden=[rv.GRU(3)], **settings).fit(frame)
    model.network_.set_weights({"lookback_1.spread": np.ones(6), "dense_1.weight": normal(3, 6)})
    new = [frame[:120].assign(town="b", floor=2, heat=4.0), frame[113:120].assign(town="c")]
    frame = pd.concat([frame, *new]).drop(index=[231, 235, 238])
    frame.loc[[109, 110, 111, 112], ["heat", "wind"]] = np.nan
    frame["heat"] += 30 * (frame["floor"] == 2)
    frame.loc[114, "low"] = -0.5
    is_past = frame["time"] < np.datetime64("2024-01-05T21")
    exported = Exported(model)
    agree_on_forecasts(exported, model, frame[is_past], frame[~is_past])
    assert {"low_", "present", "present_", "time"} <= {*exported.inputs}


def test_a_forecast_of_bare_values_has_one_input():
    values = {"y": np.sin(np.arange(60) / 3)}
    model = rv.Forecaster("y", 2, time=False, lookback=2, hidden=(), epochs=1).fit(values)
    exported = Exported(model)
    assert exported.inputs == ["y"]
    agree_on_forecasts(exported, model, values)
