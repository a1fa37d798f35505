"""ranvier export, and what `to_onnx` refuses."""

import shutil
import sys
from pathlib import Path

import onnx
import pytest
from export.runtime import SAMPLES
from sklearn.exceptions import NotFittedError

import ranvier as rv


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.rvn")), ids=lambda path: path.stem)
def test_every_saved_model_exports(ranvier, path):
    record = ranvier("export --json -o out.onnx", path).json
    model = onnx.load("out.onnx")
    onnx.checker.check_model(model)
    assert record["bytes"] == Path("out.onnx").stat().st_size
    for side, declared in (("inputs", model.graph.input), ("outputs", model.graph.output)):
        assert [each["name"] for each in record[side]] == [each.name for each in declared]


def test_every_estimator_has_a_sample_to_export():
    assert set(rv.estimators.__all__) <= {path.stem.partition("-")[0] for path in SAMPLES.glob("*.rvn")}


def test_the_message_says_how_to_call_the_model_and_a_second_export_has_the_same_bytes(ranvier):
    shutil.copy(SAMPLES / "TableRegressor-1.rvn", "prices.rvn")
    out = ranvier("export prices.rvn --coverage 0.8").out
    assert out.startswith("Wrote prices.onnx")
    assert all(phrase in out for phrase in ("float64[batch]", "string[batch]", "80% interval", "Parse each date"))
    rv.load("prices.rvn").to_onnx("again.onnx", coverage=0.8)
    assert Path("again.onnx").read_bytes() == Path("prices.onnx").read_bytes()


@pytest.mark.parametrize(
    ("sample", "line", "message"),
    [
        ("Perceptron", "-o model.rvn", "it is the model itself"),
        ("Perceptron", "-o absent/model.onnx", "does not exist"),
        ("Perceptron", "--coverage 0.5", "coverage is not an option for exporting this Perceptron"),
        ("format", "--part encoder", "part is not an option for exporting a Network"),
        ("Autoencoder-numbers", "--part middle", "middle"),
        ("TableRegressor", "--coverage 90", "coverage"),
        ("TableRegressor", "--coverage 0", "coverage"),
        ("Forecaster", "--coverage 0.999", "at most 0.99"),
    ],
)
def test_a_bad_request_writes_nothing(ranvier, sample, line, message):
    original = Path(shutil.copy(SAMPLES / f"{sample}-1.rvn", "model.rvn")).read_bytes()
    outcome = ranvier(f"export model.rvn {line}")
    assert outcome.code == 1
    assert message in outcome.err
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"model.rvn": original}


def test_without_onnx_the_error_gives_the_install_line(ranvier, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert 'pip install ".[onnx]"' in ranvier("export -o out.onnx", SAMPLES / "Perceptron-1.rvn").err
    assert [*rv.load(SAMPLES / "Perceptron-1.rvn").onnx_inputs([[1, 2, 3]])] == ["x"]


def test_an_estimator_must_be_fitted(tmp_path):
    with pytest.raises(NotFittedError):
        rv.TableClassifier().to_onnx(tmp_path / "model.onnx")
