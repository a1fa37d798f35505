import base64
import gzip
import io
import zipfile

import numpy as np
import pytest
from support import assert_close, assert_same_bits

from ranvier import DataNote
from ranvier.data.datasets import open_table
from ranvier.playground import experiment, uploads
from ranvier.playground.lab import MOST_EXPERIMENTS, ForgottenError, Lab
from ranvier.playground.points import OwnTable
from ranvier.playground.settings import OPTIMIZERS, Descent


class Tab:
    def __init__(self, lab, setting):
        self.lab, self.started = lab, lab.start(setting)
        self.setting = setting | {"experiment": self.started["experiment"]}

    def train(self, epochs, **changes):
        self.setting |= changes
        answer = self.lab.train(self.setting | {"epochs": epochs})
        return answer.get("frame", answer)

    @property
    def weights(self):
        return self.lab.experiments.get(self.setting["experiment"]).network.weights


def run(code):
    names = {}
    exec(code, names)
    return names


def test_the_code_gives_the_same_weights_through_changes_of_descent(setting):
    changes = {"data": "blobs", "layers": [3], "activation": "relu", "dropout": 0.2, "l1": 1e-3, "l2": 1e-2, "seed": 3}
    tab = Tab(Lab(), setting | changes)
    tab.train(0, learning_rate=0.03)
    tab.train(2)
    tab.train(0, optimizer="sgd")  # never used, so Adam must keep its moments
    tab.train(3, optimizer="adam")
    tab.train(1, learning_rate=0.1, batch_size=20)
    frame = tab.train(2, optimizer="momentum")
    names = run(frame["code"])
    assert_same_bits(names["net"].weights, tab.weights)
    assert frame["epoch"] == len(names["net"].history) == 8
    assert frame["held_out"] == names["net"].evaluate(names["x"][300:], names["y"][300:])._asdict()


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_the_code_builds_each_optimizer(setting, name):
    code = Tab(Lab(), setting | {"optimizer": name}).started["frame"]["code"]
    assert run(code)["net"].optimizer == Descent(name, 0.01, 32).build()


def test_the_code_reads_a_table_as_the_page_does(setting, flowers):
    reading = {"separator": ";", "missing": ["gone"]}
    lab = Lab(OwnTable(open_table(flowers, **reading), reading))
    table = lab.describe({"file": lab.table_key})
    assert (table["columns"], table["target"]) == (["<script>", "$x^2$ \\n'\"x"], "kind")
    across, up = table["columns"]
    tab = Tab(lab, setting | table | {"data": "file", "across": across, "up": up})
    assert tab.started["scene"]["notes"][0].startswith("Skipped 1 row")
    frame = tab.train(30)
    assert frame["training"]["accuracy"] > 0.9
    with pytest.warns(DataNote):
        assert_same_bits(run(frame["code"])["net"].weights, tab.weights)
    with pytest.raises(ForgottenError):
        lab.describe({"file": "another key"})


def test_the_pictures_show_the_plane_upright(setting):
    tab = Tab(Lab(), setting)
    frame, weights, scene = tab.train(5), tab.weights, tab.started["scene"]
    (left, bottom), (right, top) = scene["corners"]
    across, down = np.meshgrid(np.linspace(left, right, 33), np.linspace(top, bottom, 33))
    values = np.stack([across, down], axis=-1)
    for layer in (1, 2):
        values = np.tanh(values @ weights[f"dense_{layer}.weight"] + weights[f"dense_{layer}.bias"])
        drawn = np.frombuffer(base64.b64decode(frame["neurons"][layer]), np.int8).reshape(8, 33, 33)
        assert_close(drawn.transpose(1, 2, 0) / 127, values / np.abs(values).max(axis=(0, 1)), 0.005)
    logits = np.frombuffer(base64.b64decode(frame["logits"]), "<f4").reshape(97, 97, 2)
    assert_close(logits[::3, ::3], values @ weights["dense_3.weight"] + weights["dense_3.bias"])


def test_divergence_leaves_the_network_and_its_code_as_they_were(setting):
    tab = Tab(Lab(), setting | {"layers": [], "optimizer": "sgd", "l2": 1})
    before, weights = tab.train(1), tab.weights
    assert tab.train(50, learning_rate=100) == {"diverged": True}
    assert tab.train(0, learning_rate=0.01) == before
    assert_same_bits(tab.weights, weights)


def test_tabs_are_independent_and_the_least_used_is_dropped(setting):
    lab = Lab()
    first, second = Tab(lab, setting), Tab(lab, setting)
    assert first.train(2) == second.train(2)
    restarted = second
    for _ in range(MOST_EXPERIMENTS):  # a tab that starts again takes its own place
        restarted = Tab(lab, restarted.setting)
    assert first.train(1)["epoch"] == 3
    for _ in range(MOST_EXPERIMENTS):
        Tab(lab, setting)
    with pytest.raises(ForgottenError):
        first.train(1)


def test_training_ends_at_the_last_epoch(setting, monkeypatch):
    monkeypatch.setattr(experiment, "MOST_EPOCHS", 3)
    tab = Tab(Lab(), setting)
    assert [(frame["epoch"], frame["finished"]) for frame in map(tab.train, [2, 2, 2])] == [
        (2, False),
        (3, True),
        (3, True),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b\n" + "".join(f"{i},{i}\n" for i in range(30)), "a.csv has no column of 2 to 6 classes"),
        ("a.csv", "a,b\n1,x\n2,y\n", "a.csv needs two columns of numbers"),
        ("a.csv", "", "a.csv "),
        ("../a.csv", "a,b,c\n1,2,x\n2,3,y\n", "'../a.csv' is not the name"),
    ],
)
def test_an_unusable_upload_is_refused_by_its_own_name(name, content, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        Lab().upload(name, content.encode())


def test_an_upload_is_bounded_by_its_unpacked_size_and_its_notes_reach_the_page(setting, monkeypatch):
    lab, text = Lab(), "".join(f"{i},{i * i},{i % 2}\n" for i in range(30)).encode()
    monkeypatch.setattr(uploads, "MOST_UNPACKED_BYTES", len(text))
    table = lab.upload("a.csv.gz", gzip.compress(text))
    scene = lab.start(setting | table | {"data": "file", "across": "1", "up": "2"})["scene"]
    assert scene["notes"][0].startswith("a.csv.gz has no header")
    with zipfile.ZipFile(book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as parts:
        parts.writestr("sheet.xml", 2 * text)
    for content in (gzip.compress(2 * text), book.getvalue()):
        with pytest.raises(ValueError, match="too large once unpacked"):
            lab.upload("a", content)


@pytest.mark.parametrize(("rows", "message"), [(30, "'b' is the same in every training row"), (9, "Only 9 rows")])
def test_columns_that_cannot_be_drawn_are_refused(setting, rows, message):
    lab = Lab()
    table = lab.upload("a.csv", ("a,b,c\n" + "".join(f"{i},0.1,{i % 2}\n" for i in range(rows))).encode())
    with pytest.raises(ValueError, match=message):
        lab.start(setting | table | {"data": "file", "across": "a", "up": "b"})
