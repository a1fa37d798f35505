"""Table models in onnxruntime, from raw columns."""

import json
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from estimators.reviews import liked
from export.runtime import SAMPLES, Exported, agree, agree_on_classes

import ranvier as rv
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.table import Conventions
from ranvier.estimators.calibration import Errors

pytestmark = pytest.mark.filterwarnings("ignore::ranvier.DataNote")
ROWS = 240


def raw(**columns):
    return {name: np.array(each, object if isinstance(each[0], str) else float) for name, each in columns.items()}


@pytest.fixture(scope="module")
def frame():
    """With names that the outputs and the inner values of an export have too."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "colour": random.choice(["Dark red", "green", "蝶", None], ROWS),
            "stamp": 1.7e12 + random.normal(size=ROWS).round(3),  # float32 has steps of 131,072 here
            "label": random.choice([1, 2, 3], ROWS),
            "label_": np.where(random.random(ROWS) < 0.2, -999, random.normal(size=ROWS)),
            "when": np.datetime64("1968-11-03") + random.integers(1e8, size=ROWS).astype("m8[s]"),
            "t1": [f"{code:03}" for code in np.arange(ROWS) % 50],
            "note": liked(ROWS)[0],
            "flag": random.choice(["TRUE", "FALSE"], ROWS),
        }
    )


@pytest.fixture(scope="module")
def classifier(frame):
    y = np.where(frame["stamp"] - 1.7e12 + (frame["colour"] == "green") + frame["label"] > 2.5, 10, -3)
    table = as_table(frame)
    table = type(table)(**vars(table) | {"conventions": Conventions(missing=("-999", "0", "lost", "1999-12-31"))})
    roles = {"label": "category", "t1": "category", "note": "text", "stamp": "number"}
    return rv.TableClassifier(6, ensemble=2, bins=2, epochs=8, roles=roles).fit(table, y)


@pytest.fixture(scope="module")
def exported(classifier):
    return Exported(classifier)


def test_every_kind_of_column_agrees(frame, classifier, exported):
    changed = frame.astype(object)
    changed.iloc[0] = None
    changed.iloc[1] = [" dARK   RED", np.inf, "2.00", "lost", "2031-02-28 23:59:59", 7, "N/A", "false"]
    changed.iloc[2] = ["lost", -1e300, 4, 0, "1900-03-01", "new", "  İ  dull\n\nßß ", "0"]
    assert {"day of year", "day of month", "weekday", "hour"} <= classifier.encoder_.used[4].centres.keys()
    assert any(getattr(layer, "embedded", 0) for layer in classifier.network_.layers.values())
    agree_on_classes(exported(changed), classifier, changed)


def test_the_model_takes_raw_columns_and_agrees_on_missing_and_unseen_values(frame, classifier, exported):
    columns = raw(
        colour=["", "never seen", "DARK RED", " green ", "green.", "蝶", "n/a", "lost"],
        stamp=[np.nan, *(1.7e12 + np.arange(7) / 3 - 1)],
        label=["1", "2.0", "3", "", "9", "1.000000", "2,00", " 3"],
        label_=[0.5, np.nan, -999, 1e9, 0, 1, 2, -1],
        t1=["007", "7", "", "050", "012", "x", "049", "000"],
    )
    seconds = np.array([np.nan, 0, -1, 86_399, 951_782_400, 946_598_400, 6e7, 1e6])  # one is 1999-12-31
    texts = {"note": np.tile([*map(ord, "so dull"), 0], (8, 1)).astype(np.int32), "note_length": np.full(8, 7)}
    feed = columns | texts | {"when": seconds, "label__": columns["label"], "flag": np.tile([0.0, 1], 4)}
    del feed["label"]
    same = pd.DataFrame(columns | {"when": pd.to_datetime(seconds, unit="s"), "note": "so dull"})
    agree_on_classes(exported.run(feed), classifier, same.assign(flag=["FALSE", "TRUE"] * 4))


def test_the_message_and_metadata_say_what_is_left_to_do(exported):
    assert exported.inputs == ["colour", "stamp", "label__", "label_", "when", "t1", "note", "note_length", "flag"]
    assert exported.metadata["classes"] == [-3, 10]
    assert sorted(exported.metadata["levels"]["colour"]) == ["Dark red", "green", "蝶"]
    assert "the column 'label'" in exported.message == exported.proto.doc_string
    assert "a number, mostly 0 to 1;" in exported.message
    assert "of -3, 10, in that order" in exported.message
    for phrase in ("seconds since 1970", "NFKC", "counts as unseen", "12% is 0.12"):
        assert phrase in " ".join(exported.metadata["steps"])
        assert phrase in " ".join(exported.message.split())
    assert {each.domain for each in exported.proto.opset_import} == {"", "ai.onnx.ml"}


@pytest.mark.parametrize("classes", [["no", "蝶"], [False, True], [3.0, 70.0], np.array([7, 200], np.uint8)])
def test_labels_come_back_as_given_and_a_threshold_holds(frame, classifier, classes):
    model = deepcopy(classifier)
    model.classes_, model.threshold_ = np.array(classes), float(np.quantile(model.predict_proba(frame)[:, 1], 0.9))
    labels = Exported(model).run(model.onnx_inputs(frame))["label"]
    agree(labels, model.predict(frame))
    assert type(labels.tolist()[0]) is type(model.classes_.tolist()[0])
    assert np.mean(labels == classes[1]) == pytest.approx(0.1)


def test_a_regressor_gives_its_units_its_bounds_and_its_intervals():
    model, x = (
        rv.load(SAMPLES / "TableRegressor-1.rvn"),
        json.loads((SAMPLES / "TableRegressor-1.json").read_text())["x"],
    )
    x = pd.concat([pd.DataFrame(x).assign(size=size) for size in np.linspace(-4, 4, 9)])
    levels = np.linspace(-1, 1, model.errors_[0].quantiles.shape[1])
    model.errors_[0] = Errors(np.array([-1.0, 0, 0, 1]), np.outer([1, 2, 3, 0.5], levels) + 0.4)
    outputs, expected = Exported(model, coverage=0.5)(x), model.predict_with_interval(x, 0.5)
    assert (expected[1][:, 1] == model.units_.least[1]).any()
    for name, values in zip(("prediction", "low", "high"), expected, strict=True):
        agree(outputs[name] / model.units_.deviation, values / model.units_.deviation)


def test_a_regressor_of_unnamed_columns_follows_its_line(tmp_path):
    x = np.random.default_rng(0).normal(size=(15, 2))
    model = rv.TableRegressor(4, ensemble=1, bins=2, epochs=2).fit(x, x @ [2, -1])
    x[0, 0], x[1] = np.nan, 5
    exported = Exported(model)
    assert "trend_1" in model.network_.layers
    assert (exported.inputs, [*exported(x)]) == (["0", "1"], ["prediction"])
    agree(exported(x)["prediction"], model.predict(x))
    with pytest.raises(ValueError, match="no intervals"):
        model.to_onnx(tmp_path / "model.onnx", coverage=0.8)


def test_the_message_for_a_wide_table_is_cut_short_but_its_metadata_is_whole():
    model = rv.load(SAMPLES / "Perceptron-1.rvn")
    model.feature_names_in_, model.coef_ = np.array([f"t{number}" for number in range(130)]), np.ones((1, 130))
    exported = Exported(model)
    assert "and 30 more" in exported.message
    assert [each["name"] for each in exported.metadata["inputs"]] == exported.inputs == [*model.feature_names_in_]


@pytest.mark.parametrize("named", [False, True])
def test_a_perceptron_agrees(named):
    model, x = rv.load(SAMPLES / "Perceptron-1.rvn"), np.random.default_rng(0).normal(size=(20, 3))
    if named:
        model.feature_names_in_, model.classes_ = np.array(["a", "scores", "c"], object), np.array([*"xyz"])
        model.coef_, model.intercept_, x = x[:3], x[3], pd.DataFrame(x, columns=model.feature_names_in_)
    outputs = Exported(model)(x)
    agree(outputs["scores"], model.decision_function(x))
    agree(outputs["label"], model.predict(x))
