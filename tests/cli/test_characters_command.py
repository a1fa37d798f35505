"""The commands on plain text."""

import csv
import gzip
import itertools
from pathlib import Path

import pytest

import ranvier as rv

WORDS = ["".join(each) for each in itertools.product("mz", "aë", "rn", "aë", "rnm", "aë", "rn")]
SMALL = "--hidden 16 --epochs 40"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Each of its items has a code that a terminal would obey."""
    path = tmp_path_factory.mktemp("characters") / "model.rvn"
    rv.CharModel(hidden=16, epochs=10).fit([word.replace("z", "\x1b").replace("n", "\x9b") for word in WORDS]).save(
        path
    )
    return path


def test_training_scores_unseen_lines_and_then_learns_from_all(ranvier, spy_on):
    Path("words.txt").write_text("\n".join(WORDS * 2), "utf-8")
    fits = spy_on(rv.CharModel)
    record = ranvier(f"train words.txt {SMALL} -o m.rvn --json").json
    (first, training), (last, whole) = fits
    held_out = [word for word in whole if word not in training]
    assert (record["scored_on"], len(held_out), whole) == ("held_out", 38, WORDS * 2)
    assert record["loss"] == pytest.approx(first.loss(held_out))
    assert record["loss"] < record["baseline_loss"] < 1.5
    assert record["samples"] == rv.load("m.rvn").generate(8, temperature=0.8) == last.generate(8, temperature=0.8)


def test_running_text_is_scored_on_its_end(ranvier, spy_on):
    Path("words").write_text(text := "\n".join(WORDS), "utf-8")
    fits = spy_on(rv.CharModel)
    outcome = ranvier(f"train words --running {SMALL}")
    ((fitted, (training,)),) = fits
    assert training == text[: round(0.9 * len(text))]
    assert f"Loss: {fitted.loss(text[len(training) :]):.3f} nats a character" in outcome.out


def test_a_file_gives_the_same_model_however_it_was_saved(ranvier):
    text = "\n".join(WORDS)
    Path("a.txt").write_text(text, "utf-8")
    Path("b.txt.gz").write_bytes(gzip.compress(("\ufeff" + " \r\n\r\n".join(WORDS).replace("ë", "e\u0308")).encode()))
    Path("c.txt").write_text(text, "utf-16")
    assert "--encoding utf-16" in ranvier("train c.txt").err
    for line in ("a.txt -o a.rvn", "b.txt.gz -o b.rvn", "c.txt --encoding utf-16 -o c.rvn"):
        assert ranvier(f"train {line} {SMALL} --test {line.split()[0]}").code == 0
    assert Path("a.rvn").read_bytes() == Path("b.rvn").read_bytes() == Path("c.rvn").read_bytes()


def test_a_blank_file_is_named(ranvier):
    Path("blank.txt").write_text("\ufeff\n \n", "utf-8")
    assert "blank.txt is empty or blank" in ranvier("train blank.txt").err


def test_control_characters_reach_a_file_but_never_the_terminal(ranvier, model):
    samples = rv.load(model).generate(30, random_state=4)
    printed = ranvier("generate --count 30 --seed 4", model).out
    assert printed.split() == [each.replace("\x1b", r"\x1b").replace("\x9b", r"\x9b") for each in samples] != samples
    assert ranvier("generate --count 30 --seed 4 -o new.txt", model).code == 0
    assert "it exists" in ranvier("generate -o new.txt", model).err
    assert Path("new.txt").read_text("utf-8").split() == samples


def test_a_prompt_is_continued_or_completed(ranvier, model):
    assert [line[:3] for line in ranvier("generate --prompt mar", model).out.split()] == ["mar"] * 10
    found = ranvier("generate --prompt mar --complete --count 3 --json", model).json["completions"]
    assert found == [each._asdict() for each in rv.load(model).complete("mar", 3)]
    assert "--temperature" in ranvier("generate --complete --temperature 2", model).err


def test_evaluate_predict_and_info(ranvier, model):
    Path("new.txt").write_text("mararar\n\n=rr+rrr\n", "utf-8")
    loaded, outcome = rv.load(model), ranvier("evaluate --json", model, "new.txt")
    assert "lacks 2 characters" in outcome.err
    _, usual, odd = csv.reader(ranvier("predict", model, "new.txt").out.splitlines())
    assert (usual[:2], odd[:2]) == (["1", "mararar"], ["3", "'=rr+rrr"])
    assert float(usual[2]) == pytest.approx(loaded.loss(["mararar"]))
    assert outcome.json["loss"] == pytest.approx((float(usual[2]) + float(odd[2])) / 2)
    assert ranvier("info --json", model).json["alphabet"] == "\n\x1bamr\x9bë"
