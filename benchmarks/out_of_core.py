"""`ranvier train` on Parquet files sorted by label and read in pieces, beside shuffled rows that are held in memory.

python -m benchmarks.out_of_core                       2 and 20 million rows, which need 3 GB of disk
python -m benchmarks.out_of_core --millions 2 6 20

The largest file trains with the default options. The others train two networks for two epochs, and the smallest
does so in memory too.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import ranvier as rv
from benchmarks import machine, markdown

NUMBERS, KINDS, CHUNK, TEST_ROWS = 16, np.array([f"kind {letter}" for letter in "abcdefghijkl"]), 250_000, 250_000
BRIEF = "--epochs", "2", "--ensemble", "2"
HEADER = ["File", "Epochs", "Peak MB", "Run, s", "A network's epoch, s", "Speed", "Accuracy", "Log-loss"]


class Run(NamedTuple):
    title: str
    record: dict
    seconds: float
    megabytes: float
    rows_taken: int  # by all members in all their steps

    @property
    def speed(self) -> float:
        return self.rows_taken / self.record["training_seconds"]


def chunk(seed: int, rows: int) -> pa.Table:
    """A noisy label that a linear model cannot find."""
    generator = np.random.default_rng(seed)
    x, kind = generator.standard_normal((NUMBERS, rows), np.float32), generator.integers(len(KINDS), size=rows)
    signal = x[0] * x[1] + np.sin(2 * x[2]) + np.where(kind % 2, x[3], -x[3]) + abs(x[4] - x[5]) + 0.3 * x[6:10].sum(0)
    label = np.where(signal + generator.normal(0, 0.7, rows) > 1.1, "yes", "no")
    return pa.table({**{f"x{number}": each for number, each in enumerate(x)}, "kind": KINDS[kind], "label": label})


def write(path: Path, rows: int, is_sorted: bool) -> Path:
    """A chunk at a time, since a child's peak memory is never reported as less than its parent's."""
    with pq.ParquetWriter(path, chunk(0, 1).schema, use_dictionary=["kind", "label"]) as writer:
        for labels in (["no"], ["yes"]) if is_sorted else (["no", "yes"],):
            for start in range(0, rows, CHUNK):
                table = chunk(1 + start, min(CHUNK, rows - start))
                writer.write_table(table.filter(np.isin(table["label"].to_numpy(), labels)))
    return path


def train(title: str, data: Path, *options: str) -> Run:
    model, test = data.with_name("model.rvn"), data.with_name("test.parquet")
    arguments = ["train", data, "--target", "label", "--test", test, "-o", model, "--json", *options]
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "ranvier", *arguments], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"Training failed on {title}.")
    training = rv.load(model).training_
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(title, json.loads(printed), seconds, megabytes, sum(training.steps) * training.batch_size)


def cells(run: Run, in_memory: Run) -> list[str]:
    record = run.record
    times = run.seconds, record["training_seconds"] / record["epochs"] / record["members"]
    scores = f"{run.speed / in_memory.speed:.0%}", f"{record['accuracy']:.2%}", f"{record['log_loss']:.4f}"
    return [run.title, str(record["epochs"]), f"{run.megabytes:,.0f}", *map(markdown.number, times), *scores]


def main(millions: list[float], folder: Path) -> None:
    *smaller, largest = sizes = sorted(round(each * 1e6) for each in millions)
    pq.write_table(chunk(0, TEST_ROWS), folder / "test.parquet")
    data = folder / "data.parquet"
    runs = [train(f"{sizes[0]:,} shuffled, in memory", write(data, sizes[0], False), "--no-stream", *BRIEF)]
    runs += [train(f"{rows:,} sorted", write(data, rows, True), "--stream", *BRIEF) for rows in smaller]
    runs.append(train(f"{largest:,} sorted, by default", write(data, largest, True)))
    print(machine.describe(), markdown.table(HEADER, [cells(run, runs[0]) for run in runs]), sep="\n\n")
    overall = runs[-1].rows_taken / runs[-1].seconds / (runs[0].rows_taken / runs[0].seconds)
    print(f"\nSpeed is rows a second of training. Over whole runs, reading included, the last has {overall:.0%}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--millions", type=float, nargs="+", default=[2, 20], help="of rows in each file")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().millions, Path(scratch))
