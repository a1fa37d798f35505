"""Explains models of text, by word or by character."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import roots_sh_legendre, softmax

from ranvier.data.rows import Indices
from ranvier.data.text.characters import Spans, as_strings
from ranvier.data.text.scorer import Scorer, matrix_of
from ranvier.data.text.sources import as_texts
from ranvier.data.text.tokens import Tokens, spellings, tokenised
from ranvier.data.text.vocabulary import are_read, bag_of, pairs_of
from ranvier.estimators import CharModel, TextClassifier
from ranvier.estimators.characters import scoring
from ranvier.estimators.texts import confidence, networks
from ranvier.explaining import aims
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import Attribution, attribute
from ranvier.explaining.networks import at_the_end, direction_for
from ranvier.explaining.path import Floats, Readout
from ranvier.explaining.results import Explanation
from ranvier.network.examples import features
from ranvier.ragged import Sequences, values_of

_NO_WORDS, _BLANKS = "a text with no words", "a text of the same length in which everything is blank"
_NODES = 128  # of Gauss's rule, which follows a softmax to rounding error
START = "(start)"  # what a model of characters reads before the first one


def explain_texts(model: TextClassifier, X: Any, request: Request) -> Explanation:
    is_pooled = hasattr(model, "scorer_")
    request.refuse_baseline(usual := _NO_WORDS if is_pooled else _BLANKS)
    aims.require_rows(len(texts := as_texts(X)))
    chances = model.predict_proba(texts)
    numbers = aims.chosen_class(request.target, model.classes_, chances)
    found = _of_terms(model, texts, numbers) if is_pooled else _in_order(model, texts, numbers, request)
    return found.explanation(
        "text",
        list(found.values),
        list(map(spellings, texts)),
        model.classes_[numbers],
        "probability",
        usual,
        answers=model.classes_[chances.argmax(axis=1)],
    )


def _in_order(model: TextClassifier, texts: list[str], numbers: Indices, request: Request) -> Attribution:
    """The words in the middle of a long text, which the network does not read, get 0."""
    x = features(model.network_.model, networks.as_steps(networks.words_in(texts, model.max_words_), model.vocabulary_))
    found = attribute(model.network_, x, None, Readout(aims.one_hot(numbers, len(model.classes_))), request.effort)
    chunks = [(are_read(each, model.max_words_), _lengths(each)) for each in tokenised(texts)]
    is_read, lengths = map(np.concatenate, zip(*chunks, strict=True))
    values = np.zeros(len(is_read), np.float32)
    values[is_read] = values_of(found.values).ravel()
    return found._replace(values=Sequences(values, lengths))


def _of_terms(model: TextClassifier, texts: list[str], numbers: Indices) -> Attribution:
    """The logits are linear in the terms, so only the softmax needs integrating."""
    scores, rows = confidence.for_each_class(model.scorer_.scores(texts)), np.arange(len(texts))
    is_target, slopes = aims.one_hot(numbers, scores.shape[1]), np.zeros_like(scores)
    for place, weight in zip(*roots_sh_legendre(_NODES), strict=True):
        chances = softmax(model.biases_ + place * scores, axis=1)
        slopes += weight * chances[rows, numbers, None] * (is_target - chances)
    chunks, first = [], 0
    for tokens in tokenised(texts):
        own = slopes[first : (first := first + tokens.texts), -model.scorer_.outputs :]
        chunks.append((by_word(model.scorer_, tokens, own), _lengths(tokens)))
    values = Sequences(*map(np.concatenate, zip(*chunks, strict=True)))
    output = softmax(model.biases_ + scores, axis=1)[rows, numbers]
    return Attribution(values, softmax(model.biases_)[numbers], output, np.zeros(len(texts), np.intp))


def by_word(scorer: Scorer, tokens: Tokens, slopes: Floats) -> NDArray[Any]:
    """A term counts once in a text, so the words that make it, in every place where it occurs, share it evenly."""
    words, stems, rows, texts = tokens
    terms = bag_of(tokens)
    ids, owners = scorer.vocabulary.ids(terms.hashes), np.repeat(np.arange(texts), terms.lengths)
    effects = matrix_of(ids, terms.lengths, scorer.rarity).data * np.einsum(
        "to,to->t", scorer.weights[ids], slopes[owners]
    )
    stemmed, paired = np.flatnonzero(stems != words), np.flatnonzero(rows[1:] == rows[:-1])
    makers = np.concatenate([np.arange(len(words)), stemmed, paired, paired + 1])
    hashes = np.concatenate([words, stems[stemmed], *[pairs_of(words)[paired]] * 2])
    made = (owners << 32 | terms.hashes).searchsorted(rows[makers] << 32 | hashes)
    return np.bincount(makers, effects[made] / np.bincount(made)[made], len(words))


def _lengths(tokens: Tokens) -> Indices:
    return np.bincount(tokens.rows, minlength=tokens.texts)


def explain_characters(model: CharModel, X: Any, request: Request) -> Explanation:
    """Why each text is likely to go on with a character: by default, the likeliest."""
    request.refuse_baseline(_BLANKS)
    aims.require_rows(len(texts := as_strings(X)))
    spans, network = model.alphabet_.spans(texts, lines=False), model.network_
    x = features(network.model, scoring.inputs(Spans(spans.ids, spans.starts, spans.lengths + 1)))
    predicted = network.predict(x, threads=request.effort.threads)
    characters = np.array([*model.alphabet_.characters], object)
    likeliest = at_the_end(predicted)[:, : len(characters)].argmax(axis=1)
    numbers = aims.chosen(request.target, characters.tolist(), likeliest, len(texts))
    found = attribute(network, x, None, Readout(direction_for(predicted, numbers)), request.effort)
    return found.explanation(
        "characters",
        [row[:, 0] for row in found.values],
        [[START, *text] for text in texts],
        characters[numbers],
        "probability",
        _BLANKS,
        answers=characters[likeliest],
    )
