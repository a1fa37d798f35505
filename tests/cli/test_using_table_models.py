import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, log_loss

import ranvier as rv

QUICK = "--hidden 8 --epochs 15 --learning-rate 0.03 --ensemble 1"


@pytest.fixture
def model(ranvier, customers):
    ranvier(f"train customers.csv --target left --test customers.csv --threshold 0.2 {QUICK} -o model.rvn")
    return rv.load("model.rvn")


def columns_of(outcome):
    assert outcome.code == 0, outcome.err
    return {name: cells for name, *cells in zip(*csv.reader(io.StringIO(outcome.out)), strict=True)}


def test_predict_and_evaluate_agree_with_the_library(ranvier, customers, model):
    found, score = (
        columns_of(ranvier("predict model.rvn customers.csv")),
        ranvier("evaluate model.rvn customers.csv --json"),
    )
    labels, probabilities = model.predict(customers), model.predict_proba(customers)
    assert list(found) == ["id", "predicted_left", "probability_Gone", "probability_Here"]
    assert (found["id"], found["predicted_left"]) == (customers["id"], labels.tolist())
    np.testing.assert_allclose(np.array(found["probability_Here"], float), probabilities[:, 1], rtol=1e-6)
    assert score.json["accuracy"] == pytest.approx(accuracy_score(customers["left"], labels))
    assert score.json["log_loss"] == pytest.approx(log_loss(customers["left"], probabilities), rel=1e-4)


def test_kept_cells_are_as_typed_but_never_formulas(ranvier, write, model):
    typed = ["1234567890123456789", " 1.50 ", "-3", "", 'a,"b"\nc', "=1+1", "@SUM(A1)", "-2+3"]
    write("new.csv", {"plan": ["plus"] * 8, "age": [30] * 8, "predicted_left": typed, "=x": typed})
    line = "predict model.rvn new.csv --keep predicted_left,=x"
    found = columns_of(ranvier(line))
    assert list(found)[:3] == ["predicted_left", "'=x", "predicted_left_"]
    assert found["predicted_left"] == [*typed[:5], "'=1+1", "'@SUM(A1)", "'-2+3"]
    assert columns_of(ranvier(f"{line} --verbatim"))["=x"] == typed


def test_drift_and_unseen_categories_are_noted(ranvier, customers, write, model):
    write("new.csv", {"age": 12 * customers["age"], "plan": ["gold"] * 400})
    _, out, err = ranvier("predict model.rvn new.csv -o answers.csv")
    assert (out, err.count("'gold'"), err.count("Column 'age'")) == ("", 1, 1)
    assert len(Path("answers.csv").read_text().splitlines()) == 401


def test_labels_that_end_in_a_dot_are_matched_and_others_are_named(ranvier, customers, write, model):
    write("dots.csv", customers | {"left": [f"{each}." for each in customers["left"]]})
    plain, dotted = (ranvier(f"evaluate model.rvn {name}.csv --json") for name in ("customers", "dots"))
    assert dotted.json == plain.json
    assert "'Gone.' as 'Gone'" in dotted.err
    write("other.csv", customers | {"left": ["Away", *customers["left"][1:]]})
    assert ranvier("evaluate model.rvn other.csv --json").json["unknown_labels"] == ["Away"]


def test_files_with_no_header_line_up_with_or_without_the_target(ranvier, write):
    size, colour = np.random.default_rng(0).choice(["a", "b", "c"], (2, 300))
    write("bare.csv", {"y": np.where(size == "a", "yes", "no"), "size": size, "colour": colour}, header=False)
    ranvier(f"train bare.csv --no-header --target first --test bare.csv {QUICK} -o model.rvn")
    write("new.csv", {"size": ["a", "b"], "colour": ["c", "b"]}, header=False)
    assert columns_of(ranvier("predict model.rvn new.csv"))["predicted"] == ["yes", "no"]
    result = ranvier("evaluate model.rvn bare.csv --json").json
    assert (result["rows"], result["accuracy"]) == (300, 1)
    assert "lacks the target" in ranvier("evaluate model.rvn new.csv").err
    write("new.csv", {"size": ["a", "b"], "colour": ["", ""]}, header=False)
    assert columns_of(ranvier("predict model.rvn new.csv"))["predicted"] == ["yes", "no"]
    write("new.csv", {"y": ["a", "b"], "size": ["a", "b"], "colour": ["", ""]}, header=False)
    assert "unclear whether it holds the target" in ranvier("predict model.rvn new.csv").err


def test_a_perceptron_is_sent_back_to_python(ranvier, customers):
    rv.Perceptron().fit([[0], [1]], [0, 1]).save("model.rvn")
    for command in "predict", "evaluate":
        assert "Use it from Python" in ranvier(f"{command} model.rvn customers.csv").err


def test_a_regressor_saved_from_python(ranvier, customers, write):
    x, y = {"age": customers["age"]}, 3 * customers["age"] + np.random.default_rng(0).normal(size=400)
    model = rv.TableRegressor(hidden=(8,), epochs=10, ensemble=1).fit(x, y)
    model.save("model.rvn")
    write("new.csv", x | {"spend": y})
    found = columns_of(ranvier("predict model.rvn new.csv --coverage 0.5"))
    assert list(found) == ["predicted", "low", "high"]
    expected = model.predict(x), *model.predict_interval(x, 0.5)
    np.testing.assert_allclose(np.array(list(found.values()), float), expected, rtol=1e-6)
    assert ranvier("evaluate model.rvn new.csv --json").json["r2"] == pytest.approx(model.score(x, y), rel=1e-4)


def test_bad_input_is_named_and_replaces_nothing(ranvier, customers, write, model):
    write("short.csv", {"age": customers["age"], "plans": customers["plan"]})
    write("bare.csv", {"age": customers["age"]}, header=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, cause in {
        "short.csv -o bare.csv": "lacks the column 'plan'",
        "bare.csv": "has 1 column, but training had 4, or 3 without the target",
        "customers.csv -o customers.csv": "one of the data files",
        "customers.csv -o model.rvn": "it is a model",
        "customers.csv -o answers.xlsx": "written as CSV",
        "customers.csv --keep agee": "Did you mean 'age'",
        "customers.csv --coverage 0.9": "is for a regression",
    }.items():
        code, out, err = ranvier(f"predict model.rvn {arguments}")
        assert (code, out) == (1, "")
        assert cause in err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_closed_pipe_ends_quietly(ranvier):
    rv.Network([rv.Dense(1)], 1, "mse").save("model.rvn")
    np.save("x", np.ones((100_000, 1)))
    command = [sys.executable, "-m", "ranvier", "predict", "model.rvn", "x.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"predicted\n"
        process.stdout.close()
        assert process.stderr.read() == b""
