"""Scores a saved forecaster on the steps that came after its training."""

from pathlib import Path

from ranvier.cli.output import Result
from ranvier.cli.series.report import report
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.estimators.forecaster import Forecaster


def evaluate_series(model: Forecaster, data: Path, reading: ReadOptions) -> Result:
    table, record = read_table(data, reading), {"task": "forecasting", "target": model.layout_.targets}
    return Result(record, []).then(report(model, table, model.backtest(table)))
