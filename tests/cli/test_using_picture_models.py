import csv
import sys
from pathlib import Path

import numpy as np
import pytest

import ranvier as rv
from ranvier.cli.images import decoding


@pytest.fixture
def model(ranvier, pictures):
    fitted = rv.ImageClassifier(epochs=12, batch_size=16).fit(*pictures(count=64))
    fitted.save("m.rvn")
    return fitted


def rows_of(outcome):
    assert outcome.code == 0, outcome.err
    return list(csv.DictReader(outcome.out.splitlines()))


def test_predict_prints_paths_and_holds_few_pictures_at_a_time(ranvier, model, pictures, monkeypatch, spy_on):
    x, y = pictures("new", 10)
    expected = model.predict_proba(x)[:, 1]
    Path("new/across/bad.png").touch()
    monkeypatch.setattr(decoding, "_CHUNK_BYTES", 3 * x[0].size)
    code, out, err = ranvier("predict m.rvn new")
    assert (code, out, "bad.png" in err) == (1, "", True)
    calls = spy_on(rv.ImageClassifier, "predict_proba")
    rows = rows_of(ranvier("predict m.rvn new/down/001.png new --skip-unreadable"))
    order = [1, 0, 2, 4, 6, 8, 1, 3, 5, 7, 9]
    assert [Path(row["path"]) for row in rows] == [Path("new", y[each], f"{each:03}.png") for each in order]
    assert [row["predicted"] for row in rows] == y[order].tolist()
    assert [float(row["probability_down"]) for row in rows] == pytest.approx(expected[order])
    assert max(len(each[1]) for each in calls) == 3


@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 1), (64,)])
def test_predict_and_evaluate_take_arrays(ranvier, model, pictures, shape):
    x, y = pictures()
    np.save("x", x.reshape(-1, *shape))
    np.save("y", y)
    assert [row["predicted"] for row in rows_of(ranvier("predict m.rvn x.npy"))] == y.tolist()
    assert ranvier("evaluate m.rvn x.npy --labels y.npy --json").json["accuracy"] == 1


def test_evaluate_matches_spellings_and_counts_unknown_classes_as_wrong(ranvier, model, pictures):
    pictures("new", 10, ("Across", "slanting"))
    result = ranvier("evaluate m.rvn new --json").json
    assert (result["scored_on"], result["accuracy"], result["unknown_labels"]) == ("all", 0.5, ["slanting"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names")
def test_names_stay_text(ranvier, model, pictures):
    pictures("new", 10)
    Path("new/down/001.png").rename("new/across/\x1b[2J\udcff.png")
    Path("new/down/003.png").rename("=1+1,.png")
    assert "new/across/\\x1b[2J\\udcff.png: across, taken for down" in ranvier("evaluate m.rvn new").out
    assert rows_of(ranvier("predict m.rvn =1+1,.png"))[0]["path"] == "'=1+1,.png"
    ranvier("predict m.rvn new -o answers.csv")
    assert b"\xff.png,down" in Path("answers.csv").read_bytes()


def test_info(ranvier, model):
    result = ranvier("info m.rvn --json").json
    assert (result["shape"], result["classes"], result["epochs"]) == ([8, 8, 1], ["across", "down"], 12)
    assert "grey pictures of 8 x 8 pixels" in ranvier("info m.rvn").out


def test_a_network_of_maps_saved_from_python_takes_arrays(ranvier, pictures):
    x, y = pictures(classes=(0, 1))
    network = rv.Network([rv.Flatten(), rv.Dense(2)], (8, 8, 1), "cross_entropy")
    network.save("plain.rvn")
    np.savez("data", x=x, y=y)
    np.savez("other", x=x.reshape(-1, 4, 16), y=y)
    assert ranvier("evaluate plain.rvn data.npz --json").json["accuracy"] == network.evaluate(x, y).accuracy
    assert "but the model takes (8, 8, 1)" in ranvier("predict plain.rvn other.npz").err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict m.rvn table.csv", "table.csv is a table, but m.rvn is a model of pictures"),
        ("predict dense.rvn new", "new holds picture files, but dense.rvn is a model of arrays"),
        ("predict dense.rvn blobs.npz blobs.npz", "one file at a time"),
        ("predict m.rvn new absent.png", "absent.png: No such file"),
        ("predict m.rvn new --keep id", "--keep is for tables"),
        ("predict m.rvn new -o new/down/001.png", "written as CSV"),
        ("predict m.rvn blobs.npz", "(300, 3)"),
        ("evaluate m.rvn new/down", "not in class folders"),
        ("evaluate m.rvn blobs.npz", "None of the labels"),
        ("generate m.rvn -o made", "cannot generate"),
    ],
)
def test_a_mistake_gets_one_message(ranvier, model, pictures, blobs, line, cause):
    pictures("new", 4)
    Path("table.csv").write_text("a,b\n1,2\n")
    rv.Network([rv.Dense(3)], 3, "cross_entropy").save("dense.rvn")
    code, out, err = ranvier(line)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err
