"""Score and time the table estimators beside their peers. Markdown goes to stdout."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.markdown import number, table
from benchmarks.tabular import jobs, models
from benchmarks.tabular.data import SOURCES

ROUNDS = 3
PLAIN_SHAPES = [
    (2000, 20, (100,), 200, 200),
    (20_000, 50, (128, 128), 50, 128),
    (20_000, 30, (64, 32), 50, 32),
    (50_000, 300, (256, 128), 10, 200),
]


def run(job, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RANVIER_CACHE_DIR"] = cache
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            result = pool.submit(job, *arguments).result()
    print(job.__name__, *arguments, result, file=sys.stderr)
    return result


def defaults(options):
    """The first model is the one that the others are compared with."""
    seeds, names = range(options.seeds), options.models
    results = {
        (name, each, seed): run(jobs.default, name, options.folder, each, seed)
        for each in SOURCES
        for seed in seeds
        for name in names
    }

    def compared(name, each):
        pairs = [(results[name, each, seed], results[names[0], each, seed]) for seed in seeds]
        return [ours[0] / theirs[0] for ours, theirs in pairs], geometric_mean(ours[1] for ours, _ in pairs)

    def cell(errors, seconds):
        return f"{geometric_mean(errors):.3f} ({number(seconds)} s)"

    def overall(name):
        errors, seconds = zip(*(compared(name, each) for each in SOURCES), strict=True)
        return cell([min(max(ratio, 0.8), 1.25) for ratios in errors for ratio in ratios], geometric_mean(seconds))

    rows = [[each, *(cell(*compared(name, each)) for name in names)] for each in SOURCES]
    return table(["Table", *names], [*rows, ["Mean", *map(overall, names)]])


def plain(_):
    rows = []
    for shape in PLAIN_SHAPES:
        rounds = [[run(jobs.plain, name, *shape) for name in ("ranvier", "sklearn")] for _ in range(ROUNDS)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        rows.append([*map(str, shape), number(ours), number(theirs), f"{theirs / ours:.1f}"])
    return table(["Rows", "Columns", "Hidden", "Epochs", "Batch", "Ranvier, s", "scikit-learn, s", "Speed-up"], rows)


def row(options):
    rows = []
    for each in SOURCES:
        times = [time for name in ("ranvier", "sklearn") for time in run(jobs.one_row, name, options.folder, each)]
        rows.append([each, *(number(time * 1e6) for time in times)])
    return table(["Table", "Ranvier, frame, µs", "Ranvier, dict, µs", "scikit-learn, frame, µs"], rows)


def main():
    measures = {each.__name__: each for each in (defaults, plain, row)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tabular", description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--folder", type=Path, default=Path(), help="holds the files that tabular/data.py names")
    parser.add_argument("--models", nargs="+", choices=models.NAMES, default=["catboost", "lightgbm", "ranvier"])
    parser.add_argument("--seeds", type=int, default=3, help="of the split (default: 3)")
    options = parser.parse_args()
    print(measures[options.measure](options))


if __name__ == "__main__":
    main()
