"""The network and the training that suit an amount of text."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ranvier.data.text.characters import Spans
from ranvier.layers import LSTM, Dense, Dropout, Embedding, Layer
from ranvier.optimizers import AdamW
from ranvier.schedules import LinearDecay

_RUNNING_WINDOW, _ITEM_WINDOW = 64, 256
_EPOCHS, _FEWEST_STEPS, _MOST_IN_A_STEP = 8, 120, 2048
_BUDGET = 2.8e12  # characters read in training, times parameters
_WARMUP_SHARE = 0.05
_FORGETTING = 4  # weight decay, times the peak learning rate, times the steps


class Recipe(NamedTuple):
    units: int
    dropout: float
    learning_rate: float

    @classmethod
    def for_text(cls, characters: int) -> "Recipe":
        if characters < 100_000:
            return cls(128, 0.2, 0.02)
        return cls(160, 0.1, 0.02) if characters < 400_000 else cls(256, 0.05, 0.012)


def framed(layers: Sequence[Layer], symbols: int) -> list[Layer]:
    return [Embedding(symbols, 16 * min(1 + symbols // 64, 4)), *layers, Dense(symbols)]


def recurrent_layers(hidden: Sequence[int], dropout: float) -> list[Layer]:
    after = [Dropout(dropout)] if dropout else []
    return [layer for units in hidden for layer in (LSTM(units, sequences=True, forget_bias=0), *after)]


def training_windows(spans: Spans, lines: bool) -> Spans:
    size = _ITEM_WINDOW if lines else _RUNNING_WINDOW
    return spans.windows(size, size // 2)[0]


def batch_size(windows: Spans) -> int:
    """A power of two from 8 to 64, such that the characters in a step grow as the root of those in an epoch."""
    wanted = min(1.5 * math.sqrt(windows.total), _MOST_IN_A_STEP) / windows.lengths.mean()
    return 1 << min(max(round(math.log2(wanted)), 3), 6)


def within_budget(windows: Spans, size: int, parameters: int) -> tuple[Spans, int]:
    """The windows to train on, and the epochs. When even one epoch is too much, they are spread over the text."""
    affordable = _BUDGET / parameters / windows.total
    if affordable < 1:
        return windows.thinned(affordable), 1
    return windows, round(min(max(_EPOCHS, _FEWEST_STEPS / _steps(windows, size)), affordable))


def optimizer(peak: float, epochs: int, windows: Spans, size: int) -> AdamW:
    """Decay shrinks a weight by the same factor over a run of any length, unless it is very short."""
    decay = _FORGETTING / (peak * max(epochs * _steps(windows, size), _FEWEST_STEPS))
    return AdamW(LinearDecay(peak, _WARMUP_SHARE * epochs), beta2=0.99, weight_decay=decay)


def _steps(windows: Spans, size: int) -> int:
    return math.ceil(len(windows.starts) / size)
