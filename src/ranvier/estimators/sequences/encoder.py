"""Turns sequences of numbers, or sounds, into the steps that a network reads."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.notes import DataNote
from ranvier.data.rows import Indices
from ranvier.data.sounds.files import LOWEST_RATE, read_sound, survey
from ranvier.data.sounds.mel import band_edges, log_mel
from ranvier.data.wording import counted
from ranvier.estimators.base import Record, finite_from
from ranvier.estimators.sequences.sources import are_paths, as_steps, columns_of
from ranvier.machine import require_memory
from ranvier.ragged import Sequences

_USUAL_STEPS, _USUAL_SHARE = 256, 0.9  # the stride brings this share of the sequences down to so many steps
MOST_STEPS = 1024  # of a piece
MOST_DEVIATIONS, _MOST_RANGES = 20, 5
_HIGHEST_RATE = 16_000
HEARD_SHARE = 0.45  # of the sample rate. Converters' filters weaken what lies between this and a half
_STATISTICS = 3  # of each block: see `_summarised`


class Encoded(NamedTuple):
    pieces: Sequences
    owners: Indices  # the sequence that each piece is from


@dataclass(frozen=True)
class Encoder:
    rate: int | None  # of the sounds that it is for; None for numbers
    columns: list[str]  # of data frames
    mean: list[float]
    deviation: list[float]  # 0 for a feature that never varied, which is silenced
    flagged: list[int]  # the features that had missing values
    stride: int  # the steps that are summarised as one

    @classmethod
    def fit(cls, sources: Sequence[Any], rows: Indices, stride: int | None) -> tuple[Encoder, Encoded]:
        """To these rows alone, which it gives encoded."""
        rate, columns = None, next(filter(None, (columns_of(sources[row]) for row in rows)), [])
        if are_paths(sources):
            paths = [sources[row] for row in rows]
            rate = _common_rate(paths)
            sequences = _heard(paths, rate)
        else:
            sequences = _of_one_width([as_steps(sources[row], row, columns) for row in rows.tolist()], rows, None)
        usual = np.quantile([len(steps) for steps in sequences], _USUAL_SHARE)
        stride = max(math.ceil(usual / _USUAL_STEPS), 1) if stride is None else checks.whole("stride", stride)
        encoder = cls(rate, columns, *_statistics(sequences), stride)
        return encoder, encoder.encoded(sequences)

    @classmethod
    def from_record(cls, record: Record) -> Encoder:
        encoder = cls(**record)
        if finite_from([encoder.mean, encoder.deviation]).ndim != 2 or len(encoder.columns) not in (
            0,
            encoder.features,
        ):
            raise ValueError("its features do not match its scaling")
        for feature in encoder.flagged:
            checks.whole("a flagged feature", feature, 0, encoder.features - 1)
        checks.whole("its stride", encoder.stride)
        if encoder.rate is not None:
            checks.whole("its sample rate", encoder.rate, LOWEST_RATE, _HIGHEST_RATE)
        return encoder

    @property
    def features(self) -> int:
        return len(self.mean)

    @property
    def width(self) -> int:
        """Of an encoded step."""
        return self.features * (_STATISTICS if self.stride > 1 else 1) + len(self.flagged)

    @property
    def pitches(self) -> NDArray[np.float64]:
        """For sounds: the middle of each band, in hertz."""
        return band_edges(HEARD_SHARE * (self.rate or _HIGHEST_RATE))[1:-1]

    def encode(self, sources: Sequence[Any], rows: Indices) -> Encoded:
        return self.encoded(self.read(sources, rows))

    def read(self, sources: Sequence[Any], rows: Indices) -> list[NDArray[Any]]:
        """Each one's (time, features), unscaled."""
        if are_paths(sources) != (self.rate is not None):
            wanted = "arrays of numbers, not paths" if self.rate is None else "the paths of WAV files, not numbers"
            raise TypeError(f"This model takes {wanted}.")
        if self.rate is None:
            sequences = [as_steps(sources[row], row, self.columns) for row in rows.tolist()]
            return _of_one_width(sequences, rows, self.features)
        paths = [sources[row] for row in rows]
        if duller := [os.fspath(path) for path, rate in zip(paths, _rates(paths), strict=True) if rate < self.rate]:
            message = (
                f"The model learned from {self.rate:,} samples a second, so it misses the high tones of "
                f"{counted(len(duller), 'sound')} with fewer, such as {duller[0]!r}. Train with some like them."
            )
            warnings.warn(message, DataNote, stacklevel=4)
        return _heard(paths, self.rate)

    def encoded(self, sequences: Sequence[NDArray[Any]]) -> Encoded:
        """One that is still very long is cut into even pieces, since a batch takes the memory of its longest."""
        lengths = np.array([math.ceil(len(steps) / self.stride) for steps in sequences])
        require_memory(
            4 * self.width * int(lengths.sum()), "Encoding these sequences", "Use fewer, or a larger stride."
        )
        values = np.empty((lengths.sum(), self.width), np.float32)
        mean, deviation = np.array(self.mean), np.array(self.deviation)
        scale = np.divide(1, deviation, out=np.zeros(self.features), where=deviation > 0)
        for steps, end, length in zip(sequences, np.cumsum(lengths), lengths, strict=True):
            if length:
                scaled = ((steps - mean) * scale).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
                flags = _fill(scaled)[:, self.flagged]
                values[end - length : end] = np.hstack(_summarised(scaled, flags, self.stride))
        counts = np.maximum(-(-lengths // MOST_STEPS), 1)
        owners = np.repeat(np.arange(len(lengths)), counts)
        places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        return Encoded(Sequences(values, (lengths[owners] + places) // counts[owners]), owners)


def _rates(paths: Sequence[Any]) -> list[int]:
    found = survey(paths)
    if found.error.unreadable:
        raise found.error
    return found.rates


def _common_rate(paths: Sequence[Any]) -> int:
    """The lowest, or else a class could be told by how its files were saved."""
    rates = np.minimum(_rates(paths), _HIGHEST_RATE)
    if (lowest := int(rates.min())) < np.median(rates):
        message = (
            f"Every sound is heard as at {lowest:,} samples a second, and so loses its high tones, because of "
            f"{counted(int(np.sum(rates == lowest)), 'sound')} at that rate, "
            f"such as {os.fspath(paths[int(rates.argmin())])!r}."
        )
        warnings.warn(message, DataNote, stacklevel=4)
    return lowest


def _heard(paths: Sequence[Any], rate: int) -> list[NDArray[Any]]:
    return [log_mel(read_sound(path), HEARD_SHARE * rate) for path in paths]


def _of_one_width(sequences: list[NDArray[Any]], rows: Indices, width: int | None) -> list[NDArray[Any]]:
    """An empty one has any width."""
    width = width or next((steps.shape[1] for steps in sequences if len(steps)), None)
    if width is None:
        raise ValueError("Every sequence is empty, so there is nothing to learn from.")
    for row, steps in zip(rows, sequences, strict=True):
        if len(steps) and steps.shape[1] != width:
            raise ValueError(
                f"Sequence {row} has {counted(steps.shape[1], 'feature')} at each step, where {width:,} are expected. "
                "Each sequence has the shape (time, features), and a single one goes in a list."
            )
    return sequences


def _statistics(sequences: Sequence[NDArray[Any]]) -> tuple[list[float], list[float], list[int]]:
    """Each feature's mean and deviation, and the features that have gaps."""
    some = [steps for steps in sequences if len(steps)]
    lows, highs = (np.array([end.reduce(steps) for steps in some], np.float64) for end in (np.fmin, np.fmax))
    bounds = np.transpose([_plausible(*each) for each in zip(lows.T, highs.T, strict=True)])
    # Measured from the least value, so that a constant feature's deviation is exactly 0.
    least = np.nan_to_num(np.fmin.reduce(lows)).clip(*bounds)
    counts = np.sum([np.sum(~np.isnan(steps), axis=0) for steps in some], axis=0)
    mean = least + sum(np.nansum(steps.clip(*bounds) - least, axis=0) for steps in some) / np.maximum(counts, 1)
    variance = sum(np.nansum((steps.clip(*bounds) - mean) ** 2, axis=0) for steps in some) / np.maximum(counts, 1)
    return mean.tolist(), np.sqrt(variance).tolist(), np.flatnonzero(counts < sum(map(len, some))).tolist()


def _plausible(lows: NDArray[np.float64], highs: NDArray[np.float64]) -> tuple[float, float]:
    """From each sequence's extremes in one feature. Beyond these a glitch, such as -9999, would flatten the rest."""
    if (known := ~np.isnan(lows)).any():
        low = np.quantile(lows[known], 1 - _USUAL_SHARE, method="higher")
        high = np.quantile(highs[known], _USUAL_SHARE, method="lower")
        if high > low:
            return low - _MOST_RANGES * (high - low), high + _MOST_RANGES * (high - low)
    return -math.inf, math.inf


def _fill(steps: NDArray[np.float64]) -> NDArray[np.bool_]:
    """In place: along a line between the neighbours, or with 0 if there are none. Gives where the gaps were."""
    gaps = np.isnan(steps)
    for feature in np.flatnonzero(gaps.any(axis=0)):
        column, lost, known = steps[:, feature], np.flatnonzero(gaps[:, feature]), np.flatnonzero(~gaps[:, feature])
        column[lost] = np.interp(lost, known, column[known]) if len(known) else 0
    return gaps


def _summarised(steps: NDArray[np.float64], flags: NDArray[np.bool_], stride: int) -> list[NDArray[Any]]:
    """Each block's level, spread and rate of change. Between them, the last two tell the pitch of a fast vibration."""
    if stride == 1:
        return [steps, flags]
    starts = np.arange(0, len(steps), stride)
    sizes = np.diff(starts, append=len(steps))[:, None]

    def mean(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(np.add.reduceat(values, starts, dtype=np.float64) / sizes)

    level, changes = mean(steps), np.diff(steps, axis=0, prepend=steps[:1])
    return [level, np.sqrt(np.maximum(mean(steps**2) - level**2, 0)), np.sqrt(mean(changes**2)), mean(flags)]
