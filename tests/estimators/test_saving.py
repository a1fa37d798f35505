"""Files and pickles of estimators."""

import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples.make_estimator_samples import results
from support import Adamax, output_of, python, swish
from tabular import EVERY, TABLES, answers, assert_same_answers, mixed, problem, small

import ranvier as rv
from ranvier.network import file

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rvn"


@pytest.mark.parametrize(("kind", "variety"), [*((kind, "") for kind in EVERY), (rv.TableClassifier, "-blend")])
@pytest.mark.parametrize("version", range(1, file.FORMAT + 1))
def test_the_sample_of_each_format_loads_and_predicts(kind, variety, version):
    sample = SAMPLES / f"{kind.__name__}{variety}-{version}.rvn"
    model, expected = rv.load(sample), json.loads(sample.with_suffix(".json").read_text())
    assert type(model) is kind
    for name, values in results(model, expected["x"]).items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(values, expected[name], rtol=1e-4, atol=1e-5)
        else:
            assert values.tolist() == expected[name]


@cache
def unusual(kind):
    """With every setting off its default, and the rows that it learned from."""
    if kind is rv.Perceptron:
        x, y = problem(kind)
        return rv.Perceptron(7, shuffle=False, random_state=3).fit(x, y), x, y
    options = {
        "hidden": [8, rv.BatchNorm(), rv.Residual([rv.Dense(8, swish)])],
        "activation": swish,
        "dropout": 0.1,
        "optimizer": Adamax(rv.CosineDecay(0.03)),
        "l1": 1e-5,
        "l2": np.float32(1e-4),
        "time_limit": 100,
        "roles": {"colour": "category", 1: "ignore"},
        "random_state": 3,
        "n_jobs": 1,
    } | ({"class_weight": {np.int64(1): 2}} if kind is rv.TableClassifier else {})
    x, y = mixed(kind)
    return small(kind, **options).fit(x, y), x, y


def test_a_fresh_process_predicts_the_same_bits(tmp_path):
    script = """
        import pathlib, pickle, sys
        import ranvier as rv
        from estimators.tabular import answers
        for path in map(pathlib.Path, sys.argv[1:]):
            print(answers(rv.load(path), pickle.loads(path.with_suffix(".rows").read_bytes())).tobytes().hex())
    """
    paths, expected = [tmp_path / f"{kind.__name__}.rvn" for kind in EVERY], []
    for path, (model, x, _) in zip(paths, map(unusual, EVERY), strict=True):
        model.save(path)
        path.with_suffix(".rows").write_bytes(pickle.dumps(x))
        expected.append(answers(model, x).tobytes().hex())
    assert output_of(python(script, *paths, LC_ALL="C", PYTHONHASHSEED=1)).split() == expected


@pytest.mark.parametrize("kind", EVERY)
def test_a_loaded_estimator_keeps_its_notes_and_refits_to_the_same_bytes(kind, path):
    model, x, y = unusual(kind)
    model.metadata["source"] = "café"
    model.save(path)
    written, loaded = path.read_bytes(), rv.load(path)
    assert loaded.metadata == {"source": "café"}
    assert loaded.score(x, y) > 0.5
    loaded.fit(x, y).save(path)
    assert path.read_bytes() == written


@pytest.mark.parametrize("kind", TABLES)
def test_partial_fit_resumes_from_a_file_with_the_same_bits(kind, path):
    x, y = problem(kind)
    model = small(kind).partial_fit(x[:100], y[:100]).partial_fit(x, y)
    model.save(path, training_state=True)
    assert_same_answers(rv.load(path).partial_fit(x[100:], y[100:]), model.partial_fit(x[100:], y[100:]), x)


@pytest.mark.parametrize("kind", EVERY)
def test_files_and_pickles_do_not_grow_with_the_rows(kind, path):
    sizes = []
    for rows in (10_000, 30_000):
        model = small(kind, epochs=1).fit(*problem(kind, rows))
        model.save(path)
        sizes.append([path.stat().st_size, len(pickle.dumps(model))])
    np.testing.assert_allclose(*sizes, rtol=0.05)


def test_labels_that_a_file_cannot_hold_are_named(path):
    x, amounts = problem(rv.TableRegressor)
    with pytest.raises(TypeError, match=r"Interval.*astype\(str\)"):
        small(rv.TableClassifier).fit(x, pd.cut(amounts, 2)).save(path)


def test_pickling_leaves_the_original_its_out_of_fold_predictions():
    model = small(rv.TableClassifier).fit(*problem(rv.TableClassifier))
    assert pickle.loads(pickle.dumps(model)).out_of_fold_ is None
    assert 0 < model.choose_threshold().threshold_ < 1


@pytest.mark.parametrize(
    ("kind", "place", "value"),
    [
        (rv.TableClassifier, "kind", "Estimator"),
        (rv.TableClassifier, "kind", "TableRegressor"),
        (rv.TableClassifier, "parameters.depth", 3),
        (rv.TableClassifier, "networks", {}),
        (rv.TableClassifier, "networks.model.definition.input_shape", [4]),
        (rv.TableClassifier, "networks.member_2", ...),
        (rv.TableClassifier, "fitted.classes.labels", [0, 1, 2]),
        (rv.TableClassifier, "fitted.threshold", 2),
        (rv.TableClassifier, "fitted.encoder.used", []),
        (rv.TableRegressor, "fitted.units.mean", [0, 0]),
        (rv.TableRegressor, "fitted.units.mean", [[0]]),
        (rv.TableRegressor, "fitted.units.deviation", None),
        (rv.TableRegressor, "fitted.errors", [{"centres": [0], "quantiles": [[0]]}]),
        (rv.TableRegressor, "fitted.training", {}),
        (rv.Perceptron, "fitted.classes.labels", [0]),
        (rv.Perceptron, "fitted.coef", [[1, 2, None]]),
        (rv.Perceptron, "fitted.intercept", [0, 0]),
        (rv.Perceptron, "fitted.names", ["a"]),
    ],
)
def test_a_description_that_disagrees_with_the_weights_is_refused(kind, place, value, path):
    model = small(kind)
    getattr(model, "partial_fit", model.fit)(*problem(kind)).save(path, training_state=True)
    contents, (*parents, name) = file.read(path).contents, place.split(".")
    record = contents.description
    for parent in parents:
        record = record[parent]
    record.pop(name) if value is ... else record.update({name: value})
    file.write(path, contents)
    with pytest.raises(rv.ModelFileError, match="is damaged"):
        rv.load(path)


def test_pictures_sequences_and_series_load_whole_under_another_locale(tmp_path):
    script = """
        import sys
        import ranvier as rv
        for path in sys.argv[1:]:
            rv.load(path).save(path + ".again")
    """
    paths = [tmp_path / f"{name}-1.rvn" for name in ("ImageClassifier", "SequenceClassifier-sounds", "Forecaster")]
    for path in paths:
        model = rv.load(SAMPLES / path.name)
        model.metadata["source"] = "café 好"
        model.save(path)
    output_of(python(script, *paths, LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0))
    for path in paths:
        assert Path(f"{path}.again").read_bytes() == path.read_bytes()
