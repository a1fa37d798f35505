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
