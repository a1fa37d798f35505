import csv
import json
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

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


def stripes(count, seed):
    """Grey pictures of 8 x 8 pixels, whose stripes run "across" or "down"."""
    generator, y = np.random.default_rng(seed), np.arange(count) % 2
    waves = np.indices((8, 8))[y] + generator.uniform(0, 4, (count, 1, 1))
    pixels = 128 + 70 * np.sin(waves * np.pi / 2) + generator.normal(0, 20, waves.shape)
    return pixels.clip(0, 255).astype(np.uint8), np.array(["across", "down"])[y]


@pytest.fixture
def pictures(tmp_path):
    """Gives stripes, and saves them in class folders if a folder is named. The seed comes from that name."""

    def save(folder="", count=40, classes=("across", "down")):
        x, y = stripes(count, [0, *folder.encode()])
        y = np.where(y == "across", *classes)
        for number, (picture, label) in enumerate(zip(x, y, strict=True) if folder else ()):
            (tmp_path / folder / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(tmp_path / folder / label / f"{number:03}.png")
        return x, y

    return save


@pytest.fixture
def spy_on(monkeypatch):
    """Starts recording each call of a method, as (model, *arguments)."""

    def start(kind, method="fit"):
        calls, fit = [], getattr(kind, method)

        def spy(model, *given, **named):
            calls.append((model, *given))
            return fit(model, *given, **named)

        monkeypatch.setattr(kind, method, spy)
        return calls

    return start
