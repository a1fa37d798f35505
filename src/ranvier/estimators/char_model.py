"""Learns to write text, a character at a time."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ranvier import checks
from ranvier.data.notes import DataNote
from ranvier.data.text.characters import Alphabet, Spans, Text, as_strings, divided, normalised, trimmed
from ranvier.data.wording import counted
from ranvier.estimators.base import Estimator, Networks, Record, cores_for
from ranvier.estimators.characters import recipe, scoring
from ranvier.estimators.characters.recipe import Recipe
from ranvier.estimators.characters.writing import Completion, Writer
from ranvier.estimators.fitting import Training, deadline_for, fit_until
from ranvier.layers import Layer
from ranvier.layers.base import as_layers
from ranvier.network import Network
from ranvier.optimizers import Optimizer

LENGTH = 1000
_HOTTEST, _MOST_COMPLETIONS, _MOST_SAMPLES, _LONGEST = 10, 1000, 10_000_000, 100_000_000


class CharModel(Estimator):
    """A recurrent network that predicts each character from those before. Whatever is None is chosen from the text.

    layers: your own, to go between the embedding and the output layer, such as `[rv.GRU(64, sequences=True)]`.
    lines: True if each line is an item of its own, such as a name; False for running text.
    hidden: the units in each LSTM layer. dropout: the share of them left out at each step.
    learning_rate: the highest, for the usual optimizer. optimizer: another, used as it is.
    time_limit: in seconds.
    n_jobs: the most cores to use. The model is the same on any number.
    device: "cpu", "gpu" or "jax", as in `Network.fit`. It is not saved with the model.
    """

    alphabet_: Alphabet
    lines_: bool
    network_: Network
    training_: Training

    def __init__(
        self,
        layers: Sequence[Layer] | None = None,
        *,
        lines: bool | None = None,
        hidden: int | Sequence[int] | None = None,
        dropout: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        optimizer: str | Optimizer | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.layers, self.lines, self.hidden, self.dropout = layers, lines, hidden, dropout
        self.epochs, self.batch_size, self.learning_rate, self.optimizer = epochs, batch_size, learning_rate, optimizer
        self.time_limit, self.random_state, self.n_jobs, self.device = time_limit, random_state, n_jobs, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    # Training

    def fit(self, text: Text, y: None = None, *, progress: bool = False) -> Self:
        """Learn from a string, or a list. If this raises, nothing changes. Ctrl-C keeps what has been learned."""
        started, deadline = monotonic(), deadline_for(self.time_limit)
        self._check_arguments()
        parts, lines = divided(text, self.lines)
        if not parts:
            raise ValueError("The text is empty or blank, so there is nothing to learn from.")
        if isinstance(text, str) and len(text) < 256 and text.lower().endswith((".txt", ".txt.gz")) and not lines:
            raise ValueError(f"{text!r} looks like a file's name. Pass its text: Path({text!r}).read_text('utf-8').")
        with self._all_or_nothing(afresh=True):
            self.alphabet_, self.lines_ = Alphabet.of(parts), bool(lines)
            self.training_ = self._train(self._spans(parts), deadline, progress).ended(started)
        return self

    def _check_arguments(self) -> None:
        if not isinstance(self.lines, bool | np.bool_ | None):
            raise TypeError(f"lines must be True, False or None, not {self.lines!r}.")
        for check, name in (
            (checks.whole, "epochs"),
            (checks.whole, "batch_size"),
            (checks.fraction, "dropout"),
            (checks.positive, "learning_rate"),
        ):
            if getattr(self, name) is not None:
                check(name, getattr(self, name))
        for own, usual in (("layers", "hidden"), ("layers", "dropout"), ("optimizer", "learning_rate")):
            if getattr(self, own) is not None and getattr(self, usual) is not None:
                raise ValueError(f"{usual} has no effect when {own} is given. Leave one of them out.")

    def _train(self, spans: Spans, deadline: float, progress: bool) -> Training:
        """Sets `network_`."""
        usual, windows = Recipe.for_text(spans.total), recipe.training_windows(spans, self.lines_)
        layers = recipe.framed(self._layers(usual), self.alphabet_.size)
        self.network_ = network = Network(layers, (None, 1), "cross_entropy", seed=self._seed())
        if self.layers is not None:
            _require_one_step_at_a_time(network)
        size = min(self.batch_size or recipe.batch_size(windows), len(windows.starts))
        if (epochs := self.epochs) is None:
            windows, epochs = recipe.within_budget(windows, size, network.n_parameters)
        if windows.total < spans.total:
            note = f"Training reads {windows.total:,} of the {spans.total:,} characters, spread evenly over the text."
            warnings.warn(f"{note} Give a number of epochs to read them all.", DataNote, stacklevel=3)
        peak = self.learning_rate or usual.learning_rate
        network.optimizer = self.optimizer or recipe.optimizer(peak, epochs, windows, size)
        x, y, threads = scoring.inputs(windows), scoring.targets(windows), cores_for(self.n_jobs)
        options = {"epochs": epochs, "batch_size": size, "threads": threads, "progress": progress}
        history = fit_until(deadline, network, x, y, device=self.device, **options)
        return Training(int(epochs), int(size), history.stopped, None)

    def _layers(self, usual: Recipe) -> Sequence[Layer]:
        if self.layers is not None:
            return as_layers(self.layers)
        hidden = np.atleast_1d(usual.units if self.hidden is None else self.hidden).tolist()
        if not (units := [checks.whole("hidden", each) for each in hidden]):
            raise ValueError("hidden must be the size of at least one layer, such as 128.")
        return recipe.recurrent_layers(units, usual.dropout if self.dropout is None else self.dropout)

    def _spans(self, parts: Sequence[str]) -> Spans:
        spans = self.alphabet_.spans(parts, self.lines_)
        if unknown := np.count_nonzero(spans.ids == self.alphabet_.unknown):
            note = f"The model's alphabet lacks {counted(int(unknown), 'character')} of this text, read as unknown."
            warnings.warn(note, DataNote, stacklevel=3)
        return spans

    # A fitted model

    def generate(
        self, count: int = 1, prompt: str = "", *, length: int = LENGTH, temperature: float = 1.0, random_state: int = 0
    ) -> list[str]:
        """New items, or passages of running text. Each starts with the prompt.

        length: the characters to add, unless the item ends first.
        temperature: below 1 is more predictable, and 0 always takes the likeliest character.
        """
        if checks.non_negative("temperature", temperature) > _HOTTEST:
            raise ValueError(f"temperature must be from 0 to {_HOTTEST}, not {temperature}. Try 0.5 to 1.2.")
        count, length = checks.whole("count", count, most=_MOST_SAMPLES), checks.whole("length", length, most=_LONGEST)
        seed = checks.whole("random_state", random_state, least=0)
        return list(self._writer(prompt).samples(count, length, float(temperature), seed))

    def complete(self, prefix: str, count: int = 10) -> list[Completion]:
        """The likeliest ways to finish the item, or the word, each with its probability given the prefix."""
        return self._writer(prefix).completions(checks.whole("count", count, most=_MOST_COMPLETIONS))

    def _writer(self, prompt: str) -> Writer:
        check_is_fitted(self)
        if not isinstance(prompt, str):
            raise TypeError(f"The text to start from must be a string, not {prompt!r}.")
        prompt = normalised(prompt)
        if self.lines_ and "\n" in prompt:
            raise ValueError("This model writes one line at a time, so the text to start from cannot have a newline.")
        self._spans([prompt])  # for its note
        return Writer(self.network_, self.alphabet_, self.lines_, prompt)

    def loss(self, text: Text) -> float:
        """Nats a character over the whole text, divided as in training. An item's end counts as a character."""
        check_is_fitted(self)
        if not (parts := divided(text, self.lines_)[0]):
            raise ValueError("The text is empty or blank, so there is nothing to score.")
        spans = self._spans(parts)
        return float(scoring.nats(self.network_, spans, cores_for(self.n_jobs), self.device).sum() / spans.total)

    def losses(self, texts: Text) -> NDArray[np.float64]:
        """Nats a character for each string by itself: the higher, the less like the training text."""
        check_is_fitted(self)
        spans = self._spans([trimmed(string, self.lines_) for string in as_strings(texts)])
        with np.errstate(invalid="ignore"):  # empty running text has no loss
            return scoring.nats(self.network_, spans, cores_for(self.n_jobs), self.device) / spans.lengths

    def score(self, text: Text, y: None = None) -> float:
        """The negative of `loss`, since scikit-learn looks for the highest score."""
        return -self.loss(text)

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        fitted = {
            "alphabet": list(map(ord, self.alphabet_.characters)),
            "lines": self.lines_,
            "training": self.training_.to_record(),
        }
        return fitted, {"model": self.network_}

    def _restore(self, fitted: Record, networks: Networks) -> None:
        self.alphabet_, self.lines_ = Alphabet("".join(map(chr, fitted["alphabet"]))), bool(fitted["lines"])
        self.network_, self.training_ = networks["model"], Training(**fitted["training"])
        if (self.network_.input_shape, self.network_.output_shape) != ((None, 1), (None, self.alphabet_.size)):
            raise ValueError("its network does not fit its alphabet")


def _require_one_step_at_a_time(network: Network) -> None:
    """Layers that look ahead would see the characters that they are to predict."""
    problem = ValueError(
        "layers must read the text in order and answer at every step: give each recurrent layer sequences=True, as in "
        "[rv.GRU(64, sequences=True)], and use no Bidirectional, convolution or pooling."
    )
    try:
        network.stream()
    except ValueError:
        raise problem from None
    if len(network.output_shape) != 2:
        raise problem
