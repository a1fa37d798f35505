"""Columns other than the targets, as numbers near 0."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.rebuilding import rebuilt
from ranvier.data.tables.roles import Role
from ranvier.data.tables.table import Table

_MOST_LEVELS = 16  # the commonest
_FARTHEST = 6.0  # in standard deviations


@dataclass(frozen=True)
class Channel:
    """One number for each step, made from one of the encoder's features."""

    feature: int
    level: int | None = None  # a flag for this category's id or, of a number, for a missing value
    centre: float = 0.0
    gain: float = 1.0
    reach: float = 1.0


@dataclass(frozen=True)
class Covariates:
    encoder: ColumnEncoder | None
    channels: tuple[Channel, ...]

    @classmethod
    def fit(cls, table: Table, roles: Mapping[str, Role], flags_missing: bool) -> Self:
        if not roles:
            return cls(None, ())
        encoder = ColumnEncoder.fit(
            replace(table, columns={name: table.columns[name] for name in roles}),
            {name: role.value for name, role in roles.items()},
        )
        channels: list[Channel] = []
        for number, (feature, values) in enumerate(zip(encoder.features, encoder.transform(table).T, strict=True)):
            channels += [Channel(number, level) for level in range(1, min(feature.levels, _MOST_LEVELS + 1))]
            if not feature.levels:
                present = values[~np.isnan(values)].astype(np.float64)
                channels += [_standardising(number, present)]
                channels += [Channel(number, 0)] * (flags_missing and len(present) < len(values))
        return cls(encoder, tuple(channels))

    def encode(self, table: Table) -> NDArray[np.float32]:
        """(rows, channels), with NaN for a missing number."""
        encoded = np.empty((len(table), len(self.channels)), np.float32)
        if self.encoder:
            features = self.encoder.transform(table)
            for values, channel in zip(encoded.T, self.channels, strict=True):
                feature = features[:, channel.feature]
                if channel.level is None:
                    standard = (feature.astype(np.float64) - channel.centre) * channel.gain
                    values[:] = standard.clip(-channel.reach, channel.reach)
                else:
                    values[:] = feature == channel.level if channel.level else np.isnan(feature)
        return encoded

    def unexpected_blanks(self, table: Table) -> NDArray[np.bool_]:
        """The rows that lack a number for which there is no flag."""
        flagged = {channel.feature for channel in self.channels if channel.level == 0}
        with warnings.catch_warnings(action="ignore", category=DataNote):
            encoded = self.encode(table)
        return np.asarray(np.isnan(encoded[:, [each.feature not in flagged for each in self.channels]]).any(axis=1))

    def to_record(self) -> dict[str, Any]:
        return {"encoder": self.encoder and self.encoder.to_record(), "channels": [*map(vars, self.channels)]}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        encoder = record["encoder"] and ColumnEncoder.from_record(record["encoder"])
        channels = rebuilt(tuple[Channel, ...], record["channels"])
        if not all(encoder and 0 <= channel.feature < len(encoder.features) for channel in channels):
            raise ValueError("its inputs do not match its columns")
        return cls(encoder, channels)


def _standardising(feature: int, values: NDArray[np.float64]) -> Channel:
    """A rare event, such as a holiday, lies many deviations out, and is left there."""
    if not len(values) or not values.std():
        return Channel(feature, gain=0.0)
    centre, gain = float(values.mean()), float(1 / values.std())
    return Channel(feature, None, centre, gain, max(float(abs(values - centre).max() * gain), _FARTHEST))
