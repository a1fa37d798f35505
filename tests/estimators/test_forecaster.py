"""Most fits here have daily steps, a lookback of 14 and a horizon of 3, and so share their compiled code."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from internals import override
from samples.make_forecaster_sample import results
from sklearn.base import clone

import ranvier as rv
from ranvier.data.notes import DataNote

SAMPLES = Path(__file__).parents[1] / "samples"
NOISE = np.random.default_rng(0).normal(size=1000)


def daily(y, start="2022-01-01", **others):
    return pd.DataFrame({"day": pd.date_range(start, periods=len(y)), "y": y, **others})


def weekly_pattern(days):
    return 50 + np.array([0, 1, 2, 3, 9, 15, -20])[np.arange(days) % 7] + NOISE[:days]


def fit(frame, **options):
    return rv.Forecaster("y", 3, **{"lookback": 14} | options).fit(frame)


@pytest.fixture(scope="module")
def shops():
    sizes = {"small": 0.001, "large": 1000}
    return pd.concat([daily(size * weekly_pattern(300), shop=name) for name, size in sizes.items()], ignore_index=True)


@pytest.fixture(scope="module")
def model(shops):
    return fit(shops, series="shop")


def test_each_series_is_forecast_and_scored_at_its_own_scale(model, shops):
    forecast = model.predict(shops)
    assert list(forecast) == ["shop", "day", "y", "y_low", "y_high"]
    assert forecast.shop.tolist() == ["large"] * 3 + ["small"] * 3
    assert forecast.day.tolist() == 2 * pd.date_range("2022-10-28", periods=3).tolist()
    np.testing.assert_allclose(forecast.y, np.outer([1000, 0.001], [30, 50, 51]).ravel(), rtol=0.03)
    assert ((forecast.y_low < forecast.y) & (forecast.y < forecast.y_high)).all()
    large, small = model.backtest_.by_series
    assert large.mae["network"] == pytest.approx(1e6 * small.mae["network"], rel=1e-3)
    assert 0.8 < model.backtest_.scores["y"].coverage < 0.97


def test_the_baselines_are_what_they_say(model):
    y, origins, steps = 1000 * weekly_pattern(303), np.arange(239, 299)[:, None], np.arange(1, 4)
    score, is_seen = model.backtest_.by_series[0], origins + steps < 300
    assert (model.backtest_.start, score.values) == ("2022-08-29", is_seen.sum())
    assert score.mae["last value"] == pytest.approx(abs(y[origins + steps] - y[origins])[is_seen].mean(), rel=1e-5)
    assert score.mae["seasonal"] == pytest.approx(
        abs(y[origins + steps] - y[origins + steps - 7])[is_seen].mean(), rel=1e-5
    )


def test_a_count_goes_on_past_its_training_range():
    model = fit(daily(np.arange(100)))
    np.testing.assert_allclose(model.predict(daily(np.arange(100))).y, [100, 101, 102], atol=0.01)
    np.testing.assert_allclose(model.predict(daily(np.arange(5000))).y, [5000, 5001, 5002], atol=0.1)


@pytest.mark.parametrize("shift", [-50, 1e4])
def test_a_level_that_training_never_saw_is_kept(shift):
    y = 50 + 10 * np.sin(2 * np.pi * np.arange(203) / 7) + NOISE[:203]
    np.testing.assert_allclose(fit(daily(y[:200])).predict(daily(y[:200] + shift)).y, y[200:] + shift, atol=3)


def test_growth_goes_on_compounding():
    y = weekly_pattern(303) * 1.02 ** np.arange(303)
    np.testing.assert_allclose(fit(daily(y[:200])).predict(daily(y[:300])).y, y[300:], rtol=0.1)


def test_scaled_errors_do_not_depend_on_the_units_of_a_series_that_was_flat():
    y = np.where(np.arange(200) < 170, 0, weekly_pattern(200))
    small, large = (fit(daily(size * y)).backtest_.scores["y"].scaled_mae["last value"] for size in (1, 1000))
    assert large == pytest.approx(small, rel=1e-4)


def test_a_falling_amount_stops_at_zero_unless_it_has_been_negative():
    assert (fit(frame := daily(np.arange(100.0)[::-1])).predict(frame)[["y", "y_low"]] == 0).all(axis=None)
    np.testing.assert_allclose(fit(frame := daily(50 - np.arange(100))).predict(frame).y, [-50, -51, -52], atol=1e-2)


def test_later_rows_change_no_statistic_and_no_forecast_of_the_backtest(monkeypatch):
    from ranvier.estimators.forecasting import course

    runs, compare = [], course.compare
    monkeypatch.setattr(course, "compare", lambda *given: runs.append(given[2:]) or compare(*given))
    frame = daily(weekly_pattern(200))
    frame.loc[175:179, "y"] = np.nan
    with pytest.warns(DataNote, match="5 steps will be neither learned nor scored"):
        for change in (0, -1e4):
            fit(frame.assign(y=frame.y + change * (frame.index >= 180)))
    (period, forecasts, *fitted), (other_period, other_forecasts, *other_fitted) = runs
    is_earlier = period.places < 180
    assert is_earlier.sum() > 15
    np.testing.assert_array_equal(forecasts[is_earlier], other_forecasts[is_earlier])
    assert (forecasts[~is_earlier] != other_forecasts[~is_earlier]).all()
    for ours, theirs in zip(
        [period.windows.scales, *fitted], [other_period.windows.scales, *other_fitted], strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_missing_targets_count_in_neither_loss_nor_score():
    y = np.where(NOISE[500:900] > 1.3, np.nan, np.arange(400) % 2 * 10.0)
    with pytest.warns(DataNote, match="neither learned nor scored"):
        model = fit(daily(y))
    np.testing.assert_allclose(model.predict(daily(np.arange(20) % 2 * 10.0)).y, [0, 10, 0], atol=1)
    start = (pd.Timestamp(model.backtest_.start) - pd.Timestamp("2022-01-01")).days
    assert model.backtest_.scores["y"].values == 3 * np.isfinite(y[start:]).sum() - np.isfinite(y[start:][:2]) @ [2, 1]


def test_the_bounds_after_a_launch_are_in_the_new_units():
    frame = daily(np.where(np.arange(200) < 170, 0, 1e6 * weekly_pattern(200)))
    assert (fit(frame).predict(frame).y_high < 1e9).all()


def test_a_history_that_is_mostly_gaps_is_flagged(model, shops):
    with pytest.warns(DataNote, match="lacks most of its last 14 values"):
        model.predict(shops[shops.day.dt.day_of_week == 3])


def test_nothing_is_claimed_for_a_random_walk():
    backtest = fit(daily(NOISE.cumsum())).backtest_
    assert backtest.is_better == {"y": False}
    assert backtest.scores["y"].mae["network"] < 1.05 * backtest.scores["y"].mae["last value"]


def test_a_promotion_is_picked_up_only_if_it_is_known():
    offer = NOISE[600:] > 1
    frame = daily(weekly_pattern(400) + 30 * offer, offer=offer)
    model, future = fit(frame, known="offer"), daily([None] * 3, "2023-02-05", offer=[False, True, False])
    forecast = model.predict(frame, future.drop(columns="y"))
    np.testing.assert_allclose(forecast.y, [51, 82, 53], atol=1.5)
    assert model.backtest_.is_better["y"]
    pd.testing.assert_frame_equal(model.predict(pd.concat([frame, future])), forecast)
    with pytest.warns(DataNote, match="'offer' is taken to be as usual"):
        model.predict(frame, future.assign(offer=[0, np.nan, 0]))
    with pytest.raises(ValueError, match=r"'offer' must be known from 2023-02-05 to 2023-02-07\. .* future="):
        model.predict(frame, future[:2])
    assert fit(frame).backtest_.scores["y"].mae["network"] > 3 * model.backtest_.scores["y"].mae["network"]


def test_several_targets_and_recurrent_layers_work_with_no_time_column():
    columns = {"a": np.sin(np.arange(203) / 3), "b": 100 + 2.0 * np.arange(203)}
    history = {name: values[:200] for name, values in columns.items()}
    model = rv.Forecaster(["a", "b"], 3, time=False, lookback=8, hidden=[rv.GRU(4)]).fit(history)
    forecast = model.predict(history)
    assert "gru_1" in model.network_.layers
    assert forecast["step"].tolist() == [1, 2, 3]
    for name, values in columns.items():
        np.testing.assert_allclose(forecast[name], values[200:], atol=0.02)


def test_a_stale_or_short_series_is_flagged_and_the_rest_go_on(model, shops):
    others = {"closed": daily(np.ones(50)), "late": daily(np.ones(299)), "new": daily([7, 8], "2022-10-26")}
    history = pd.concat([shops, *(frame.assign(shop=name) for name, frame in others.items())])
    with pytest.warns(DataNote) as notes:
        forecast = model.predict(history).set_index("shop")
    assert [str(note.message)[:32] for note in notes] == [
        "Left out series 'closed': stale,",
        "Series 'new' is shorter than the",
        "Series 'late' is stale: it has n",
    ]
    assert forecast.index.unique().tolist() == ["large", "late", "new", "small"]
    pd.testing.assert_frame_equal(forecast.loc[["large", "small"]], model.predict(shops).set_index("shop"))


def test_the_forecast_needs_only_the_lookback_in_any_order(model, shops):
    recent = shops.groupby("shop").tail(14).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(model.predict(recent), model.predict(shops))
    with pytest.raises(ValueError, match="too short: it has 13 steps, but the model looks back 14"):
        model.predict(shops.groupby("shop").tail(13))


def test_the_forecast_comes_in_the_kind_of_frame_and_zone_of_the_history(model, shops):
    polars = pl.DataFrame(shops.to_dict("list")).with_columns(pl.col("day").cast(pl.Date))
    forecast = model.predict(polars)
    assert forecast.schema["day"] == pl.Date
    assert forecast["y"].to_list() == model.predict(shops).y.tolist()
    pd.testing.assert_frame_equal(model.predict(shops.set_index(["shop", "day"])), model.predict(shops))
    zoned = daily(weekly_pattern(88), pd.Timestamp("2024-01-02", tz="Europe/Berlin"))
    zoned = zoned.set_index("day").y
    assert fit(zoned).predict(zoned).day.tolist() == pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin").tolist()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("end", "expected"),
    [
        ("2024-03-29", ["2024-03-30 02:30:00+01:00", "2024-03-31 03:30:00+02:00", "2024-04-01 02:30:00+02:00"]),
        ("2024-10-25", ["2024-10-26 02:30:00+02:00", "2024-10-27 02:30:00+02:00", "2024-10-28 02:30:00+01:00"]),
    ],
)
def test_a_forecast_may_fall_on_a_time_that_the_clocks_skip_or_repeat(kind, end, expected):
    days = pd.date_range(end=f"{end} 02:30", periods=88, tz="Europe/Berlin")
    frame = kind({"day": [*days.to_pydatetime()], "y": weekly_pattern(88)})
    assert [*map(str, fit(frame).predict(frame)["day"])] == expected


def test_series_that_date_their_months_differently_are_forecast_for_the_same_months():
    months = {name: pd.date_range("2020-01-01", periods=56, freq=name) for name in ("MS", "ME")}
    frame = pd.concat([pd.DataFrame({"s": name, "month": each, "y": NOISE[:56]}) for name, each in months.items()])
    assert fit(frame, series="s").predict(frame).month.dt.month.tolist() == 2 * [9, 10, 11]


def test_the_same_bits_come_from_any_threads_a_file_and_a_pickle(model, shops, tmp_path):
    with override(threads=3):
        twin = clone(model).fit(shops[::-1])
    for name, each in {"model": model, "twin": twin}.items():
        each.save(tmp_path / name)
    assert (tmp_path / "model").read_bytes() == (tmp_path / "twin").read_bytes()
    for copy in (rv.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.predict(shops), model.predict(shops), check_exact=True)


def test_the_sample_file_loads_and_forecasts():
    found = results(rv.load(SAMPLES / "Forecaster-1.rvn"))
    expected = json.loads((SAMPLES / "Forecaster-1.json").read_text())
    for name in ("shop", "day"):
        assert found.pop(name) == expected.pop(name)
    assert found == {name: pytest.approx(values, rel=1e-5) for name, values in expected.items()}


@pytest.mark.parametrize("change", [{"epochs": 2}, {"random_state": 1}, {"optimizer": rv.AdamW(rv.CosineDecay(0.01))}])
def test_settings_change_the_forecast(model, shops, change):
    assert (clone(model).set_params(**change).fit(shops).predict(shops).y != model.predict(shops).y).any()


def test_with_no_time_left_the_line_still_forecasts(shops):
    model = fit(shops, series="shop", time_limit=1e-6)
    assert model.training_.stopped == "time_limit"
    np.testing.assert_allclose(model.predict(shops).y[:3], [30_000, 50_000, 51_000], rtol=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lookback": 298}, "too short: it has 300 steps.* lookback of 298 and a horizon of 3 need 301"),
        ({"series": None}, "same time, 2022-01-01.*'shop'.*series="),
        ({"target": "shop", "series": None}, "only numbers can be forecast"),
        ({"known": "y"}, "'y' is given for target= and known="),
        ({"target": "z"}, "no column 'z'"),
        ({"horizon": 0}, "horizon must be from 1"),
    ],
)
def test_a_failed_fit_names_its_cause_and_changes_nothing(model, shops, change, message):
    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match=message):
        copy.set_params(**change).fit(shops)
    assert copy.predict(shops).equals(model.predict(shops))
