"""Free text among a table's columns."""

import unicodedata
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reviews import liked, reviews
from tabular import TABLES, answers, assert_same_answers, small, target

import ranvier as rv
from ranvier.data.tables import grouping
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.data.tables.roles import decide


def orders(kind, seed=0):
    """The target needs both the text and the number."""
    (texts, stars), delay = reviews(400, seed), np.random.default_rng(seed).normal(size=400).round(3)
    frame = pd.DataFrame({"review": [f"{text} café" for text in texts], "delay": delay})
    frame.loc[::50, "review"] = None
    return frame, target(kind, stars - 2 * delay)


@cache
def fitted(kind):
    return small(kind).fit(*orders(kind))


@pytest.mark.parametrize("kind", TABLES)
def test_text_and_numbers_are_learned_together(kind):
    frame, y = orders(kind, seed=1)
    blind = [fitted(kind).score(frame.assign(**{name: None}), y) for name in frame]
    assert fitted(kind).score(frame, y) > max(0.85, max(blind) + 0.1)


def test_each_of_many_classes_is_told_from_text_alone():
    y = np.arange(1200) % 60
    texts = [f"about topic{each} {text}" for each, text in zip(y, reviews(1200)[0], strict=True)]
    model = rv.TableClassifier(ensemble=1).fit({"note": texts[:900]}, y[:900])
    assert model.score({"note": texts[900:]}, y[900:]) > 0.95


@pytest.mark.parametrize("given", [False, True])
def test_memorised_text_neither_flatters_nor_misleads(given):
    (texts, noise), (new, more_noise) = liked(600, flipped=0.5), liked(100, 1, flipped=0.5)
    validation = ({"review": new}, more_noise) if given else None
    # Copies in different folds would give each other's labels away.
    model = small(rv.TableClassifier).fit(
        {"review": texts + texts[:400]}, [*noise, *noise[:400]], validation=validation
    )
    assert model.validation_loss_ > 0.66
    assert model.predict_proba({"review": new}).max(axis=1).mean() < 0.6


def test_copies_of_a_text_stay_on_one_side_of_a_split():
    texts = [f"{text} and so on" for text in reviews(50)[0]]
    table = as_table({"review": [*texts, texts[0], "ok", "ok", None, None]})
    groups = grouping.natural_groups(table, decide(table), np.zeros(55)).groups
    assert (groups[0], groups[51], len(set(groups))) == (groups[50], groups[52], 53)


def test_short_texts_are_copies_only_if_the_other_inputs_agree():
    texts = [f"{text} and so on" for text in reviews(50)[0]]
    table = as_table({"review": [*texts, "ok", "ok", "ok"], "price": [*np.linspace(0, 1, 50), 2.5, 2.5, 3.5]})
    groups = grouping.natural_groups(table, decide(table), np.zeros(53)).groups
    assert (groups[50], len(set(groups))) == (groups[51], 52)


@pytest.mark.parametrize("kind", TABLES)
def test_a_row_has_the_same_answer_alone_in_any_spelling_and_from_a_file(kind, tmp_path):
    frame, model = orders(kind, seed=1)[0][:5], fitted(kind)
    together = answers(model, frame)
    np.testing.assert_array_equal(together, np.concatenate([answers(model, row) for row in frame.to_dict("records")]))
    respelled = ["N/A", *(unicodedata.normalize("NFD", f" {text.upper()}") for text in frame["review"][1:])]
    np.testing.assert_array_equal(together, answers(model, frame.assign(review=respelled)))
    model.save(tmp_path / "model.rvn")
    np.testing.assert_array_equal(together, answers(rv.load(tmp_path / "model.rvn"), frame))


def test_frames_and_files_give_one_model_on_any_number_of_cores(tmp_path):
    frame, y = orders(rv.TableClassifier)
    frame.to_csv(path := tmp_path / "orders.csv", index=False)
    for form in (pl.read_csv(path), read_table(path, ReadOptions())):
        assert_same_answers(small(rv.TableClassifier, n_jobs=1).fit(form, y), fitted(rv.TableClassifier), frame)


def test_short_texts_and_several_columns_can_be_given_the_role():
    texts, y = liked()
    frame = pd.DataFrame({"blank": None, "title": [f"{'good' if each else 'dull'} {n}" for n, each in enumerate(y)]})
    with pytest.raises(ValueError, match="'title': 'text'"):
        small(rv.TableClassifier).fit(frame, y)
    model = small(rv.TableClassifier, roles={"title": "text", "blank": "text"}).fit(frame, y)
    assert model.predict({"title": ["So dull", "So good"], "blank": texts[:2]}).tolist() == [False, True]


def test_partial_fit_learns_the_text_in_its_first_call():
    model = small(rv.TableClassifier, optimizer=rv.Adam(0.01))
    for seed in range(4):
        model.partial_fit(*orders(rv.TableClassifier, seed))
    assert model.score(*orders(rv.TableClassifier, seed=9)) > 0.85


def test_an_older_model_that_set_its_text_aside_still_does():
    frame, _ = orders(rv.TableClassifier)
    record = ColumnEncoder.fit(as_table(frame), {"review": "ignore"}).to_record()
    dict(record["decisions"])["review"]["role"] = "text"
    assert ColumnEncoder.from_record(record).transform(frame[["delay"]]).shape == (400, 1)


@pytest.mark.parametrize("sentence", ["ខ្ញុំចូលចិត្តភាពយន្តនេះ", "ဒီရုပ်ရှင်အရမ်းကောင်းတယ်", "གློག་བརྙན་འདི་ཡག་པོ་འདུག"])
def test_sentences_without_spaces_are_text(sentence):
    table = as_table({"review": [f"{sentence}{number}{sentence}" for number in range(100)]})
    assert decide(table, None)["review"].role == "text"
