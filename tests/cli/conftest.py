import csv
import json
from typing import NamedTuple

import numpy as np
import pytest

from ranvier.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def ranvier(capsys, monkeypatch, tmp_path):
    """Runs a command line, split at spaces, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *map(str, more)])
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def blobs(tmp_path):
    """Three classes in sorted rows, with columns of very different sizes. Also saved as blobs.npz."""
    y = np.repeat([0, 1, 2], 100)
    x = (np.random.default_rng(0).normal(size=(300, 3)) + 8 * np.eye(3)[y]) * [1e-3, 1, 1e4] + [0, 1000, 0]
    np.savez(tmp_path / "blobs.npz", x=x, y=y)
    return x, y


@pytest.fixture
def write(tmp_path):
    """Saves columns as a CSV file."""

    def save(name, columns, header=True):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([*[columns] * header, *zip(*columns.values(), strict=True)])

    return save


@pytest.fixture
def customers(write):
    """Older customers on the basic plan leave. Also saved as customers.csv."""
    random = np.random.default_rng(0)
    age, plan = random.uniform(18, 80, 400).round(2), random.choice(["basic", "plus"], 400)
    leaves = age + 15 * (plan == "basic") + random.normal(0, 5, 400) > 72
    columns = {
        "id": [f"{n:05}" for n in range(400)],
        "age": age,
        "plan": plan,
        "left": np.where(leaves, "Gone", "Here"),
    }
    write("customers.csv", columns)
    return columns
