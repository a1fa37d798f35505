"""Text as numbered characters, and the n-gram baseline."""

import math
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ranvier.assessment.ngrams import ngram_losses
from ranvier.data.text.characters import MOST_CHARACTERS, Alphabet, divided

SENTENCES = [f"The {'very ' * (n % 7)}old cat sat on mat number {n}." for n in range(60)]
NAMES = ["emma", "mary ann", "李小龍", "Ζωή"] * 10


@pytest.mark.parametrize(
    ("text", "are_items"),
    [
        ("\n".join(NAMES), True),
        ("\n\n".join(NAMES), True),
        ("\n".join(SENTENCES), True),
        (SENTENCES, True),
        ("\n\n".join(SENTENCES), False),
        (textwrap.fill(" ".join(SENTENCES)), False),
        ("\n".join([" ".join(SENTENCES)] * 3), False),
        ("ROMEO:\nHe jests at scars\nthat never felt a wound.\n\n" * 5, False),
        ("床前明月光。\n疑是地上霜。\n\n" * 5, False),
        (["A title\n\nand a poem below it", "and then\nanother like it"], False),
        ("HAPPY", False),
    ],
    ids=range(11),
)
def test_the_form_is_decided_from_the_text_unless_given(text, are_items):
    assert divided(text, None)[1] is are_items
    assert divided(text, not are_items)[1] is not are_items


def test_items_are_the_same_however_they_were_saved():
    messy = "\ufeffzoe\u0308 \r\n\r\n ann\rbo\n\n"
    for text in (messy, messy.splitlines(keepends=True), pd.Series(["zoë", "ann", "", "bo"], index=[5, 3, 1, 0])):
        assert divided(text, None) == (["zoë", "ann", "bo"], True)
    assert divided("\ufeff a \r\n\r\nb\r\n", False) == ([" a \n\nb"], False)


@pytest.mark.parametrize("text", [b"ann", Path("a.txt"), 3, {"a": 1}, pd.DataFrame({"a": ["b"]}), ["ann", None]])
def test_only_strings_are_text(text):
    with pytest.raises(TypeError, match="string"):
        divided(text, None)


def test_any_script_comes_back_as_it_went_in():
    text = "aß ſ İ ж\n蝶 🦋 ש \ud83d \x1b"  # noqa: RUF001
    alphabet = Alphabet.of([text])
    assert alphabet.decode(alphabet.encode(text)) == text
    assert alphabet.decode(alphabet.encode("AЖ")) == "aж"
    assert alphabet.encode("q\U0010ffff").tolist() == [alphabet.unknown] * 2


def test_a_huge_alphabet_keeps_its_commonest_characters():
    rare = "".join(map(chr, range(0x4E00, 0x4E00 + 2 * MOST_CHARACTERS)))
    alphabet = Alphabet.of([rare, "🦋🦋"])
    assert len(alphabet.characters) == MOST_CHARACTERS
    assert "🦋" in alphabet.characters


def test_windows_cover_each_span_to_its_end_and_never_cross_into_the_next():
    parts = ["abcdefgh", "", "ijk", "lmno"]
    alphabet = Alphabet.of(parts)
    spans = alphabet.spans(parts, lines=True)
    windows, owners = spans.windows(4, 3)
    read = [alphabet.decode(windows.ids[at + 1 : at + 1 + size]) for at, size in zip(*windows[1:], strict=True)]
    assert read == ["abcd", "defg", "fgh\n", "\n", "ijk\n", "lmno", "mno\n"]
    assert owners.tolist() == [0, 0, 0, 1, 2, 3, 3]
    assert windows.ids is spans.ids


def test_ngram_losses_match_counting_by_hand():
    generator = np.random.default_rng(0)
    words = ["".join(generator.choice(list("aaabbc"), generator.integers(1, 7))) for _ in range(60)]
    learned, scored = words[:40], [*words[40:], "a?b"]
    alphabet, counts = Alphabet.of(learned), defaultdict(Counter)

    def steps(words):
        return [(("\n" * 3 + word)[at : at + 3], after) for word in words for at, after in enumerate(word + "\n")]

    def chance(before, after):
        below = chance(before[1:], after) if before else 1 / alphabet.size
        seen = counts[before]
        return (seen[after] + len(seen) * below) / (seen.total() + len(seen)) if seen else below

    for before, after in steps(learned):
        for start in range(4):
            counts[before[start:]][after] += 1
    expected = [np.mean([-math.log(chance(each[3 - n :], after)) for each, after in steps(scored)]) for n in range(4)]
    found = ngram_losses(alphabet.spans(learned, True), alphabet.spans(scored, True), alphabet.size, 4)
    np.testing.assert_allclose(found, expected)
