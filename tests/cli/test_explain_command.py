import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import make_forecaster_sample, make_sequence_classifier_sample

import ranvier as rv

SAMPLES = Path(__file__).parents[1] / "samples"


def read(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def copy(name):
    return rv.load(shutil.copy(SAMPLES / f"{name}-1.rvn", "m.rvn"))


def assert_complete(record):
    assert record["rows"]
    for row in record["rows"]:
        change = row["output"] - row["base"]
        assert sum(each["value"] for each in row["reasons"]) == pytest.approx(change, rel=0.01, abs=1e-6)


def test_a_table(ranvier, customers, write):
    customers["=SUM(1)"] = np.where(customers.pop("plan") == "basic", "\x1b[2Jbasic", "plus")
    customers["id"][0] = "@first"
    write("c.csv", customers)
    ranvier("train c.csv --target left -o m.rvn --ensemble 1 --epochs 10")
    outcome = ranvier("explain m.rvn c.csv --shuffle --column AGE -o why.csv --of Gone")
    lines = outcome.out.splitlines()
    assert (lines[0], lines[1].split()[0]) == (
        "What matters most in 400 rows, by its mean effect on the probability:",
        "age",
    )
    assert "Row 2 (@first) is predicted" in outcome.out
    assert "With one column shuffled" in outcome.out
    assert "\x1b" not in outcome.out
    rows, predicted = read("why.csv"), ranvier("predict m.rvn c.csv").out.splitlines()
    assert (len(rows), rows[0]["id"], rows[1]["row"], rows[0]["explained"]) == (400, "'@first", "3", "Gone")
    for row, answer in zip(rows, csv.DictReader(predicted), strict=True):
        effects = float(row["effect_age"]) + float(row["effect_=SUM(1)"])
        assert float(row["base"]) + effects + float(row["residual"]) == pytest.approx(float(row["output"]), abs=1e-5)
        assert float(row["output"]) == pytest.approx(float(answer["probability_Gone"]), abs=1e-5)

    record = ranvier("explain m.rvn c.csv --row 401 --row 7 --shuffle --column age --json --picture p.png").json
    assert [each["label"] for each in record["rows"]] == ["Row 401 (00399)", "Row 7 (00005)"]
    assert_complete(record)
    assert next(iter(record["shuffled"]["importance"])) == "age"
    assert record["dependence"]["age"]["values"][0] > record["dependence"]["age"]["values"][-1]
    assert Image.open("p.png").format == "PNG"
    assert ranvier("explain m.rvn c.csv --sample 20 --json").json["rows_explained"] == 20
    for options, words in [
        ("--row 1", "from 2 to 401"),
        ("--of Maybe", "'Gone', 'Here'"),
        ("--target left", "use --of"),
        ("--ahead 2", "--ahead is for time series"),
        ("-o c.csv", "one of the data files"),
        ("-o m.rvn", "it is a model"),
        ("--picture p.gif", ".png, .svg, .pdf"),
    ]:
        outcome = ranvier(f"explain m.rvn c.csv {options}")
        assert (outcome.code, outcome.out) == (1, "")
        assert words in outcome.err


def test_a_perceptron(ranvier, write):
    model = copy("Perceptron")
    x = np.random.default_rng(0).normal(size=(12, model.n_features_in_))
    write("x.csv", {f"c{number}": values for number, values in enumerate(x.T)} | {"y": model.predict(x)})
    record = ranvier("explain m.rvn x.csv --shuffle --target y --column c1 --json").json
    assert_complete(record)
    assert record["shuffled"]["score"] == 1
    assert "The model takes" in ranvier("explain m.rvn x.csv").err


def test_pictures_and_one_that_cannot_be_read(ranvier, pictures):
    copy("ImageClassifier")
    pictures("some", 4)
    Path("some/down/broken.png").write_text("no picture")
    assert "--skip-unreadable" in ranvier("explain m.rvn some").err
    assert "among the data" in ranvier("explain m.rvn some --picture some/down/001.png").err
    record = ranvier("explain m.rvn some --skip-unreadable --json -o why.csv").json
    assert_complete(record)
    assert record["rows"][0]["label"] == f"Picture 1 ({Path('some/across/000.png')})"
    assert len(read("why.csv")) == 4 * 9


def test_lines_of_text(ranvier):
    copy("TextClassifier-pooled")
    Path("t.txt").write_text("Lovely = fine\n\n不好\n", "utf-8")
    assert_complete(ranvier("explain m.rvn t.txt --json -o why.csv").json)
    assert [(each["row"], each["part"]) for each in read("why.csv")][2:] == [("1", "fine"), ("3", "不"), ("3", "好")]
    copy("CharModel")
    assert_complete(ranvier("explain m.rvn t.txt --json --of a").json)


def test_sounds(ranvier, tmp_path):
    copy("SequenceClassifier-sounds")
    assert_complete(ranvier("explain m.rvn --json", *make_sequence_classifier_sample.inputs("sounds", tmp_path)).json)


def test_a_forecast(ranvier, write):
    copy("Forecaster")
    write("h.csv", make_forecaster_sample.history())
    record = ranvier("explain m.rvn h.csv --ahead 2 --json -o why.csv").json
    assert_complete(record)
    forecasts = [*csv.DictReader(ranvier("forecast m.rvn h.csv").out.splitlines())][1::2]
    assert [each["output"] for each in record["rows"]] == pytest.approx([float(each["sales"]) for each in forecasts])
    assert {each["forecast"] for each in read("why.csv")} == {"bee, 2024-02-13", "蝶, 2024-02-13"}


def test_arrays(ranvier, blobs):
    x, y = blobs
    np.savez("named.npz", x=x, y=np.array(["a", "b", "c"])[y])
    ranvier("train named.npz -o m.rvn --epochs 3")
    record = ranvier("explain m.rvn named.npz --row 300 --of c --json").json
    assert_complete(record)
    assert (record["rows"][0]["target"], record["rows"][0]["reasons"][0]["name"]) == ("c", "x[2]")
    np.save("rows.npy", copy("Autoencoder-numbers").generate(3)[0])
    assert ranvier("explain m.rvn rows.npy --json").json["quantity"] == "reconstruction error"
