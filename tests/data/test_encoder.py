import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ranvier.data.notes import DataNote
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.reading import read_table
from ranvier.data.tables.table import Conventions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::ranvier.data.notes.DataNote")


def customers(rows=400, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(18, 90, rows)),
            "spend": random.lognormal(5, 1, rows).round(2),
            "active": random.random(rows) < 0.5,
            "plan": random.choice(["basic", "plus", "pro", None], rows, p=[0.5, 0.3, 0.15, 0.05]),
            "garage": random.choice(["None", "single", "double"], rows),
            "zip": random.choice([10001, 90210, 60601], rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), "s"),
        }
    )


def fit(x, roles=None):
    return ColumnEncoder.fit(as_table(x), roles)


def encoded(x, roles=None):
    return fit(x, roles).transform(x)


def assert_same_bits(left, right):
    assert left.dtype == right.dtype == np.float32
    np.testing.assert_array_equal(left, right)


def test_numbers_are_centred_and_ids_follow_frequency():
    x = {"n": [1.0, 2.0, 7.0, None, 2.0, 3.0], "c": ["b", "a", "b", None, "b", None]}
    encoder, matrix = fit(x), encoded(x)
    assert encoder.features == (("n", "n", 0), ("c", "c", 4))
    assert matrix.flags.c_contiguous
    np.testing.assert_array_equal(matrix.T, [[-1, 0, 5, np.nan, 0, 1], [1, 3, 1, 2, 1, 2]])


def test_every_container_gives_one_matrix(tmp_path):
    frame = customers()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_csv(tmp_path / "european.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")
    frame.to_parquet(tmp_path / "t.parquet")
    forms = [
        frame.astype(object),
        frame.astype("category"),
        frame.convert_dtypes(),
        pl.from_pandas(frame),
        frame.to_dict("records"),
        pd.read_csv(tmp_path / "t.csv"),  # which reads the garage 'None' as missing
        *(read_table(tmp_path / name) for name in ("t.csv", "european.csv", "t.parquet")),
    ]
    encoder, expected = fit(frame), encoded(frame)
    for form in forms:
        assert fit(form).features == encoder.features
        assert_same_bits(encoded(form), expected)
        assert_same_bits(encoder.transform(form), expected)


def test_namibia_is_not_joined_with_missing():
    assert len(set(encoded({"country": ["NA", "ZA", "DE", None] * 2})[:, 0])) == 4


def test_rows_left_out_change_nothing():
    frame = customers().astype(str)
    changed = frame.copy()
    changed.loc[300:, ["age", "spend", "plan", "seen"]] = ["forty", "1,5", "PLUS", "13/01/2030"]
    assert ColumnEncoder.fit(as_table(changed).take(np.arange(300))) == fit(frame[:300])


def test_date_features_agree_with_pandas():
    frame = customers()[["seen"]]
    seen, encoder = frame["seen"].dt, fit(frame)
    expected = {
        "seen: elapsed days": ((frame["seen"] - frame["seen"][0]) / pd.Timedelta(days=1), 1e-3),
        "seen: day of year": (seen.day_of_year, 1),
        "seen: day of month": (seen.day, 0),
        "seen: weekday": (seen.day_of_week, 0),
        "seen: hour": (seen.hour + seen.minute / 60 + seen.second / 3600, 1e-4),
    }
    assert [feature.name for feature in encoder.features] == list(expected)
    mid_year = seen.day_of_year.between(2, 364)
    for values, (reference, tolerance) in zip(encoder.transform(frame).T, expected.values(), strict=True):
        assert np.ptp((values - reference)[mid_year]) <= tolerance


@pytest.mark.parametrize(
    ("step", "count", "parts"),
    [("YS", 30, []), ("MS", 60, ["day of year"]), ("D", 30, ["weekday"]), ("h", 100, ["hour"]), ("min", 100, [])],
)
def test_dates_give_only_the_cycles_that_they_cover(step, count, parts):
    features = fit({"t": pd.date_range("2000-01-01", periods=count, freq=step)}).features
    assert [feature.name for feature in features] == [f"t: {part}" for part in ["elapsed days", *parts]]


def test_an_ambiguous_row_uses_the_convention_of_training_and_a_clear_one_its_own():
    encoder = fit({"day": ["13/01/2024", "02/03/2024"], "size": ["1,5", "1,234"]})
    expected = encoder.transform({"day": "2024-03-02", "size": 1.234})
    assert_same_bits(encoder.transform({"day": "02/03/2024", "size": "1,234"}), expected)
    assert_same_bits(encoder.transform({"day": ["03/02/2024", "03/25/2024"], "size": ["1.234", "1.5"]})[:1], expected)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e12, 1), (0, 1e-40), (0, 1e300), (0, 1e-310)])
def test_extreme_columns_survive_float32(offset, unit):
    steps = np.array([3.0, 0, 1, 9, 4])
    values = encoded((offset + unit * steps)[:, None])[:, 0]
    np.testing.assert_allclose(values / values[-1], steps - 3, rtol=1e-6)


def test_infinite_and_huge_values_are_clipped_and_move_nothing():
    values = encoded(np.array([[np.inf, -np.inf, 1e308, 0, 1, 1.5, 2, 4]]).T)[:, 0]
    assert_same_bits(values, np.float32([1e30, -1e30, 1e30, -2, -1, -0.5, 0, 2]))


def test_rare_levels_share_id_zero_and_stay_out_of_the_record():
    x = {"town": [f"town {number}" for number in range(11_000)] * 6 + ["Lonely"]}
    encoder = fit(x)
    assert encoder.features[0].levels <= 10_000
    assert encoder.transform(x)[-1] == 0
    assert "Lonely" not in json.dumps(encoder.to_record())


def test_unseen_categories_are_counted_in_one_note():
    encoder = fit({"a": ["x", "y"], "b": ["yes", "no"]})
    with pytest.warns(DataNote, match=r"2 rows of 'a' \('z'\); 3 rows of 'b' .*every row.*'no', 'yes'") as notes:
        matrix = encoder.transform({"a": ["z", " X", "z"], "b": [1, 0, 1]})
    assert len(notes) == 1
    assert matrix.tolist() == [[0, 0], [1, 0], [0, 0]]


def test_codes_match_when_their_leading_zeros_were_lost():
    encoder = fit({"code": ["00123", "04567", "00123"]})
    assert encoder.transform({"code": [4567.0, 123.0]}).tolist() == [[2], [1]]


def test_columns_match_by_name_and_unused_ones_may_be_absent():
    frame = customers()
    other = frame.iloc[:, :0:-1].rename(columns={"age": " AGE "}).assign(extra="x")
    assert_same_bits(fit(frame).transform(other), encoded(frame))
    with pytest.raises(ValueError, match=r"lacks the column 'spend', which the model needs. Did you mean 'spent'"):
        fit(frame).transform(frame.rename(columns={"spend": "spent"}).iloc[:1])


def test_columns_match_by_position_without_names():
    frame = customers()
    assert_same_bits(fit(frame).transform(frame.to_numpy()), encoded(frame))
    with pytest.raises(ValueError, match="X has 3 features, but Ranvier is expecting 4 features as input"):
        fit(np.eye(4)).transform(np.ones((1, 3)))


def test_a_stray_word_at_prediction_is_an_error_unless_the_role_was_given():
    training, row = {"age": [30, 40, 50]}, {"age": "forty"}
    with pytest.raises(ValueError, match=r"'age' should hold numbers.*'forty'"):
        fit(training).transform(row)
    with pytest.warns(DataNote, match="1 cell with 'forty' counted as missing"):
        assert np.isnan(fit(training, {"age": "number"}).transform(row)).all()


def test_missing_words_are_remembered():
    table = replace(as_table({"a": ["1", "2", "-999", "lost"]}), conventions=Conventions(missing=("-999", "Lost")))
    encoder = ColumnEncoder.from_record(ColumnEncoder.fit(table).to_record())
    for x in ({"a": -999.0}, {"a": "LOST"}, {"a": [-999, -999]}):
        assert np.isnan(encoder.transform(x)).all()


def test_one_row_has_the_bits_of_the_batch():
    warnings.simplefilter("ignore", DataNote)
    encoder, frame = fit(customers()), customers(30, seed=1)
    frame.loc[0, ["spend", "plan", "seen", "zip"]] = [np.inf, "new", pd.NaT, 5]
    for form in (frame, frame.astype(str)):
        batch = encoder.transform(form)
        for row, cells in enumerate(form.to_dict("records")):
            for x in (cells, form[row : row + 1], form.to_numpy()[row : row + 1]):
                assert_same_bits(encoder.transform(x), batch[row : row + 1])


def test_without_a_target_free_text_gives_only_its_length():
    encoder = fit({"review": [f"it was about {n} times too long" for n in range(5)], "n": [1, 5, 2, 2, 3]})
    assert [feature.name for feature in encoder.features] == ["review: length", "n"]
    lengths = np.exp(encoder.transform({"review": ["too long", None], "n": [1, 1]})[:, 0])
    np.testing.assert_allclose(lengths, [8, np.nan], rtol=1e-6)


def test_a_counter_in_an_array_is_set_aside_with_a_note():
    with pytest.warns(DataNote, match=r"count the rows.*roles=\{'0': 'number'\}"):
        fit(np.column_stack([np.arange(500), np.arange(500) % 7]))


def test_with_nothing_to_use_each_column_is_explained():
    with pytest.raises(ValueError, match=r"(?s)id +identifier +named as one.*k +constant +the same in every row"):
        fit({"id": [1, 2, 3], "k": [7, 7, 7]})


def test_a_wide_table_is_described_briefly():
    lines = str(fit(np.column_stack([np.eye(100), np.ones(100)]))).splitlines()
    assert lines[0].split()[:2] == ["100", "constant"]
    assert lines[-1] == "and 61 more columns: 61 number"


@pytest.mark.parametrize("rows", [1, 5, 100, 5000])
def test_drift_is_quiet_on_more_of_the_same_at_later_dates(rows):
    encoder = fit(customers())
    for seed in range(1, 11):
        later = customers(rows, seed)
        assert encoder.drift(as_table(later.assign(seen=later["seen"] + pd.Timedelta(days=2000)))) == []


def test_drift_names_what_moved():
    encoder, frame = fit(customers()), customers(200, seed=1)
    older, missing = encoder.drift(as_table(frame.assign(age=frame["age"] + 30, plan=frame["plan"][:100])))
    assert older.startswith("Column 'age' is above")
    assert missing.startswith("Column 'plan' is missing in 5")
    (far,) = encoder.drift(as_table(frame[:1].assign(age=999)))
    assert "such as 999, far outside its range in training, 18 to 89" in far


def test_the_record_survives_json():
    encoder = fit(customers())
    loaded = ColumnEncoder.from_record(json.loads(json.dumps(encoder.to_record(), sort_keys=True, allow_nan=False)))
    assert (loaded, loaded.features, loaded.columns) == (encoder, encoder.features, encoder.columns)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.pop("used"),
        lambda record: record["used"].pop(),
        lambda record: record.update(decisions=3),
        lambda record: record["decisions"][0][1].update(role="banana"),
        lambda record: record["used"][0].update(centre="1"),
        lambda record: record["used"][0].update(centre=np.nan),
        lambda record: record["used"][0].update(scale=0.0),
        lambda record: record["used"][0]["style"].update(convention="day-first"),
        lambda record: record["used"][0]["missing"].update(count=-1),
        lambda record: record["used"][3].update(levels=[1]),
        lambda record: record["used"][-1].update(centres={"moon": 1.0}),
    ],
)
def test_a_damaged_record_is_refused(damage):
    record = fit(customers(50)).to_record()
    damage(record)
    with pytest.raises((ValueError, TypeError, KeyError)):
        ColumnEncoder.from_record(record)
