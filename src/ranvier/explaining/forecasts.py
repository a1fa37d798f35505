"""Explains a forecast, by past step and column."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier import checks
from ranvier.data.rows import Indices
from ranvier.data.series.covariates import Covariates
from ranvier.data.series.frames import table_of, with_time_index
from ranvier.data.series.readings import Readings
from ranvier.data.series.windows import Windows
from ranvier.data.tables.values import spelled
from ranvier.estimators import Forecaster
from ranvier.estimators.forecasting.lines import thinned
from ranvier.estimators.forecasting.outlook import outlook
from ranvier.explaining import aims
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import attribute, summed_by
from ranvier.explaining.path import Floats, Readout
from ranvier.explaining.results import Explanation

# With the same mean as the true window, the baseline lies just as far beyond the levels of training. What the model
# adds for that is then the same all along the path.
_FLAT = "a past that is flat at its own mean, with every other column as usual and no season"


def explain_forecast(
    model: Forecaster, history: Any, request: Request, future: Any = None, ahead: int = 1, earlier: int = 0
) -> Explanation:
    request.refuse_baseline(_FLAT)
    inner, layout = model.model_, model.layout_
    ahead, earlier = checks.whole("ahead", ahead, most=inner.horizon), checks.whole("earlier", earlier, least=0)
    readings = Readings.of(table_of(with_time_index(history), model.local_), layout, model.timeline_)
    known = None if future is None else table_of(with_time_index(future), model.local_)
    windows, places, *_ = outlook(inner, layout, readings, known)
    if earlier:
        places = np.concatenate([places, thinned(windows.origins, earlier)])
    return explain_places(model, readings, windows, places, request, ahead)


def explain_places(
    model: Forecaster, readings: Readings, windows: Windows, places: Indices, request: Request, ahead: int
) -> Explanation:
    inner, layout = model.model_, model.layout_
    rows, own = np.arange(len(places)), windows.channels.targets
    targets = aims.chosen(request.target, layout.targets, 0, len(places))
    numbers = (ahead - 1) * len(own) + targets

    x: NDArray[np.float32] = windows.x[places].reshape(len(places), inner.lookback, -1)
    centres, changes = windows.scales[windows.series[places]].swapaxes(0, 1)
    past = x[:, :, own] * changes[:, None] + centres[:, None]
    past[x[:, :, windows.channels.gaps] > 0] = np.nan
    x[:, :, own] -= windows.excess(places)[:, None]
    flat = np.zeros_like(x)
    flat[:, :, own] = x[:, :, own].mean(axis=1, keepdims=True)
    x, flat = x.reshape(len(places), -1), flat.reshape(len(places), -1)

    scaled = inner.forecast(windows, places, request.effort.threads, "cpu")
    scale = changes[rows, targets]
    shift = centres[rows, targets] + scale * (scaled - inner.network.predict(x))[rows, numbers]
    floors = windows.restored(places, np.full_like(scaled, -np.inf))[rows, ahead - 1, targets]
    readout = Readout(aims.one_hot(numbers, scaled.shape[1]), (floors - shift) / scale)
    found = attribute(inner.network, x, flat, readout, request.effort).in_units(scale, shift)

    names, values = _by_column(model, windows, np.asarray(found.values))
    inputs = np.full(values.shape, np.nan)
    inputs[:, : inner.lookback, own] = past
    times = [_times(model, int(step)) for step in windows.steps[places]]
    series = [readings.labels[number] for number in windows.series[places]]
    labels = [", ".join([*label, each[inner.lookback + ahead - 1]]) for label, each in zip(series, times, strict=True)]
    result = found.explanation("forecast", values, inputs, np.array(layout.targets)[targets], "forecast", _FLAT, names)
    return replace(result, labels=labels, times=times)


def _by_column(model: Forecaster, windows: Windows, values: Floats) -> tuple[tuple[str, ...], Floats]:
    """(forecasts, lookback + horizon, columns). What is known in advance goes to the step that it is known of."""
    layout, coding, channels = model.layout_, model.model_.coding, windows.channels
    names = (*layout.targets, *layout.past, *layout.known)
    names += (f"{layout.unused(layout.clock.name)} (season)",) * bool(len(channels.calendar))

    def owners(covariates: Covariates) -> Indices:
        features = covariates.encoder.features if covariates.encoder else ()
        return np.array([names.index(features[each.feature].column) for each in covariates.channels], np.intp)

    columns = np.full(windows.width, len(names) - 1)
    columns[channels.targets] = columns[channels.gaps] = channels.targets
    columns[channels.past] = owners(coding.past)
    columns[channels.known] = columns[channels.ahead] = owners(coding.known)
    values = np.pad(values.reshape(len(values), windows.lookback, -1), [(0, 0), (0, windows.horizon), (0, 0)])
    values[:, :, channels.ahead] = np.roll(values[:, :, channels.ahead], windows.horizon, axis=1)
    return names, summed_by(values, columns, len(names))


def _times(model: Forecaster, origin: int) -> list[str]:
    """Of the lookback and then the horizon."""
    offsets, timeline = np.arange(1 - model.lookback_, model.model_.horizon + 1), model.timeline_
    if not model.layout_.clock.hands:
        return [f"step {step:+}" for step in (origin + offsets).tolist()]
    return list(map(spelled, timeline.values(timeline.times(origin + offsets)).tolist()))
