"""CharModel, against an LSTM written in NumPy."""

import itertools
import json
import math
import os
import pickle
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from internals import override
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import ranvier as rv
from ranvier.estimators.characters import recipe, scoring
from ranvier.network import file

SAMPLES = Path(__file__).parents[1] / "samples"
SHARES = {"ab": 0.5, "abж": 0.25, "b": 0.125, "жaa": 0.125}
ITEMS = [item for item, share in SHARES.items() for _ in range(int(128 * share))]
PROSE = "ab, aab.\n" * 100


def small(**changes):
    return rv.CharModel(**{"hidden": 16, "epochs": 60, "dropout": 0.1, "learning_rate": 0.02} | changes)


@pytest.fixture(scope="module")
def model():
    return small().fit(ITEMS)


@pytest.fixture(scope="module")
def running():
    return small(lines=False, epochs=120).fit(PROSE)


def chances_after(model, text):
    """For the next character, at the start and after each character."""
    weights, alphabet = model.network_.weights, model.alphabet_.characters
    state, memory, rows = np.zeros(16), np.zeros(16), []
    for character in "\n" + text:
        x = weights["embedding_1.weight"][alphabet.find(character)]
        i, f, c, o = (
            x @ weights[f"{gate}.weight"] + state @ weights[f"{gate}.recurrent"] + weights[f"{gate}.bias"]
            for gate in ("lstm_1.input", "lstm_1.forget", "lstm_1.candidate", "lstm_1.output")
        )
        memory = expit(f) * memory + expit(i) * np.tanh(c)
        state = expit(o) * np.tanh(memory)
        rows.append(softmax(state @ weights["dense_1.weight"] + weights["dense_1.bias"]))
    return rows


def nats_of(model, text, given=""):
    rows = chances_after(model, given + text)[len(given) :]
    return -sum(math.log(row[model.alphabet_.characters.find(each)]) for row, each in zip(rows, text, strict=False))


def test_it_learns_how_common_each_item_is(model):
    assert dict(model.complete("", 4)) == pytest.approx(SHARES, abs=0.04)


def test_losses_count_the_end_mark_and_read_unseen_characters_as_unknown(model):
    items = ["ab", "", "b蝶a", "bbb"]
    with pytest.warns(rv.DataNote, match="lacks 1 character "):
        losses = model.losses(items)
    np.testing.assert_allclose(losses, [nats_of(model, f"{each}\n") / (len(each) + 1) for each in items], rtol=1e-4)
    assert model.loss("ab\n\nbbb") == pytest.approx((3 * losses[0] + 4 * losses[3]) / 7)
    assert model.score(ITEMS) == -model.loss(ITEMS)


def test_a_loss_does_not_depend_on_the_other_texts(model):
    items = ["ab", "b", "aaa"]
    alone = [model.losses([item])[0] for item in items]
    assert model.losses([*items, "ab" * 5000])[:3].tolist() == alone


def test_a_long_text_has_each_character_scored_once_and_in_context(running, monkeypatch):
    text = PROSE + "b" * 7 + PROSE[:300]
    assert running.loss(text) == pytest.approx(nats_of(running, text) / len(text), rel=1e-3)
    assert running.loss(PROSE) < 0.2
    monkeypatch.setattr(scoring, "_CHUNK_CHANCES", 1)
    assert running.losses(["a", PROSE, text])[2] == running.loss(text)
    assert np.isnan(running.losses(["", text])).tolist() == [True, False]


def test_completions_are_the_likeliest_of_all_endings(model):
    letters = model.alphabet_.characters[1:]
    endings = ["".join(each) for size in range(5) for each in itertools.product(letters, repeat=size)]
    chances = Counter({f"a{each}": math.exp(-nats_of(model, f"{each}\n", "a")) for each in endings})
    found = model.complete("a", 4)
    assert [each.text for each in found] == [text for text, _ in chances.most_common(4)]
    assert dict(found) == pytest.approx(dict(chances.most_common(4)), rel=1e-3)


def test_running_text_is_completed_to_the_end_of_the_word(running):
    expected = sum(math.exp(-nats_of(running, f"aab{end}", "ab, ")) for end in "\n ,.")
    assert running.complete("ab, ", 1) == [("ab, aab", pytest.approx(expected, rel=1e-3))]


@pytest.mark.parametrize("temperature", [0.5, 1, 3])
def test_characters_are_drawn_in_their_tempered_proportions(model, temperature):
    chances = chances_after(model, "ab")[-1][:-1] ** (1 / temperature)
    drawn = Counter(model.generate(2000, "ab", length=1, temperature=temperature))
    shares = [drawn[f"ab{each}".strip()] / 2000 for each in model.alphabet_.characters]
    np.testing.assert_allclose(shares, chances / chances.sum(), atol=0.035)


def test_a_sample_depends_on_its_seed_and_not_on_how_many_or_how_long(model, running):
    samples = model.generate(40, temperature=2)
    assert samples[:1] == model.generate(temperature=2)
    assert samples[:20] == model.generate(20, temperature=2) != model.generate(20, temperature=2, random_state=1)
    assert running.generate(length=50, temperature=2)[0][:21] == running.generate(length=21, temperature=2)[0]
    assert running.generate(prompt="ab, a", length=40, temperature=0) == [PROSE[:45]]


def test_neither_the_unknown_mark_nor_an_empty_item_is_generated(model):
    eager = deepcopy(model)
    eager.network_.set_weights({"dense_1.bias": [20, 0, 0, 0, 40]})
    assert set(eager.generate(40)) <= set(model.alphabet_.characters[1:])


def test_case_and_spelling_of_accents_make_no_difference(model):
    assert model.losses(["ABЖ"]) == model.losses(["abж"])
    assert model.generate(prompt="Ж", temperature=0) == ["Жaa"]
    with pytest.warns(rv.DataNote, match="lacks 1 character "):
        assert model.generate(prompt="e\u0301")[0][0] == "é"


def test_the_same_model_comes_on_any_threads_and_from_a_file(model, tmp_path):
    model.save(tmp_path / "first.rvn")
    with override(threads=3):
        clone(model).fit("\r\n".join(ITEMS)).save(tmp_path / "second.rvn")
    assert (tmp_path / "first.rvn").read_bytes() == (tmp_path / "second.rvn").read_bytes()
    for twin in (rv.load(tmp_path / "first.rvn"), pickle.loads(pickle.dumps(model))):
        assert (twin.loss(ITEMS), twin.generate(20)) == (model.loss(ITEMS), model.generate(20))


def test_a_model_loads_and_writes_under_any_locale(model, tmp_path):
    model.save(path := tmp_path / "model.rvn")
    program = "import sys, ranvier; print(ascii(ranvier.load(sys.argv[1]).generate(20)))"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", program, path], env=environment, text=True)
    assert printed.strip() == ascii(model.generate(20)) != repr(model.generate(20))


@pytest.mark.parametrize(
    "change", [{"epochs": 2}, {"dropout": 0.5}, {"learning_rate": 0.1}, {"random_state": 1}, {"batch_size": 32}]
)
def test_settings_change_the_model(model, change):
    assert small(**change).fit(ITEMS).loss(ITEMS) != model.loss(ITEMS)


def test_own_layers_learn_but_may_not_look_ahead():
    happy = rv.CharModel([rv.RNN(8, sequences=True)], epochs=200, optimizer=rv.Adam(0.05)).fit("HAPPY")
    assert happy.generate(prompt="H", length=4, temperature=0) == ["HAPPY"]
    forward = rv.RNN(3, sequences=True)
    for layers in ([rv.Bidirectional(forward)], [rv.Conv1D(3, 3, padding="same"), forward], [rv.RNN(3)]):
        with pytest.raises(ValueError, match="in order and answer at every step"):
            rv.CharModel(layers).fit("HAPPY")


def test_training_on_a_large_text_is_bounded_and_spread_over_it(monkeypatch):
    monkeypatch.setattr(recipe, "_BUDGET", 4e8)
    text = PROSE * 300 + "bbb, ba.\n" * 30_000
    with pytest.warns(rv.DataNote, match="of the 539,999 characters"):
        large = small(lines=False, epochs=None, batch_size=8).fit(text)
    assert large.network_.history[-1].step * 8 * 64 * large.network_.n_parameters == pytest.approx(4e8, rel=0.05)
    assert max(large.losses([text[:600], text[-600:]])) < 1


@pytest.mark.parametrize(
    ("changes", "text", "message"),
    [
        ({}, " \n", "empty or blank"),
        ({}, "names.txt", "file's name"),
        ({"lines": "no"}, ITEMS, "lines must be"),
        ({"hidden": [16, 0]}, ITEMS, "hidden must be"),
        ({"hidden": []}, ITEMS, "hidden must be"),
        ({"epochs": 0}, ITEMS, "epochs must be"),
        ({"optimizer": "sgd"}, ITEMS, "learning_rate has no effect"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(model, changes, text, message):
    twin = deepcopy(model).set_params(**changes)
    with pytest.raises((ValueError, TypeError), match=message):
        twin.fit(text)
    assert twin.loss(ITEMS) == model.loss(ITEMS)


def test_bad_requests_are_named(model):
    for changes in ({"temperature": -1}, {"temperature": 99}, {"count": 0}, {"length": 0}, {"random_state": -1}):
        with pytest.raises(ValueError, match=next(iter(changes))):
            model.generate(**changes)
    with pytest.raises(ValueError, match="newline"):
        model.complete("a\nb")
    with pytest.raises(NotFittedError):
        rv.CharModel().generate()


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("CharModel-*.rvn")), ids=lambda path: path.stem)
def test_old_files_still_open(path):
    losses = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(rv.load(path).losses(list(losses)), list(losses.values()), rtol=1e-5)


@pytest.mark.parametrize("alphabet", [[10, 97], [10, 97, 97, 98], [97, 10, 98, 99], [10, 97, 98, -1]])
def test_a_file_with_a_wrong_alphabet_is_refused(model, alphabet, tmp_path):
    model.save(path := tmp_path / "model.rvn")
    contents = file.read(path).contents
    contents.description["fitted"]["alphabet"] = alphabet
    file.write(path, contents)
    with pytest.raises(file.ModelFileError, match="damaged"):
        rv.load(path)
