"""Describes a forecaster."""

from ranvier.cli.output import Result
from ranvier.data.wording import counted, listed
from ranvier.estimators.forecaster import Forecaster


def describe_forecaster(model: Forecaster) -> Result:
    layout, timeline, fitted = model.layout_, model.timeline_, model.model_
    times = layout.clock.columns
    record = {
        "task": "forecasting",
        "target": layout.targets,
        "classes": None,
        "horizon": fitted.horizon,
        "lookback": fitted.lookback,
        "time": times,
        "steps": str(timeline),
        "learned_until": timeline.spell(model.end_),
        "series": layout.series,
        "series_count": len(fitted.coding.labels),
        "known": [*layout.known],
        "past_only": [*layout.past],
        "parameters": fitted.network.n_parameters,
    }
    lines = [
        f"Forecasts {listed(layout.targets)} {counted(fitted.horizon, 'step')} ahead",
        f"Lookback: {counted(fitted.lookback, 'step')}",
        f"Time: {listed(times)}, in {timeline}, up to {record['learned_until']}" if times else "Time: the rows' order",
    ]
    if layout.series:
        lines.append(f"Series: {len(fitted.coding.labels):,}, by {listed(layout.series)}")
    uses = {"Known in advance": layout.known, "Past values only": layout.past}
    return Result(record, lines + [f"{use}: {listed([*names])}" for use, names in uses.items() if names])
