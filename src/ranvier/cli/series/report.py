"""Lays out a backtest beside its baselines."""

from ranvier.cli.output import Result, aligned, exhibit
from ranvier.data.tables.table import Table
from ranvier.data.wording import counted
from ranvier.estimators.forecaster import Forecaster
from ranvier.estimators.forecasting.backtest import NETWORK, Backtest, Score
from ranvier.estimators.forecasting.intervals import COVERAGE

_MOST_SERIES_SHOWN = 10


def report(model: Forecaster, table: Table, backtest: Backtest) -> Result:
    lines = [f"Backtest: {counted(backtest.forecasts, 'rolling forecast')} of the steps from {backtest.start} on"]
    per_target, verdicts = [], {}
    for target, score in backtest.scores.items():
        parts = [each for each in backtest.by_series if each.target == target and each.series]
        rows = {"MAE": score.mae, "Scaled MAE": score.scaled_mae} if len(parts) > 1 else {"MAE": score.mae}
        figures = [[name, *map(_figure, errors.values())] for name, errors in rows.items()]
        lines += ["", *aligned([[target, *map(str.capitalize, score.mae)], *figures]), *_series_table(parts), ""]
        lines.append(f"The {COVERAGE:.0%} intervals held {score.coverage:.1%} of {counted(score.values, 'value')}.")
        verdicts[target] = _verdict(score, backtest.is_better[target])
        lines.append(verdicts[target])
        verdict = {"best_baseline": score.best_baseline, "is_better": backtest.is_better[target]}
        per_target.append(score._asdict() | verdict | {"series": [each._asdict() for each in parts]})
    record = {"scored_on": "later", "start": backtest.start, "forecasts": backtest.forecasts, "per_target": per_target}
    return Result(record, lines).then(exhibit(lambda page: page.backtest(model, table, backtest, verdicts)))


def _verdict(score: Score, is_better: bool) -> str:
    ours, theirs = score.scaled_mae[NETWORK], score.scaled_mae[score.best_baseline]
    if is_better:
        return f"The network's error is {1 - ours / theirs:.1%} below that of the best baseline, {score.best_baseline}."
    luck = " The difference is too small, or could be chance." * (ours < theirs)
    return f"The network is no better than the {score.best_baseline} baseline.{luck}"


def _series_table(scores: list[Score]) -> list[str]:
    if len(scores) < 2:
        return []
    worst = sorted(scores, key=lambda score: -score.scaled_mae[NETWORK])[:_MOST_SERIES_SHOWN]
    header = ["MAE by series", *map(str.capitalize, scores[0].mae), "Held"]
    rows = [[", ".join(each.series or ()), *map(_figure, each.mae.values()), f"{each.coverage:.0%}"] for each in worst]
    rest = [f"These have the largest scaled errors. --json gives all {len(scores):,}."] * (len(scores) > len(worst))
    return ["", *aligned([header, *rows]), *rest]


def _figure(error: float) -> str:
    return f"{error:,.0f}" if 1000 <= error < 1e12 else f"{error:#.4g}"
