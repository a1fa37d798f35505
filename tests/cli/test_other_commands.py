import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ranvier as rv


@pytest.mark.parametrize(
    ("outputs", "loss", "target"),
    [
        (3, "cross_entropy", lambda y: y),
        (3, "cross_entropy", lambda y: np.eye(3)[y]),
        (1, "binary_cross_entropy", lambda y: y > 0),
        (3, "binary_cross_entropy", lambda y: 1 - np.eye(3)[y]),
        (1, "mse", lambda y: y / 3),
    ],
)
def test_evaluate_agrees_with_a_network_saved_from_python(ranvier, blobs, outputs, loss, target):
    x, y = np.random.default_rng(0).normal(size=(300, 3)), target(blobs[1])
    network = rv.Network([rv.Dense(outputs)], 3, loss)
    network.save("plain.rvn")
    np.save("inputs", x)
    np.save("answers", y)
    result, score = ranvier("evaluate plain.rvn inputs.npy --labels answers.npy --json").json, network.evaluate(x, y)
    assert (result["scored_on"], result["rows"]) == ("all", 300)
    if loss == "mse":
        assert (result["rmse"], result["baseline_rmse"]) == pytest.approx((score.loss**0.5, y.std()))
    else:
        assert result["accuracy"] == pytest.approx(score.accuracy)


def test_evaluate_uses_the_test_split_and_names_unknown_labels(ranvier):
    network = rv.Network([rv.Dense(2)], 2, "cross_entropy")
    network.set_weights({"dense_1.weight": np.eye(2)})
    network.metadata["classes"] = ["cat", "dog"]
    network.save("pets.rvn")
    x = np.eye(2)[[0, 1, 1, 1]]
    np.savez("pets", x_train=x, y_train=["dog"] * 4, x_test=x, y_test=["cat", "dog", "dog", "[/fox]"])
    assert ranvier("evaluate pets.rvn pets.npz").out.splitlines() == [
        "Accuracy: 75.00% on 4 rows (the data's own test split)",
        "Baseline: 50.00% by always answering 'dog'",
        "Counted as wrong: 1 row with labels that the model does not know: '[/fox]'",
    ]


@pytest.mark.parametrize("data", ["inputs.npy", "inputs.npz", "both.npz"])
def test_predict_for_arrays(ranvier, data):
    x = np.random.default_rng(0).normal(size=(5, 2, 2))
    network = rv.Network([rv.Dense(1)], 4, "binary_cross_entropy")
    network.metadata["classes"] = ["cat", "dog"]
    network.save("pets.rvn")
    np.save("inputs", x)
    np.savez("inputs", x)
    np.savez("both", x=x[:2], y=[0, 1], x_test=x, y_test=np.full(5, np.nan))
    header, *rows = (line.split(",") for line in ranvier(f"predict pets.rvn {data}").out.splitlines())
    expected = network.predict(x.reshape(5, 4))[:, 0]
    assert header == ["predicted", "probability_cat", "probability_dog"]
    assert [row[0] for row in rows] == ["dog" if p > 0.5 else "cat" for p in expected]
    assert [float(row[2]) for row in rows] == pytest.approx(expected)


def test_info(ranvier, blobs):
    ranvier("train blobs.npz --hidden 8 --epochs 2 -o model.rvn")
    result = ranvier("info model.rvn --json").json
    assert [layer.get("units") for layer in result.pop("layers")] == [None, 8, 3]
    assert result == {
        "task": "classification",
        "inputs": 3,
        "outputs": 3,
        "parameters": 59,
        "loss": "cross_entropy",
        "optimizer": "AdamW",
        "epochs": 2,
        "steps": 14,
        "classes": [0, 1, 2],
        "format": 1,
        "written_by": rv.__version__,
        "bytes": Path("model.rvn").stat().st_size,
    }
    assert "Trained for 2 epochs (14 steps)\n3 classes: 0, 1, 2" in ranvier("info model.rvn").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info absent.rvn", "absent.rvn: No such file"),
        ("info blobs.npz", "not a Ranvier model"),
        ("info cut.rvn", "cut short"),
        ("evaluate wide.rvn blobs.npz", "has 3 values in each row, but the model takes 5"),
    ],
)
def test_an_unusable_model_gets_one_message(ranvier, blobs, line, cause):
    rv.Network([rv.Dense(3)], 5, "cross_entropy").save("wide.rvn")
    Path("cut.rvn").write_bytes(Path("wide.rvn").read_bytes()[:-10])
    code, out, err = ranvier(line)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_demo_learns_and_writes_nothing(ranvier):
    result = ranvier("demo --json").json
    assert result["scored_on"] == "held_out"
    assert result["accuracy"] > 0.95
    assert result["table"]["roc_auc"] > 0.95
    assert not list(Path().iterdir())


def test_version_from_a_fresh_process_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "ranvier", "--version"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout == f"ranvier {rv.__version__}\n"
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in process.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"sklearn", "scipy", "duckdb", "matplotlib", "jinja2", "distributed", "onnx", "jax"}


@pytest.mark.parametrize("row", ["{0},{0},yes", "ham\tSee you, then, at {0}", "  {0}.5   {0}", '{{"a": {0}, "b": 1}}'])
def test_a_table_named_like_a_text_needs_a_target_or_a_form(ranvier, tmp_path, row):
    (tmp_path / "a.txt").write_text("\n".join(map(row.format, range(20))), "utf-8")
    assert "a.txt looks like a table" in ranvier("train a.txt").err
    assert "a.txt is read as plain text" in ranvier("train a.txt --lines --l1 1").err


@pytest.mark.parametrize("text", ["emma\n" * 9, "Well, then\nOne, two, three\nGo on\n" * 9, "Dear all,\n", ""])
def test_lists_and_prose_are_not_taken_for_tables(ranvier, tmp_path, text):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert "a.txt is read as plain text" in ranvier("train a.txt --l1 1").err
