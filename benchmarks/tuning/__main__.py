"""Measure the search for settings. Markdown goes to stdout."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.tabular.data import SOURCES


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    measures = parser.add_subparsers(dest="measure", required=True)
    functions = measures.add_parser("functions", help="the sampler, on Branin and Hartmann-6")
    functions.add_argument("--seeds", type=int, default=20)
    tables = measures.add_parser("tables", help="the tuned model's error on six tables")
    tables.add_argument("--folder", type=Path, default=Path(), help="holds the files that tabular/data.py names")
    tables.add_argument("--tables", nargs="+", choices=SOURCES, default=[*SOURCES])
    tables.add_argument("--seconds", type=float, default=300, help="for each table (default: 300)")
    tables.add_argument("--seed", type=int, default=0, help="of the split. With any but 0, CatBoost is run")
    speed = measures.add_parser("speed", help="trials a minute, beside Optuna")
    speed.add_argument("--seconds", type=float, default=60, help="for each library in each round (default: 60)")
    options = parser.parse_args()
    print(import_module(f"benchmarks.tuning.{options.measure}").measure(options))


if __name__ == "__main__":
    main()
