"""The parts of a page that are about a forecaster and its backtest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ranvier import plot
from ranvier.data.series.readings import Label, Readings
from ranvier.data.tables.table import Table
from ranvier.data.wording import counted, printable
from ranvier.estimators import Forecaster
from ranvier.estimators.forecasting.backtest import LINEAR, NETWORK, Backtest, Score
from ranvier.estimators.forecasting.examples import Example
from ranvier.estimators.forecasting.intervals import COVERAGE
from ranvier.estimators.forecasting.lines import LAST, SEASONAL
from ranvier.estimators.notebook import column_roles
from ranvier.report.causes import add_past_that_matters
from ranvier.report.charts import axes, charts
from ranvier.report.page import Grid, Page, Tile, Topic
from ranvier.report.run import add_refit
from ranvier.report.tables import add_roles

_ENTRANTS = {
    NETWORK: ("This model", ""),
    LAST: ("Last value", "repeats the latest value"),
    SEASONAL: ("Seasonal", "repeats the latest {season:,} steps"),
    LINEAR: ("Linear", "a simple weighted sum of past values"),
}
_MOST_TARGETS, _MOST_SERIES, _FEWEST_PAST_STEPS = 3, 10, 30
_TOO_FEW_HELD = 0.8


def add_backtest(page: Page, model: Forecaster, table: Table, backtest: Backtest, verdicts: Mapping[str, str]) -> None:
    """`verdicts` are the command's, by target."""
    for target, verdict in verdicts.items():
        page.find(f"{target}: " * (len(verdicts) > 1) + verdict, tone="good" if backtest.is_better[target] else "doubt")
    readings, horizon = Readings.of(table, model.layout_, model.timeline_), model.model_.horizon
    first, *_ = scores = [*backtest.scores.values()]
    forecasts = f"{counted(backtest.forecasts, 'forecast')} of {counted(horizon, 'step')} from {backtest.start} on"
    page.headline = f"The average size of a miss (MAE) in {first.target}, over {forecasts}. Lower is better."
    for name, mae in first.mae.items():
        title, remark = _ENTRANTS[name]
        page.tiles.append(Tile(title, _figure(mae), remark.format(season=model.timeline_.season)))
    key = "The figures are average misses, and then the share of true values that fell within the model's bounds."
    page.add(Topic.SCORE, key, _errors("Target", [(each.target, each) for each in scores]))
    for score in scores[:_MOST_TARGETS]:
        _add_target(page, model, readings, backtest, score)
    if len(scores) > _MOST_TARGETS:
        page.add(Topic.SCORE, f"The details are for the first {_MOST_TARGETS} of {len(scores):,} targets.")
    add_past_that_matters(page, model, readings)
    roles = column_roles(model)
    named = {name for name, _, _ in roles}
    add_roles(page, [*roles, *((name, "ignore", "not used") for name in table.columns if name not in named)])
    page.facts += [("Learned up to", f"{model.timeline_.spell(model.end_)}, in {model.timeline_}")]
    page.facts += [("Looks back", counted(model.lookback_, "step"))]
    if backtest is getattr(model, "backtest_", None):
        page.find("Every scored forecast was made by a model that had learned only from earlier steps.")
        add_refit(page)
        if page.sections[Topic.CAUSES]:
            page.add(Topic.CAUSES, "The charts are of the final model, on steps that it learned from.")


def _add_target(page: Page, model: Forecaster, readings: Readings, backtest: Backtest, score: Score) -> None:
    if score.coverage < _TOO_FEW_HELD:
        page.doubt(f"The {COVERAGE:.0%} bounds of {score.target} held only {score.coverage:.1%} of the true values.")
    parts = [each for each in backtest.by_series if each.target == score.target and each.series]
    if len(parts) > 1:
        page.add(Topic.SCORE, "The verdict measures each series by its own usual change, so that each counts the same.")
        hardest = sorted(parts, key=lambda each: -each.scaled_mae[NETWORK])[:_MOST_SERIES]
        title = f"{score.target}: the {len(hardest)} hardest of {len(parts):,} series"
        page.add(Topic.SCORE, _errors(title, [(", ".join(each.series or ()), each) for each in hardest]))
    worst, latest = backtest.examples[score.target]
    recent = f"The last forecasts, of {counted(model.model_.horizon, 'step')} each, end to end beside what happened."
    page.add(Topic.SCORE, *charts((_drawn(model, readings, score.target, latest, has_past=False), recent)))
    if worst:
        rows = [_mistake(model, readings, score.target, each) for each in worst]
        header = ["Series"] * bool(model.layout_.series) + ["From", "Mean truth", "Mean forecast", "Average miss"]
        text = f"These forecasts of {score.target} missed by most. Check the true values too: some may be errors."
        page.add(Topic.MISTAKES, text, Grid(header, rows, range(len(header) - 3, len(header))))
        figures = ((_drawn(model, readings, score.target, [each], has_past=True), each) for each in worst[:2])
        spell = model.timeline_.spell
        page.add(Topic.MISTAKES, *charts(*((figure, f"From {spell(each.step)}.") for figure, each in figures)))


def _errors(title: str, named: Sequence[tuple[str, Score]]) -> Grid:
    header = [title, *(_ENTRANTS[name][0] for name in named[0][1].mae), f"In {COVERAGE:.0%} bounds"]
    rows = [[name, *(_figure(mae) for mae in each.mae.values()), f"{each.coverage:.1%}"] for name, each in named]
    return Grid(header, rows, range(1, len(header)))


def _mistake(model: Forecaster, readings: Readings, target: str, example: Example) -> list[str]:
    truth = _observed(model, readings, target, example.series, example.step + np.arange(len(example.values)))
    truth, values = truth[np.isfinite(truth)], np.array(example.values)[np.isfinite(truth)]
    figures = [_figure(each.mean()) for each in (truth, values, abs(truth - values))]
    return [", ".join(example.series)] * bool(model.layout_.series) + [model.timeline_.spell(example.step), *figures]


def _drawn(model: Forecaster, readings: Readings, target: str, examples: Sequence[Example], has_past: bool) -> Figure:
    """Of one series, in order of time. Steps that none of them covers are left empty."""
    series, horizon = examples[0].series, model.model_.horizon
    steps = np.arange(examples[0].step, examples[-1].step + horizon)
    said = np.full((3, len(steps)), np.nan)
    for each in examples:
        said[:, each.step - steps[0] + np.arange(horizon)] = each.values, each.low, each.high

    shown = np.arange(steps[0] - max(2 * horizon, _FEWEST_PAST_STEPS) * has_past, steps[-1] + 1)
    times = model.timeline_.values(model.timeline_.times(shown))
    return plot.forecast_band(
        times[-len(steps) :],
        *said,
        truth=(times, _observed(model, readings, target, series, shown)),
        name=printable(target),
        time=printable(model.layout_.clock.name),
        title=printable(", ".join(series)),
        ax=axes(3.2),
    )


def _observed(model: Forecaster, readings: Readings, target: str, series: Label, steps: NDArray[Any]) -> NDArray[Any]:
    """At consecutive steps, with NaN where there is no value."""
    is_own = readings.series == readings.labels.index(series)
    rows = np.flatnonzero(is_own & (readings.steps >= steps[0]) & (readings.steps <= steps[-1]))
    values = np.full(len(steps), np.nan)
    values[readings.steps[rows] - steps[0]] = readings.targets[rows, model.layout_.targets.index(target)]
    return values


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"
