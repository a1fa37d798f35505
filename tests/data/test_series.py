"""From a table of readings to steps and windows."""

import numpy as np
import pandas as pd
import pytest

from ranvier.data.notes import DataNote
from ranvier.data.series.coding import Coding
from ranvier.data.series.frames import local_columns, table_of
from ranvier.data.series.layout import Layout
from ranvier.data.series.readings import Readings
from ranvier.data.series.windows import Windows


def read(columns, time=None, series=None, known=()):
    table = table_of(columns, local_columns(columns))
    layout = Layout.fit(table, "y", time, series, known, None)
    return Readings.of(table, layout), layout


def at(times):
    return pd.DataFrame({"when": times, "y": np.arange(len(times)) ** 2 % 7})


def following(readings, count):
    timeline = readings.timeline
    return timeline.values(timeline.times(readings.steps.max() + 1 + np.arange(count)))


def windows_of(columns, lookback, horizon, **options):
    readings, layout = read(columns, **options)
    coding = Coding.fit(readings, layout, span=0.0)
    unscaled = np.tile([[0.0], [1.0]], (len(readings.labels), 1, 1))
    return Windows(readings, coding, unscaled, lookback, horizon, readings.extents())


@pytest.mark.parametrize(
    ("frequency", "season"),
    [
        *{"15min": 96, "h": 24, "bh": 8, "D": 7, "B": 5, "W-WED": 52, "4W": 13}.items(),
        *{"MS": 12, "ME": 12, "QS": 4, "QE": 4, "YS": 1, "YE": 1, "SMS": 24, "SME": 24}.items(),
    ],
)
def test_regular_times_have_no_gaps_and_go_on_as_pandas_would(frequency, season):
    times = pd.date_range("1904-01-01", periods=150, freq=frequency)
    readings, _ = read(at(times[:130][::-1]))
    assert (np.diff(readings.steps) == 1).all()
    assert readings.timeline.season == season
    np.testing.assert_array_equal(following(readings, 20), times[130:])


def test_opening_hours_keep_to_the_local_clock():
    hours = pd.date_range("2024-02-01", periods=420, freq="bh", tz="America/New_York")
    readings, _ = read(at(hours[:400]))
    assert (np.diff(readings.steps) == 1).all()
    np.testing.assert_array_equal(following(readings, 20), hours[400:].tz_localize(None))


def test_a_holiday_is_a_gap_though_a_weekend_is_not():
    readings, _ = read(at(pd.bdate_range("2024-01-01", periods=30).delete(12)))
    assert np.diff(readings.steps).tolist() == [1] * 11 + [2] + [1] * 16


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Year": [2019, 2020, 2021]}, "2022"),
        ({"day": ["2024-01-01", "2024-01-02", "2024-01-03"], "time": [45, 20, 31]}, "2024-01-04"),
        ({"t": [0.1, 0.2, 0.3]}, "0.4"),
        ({"period": [202311, 202312, 202401]}, "2024-02-01"),
        ({"day": [20240227, 20240228, 20240229]}, "2024-03-01"),
        ({"when": ["2023 Q3", "2023 Q4", "2024 Q1"]}, "2024-04-01"),
        ({"year": [2023, 2023, 2024], "month": ["Nov", "December", "Jan"]}, "2024-02-01"),
        ({"year": [2023, 2023, 2024], "quarter": ["Q3", "Q4", "Q1"]}, "2024-04-01"),
        ({"year": [2020, 2020, 2021], "week": [52, 53, 1]}, "2021-01-11"),
        ({"year": [2023] * 3, "month": [12] * 3, "day": [31] * 3, "hour": [21, 22, 23]}, "2024-01-01"),
        (
            {"Date": ["2024-01-01", "2024-01-01", "2024-01-02"], "Time": ["23:00", "23:30", "0:00"]},
            "2024-01-02 00:30:00",
        ),
        ({"Date": ["2024-03-30 00:00+01:00", "2024-03-31 00:00+01:00", "2024-04-01 00:00+02:00"]}, "2024-04-02"),
    ],
)
def test_times_are_found_however_they_are_written(columns, expected):
    readings, _ = read(columns | {"y": [5, 3, 4]})
    assert np.diff(readings.steps).tolist() == [1, 1]
    assert readings.timeline.spell(readings.steps[-1] + 1) == expected


def test_one_saturday_does_not_open_the_weekends():
    days = pd.bdate_range("2024-01-01", periods=200)
    with pytest.warns(DataNote, match="5 days a week"):
        readings, _ = read(at(days.insert(5, pd.Timestamp("2024-01-06"))))
    np.testing.assert_array_equal(readings.timeline.values(readings.times), days)


def test_rounded_fractions_of_a_year_do_not_drift():
    assert (np.diff(read({"year": (1990 + np.arange(600) / 12).round(3), "y": np.arange(600)})[0].steps) == 1).all()


def test_a_wavering_clock_keeps_its_step():
    seconds = 60 * np.arange(200) + np.random.default_rng(0).uniform(-3, 3, 200)
    readings, _ = read(at(pd.Timestamp("2024-01-01 00:00:30") + pd.to_timedelta(seconds, "s")))
    assert (np.diff(readings.steps) == 1).all()


def test_the_hour_that_comes_twice_in_autumn_is_no_duplicate():
    hours = pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/Berlin")
    assert (np.diff(read(at(hours))[0].steps) == 1).all()
    with pytest.warns(DataNote, match="2024-10-27 02:00:00. The nearest to it is used"):
        assert len(read(at(hours.tz_localize(None)))[0].steps) == 99


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"day": ["2024-01-01", "2024-01-02"] * 2, "shop": [*"aabb"]}, r"Rows 0 and 2 .* 2024-01-01.*'shop'.*series="),
        ({"day": ["01/02/2024", "01/03/2024", "01/04/2024", "01/05/2024"]}, "whether the day or the month comes first"),
        ({"day": ["2024-01-01", "2024-01-02", "2024-01-03", "2204-01-04"]}, r"2204-01-04 \(row 3\)"),
        ({"year": [2023] * 4, "month": [2] * 4, "day": [26, 27, 28, 29]}, "Row 3 has a day that its month lacks"),
        ({"year": [2024] * 4, "month": [10, 11, 12, 13]}, "from 1 to 12, but row 3 has 13"),
    ],
)
def test_bad_times_are_named(columns, message):
    with pytest.raises(ValueError, match=message):
        read(columns | {"y": [1, 5, 2, 7]})


def test_windows_pair_with_the_right_targets_and_never_span_two_series():
    counts = np.concatenate([np.arange(10), 100 + np.arange(6), 200 + np.arange(3)])
    columns = {"s": counts // 100, "t": counts % 100, "y": counts}
    windows = windows_of(columns, lookback=3, horizon=2, series="s")
    ends = np.array([*range(2, 9), *range(102, 105)])
    x = windows.x[windows.origins].reshape(len(ends), 3, -1)[:, :, 0]
    np.testing.assert_array_equal(x, ends[:, None] + [-2, -1, 0])
    after = ends[:, None] + [1, 2]
    np.testing.assert_array_equal(windows.truth(windows.origins), np.where(np.isin(after, counts), after, np.nan))
    assert np.shares_memory(windows.x[3], windows.x[4])
    assert np.shares_memory(windows.y[3], windows.y[4])


def test_a_gap_is_filled_from_the_past_and_is_no_target():
    columns = {"t": [0, 1, 2, 4, 5, 6], "y": [1, 2, None, 50, 60, 70], "other": [0.5, None, 3, None, 9, 1]}
    windows = windows_of(columns, lookback=3, horizon=2)
    window = windows.x[4].reshape(3, -1)
    assert window[:, windows.channels.targets].ravel().tolist() == [2, 2, 50]
    assert window[:, windows.channels.gaps].ravel().tolist() == [1, 1, 0]
    assert np.ptp(window[:, windows.channels.past]) == 0
    np.testing.assert_array_equal(windows.truth(np.array([2])), [[np.nan, 50]])
