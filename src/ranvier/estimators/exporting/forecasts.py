"""From each series' raw history to its forecast and intervals. The steps are those of `Windows` and `Model`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.onnx import Export, Tensor
from ranvier.backends.onnx.export import STEPS
from ranvier.backends.onnx.tensors import TEXT, concat, constant, mapped, op, stack, where, zeros
from ranvier.data.series.coding import FLAT_CHANGE, Coding, key_of
from ranvier.data.series.covariates import Covariates
from ranvier.data.series.frames import table_of, with_time_index
from ranvier.data.series.readings import LARGEST, Readings
from ranvier.data.series.timeline import SECOND
from ranvier.data.series.windows import FARTHEST
from ranvier.estimators import Forecaster
from ranvier.estimators.exporting import columns
from ranvier.estimators.exporting.gaps import changes, first_known, neighbours
from ranvier.estimators.exporting.names import Names
from ranvier.estimators.exporting.tables import AMOUNTS, add_amounts
from ranvier.estimators.forecasting import intervals
from ranvier.estimators.forecasting.lines import growth
from ranvier.estimators.forecasting.outlook import outlook
from ranvier.network.exporting import Inputs, predicted

_WITH_HORIZON = "steps_and_horizon"
_TIME, _PRESENT = "time", "present"


def _names(model: Forecaster) -> Names:
    layout = model.layout_
    return Names({*layout.targets, *layout.series, *layout.past, *layout.known}, AMOUNTS)


def write_forecaster(export: Export, model: Forecaster, *, coverage: float = intervals.COVERAGE) -> None:
    intervals.check_coverage(coverage)
    (coding, network, lookback, horizon), layout, names = model.model_, model.layout_, _names(model)
    count = len(layout.targets)
    export.leave(
        f"Give a row for each series, with a place for each step: the data come in {model.timeline_}. End at the last "
        f"step before the forecast, and give at least {lookback:,}. Earlier ones serve only to fill gaps, and to scale "
        "a series that training did not have. Pad a short series at its start, as steps with no reading. "
        "Every row gets a forecast, whereas predict leaves out a series with no recent value."
    )
    export.leave(columns.NUMERALS)
    export.details |= {"targets": [*layout.targets], "lookback": lookback, "horizon": horizon}
    raw = stack([names.input(export, name, columns.NUMBER, shape=(STEPS,)) for name in layout.targets], 2)
    raw = columns.without_codes(where(abs(raw) < LARGEST, raw, np.nan), layout.missing)
    before, after, _ = neighbours(raw)
    filled, gaps = first_known(before, after), raw.is_nan().astype(np.float64)
    centre, change = _scales(export, model, raw, filled)

    recent = first_known(((filled - centre) / change).clip(-FARTHEST, FARTHEST), 0).slice(1, -lookback)
    recent, gaps = recent.astype(np.float32).astype(np.float64), gaps.slice(1, -lookback)
    mean = recent.sum(1, keep=True) / lookback
    excess = mean - mean.clip(*np.transpose(coding.levels))
    others = [each.slice(1, -lookback) for each in (*_covariates(export, model), *_calendar(export, model))]
    window = concat([each.astype(np.float32) for each in (recent - excess, gaps, *others)], 2)
    outputs = predicted(network, window.reshape(raw.size(0), *network.input_shape))
    carried = 1 + growth(network.weights["lookback_1.slopes"], np.eye(count)).sum(axis=0).reshape(horizon, count)
    scaled = outputs.astype(np.float64).reshape(raw.size(0), horizon, count) + excess * carried

    unrest = abs(changes(recent)).sum(1, keep=True) / (lookback - 1 - gaps.sum(1, keep=True)).at_least(1)
    widths = intervals.STEADY_SHARE + (1 - intervals.STEADY_SHARE) * unrest
    bounds = [scaled + widths * each.reshape(horizon, count) for each in intervals.offsets(model.quantiles_, coverage)]
    has_turned = (raw.slice(1, -lookback) < 0).astype(np.float64).sum(1, keep=True) > 0
    floor = where(has_turned | coding.is_signed, constant(-math.inf), 0)
    add_amounts(
        export, [(each * change + centre).at_least(floor) for each in (scaled, *bounds)], (horizon, count), coverage
    )


def _scales(export: Export, model: Forecaster, raw: Tensor, filled: Tensor) -> list[Tensor]:
    """Each row's centre and usual change, as (rows, 1, targets): from training, or else from its own history."""
    coding, counts = model.model_.coding, (~raw.is_nan()).astype(np.float64).sum(1, keep=True)
    mean = first_known(raw, 0).sum(1, keep=True) / counts
    change = abs(changes(filled)).sum(1, keep=True) / (counts - 1).at_least(1)
    change = where(change > 0, change, where(mean.equals(0), 1, FLAT_CHANGE * abs(mean)))
    series = _series(export, coding, model.layout_.series, _names(model), raw.size(0))
    is_new, learned = (series < 0).unsqueeze(1, 2), constant(coding.scales).take(series)
    return [where(is_new, own, learned.slice(1, at, at + 1)) for at, own in enumerate((mean, change))]


def _series(export: Export, coding: Coding, keys: tuple[str, ...], names: Names, rows: Tensor) -> Tensor:
    """Each row's place among the series of training, or -1. It is narrowed down a column at a time."""
    found, so_far = zeros(np.int64, rows), [0] * len(coding.labels)
    for name, cells in zip(keys, zip(*coding.labels, strict=True), strict=True):
        export.leave(columns.SPELLING)
        export.details.setdefault("levels", {})[names.of(name)] = levels = [*dict.fromkeys(cells)]
        numbers = {key_of((cell,)): number for number, cell in enumerate(levels, 1)}
        ids = {text: numbers.get(key_of((text,)), 0) for cell in levels for text in columns.spellings(cell)}
        given = mapped(names.input(export, name, "which series the row is; a new one works too", TEXT), ids)
        pairs = [before * (len(levels) + 1) + ids[cell] for before, cell in zip(so_far, cells, strict=True)]
        places = {pair: place for place, pair in enumerate(pairs)}
        found, so_far = mapped(found * (len(levels) + 1) + given, places, -1), [places[pair] for pair in pairs]
    return found


def _covariates(export: Export, model: Forecaster) -> Iterator[Tensor]:
    """The past columns, the known ones, and those a horizon later."""
    coding, horizon, names = model.model_.coding, model.model_.horizon, _names(model)
    past = coding.past.encoder and columns.features(export, coding.past.encoder, names, (STEPS,))
    known = coding.known.encoder and columns.features(export, coding.known.encoder, names, (_WITH_HORIZON,))
    if not (past or known):
        return
    meaning = "whether the series has a row at each step; if not, its other columns may hold anything there"
    present = export.input(names.spare(_PRESENT), bool, (_WITH_HORIZON if known else STEPS,), meaning).unsqueeze(2)
    if past and coding.past.channels:
        values = where(present.slice(1, 0, past.size(1)), _channels(coding.past, past), np.nan)
        yield first_known(neighbours(values).latest, 0)
    if known:
        export.leave(f"Inputs of {_WITH_HORIZON} go on for the {horizon:,} that are to be forecast.")
    if known and coding.known.channels:
        values = first_known(where(present, _channels(coding.known, known), 0), 0)
        yield from (values.slice(1, 0, -horizon), values)


def _channels(covariates: Covariates, features: Tensor) -> Tensor:
    channels = covariates.channels
    values = features.astype(np.float64).take([each.feature for each in channels], axis=2)
    centre, gain, reach = np.array([(each.centre, each.gain, each.reach) for each in channels]).T
    levels = np.array([math.nan if each.level is None else each.level for each in channels])
    flags = (values.is_nan() & (levels == 0)) | (values.equals(levels) & (levels > 0))
    return where(constant(np.isnan(levels)), ((values - centre) * gain).clip(-reach, reach), flags.astype(np.float64))


def _calendar(export: Export, model: Forecaster) -> Iterator[Tensor]:
    periods, are_learned = model.model_.coding.waves(model.timeline_)
    if len(periods):
        start = model.timeline_.spell(model.end_)
        zones = (
            "Use what the local clock showed, as if it were UTC: drop the zone without converting."
            if model.layout_.clock.name in model.local_
            else columns.ZONES
        )
        export.leave(
            f"Give each step's time in seconds since 1970-01-01 00:00. {zones} Use the regular steps of training, of "
            f"which one was {start}, even where a reading came early or late."
        )
        seconds = export.input(_names(model).spare(_TIME), np.float64, (STEPS,), "of each step, in seconds since 1970")
        angles = (op("Round", seconds * SECOND).unsqueeze(2) / periods % 1 * math.tau).astype(np.float32)
        yield concat([op("Sin", angles), op("Cos", angles)], 2) * are_learned


def history_inputs(model: Forecaster, history: Any, future: Any = None) -> Inputs:
    """A row for each series that `predict` forecasts, in the same order."""
    (coding, _, lookback, horizon), layout, names = model.model_, model.layout_, _names(model)
    past = model._read(with_time_index(history))
    ahead = outlook(
        model.model_, layout, past, None if future is None else table_of(with_time_index(future), model.local_)
    )
    kept, origin = ahead.windows.series[ahead.places], int(ahead.windows.steps[ahead.places[0]])
    past = past.take(np.isin(past.series, kept))
    steps = np.arange(min(past.steps.min(), origin - lookback + 1), origin + 1)
    feed: Inputs = {}
    for at, name in enumerate(layout.series):
        as_trained = {key_of(label)[at]: label[at] for label in coding.labels}
        labels = (past.labels[series] for series in kept)
        feed[names.of(name)] = np.array([as_trained.get(key_of(label)[at], label[at]) for label in labels], TEXT)

    def lay_out(readings: Readings, values: Inputs, width: int) -> None:
        chosen = readings.steps < steps[0] + width
        places = kept.searchsorted(readings.series[chosen]), readings.steps[chosen] - steps[0]
        for name, each in values.items():
            blank = {"O": "", "b": False, "f": np.nan}[each.dtype.kind]
            feed.setdefault(name, np.full((len(kept), width), blank, each.dtype))[places] = each[chosen]

    def present(readings: Readings) -> dict[str, NDArray[np.bool_]]:
        return {names.spare(_PRESENT): np.ones(len(readings.steps), bool)}

    lay_out(past, dict(zip(map(names.of, layout.targets), past.targets.T, strict=True)), len(steps))
    if encoder := coding.known.encoder:
        for readings in filter(None, (past, ahead.future)):
            lay_out(
                readings,
                columns.column_inputs(encoder, readings.table, names) | present(readings),
                len(steps) + horizon,
            )
    if encoder := coding.past.encoder:
        lay_out(past, columns.column_inputs(encoder, past.table, names) | present(past), len(steps))
    if len(coding.waves(model.timeline_)[0]):
        feed[names.spare(_TIME)] = np.tile(model.timeline_.times(steps) / SECOND, (len(kept), 1))
    return feed
