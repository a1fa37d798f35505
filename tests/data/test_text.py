"""From raw text to tokens, terms and scores."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from ranvier.data.text.scorer import matrix_of, rarity_of
from ranvier.data.text.sources import as_texts
from ranvier.data.text.tokens import tokenised
from ranvier.data.text.vocabulary import UNKNOWN, Terms, Vocabulary, bag_of, words_of


def words(text):
    (tokens,) = tokenised([text])
    return tokens.words.tolist()


def bags(texts):
    return Terms.joined(map(bag_of, tokenised(texts)))


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("Hello,\r\nWORLD!", " hello , world ! "),
        ("STRASSE", "Straße"),
        ("ΟΔΌΣ", "οδός"),
        ("ПРИВЕТ", "привет"),
        ("İYİ", "iyi"),
        ("café 한국", unicodedata.normalize("NFD", "CAFÉ 한국")),
        ("\N{FULLWIDTH LATIN CAPITAL LETTER A}\N{LATIN SMALL LIGATURE FI} ｶﾞ", "afi ガ"),
        ("don\N{RIGHT SINGLE QUOTATION MARK}t\N{NO-BREAK SPACE}go", "don't go"),
        ("\N{BYTE ORDER MARK}co\N{SOFT HYPHEN}operate", "cooperate"),
        ("❤\N{VARIATION SELECTOR-16}", "❤"),
    ],
)
def test_spellings_of_one_text_give_the_same_tokens(text, same):
    assert words(text) == words(same) != []


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("很好吃ok", ["很", "好", "吃", "ok"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("हिन्दी में", ["हिन्दी", "में"]),
        ("كِتَاب جيد", ["كِتَاب", "جيد"]),
        ("wow😀😀 5*", ["wow", "😀", "😀", "5", "*"]),
        ("a\0b\ud800", ["a", "b", "\ud800"]),
        (" \t\n", []),
    ],
)
def test_texts_are_cut_into_words_or_characters_with_their_marks(text, tokens):
    assert [[each] for each in words(text)] == list(map(words, tokens))


def test_marks_and_the_order_of_letters_tell_words_apart():
    assert len(set(words("resume résumé dog god कल काल ดี ดู"))) == 8


def test_hashes_are_those_that_files_hold():
    def murmur(value):
        value = (value ^ value >> 16) * 0x85EBCA6B % 2**32
        value = (value ^ value >> 13) * 0xC2B2AE35 % 2**32
        return value ^ value >> 16

    def hashed(word):
        return sum(murmur(ord(letter) + (place << 21)) for place, letter in enumerate(word)) % 2**32

    pair = (murmur(hashed("very")) + hashed("lovely")) % 2**32
    assert set(bags(["Very lovely"]).hashes.tolist()) == {hashed("very"), hashed("lovely"), hashed("lovel"), pair}


@given(st.lists(st.text("ab é\u0301\u200d好ดี!😀", max_size=8), min_size=1, max_size=5))
def test_a_text_has_the_same_terms_whatever_its_neighbours(texts):
    together, alone = bags(texts), Terms.joined(bags([text]) for text in texts)
    assert [each.tolist() for each in together] == [each.tolist() for each in alone]


def test_the_matrix_is_tf_idf_of_words_stems_and_pairs():
    def terms(text):
        found = re.findall(r"\w+", text)
        return [*found, *(word[:5] for word in found), *zip(found, found[1:], strict=False)]  # noqa: RUF007

    generator = np.random.default_rng(0)
    known = ["love", "loved", "lovely", "lovelier", *(f"w{number}" for number in range(40))]
    texts = [" ".join(generator.choice(known, size)) for size in (0, 5, 40_000, 9, 1, 30, 0)]
    reference = TfidfVectorizer(analyzer=lambda text: map(str, terms(text)), binary=True).fit_transform(texts)
    found = bags(texts)
    vocabulary = Vocabulary.commonest(found, 10**6)
    ids = vocabulary.ids(found.hashes)
    x = matrix_of(ids, found.lengths, rarity_of(ids, len(vocabulary), len(texts)))
    np.testing.assert_allclose((x @ x.T).toarray(), (reference @ reference.T).toarray(), atol=1e-4)


def test_a_vocabulary_keeps_the_commonest_terms():
    text = "a a a b b c d d d d"
    vocabulary = Vocabulary.commonest(words_of(*tokenised([text]), 100), most=2)
    ids = Vocabulary.from_tensors(vocabulary.tensors()).ids(np.array(words(text + " e"), np.uint32))
    assert sorted(Counter(ids[ids != UNKNOWN]).values()) == [3, 4]


def test_a_long_text_loses_its_middle():
    kept = words_of(*tokenised(["a b c d e f g", "", "x y"]), 5)
    assert (kept.hashes.tolist(), kept.lengths.tolist()) == (words("a b e f g x y"), [5, 0, 2])


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        iter,
        pd.Series,
        pl.Series,
        pa.array,
        lambda texts: np.array(texts, object),
        lambda texts: pd.Series(texts, dtype="string"),
        lambda texts: pd.Series(texts, index=[7, 0, 3], dtype="category"),
        lambda texts: pd.DataFrame({"review": texts}),
        lambda texts: pl.DataFrame({"review": texts}),
    ],
)
def test_texts_come_in_any_container(form):
    assert as_texts(form(["good", None, "bad"])) == ["good", "", "bad"]


@pytest.mark.parametrize(
    ("x", "message"),
    [("one text", r"pass \[text\]"), (None, "list of texts"), ([["a", "b"]], "Join"), (np.eye(2), "TableClassifier")],
)
def test_what_is_not_texts_is_named(x, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_texts(x)
