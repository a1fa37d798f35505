"""Networks that read a text's words in order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ranvier import checks
from ranvier.data.text.tokens import tokenised
from ranvier.data.text.vocabulary import Terms, Vocabulary, words_of
from ranvier.estimators import calibration
from ranvier.estimators.images.course import Course, Sample, Trained, Usual
from ranvier.initializers import Normal
from ranvier.layers import GRU, LSTM, Conv1D, Dense, Dropout, Embedding, GlobalMaxPool, Layer
from ranvier.layers.base import as_layers
from ranvier.network import Network
from ranvier.ragged import Sequences

NAMED: dict[str, Sequence[Layer]] = {
    "lstm": (Dropout(0.3), LSTM(32, sequences=True), GlobalMaxPool()),
    "gru": (Dropout(0.3), GRU(32, sequences=True), GlobalMaxPool()),
    "conv": (Dropout(0.3), Conv1D(64, 3, "relu", padding="same"), GlobalMaxPool()),
}
_MOST_ENTRIES, _WIDTH = 1 << 15, 32
_BATCH_SIZE, _FEWEST_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 32, 400, 3, 60


def hidden_layers(given: str | Sequence[Layer]) -> Sequence[Layer]:
    return checks.named("network", given, NAMED) if isinstance(given, str) else as_layers(given)


def words_in(texts: Sequence[str], most: int) -> Terms:
    return Terms.joined(words_of(tokens, most) for tokens in tokenised(texts))


def vocabulary_for(words: Terms, hidden: Sequence[Layer]) -> Vocabulary:
    """Words that occur once are left unknown, so that the network learns what to make of unknown ones."""
    entries = hidden[0].entries if isinstance(hidden[0], Embedding) else _MOST_ENTRIES
    return Vocabulary.commonest(words, entries - 1, least_count=2)


def as_steps(words: Terms, vocabulary: Vocabulary) -> Any:
    """Sequences of ids, to go where a Sample has an array."""
    return Sequences(vocabulary.ids(words.hashes), words.lengths)


def train(
    hidden: Sequence[Layer], entries: int, classes: int, sample: Sample, held: Sample | None, course: Course
) -> Trained:
    """`held` chooses the epoch, and then the factor on the last layer that calibrates it."""
    if not isinstance(hidden[0], Embedding):
        rounded = 1 << (entries - 1).bit_length()  # so that fits share compiled code
        hidden = [Embedding(rounded, _WIDTH, init=Normal(0.05), rate_factor=2.0), *hidden]
    network = Network([*hidden, Dense(classes)], (None, 1), "cross_entropy", seed=course.seed)
    if network.output_shape != (classes,):
        raise ValueError("layers give an output for every word. End them with GlobalMaxPool() or GlobalAvgPool().")
    epochs = min(max(_FEWEST_STEPS // math.ceil(len(sample.y) / _BATCH_SIZE), _FEWEST_EPOCHS), _MOST_EPOCHS)
    trained = course.train(network, sample, held, Usual(epochs, _BATCH_SIZE, rate_share=1))
    if held:
        logits = calibration.logits_of(network.predict(held.x, threads=course.threads, device=course.device))
        calibration.sharpen(network, calibration.sharpness(logits, held.y, held.weights))
    return trained
