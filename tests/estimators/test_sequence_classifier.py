import json
import pickle
import runpy
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from internals import override
from scipy.io import wavfile
from sklearn.base import clone
from support import assert_same_bits

import ranvier as rv
from ranvier.data.images.folders import find_images
from ranvier.data.sounds.files import SOUNDS
from ranvier.estimators.sequences.encoder import Encoder

SAMPLES = Path(__file__).parents[1] / "samples"
DIGITS = Path(__file__).resolve().parents[3] / "shared" / "data" / "spoken_digits.tar.gz"


def bumps(count, seed):
    """A peak and a trough far apart, in either order. The two sensors have very different units."""
    generator, y = np.random.default_rng(seed), np.arange(count) % 2
    x = [generator.normal(0, 0.2, (length, 2)) for length in generator.integers(24, 33, count)]
    for steps, sign in zip(x, 2 * y - 1, strict=True):
        steps[[generator.integers(2, 6), -generator.integers(3, 7)], 0] += [3 * sign, -3 * sign]
    return [steps * [1e-3, 1e4] + [1e6, 0] for steps in x], np.array(["falls", "rises"])[1 - y]


X, Y = bumps(48, 0)
NEW_X, NEW_Y = bumps(30, 1)


def small(**options):
    return rv.SequenceClassifier([rv.Dense(4, "tanh")], epochs=2).set_params(**options)


def encoded(sequences, stride=None):
    encoder, (pieces, owners) = Encoder.fit(sequences, np.arange(len(sequences)), stride)
    return encoder, pieces, owners


@pytest.fixture(scope="module")
def model():
    return rv.SequenceClassifier(epochs=40).fit(X, Y)


def test_the_default_learns_the_order_of_events(model):
    assert model.score(NEW_X, NEW_Y) >= 0.95


def test_an_answer_depends_on_neither_padding_nor_other_rows(model):
    rows = [NEW_X[0], [], NEW_X[1][:1], NEW_X[2][:20]]
    together = model.predict_proba(rows)
    padded = np.full((4, 50, 2), np.nan)
    for place, steps in zip(padded, rows, strict=True):
        place[: len(steps)] = np.reshape(steps, (-1, 2))
    assert np.array_equal(model.predict_proba(padded), together)
    assert np.array_equal(model.predict_proba(np.ma.array(np.nan_to_num(padded), mask=np.isnan(padded))), together)
    assert np.array_equal(model.predict_proba(rows[::-1])[::-1], together)
    np.testing.assert_allclose(model.predict_proba([NEW_X[3], rows[2]])[1], together[2], atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(rows[:1])[0], together[0], atol=1e-6)


def test_a_saved_or_pickled_model_predicts_the_same_bits(model, tmp_path):
    model.save(tmp_path / "m.rvn")
    for twin in (rv.load(tmp_path / "m.rvn"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.predict_proba(NEW_X), model.predict_proba(NEW_X))


@pytest.mark.parametrize("kind", ["numbers", "sounds"])
def test_old_files_still_open(kind, tmp_path):
    x = runpy.run_path(SAMPLES / "make_sequence_classifier_sample.py")["inputs"](kind, tmp_path)
    path = SAMPLES / f"SequenceClassifier-{kind}-1.rvn"
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(rv.load(path).predict_proba(x), expected, atol=1e-5)


def test_gaps_are_filled_from_their_own_sequence_and_flagged():
    nan = np.nan
    encoder, pieces, _ = encoded([[[nan, 7], [1, 7], [nan, 7], [3, 7]], [[nan, 7]], []])
    assert (encoder.mean, encoder.deviation, pieces.lengths.tolist()) == ([2, 7], [1, 0], [4, 1, 0])
    assert pieces.values.tolist() == [[-1, 0, 1], [-1, 0, 0], [0, 0, 1], [1, 0, 0], [0, 0, 1]]


def test_a_glitch_does_not_flatten_its_feature():
    clean, _, _ = encoded(X)
    np.testing.assert_allclose(clean.deviation, np.concatenate(X).std(axis=0))
    glitched, _, _ = encoded([*X, [[-9999, 1e30]]])
    np.testing.assert_allclose(glitched.deviation, clean.deviation, rtol=1)


def test_long_sequences_are_summarised_and_keep_their_pitch():
    waves = [np.sqrt(2) * np.sin(2 * np.pi * np.arange(256 * 40) / period) for period in (4, 20)]
    encoder, pieces, _ = encoded(waves)
    assert (encoder.stride, pieces.lengths.tolist()) == (40, [256, 256])
    for row, period in enumerate((4, 20)):
        np.testing.assert_allclose(pieces[row][-1, :3], [0, 1, 2 * np.sin(np.pi / period)], atol=1e-5)


def test_a_very_long_sequence_is_cut_into_pieces_that_lose_no_step():
    encoder, pieces, owners = encoded([np.arange(2500), *[500 * np.arange(5)] * 20])
    assert (owners[:4].tolist(), pieces.lengths[:4].tolist()) == ([0, 0, 0, 1], [833, 833, 834, 5])
    whole = np.concatenate([pieces[row][:, 0] for row in range(3)])
    np.testing.assert_allclose(whole * encoder.deviation + encoder.mean, np.arange(2500), atol=1e-3)


def test_frames_give_the_model_of_arrays_and_match_by_name():
    expected = small().fit(X, Y).predict_proba(NEW_X)
    fitted = small().fit([pd.DataFrame(steps, columns=["a", "b"], dtype="Float64") for steps in X], Y)
    swapped = [pl.DataFrame({"b": steps[:, 1], "who": "me", "a": steps[:, 0]}) for steps in NEW_X]
    np.testing.assert_allclose(fitted.predict_proba(swapped), expected, atol=1e-6)
    with pytest.raises(ValueError, match="Sequence 0 lacks the columns 'b'"):
        fitted.predict([swapped[0].drop("b")])
    with pytest.raises(TypeError, match="Sequence 1 has times in 'at'"):
        fitted.fit([[], pd.DataFrame({0: [1.0], "at": pd.Timestamp("2020")})], Y[:2])


def test_weights_and_labels():
    y = np.where(Y == "rises", 7, 2)
    by_class = small(class_weight={7: 3}).fit(X, y)
    by_row = small().fit([*X, np.full((9, 2), 1e9)], [*y, 5], [*np.where(y == 7, 3, 1), 0])
    assert_same_bits(by_row.network_.weights, by_class.network_.weights)
    assert by_row.classes_.tolist() == [2, 7] and by_row.predict(X).dtype == y.dtype


def test_the_model_is_the_same_on_any_number_of_threads():
    with override(threads=3):
        shared = small().fit(X, Y)
    assert_same_bits(clone(shared).set_params(n_jobs=1).fit(X, Y).network_.weights, shared.network_.weights)


def test_the_epoch_that_is_best_on_the_validation_data_is_kept():
    fitted = small(epochs=5).fit(X, Y, validation=(NEW_X, NEW_Y))
    loss = -np.log(fitted.predict_proba(NEW_X)[np.arange(30), (NEW_Y == "rises") * 1]).mean()
    assert loss == pytest.approx(min(epoch.validation_loss for epoch in fitted.network_.history), rel=1e-5)


def test_layers_that_need_a_fixed_length_get_one():
    x = np.array([steps[:8, 0] for steps in X])
    assert small(layers=[rv.Flatten()], epochs=60).fit(x, Y).score(x, Y) > 0.9


def test_a_sound_with_a_lower_rate_gets_a_note(tmp_path):
    paths = [tmp_path / f"{rate}.wav" for rate in (8000, 12_000, 44_100)]
    for path in paths:
        wavfile.write(path, int(path.stem), np.sin(np.arange(900)))
    with pytest.warns(rv.DataNote, match=r"heard as at 12,000 .* 1 sound at that rate, such as .*12000.wav"):
        encoder, _, _ = encoded(paths[1:])
    with pytest.warns(rv.DataNote, match=r"12,000 samples a second.* 1 sound with fewer, such as .*8000.wav"):
        encoder.encode(paths, np.arange(3))


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ("a.wav", "Put it in a list"),
        (["a.wav", [1]], "mixture"),
        (["a.wav", "b.wav"], r"2 sounds cannot be read:\n  'a.wav': No such file"),
        ([1, 2], "Sequence 0 is the single value 1"),
        ([[], []], "Every sequence is empty"),
        ([[1], [1, np.inf]], "Sequence 1 holds inf at step 1"),
        ([[1], [[1, 2]]], "Sequence 1 has 2 features at each step, where 1"),
        ([[1], [[1], [1, 2]]], "Sequence 1 is not an array of numbers"),
        ([[1], ["a"]], "not real numbers"),
        ([[1]], "X has 1 rows, but y has 2"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(model, x, cause):
    before = dict(vars(model))
    with pytest.raises((ValueError, TypeError), match=cause):
        model.fit(x, ["a", "b"])
    assert vars(model) == before


@pytest.mark.skipif(not DIGITS.exists(), reason="the spoken digits are absent")
def test_spoken_digits(tmp_path):
    with tarfile.open(DIGITS) as archive:
        archive.extractall(tmp_path, filter="data")
    splits = find_images(tmp_path, SOUNDS).splits
    fitted = rv.SequenceClassifier().fit(splits["train"].paths, splits["train"].labels)
    assert fitted.score(splits["test"].paths, splits["test"].labels) >= 0.943
