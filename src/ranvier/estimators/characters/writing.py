"""Continues a prompt a character at a time: by chance, or by searching for the likeliest endings."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.text.characters import NEWLINE, Alphabet
from ranvier.network import Network, Stream

_ROWS, _STEPS_AHEAD = 16, 16
_PROMPT_READ = 1000  # its last characters
_NARROWEST_BEAM, _LONGEST_ENDING = 64, 200
_WITHIN_WORDS = "'\u2019-_"


class Completion(NamedTuple):
    text: str
    probability: float


@dataclass(frozen=True)
class Writer:
    network: Network
    alphabet: Alphabet
    lines: bool
    prompt: str

    def _after_prompt(self, rows: int) -> tuple[Stream, NDArray[np.float32]]:
        """And each row's chances for the next character."""
        stream = self.network.stream(rows)
        for character in self.alphabet.encode(f"\n{self.prompt}"[-_PROMPT_READ:]):
            chances = stream.push(np.full((rows, 1), character))
        return stream, chances

    def samples(self, count: int, length: int, temperature: float, seed: int) -> Iterator[str]:
        """Each has a generator of its own, so that it does not depend on how many are asked for."""
        rows = 1 if count == 1 else _ROWS
        stream, first = self._after_prompt(rows)
        if not self.prompt:
            first[:, NEWLINE] = 0
        start = stream.state.copy()
        for number in range(0, count, rows):
            stream.state[:] = start
            generators = [np.random.default_rng([seed, number + row]) for row in range(rows)]
            for ids in self._draw(stream, first, generators, length, temperature)[: count - number].tolist():
                text = self.alphabet.decode(ids)
                yield self.prompt + (text.partition("\n")[0] if self.lines else text)

    def _draw(
        self,
        stream: Stream,
        chances: NDArray[np.float32],
        generators: list[np.random.Generator],
        length: int,
        temperature: float,
    ) -> NDArray[np.intp]:
        """Ids of shape (rows, steps).

        With exponential noise e, the largest p / e ** temperature falls on each character in proportion to
        p ** (1 / temperature). So the noise is drawn ahead, and a step needs no logarithm and no sum.
        """
        drawn, ended = [], np.zeros(len(generators), bool)
        for done in range(0, length, _STEPS_AHEAD):
            shape = min(_STEPS_AHEAD, length - done), self.alphabet.size
            factors = np.stack([each.standard_exponential(shape) for each in generators], axis=1) ** -temperature
            factors[..., self.alphabet.unknown] = 0
            ids = np.empty((len(factors), len(generators), 1), np.intp)
            for factor, chosen in zip(factors, ids, strict=True):
                factor *= chances
                chances = stream.push(factor.argmax(1, chosen, keepdims=True))
            drawn.append(ids[..., 0])
            if self.lines:
                ended |= (drawn[-1] == NEWLINE).any(axis=0)
                if ended.all():
                    break
        return np.concatenate(drawn).T

    def completions(self, count: int) -> list[Completion]:
        """A beam search, to the end of the item or of the word."""
        width = max(_NARROWEST_BEAM, 1 << (2 * count).bit_length())
        stream, chances = self._after_prompt(width)
        characters = self.alphabet.characters
        is_end = np.array([self._ends(character) for character in characters])
        letters = np.flatnonzero(~is_end)
        endings, beam, found = [""], np.ones(1), list[Completion]()
        for step in range(_LONGEST_ENDING + 1):
            onward = beam[:, None] * chances[: len(beam), : len(characters)]
            if step or (self.prompt and not self._ends(self.prompt[-1])):
                found += map(Completion, endings, onward[:, is_end].sum(axis=1).tolist())
                found = sorted(found, key=lambda each: -each.probability)[:count]
            onward = onward[:, letters]
            best = np.argsort(-onward, axis=None, kind="stable")[:width]
            beam = onward.ravel()[best]
            if not beam.any() or (len(found) == count and beam[0] <= found[-1].probability):
                break
            rows, ids = best // len(letters), letters[best % len(letters)]
            endings = [endings[row] + characters[each] for row, each in zip(rows, ids, strict=True)]
            stream.state[: len(rows)] = stream.state[rows]
            chances = stream.push(np.resize(ids, (width, 1)))
        return [Completion(self.prompt + ending, probability) for ending, probability in found]

    def _ends(self, character: str) -> bool:
        if self.lines:
            return character == "\n"
        return character.isspace() or (unicodedata.category(character)[0] == "P" and character not in _WITHIN_WORDS)
