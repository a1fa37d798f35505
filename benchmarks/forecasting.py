"""The default Forecaster's backtest on real series, beside scikit-learn's ridge. See docs/forecasting.md."""

import argparse
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import Ridge

import ranvier as rv
from benchmarks import machine, markdown
from ranvier.data.notes import DataNote
from ranvier.data.tables.cells import numbers
from ranvier.data.tables.parsing import Floats
from ranvier.data.tables.reading import ReadOptions, read_table

SERIES = [  # file, target, horizon, and the column that tells series apart
    ("daily-min-temperatures.csv", "Temp", 7, None),
    ("ETTh1.csv.gz", "OT", 24, None),
    ("sp500-2000.csv", "close", 1, None),
    ("beijing_pm25.csv.gz", "pm2.5", 24, None),
    ("weatherAUS.csv.gz", "MaxTemp", 7, "Location"),
]
METHODS = ("network", "last value", "seasonal", "linear")


def ridge_error(values: Floats, lookback: int, horizon: int) -> float:
    """From the target's own past, fitted on the first four fifths."""
    windows, cut = sliding_window_view(values, lookback + horizon), len(values) * 4 // 5
    before, after = windows[: cut - lookback - horizon + 1], windows[cut - lookback :]
    forecasts = Ridge().fit(before[:, :lookback], before[:, lookback:]).predict(after[:, :lookback])
    return float(abs(forecasts.reshape(-1, horizon) - after[:, lookback:]).mean())


def measure(path: Path, target: str, horizon: int, series: str | None) -> list[str]:
    table, started = read_table(path, ReadOptions()), perf_counter()
    model = rv.Forecaster(target, horizon, series=series).fit(table)
    seconds, score, values = perf_counter() - started, model.backtest_.scores[target], numbers(table, target)
    ridge = "-" if series or np.isnan(values).any() else f"{ridge_error(values, model.lookback_, horizon):#.4g}"
    errors = [f"{score.mae[method]:#.4g}" for method in METHODS]
    verdict = "yes" if model.backtest_.is_better[target] else "no"
    return [
        path.name,
        f"{model.lookback_}, {horizon}",
        *errors,
        ridge,
        verdict,
        f"{score.coverage:.1%}",
        f"{seconds:.1f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the files")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore", DataNote)
    header = ["Series", "Lookback, horizon", *map(str.capitalize, METHODS), "Ridge", "Claims a win", "Coverage", "Fit"]
    print(machine.describe(), end="\n\n")
    print(markdown.table(header, [measure(folder / each[0], *each[1:]) for each in SERIES]))


if __name__ == "__main__":
    main()
