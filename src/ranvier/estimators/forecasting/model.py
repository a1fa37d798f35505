"""One line and one network, fitted to the readings before some step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ranvier.data.rows import Indices
from ranvier.data.series.coding import Coding
from ranvier.data.series.readings import Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.parsing import Floats
from ranvier.estimators.forecasting.inputs import anchors
from ranvier.estimators.forecasting.lines import Regression, forecast, growth, thinned
from ranvier.network import Network

_SAMPLE = 500


class Model(NamedTuple):
    coding: Coding
    network: Network
    lookback: int
    horizon: int

    def windows(self, readings: Readings) -> Windows:
        return windows_of(readings, self.coding, self.lookback, self.horizon)

    def forecast(self, windows: Windows, places: Indices, threads: int, device: str) -> Floats:
        """Scaled."""
        pieces, slopes = [], self.network.weights["lookback_1.slopes"]
        for some in windows.pieces(places):
            x, excess = windows.x[some], windows.excess(some)
            x.reshape(len(x), self.lookback, -1)[:, :, windows.channels.targets] -= excess[:, None]
            beyond = np.tile(excess, self.horizon) + growth(slopes, excess)
            pieces.append(self.network.predict(x, threads=threads, device=device) + beyond)
        return np.concatenate(pieces)

    def start_from(self, line: Floats, regression: Regression) -> None:
        """Fix the line, and scale the layers' inputs and outputs to what it leaves them."""
        windows, inputs = regression.windows, regression.inputs
        sample = thinned(windows.origins, _SAMPLE)
        misses = abs(windows.truth(sample) - forecast(line, *inputs.read(windows, sample)))
        targets = len(windows.channels.targets)
        misses = misses.reshape(-1, targets)
        spread = np.nansum(misses, axis=0) / np.isfinite(misses).sum(axis=0).clip(1)
        weights = {name: getattr(inputs, name) for name in ("source", "anchor", "relative")}
        weights |= {"slopes": line[:-1], "level": line[-1], "mean": regression.mean, "gain": regression.gain}
        weights |= {"last": np.tile(inputs.source[:targets], self.horizon), "spread": np.tile(spread, self.horizon)}
        if "lookback_1.window_anchor" in self.network.weights:
            anchor, is_target = anchors(windows)
            gains = regression.gain[inputs.relative]
            gain = np.where(is_target, np.median(gains) if len(gains) else 1, 1)
            weights |= {"window_anchor": anchor, "window_relative": is_target, "mean": 0 * gain, "gain": gain}
        self._fix(weights)

    def trust(self, share: float) -> None:
        """Keep this share of what the layers add to the line."""
        self._fix({"spread": share * self.network.weights["lookback_1.spread"]})

    def _fix(self, weights: Mapping[str, ArrayLike]) -> None:
        self.network.set_weights({f"lookback_1.{name}": values for name, values in weights.items()})


def windows_of(readings: Readings, coding: Coding, lookback: int, horizon: int) -> Windows:
    """For training or scoring. A series that is new is scaled by its first window, which no forecast precedes."""
    first = readings.extents(readings.observed)[0]
    scales = coding.scales_for(readings.take(readings.steps < first[readings.series] + lookback))
    return Windows(readings, coding, scales, lookback, horizon, readings.extents())
