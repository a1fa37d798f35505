import threading

import numpy as np
import pytest

from ranvier.playground.lab import Lab
from ranvier.playground.server import Server


@pytest.fixture
def server():
    with Server(Lab(), 0) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def setting():
    """As the page first sends it, so that tests share their compiled code."""
    data = {"data": "spirals", "rows": 400, "noise": 0.05, "seed": 0}
    design = {"layers": [8, 8], "activation": "tanh", "dropout": 0, "l1": 0, "l2": 0}
    return data | design | {"optimizer": "adam", "learning_rate": 0.01, "batch_size": 32}


@pytest.fixture
def flowers(tmp_path, monkeypatch):
    """A table with awkward names, a column of words and a gap, in the current folder."""
    monkeypatch.chdir(tmp_path)
    sizes = np.random.default_rng(0).normal([500, 3], [100, 1], (60, 2)).round(2)
    lines = [f"n{row};{a};{b};{'<b>tall</b>' if a > 500 else 'low'}" for row, (a, b) in enumerate(sizes)]
    path = tmp_path / "it's flowers.csv"
    path.write_text("\n".join(["name;<script>;$x^2$ \\n'\"x;kind", *lines, "n60;;1.5;low"]))
    return path
