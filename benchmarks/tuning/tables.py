"""The error of a tuned model on six tables, beside that of the default and of default CatBoost."""

import sys
import warnings
from statistics import geometric_mean
from time import perf_counter

import ranvier as rv
from benchmarks.markdown import table
from benchmarks.tabular import jobs
from benchmarks.tabular.data import SOURCES
from benchmarks.tabular.models import build

# Of CatBoost 1.2 at seed 0, as `jobs.default` gives them. Errors carry over between machines.
CATBOOST = {"titanic": 0.1652, "bank": 0.2088, "adult": 0.0731, "letter": 0.1244, "wine": 0.7016, "housing": 45396}


def _errors(name, options):
    """Of CatBoost, the default and the tuned model; then the search, and its seconds."""
    source = SOURCES[name]
    x, x_test, y, y_test = source.split(options.folder, options.seed)
    started = perf_counter()
    with warnings.catch_warnings(action="ignore", category=rv.DataNote):
        search = rv.tune(build("ranvier", x, source.classifies), x, y, time_limit=options.seconds)
    seconds = perf_counter() - started
    tuned = jobs.error_of(search.best_estimator_, source, x_test, y_test)
    default, _ = jobs.default("ranvier", options.folder, name, options.seed)
    catboost = jobs.default("catboost", options.folder, name, options.seed)[0] if options.seed else CATBOOST[name]
    stopped = search.best_estimator_.training_.stopped
    print(f"{name}: {tuned=:.5g} {default=:.5g} {catboost=:.5g} {seconds=:.1f} {stopped=}\n{search}\n", file=sys.stderr)
    return catboost, default, tuned, search, seconds


def measure(options):
    """In the mean, each ratio to CatBoost is first clipped to between 0.8 and 1.25."""
    rows, ratios = [], []
    for name in options.tables:
        catboost, default, tuned, search, seconds = _errors(name, options)
        ratios.append((default / catboost, tuned / catboost))
        networks = search.best_estimator_.training_.members
        rows.append(
            [name, *(f"{each:.3f}" for each in ratios[-1]), *map(str, (len(search.trials_), networks, round(seconds)))]
        )
    means = [geometric_mean(min(max(ratio, 0.8), 1.25) for ratio in each) for each in zip(*ratios, strict=True)]
    rows.append(["Mean", *(f"{each:.3f}" for each in means), "", "", ""])
    return table(["Table", "Default", "Tuned", "Trials", "Networks", "Seconds"], rows)
