"""The tables and targets that users bring."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from tabular import CLASSIFIERS, EVERY, TABLES, answers, assert_same_answers, mixed, problem, small

import ranvier as rv
from ranvier.data.tables.reading import read_table


def through_file(frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    return read_table(path)


@pytest.mark.parametrize("kind", TABLES)
def test_one_table_in_any_form_gives_one_model(kind, tmp_path):
    frame, y = mixed(kind)
    expected = answers(small(kind).fit(frame, y), frame)
    forms = [frame.astype({"colour": each}) for each in (object, "category")]
    forms += [frame.convert_dtypes(), pl.from_pandas(frame), pa.Table.from_pandas(frame)]
    forms += [frame.to_dict("list"), frame.to_dict("records"), frame.to_numpy()]
    forms += [through_file(frame, tmp_path / name) for name in ("table.csv", "table.parquet")]
    for form in forms:
        np.testing.assert_array_equal(answers(small(kind).fit(form, y), form), expected, err_msg=str(type(form)))


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_numbers_in_any_form_give_one_model(kind, form):
    x, y = problem(kind)
    x[::3, 0] = 0
    np.testing.assert_allclose(answers(small(kind).fit(form(x), y), form(x)), answers(small(kind).fit(x, y), x), 1e-9)


@pytest.mark.parametrize("kind", TABLES)
def test_an_answer_depends_on_neither_other_rows_nor_the_order_of_columns(kind):
    frame, y = mixed(kind)
    model = small(kind).fit(frame, y)
    expected = answers(model, frame)
    np.testing.assert_array_equal(answers(model, frame.iloc[:, ::-1].assign(extra=1)), expected)
    np.testing.assert_array_equal(answers(model, frame[7:50]), expected[7:50])
    with pytest.raises(ValueError, match="lacks the column 'count'"):
        model.predict(frame.drop(columns="count"))


@pytest.mark.parametrize("kind", TABLES)
def test_single_rows_are_quick_and_safe_from_many_threads(kind):
    frame, y = mixed(kind)
    model, rows = small(kind).fit(frame, y), frame.to_dict("records")
    with ThreadPoolExecutor(8) as pool:
        one_by_one = np.concatenate(list(pool.map(lambda row: answers(model, row), rows)))
    np.testing.assert_allclose(one_by_one, answers(model, frame), atol=1e-5)
    started = time.thread_time()
    for row in rows:
        model.predict(row)
    assert (time.thread_time() - started) / len(rows) < 1e-3


@pytest.mark.parametrize("kind", TABLES)
def test_unseen_categories_share_one_slot_and_are_counted(kind):
    frame, y = mixed(kind)
    with pytest.warns(rv.DataNote, match="2 rows of 'colour'"):
        new = answers(small(kind).fit(frame, y), frame.iloc[[1] * 3].assign(colour=["pink", "teal", "red"]))
    np.testing.assert_array_equal(new[0], new[1])
    assert np.isfinite(new).all()
    assert not np.array_equal(new[0], new[2])


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("names", [["no", "yés"], [False, True], [-7, 2**60 + 1], np.uint8([3, 200]), [1.0, 5.0]])
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_labels_come_back_as_given(kind, names, form):
    x, y = problem(kind)
    labels = np.array(names)[y]
    predicted = small(kind).fit(x, form(labels)).predict(x)
    assert set(map(repr, predicted.tolist())) == set(map(repr, labels.tolist()))
    assert np.mean(predicted == labels) > 0.8


@pytest.mark.parametrize("names", [["no", "yes"], [False, True], [-7, 40]])
def test_labels_come_back_as_given_under_every_option(names, tmp_path):
    x, y = problem(rv.TableClassifier)
    labels = np.array(names)[y]
    weighted = small(rv.TableClassifier, class_weight={names[1]: 2}).fit(x, labels, validation=(x, labels))
    weighted.choose_threshold(positive=names[0]).save(tmp_path / "model.rvn")
    streamed = small(rv.TableClassifier).partial_fit(x, labels, classes=names[::-1])
    for model in (weighted, rv.load(tmp_path / "model.rvn"), streamed):
        assert set(map(repr, model.predict(x).tolist())) == set(map(repr, names))


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("form", [list, lambda y: pd.Series(y, dtype="Int64"), pl.Series, pa.array])
def test_rows_with_no_target_are_skipped_and_counted(kind, form):
    x, y = problem(kind)
    y = y.round().astype(int)
    with pytest.warns(rv.DataNote, match="Skipped 2 rows"):
        model = small(kind).fit(x, form([None, None, *y[2:].tolist()]))
    expected = small(kind).fit(x[2:], y[2:])
    assert_same_answers(model, expected, x)
    assert model.predict(x).dtype == expected.predict(x).dtype


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("form", [pd.Series, pd.Series.to_numpy, pd.Series.tolist, pl.from_pandas])
def test_a_target_left_among_the_columns_is_not_used(kind, form):
    frame, y = mixed(kind)
    whole = frame.assign(answer=pd.Categorical.from_codes(y, ["stay", "go"]) if kind is rv.TableClassifier else y)
    with pytest.warns(rv.DataNote, match="'answer' of X is the target"):
        model = small(kind).fit(whole, form(whole["answer"]))
    assert_same_answers(model, small(kind).fit(frame, whole["answer"]), frame)


def test_a_column_that_only_shares_the_name_of_the_target_is_used():
    frame, y = mixed(rv.TableRegressor)
    assert small(rv.TableRegressor).fit(frame, pd.Series(y, name="size")).encoder_.decisions["size"].role == "number"


def test_several_targets_are_each_learned_in_their_own_units():
    x, y = problem(rv.TableRegressor)
    targets = pd.DataFrame({"cost": 1e6 * y, "depth": 5 - 1e-3 * x[:, 0]})
    model = small(rv.TableRegressor, epochs=30).fit(x, targets)
    low, high = model.predict_interval(x)
    assert model.target_names_ == ["cost", "depth"]
    assert model.score(x, targets) > 0.9
    assert (((low <= targets) & (targets <= high)).mean() > 0.8).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e12), (1e-3, -1e6)])
def test_targets_of_any_size_are_learned(scale, offset):
    x, y = problem(rv.TableRegressor)
    usual, model = (small(rv.TableRegressor).fit(x, each) for each in (y, y * scale + offset))
    np.testing.assert_allclose((model.predict(x) - offset) / scale, usual.predict(x), atol=0.05)
    assert model.validation_loss_ / scale == pytest.approx(usual.validation_loss_, rel=0.05)


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize(("scale", "offset"), [(1e25, 0), (1e-25, 0), (1, 1e12), (1e100, 0), (1e-100, 0)])
def test_features_of_any_size_are_learned(kind, scale, offset):
    x, y = problem(kind)
    x = x * scale + offset
    assert small(kind, epochs=20).fit(x, y).score(x, y) > 0.8


def test_a_constant_target_is_predicted_exactly():
    x, _ = problem(rv.TableRegressor)
    model = small(rv.TableRegressor).fit(x, np.full(300, 0.1))
    np.testing.assert_array_equal([model.predict(x), *model.predict_interval(x)], 0.1)


@pytest.mark.parametrize("kind", TABLES)
def test_the_defaults_learn_exclusive_or_from_its_four_rows(kind):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    np.testing.assert_allclose(kind().fit(x, y).predict(x), y, atol=0.2)


def test_a_category_with_many_levels_is_learned_through_an_embedding():
    generator = np.random.default_rng(0)
    effects, towns = generator.normal(size=150), generator.integers(150, size=4000)
    frame, y = pd.DataFrame({"town": [f"town {each}" for each in towns]}), effects[towns]
    model = small(rv.TableRegressor).fit(frame[:3000], y[:3000], groups=np.arange(3000))
    assert any(name.endswith("embedding") for name in model.network_.weights)
    assert model.score(frame[3000:], y[3000:]) > 0.9


@pytest.mark.parametrize(
    ("kinds", "y", "message"),
    [
        (CLASSIFIERS, ["cat"] * 300, "only one class"),
        (CLASSIFIERS, ["cat", 1] * 150, "mix text and numbers"),
        (CLASSIFIERS, np.linspace(0, 1, 300), "use a regressor"),
        (CLASSIFIERS, np.arange(300), "Classes must repeat"),
        ([rv.TableRegressor], ["cat", "dog"] * 150, "use a classifier"),
        ([rv.TableRegressor], [1, np.inf] * 150, r"y\[1\] is infinity"),
        (EVERY, [None] * 300, "No row has a target"),
        (EVERY, "price", "not a column's name"),
    ],
)
def test_a_bad_target_is_explained(kinds, y, message):
    for kind in kinds:
        with pytest.raises((ValueError, TypeError), match=message):
            small(kind).fit(problem(kind)[0], y)


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [({"1": 2}, "not among the classes"), ({1: -1}, r"class_weight\[1\]"), ("even", "even")],
)
def test_bad_class_weights_are_explained(class_weight, message):
    with pytest.raises(ValueError, match=message):
        small(rv.TableClassifier, class_weight=class_weight).fit(*problem(rv.TableClassifier))
