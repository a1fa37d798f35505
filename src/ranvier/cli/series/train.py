"""Trains a forecaster on a table, and reports its backtest."""

from pathlib import Path

from ranvier.cli.choices import Choices
from ranvier.cli.output import ENDINGS, Result
from ranvier.cli.series.info import describe_forecaster
from ranvier.cli.series.report import report
from ranvier.cli.series.request import Request
from ranvier.cli.tables.request import find_columns, find_roles
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.data.tables.roles import Role
from ranvier.data.tables.table import Table
from ranvier.estimators.forecaster import Forecaster
from ranvier.estimators.recipe import usual_optimizer


def train_series(data: Path, reading: ReadOptions, request: Request, choices: Choices, output: Path | None) -> Result:
    table = read_table(data, reading)
    dropped = dict.fromkeys(find_columns(table, request.drop, "--drop"), Role.IGNORE)
    name, rate = choices.optimizer, choices.learning_rate
    model = Forecaster(
        find_columns(table, request.targets, "--target"),
        request.horizon,
        _time(table, request.time),
        find_columns(table, request.series, "--series"),
        find_columns(table, request.known, "--known"),
        lookback=request.lookback,
        hidden=choices.hidden,
        optimizer=name if rate is None else usual_optimizer(name, rate),
        epochs=choices.epochs,
        time_limit=choices.time_limit,
        roles={column: role.value for column, role in (find_roles(table, request.roles) | dropped).items()},
        random_state=choices.seed,
        n_jobs=choices.threads,
        device=choices.device,
    )
    choices.fit(model, table)
    if output is not None:
        model.save(output)
    training = model.training_
    ending = f"A last model then learned from every row. Training took {training.seconds:.1f} s"
    record = {"stopped": training.stopped, "training_seconds": training.seconds}
    outcome = describe_forecaster(model).then(Result({}, [""])).then(report(model, table, model.backtest_))
    return outcome.then(Result(record, ["", ending + ENDINGS.get(training.stopped, "")]))


def _time(table: Table, given: str | None) -> list[str] | bool | None:
    if given is None:
        return None
    return False if given.lower() == "none" and given not in table.columns else find_columns(table, [given], "--time")
