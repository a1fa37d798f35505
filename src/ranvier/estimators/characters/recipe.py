"""The network and the training that suit an amount of text."""

from collections.abc import Sequence
from typing import NamedTuple

from ranvier.data.text.characters import Spans
from ranvier.layers import LSTM, Dense, Dropout, Embedding, Layer
from ranvier.optimizers import AdamW
from ranvier.schedules import LinearDecay

_EMBEDDING = 32
_RUNNING_WINDOW, _ITEM_WINDOW = 64, 256
_BUDGET = 2.8e12  # characters read in training, times parameters
_WARMUP_SHARE = 0.05


class Recipe(NamedTuple):
    units: int
    dropout: float
    passes: float
    step_characters: int
    learning_rate: float
    forgetting: float  # weight decay, times the peak learning rate, times the steps

    @classmethod
    def for_text(cls, characters: int) -> "Recipe":
        if characters < 500_000:
            return cls(128, 0.1, 12, 450, 0.01, 6)
        return cls(256, 0, 12, 2048, 0.006, 4)

    def batch_size(self, windows: Spans) -> int:
        """A multiple of 8, from 8 to 64."""
        return 8 * min(max(round(self.step_characters / windows.lengths.mean() / 8), 1), 8)

    def optimizer(self, epochs: int, steps: int, peak: float | None) -> AdamW:
        decay = self.forgetting / (self.learning_rate * max(steps, 100))
        return AdamW(LinearDecay(peak or self.learning_rate, _WARMUP_SHARE * epochs), beta2=0.99, weight_decay=decay)

    def schedule(self, windows: Spans, characters: int, parameters: int) -> tuple[Spans, int]:
        """The windows to train on, and the epochs. When even one epoch is too much, they are spread over the text."""
        affordable = _BUDGET / parameters / windows.total
        if affordable < 1:
            return windows.thinned(affordable), 1
        return windows, round(min(self.passes * characters / windows.total, affordable))


def training_windows(spans: Spans, lines: bool) -> Spans:
    size = _ITEM_WINDOW if lines else _RUNNING_WINDOW
    return spans.windows(size, size // 2)[0]


def recurrent_layers(hidden: Sequence[int], dropout: float) -> list[Layer]:
    after = [Dropout(dropout)] if dropout else []
    return [layer for units in hidden for layer in (LSTM(units, sequences=True), *after)]


def framed(layers: Sequence[Layer], symbols: int) -> list[Layer]:
    return [Embedding(symbols, _EMBEDDING), *layers, Dense(symbols)]
