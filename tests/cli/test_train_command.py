import json
import signal
from pathlib import Path

import numpy as np
import pytest

import ranvier as rv

MNIST = Path(__file__).resolve().parents[3] / "shared" / "data" / "mnist"
QUICK = "--hidden 8 --epochs 20 --learning-rate 0.03"


@pytest.mark.parametrize("classes", [["[/cat]", "[bold]dog", "émeu"], [-4, 7, 2**60 + 1], [False, True, True]])
def test_the_saved_model_takes_raw_rows_and_keeps_the_labels(ranvier, blobs, classes):
    x, y = blobs[0], np.array(classes)[blobs[1]]
    np.savez("data.npz", x=x, y=y)
    result = ranvier(f"train data.npz {QUICK} -o model.rvn --json").json
    assert (result["scored_on"], result["rows"], result["accuracy"]) == ("held_out", 60, 1)
    assert (result["training_rows"], result["validation_rows"]) == (216, 24)
    network = rv.load("model.rvn")
    assert repr(network.metadata["classes"]) == repr(sorted(set(classes)))
    assert (np.array(network.metadata["classes"])[network.predict(x).argmax(axis=1)] == y).all()


def test_the_report_says_why_what_and_where(ranvier, blobs):
    np.savez("data.npz", x=blobs[0], y=np.eye(3)[blobs[1]])
    code, out, err = ranvier(f"train data.npz {QUICK} -o [red]model.rvn")
    assert code == 0
    assert "classification, because each label is a row of zeros with a single 1" in err
    assert "100.00% on 60 rows (set aside" in out
    assert "Baseline: 33.33%" in out
    assert "Saved [red]model.rvn" in out


def test_without_an_output_nothing_is_saved(ranvier, blobs):
    assert "Nothing was saved" in ranvier(f"train blobs.npz {QUICK}").out
    assert [path.name for path in Path().iterdir()] == ["blobs.npz"]


def test_regression_answers_in_the_original_units(ranvier, blobs):
    x = blobs[0]
    y = np.column_stack([250_000 + 2e6 * x[:, 0], 1e-7 * x[:, 2], np.full(len(x), 4.5)])
    np.savez("data.npz", x=x, y=y)
    result = ranvier("train data.npz -o model.rvn --json").json
    assert result["task"] == "regression"
    assert result["rmse"] < result["baseline_rmse"] / 20
    misses = rv.load("model.rvn").predict(x) - y
    assert (misses.std(axis=0) + abs(misses.mean(axis=0)) <= y.std(axis=0) / 20).all()


def test_test_rows_change_nothing_in_the_model(ranvier, blobs):
    x, y = blobs
    for name, test in (("a", x), ("b", -x)):
        np.savez(name, x_train=x, y_train=y, x_test=test, y_test=y)
    a, b = (ranvier(f"train {name}.npz {QUICK} -o {name}.rvn --json").json for name in "ab")
    assert Path("a.rvn").read_bytes() == Path("b.rvn").read_bytes()
    assert a["scored_on"] == "test"
    assert a["accuracy"] > b["accuracy"]


def test_held_out_rows_are_not_trained_on(ranvier):
    generator = np.random.default_rng(0)
    np.savez("noise.npz", x=generator.normal(size=(100, 20)), y=generator.integers(0, 3, 100))
    assert ranvier("train noise.npz --epochs 100 -o model.rvn --json").json["accuracy"] < 0.6
    assert ranvier("evaluate model.rvn noise.npz --json").json["accuracy"] > 0.8


def test_four_rows_all_train_and_converge(ranvier):
    np.savez("xor.npz", x=[[0, 0], [0, 1], [1, 0], [1, 1]], y=[0, 1, 1, 0])
    assert "No score" in ranvier("train xor.npz -o model.rvn").out
    assert ranvier("evaluate model.rvn xor.npz --json").json["accuracy"] == 1


@pytest.mark.parametrize(
    "option",
    [
        "--hidden none",
        "--activation tanh",
        "--dropout 0.3",
        "--optimizer SGD",
        "--learning-rate 0.001",
        "--l1 0.01",
        "--l2 0.01",
        "--epochs 3",
        "--batch-size 30",
        "--task regression",
        "--seed 1",
    ],
)
def test_each_option_changes_the_model(ranvier, blobs, option):
    ranvier(f"train blobs.npz {QUICK} -o a.rvn")
    ranvier(f"train blobs.npz {QUICK} {option} -o b.rvn")
    assert not np.array_equal(rv.load("a.rvn").predict(blobs[0]), rv.load("b.rvn").predict(blobs[0]))


@pytest.mark.parametrize(
    ("options", "stopped"),
    [
        ("--until-accuracy 95%", "target"),
        ("--until-accuracy 95", "target"),
        ("--until-accuracy 0.95", "target"),
        ("--patience 1 --learning-rate 0.5", "patience"),
    ],
)
def test_rules_that_stop_training(ranvier, blobs, options, stopped):
    assert ranvier(f"train blobs.npz --hidden 8 {options} --json").json["stopped"] == stopped


def test_a_missed_target_is_reported(ranvier, blobs):
    outcome = ranvier("train blobs.npz --hidden 8 --epochs 1 --learning-rate 1e-9 --until-accuracy 100%")
    assert "100.00%, was not reached" in outcome.out


def test_ctrl_c_scores_and_saves(ranvier, blobs, monkeypatch, recwarn):
    fit = rv.Network.fit

    def press(network, epoch):
        if epoch.number == 5:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(rv.Network, "fit", lambda *given, **named: fit(*given, **named, callbacks=[press]))
    result = ranvier(f"train blobs.npz {QUICK} -o model.rvn --json").json
    assert (result["stopped"], result["accuracy"]) == ("interrupt", 1)
    assert len(rv.load("model.rvn").history) == 5
    assert not recwarn


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("[/absent].npz", "[/absent].npz: No such file"),
        ("table.csv", "with --target. table.csv has 'a', 'b'"),
        ("blobs.npz --class-weight balanced", "--class-weight is for tables"),
        ("blobs.npz --no-header", "--no-header is for tables"),
        ("one_class.npz", "at least two classes"),
        ("text.npz --task regression", "regression needs numbers"),
        ("values.npz --task classification", "is different"),
        ("values.npz --until-accuracy 0.9", "is for classification"),
        ("one_class.npz --task regression", "nothing to learn"),
        ("narrow_test.npz", "has 2 values in each row, but the model takes 3"),
        ("other_test.npz", "knows none of the labels"),
        ("gaps.npz", "missing labels, saved as 'nan'"),
        ("spelled.npz", "numbers as text"),
        ("stamps.npz", "vary too little for their size"),
        ("only_test.npz", "no rows to train on"),
        ("blobs.npz --hidden 16,x", "--hidden takes"),
        ("blobs.npz --hidden 9999999,9999999", "GB"),
        ("blobs.npz --activation rellu", "Did you mean 'relu'"),
        ("blobs.npz --dropout 1", "--dropout must be"),
        ("blobs.npz --learning-rate nan", "--learning-rate must be"),
        ("blobs.npz --until-accuracy 150", "--until-accuracy takes"),
        ("blobs.npz --time-limit 1e-9", "Raise --time-limit"),
        ("values.npz --hidden 8 --optimizer sgd --learning-rate 1e6", "lower --learning-rate"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_model(ranvier, blobs, arguments, cause):
    x, y = blobs
    np.savez("one_class", x=x, y=0 * y)
    np.savez("text", x=x, y=y.astype(str))
    np.savez("values", x=x, y=x[:, 0])
    np.savez("narrow_test", x=x, y=y, x_test=x[:, :2], y_test=y)
    np.savez("other_test", x=x, y=y, x_test=x, y_test=y.astype(str))
    np.savez("only_test", x_test=x, y_test=y)
    Path("table.csv").write_text("a,b\n1,2\n")
    np.savez("gaps", x=x, y=np.where(y, y, np.nan).astype(str))
    np.savez("spelled", x=x, y=x[:, 1].round(1).astype(str))
    np.savez("stamps", x=x, y=1.7e9 + x[:, 1] + 0.5)
    rv.Network([rv.Dense(1)], 1, "mse").save("model.rvn")
    old = Path("model.rvn").read_bytes()
    code, out, err = ranvier(f"train {arguments} -o model.rvn")
    assert (code, out) == (1, "")
    assert cause in err.splitlines()[-1]
    assert Path("model.rvn").read_bytes() == old


@pytest.mark.parametrize(
    ("output", "cause"), [("absent/model.rvn", "does not exist"), (".", "folder"), ("link", "one of the data files")]
)
def test_the_output_is_checked_before_training(ranvier, blobs, output, cause):
    Path("link").symlink_to("blobs.npz")
    code, _, err = ranvier(f"train blobs.npz -o {output}")
    assert code == 1
    assert err.startswith("Error: Cannot write")
    assert cause in err


@pytest.mark.skipif(not MNIST.is_dir(), reason="MNIST is absent")
def test_mnist(ranvier):
    trained = ranvier("train --hidden 16,16 -o digits.rvn --json", MNIST).json
    assert (trained["parameters"], trained["scored_on"], trained["rows"]) == (13_002, "test", 10_000)
    assert trained["accuracy"] > 0.945
    assert ranvier("evaluate digits.rvn --json", MNIST).json["accuracy"] == trained["accuracy"]


def test_a_file_that_is_not_a_model_is_never_replaced(ranvier, blobs):
    Path("notes.txt").write_text("mine")
    assert "is not a model" in ranvier(f"train blobs.npz {QUICK} -o notes.txt").err
    assert Path("notes.txt").read_text() == "mine"


def test_channels_of_very_different_sizes_are_learned(ranvier):
    x = np.random.default_rng(0).normal(size=(1000, 3, 2)) * [1, 500] + [0, 101_325]
    np.savez("sensors", x=x, y=x[:, 0, 0] > 0, x_val=x)
    code, out, err = ranvier(f"train sensors.npz {QUICK} --json")
    assert code == 0
    assert json.loads(out)["accuracy"] > 0.9
    assert "Not used: 'x_val'" in err


def test_a_score_near_the_baseline_is_pointed_out(ranvier, blobs):
    np.savez("noise", x=blobs[0], y=np.random.default_rng(0).normal(size=300))
    assert "hardly better than the baseline" in ranvier(f"train noise.npz {QUICK}").out
    assert "hardly better" not in ranvier(f"train blobs.npz {QUICK}").out
