"""train --horizon, and forecast, evaluate and info on its model."""

import numpy as np
import pytest


@pytest.fixture
def sales(write):
    """Two shops, with a promotion that adds 30. The last three days are in plan.csv, and not in sales.csv."""
    random, step = np.random.default_rng(0), np.tile(np.arange(303), 2)
    offer = (random.random(606) < 0.2) & (step < 300) | (step == 301)
    columns = {
        "shop": np.repeat(["=north", "south"], 303),
        "day": np.datetime64("2023-01-01") + step,
        "offer": np.where(offer, 1, 0),
        "sales": (100 + 30 * offer + random.normal(size=606)).round(2),
    }
    write("all.csv", columns)
    write("sales.csv", {name: values[step < 300] for name, values in columns.items()})
    write("plan.csv", {name: values[step >= 300] for name, values in columns.items() if name != "sales"})


def test_a_forecaster_is_trained_used_scored_and_described(ranvier, sales):
    trained = ranvier("train sales.csv --target sales --horizon 3 --lookback 14 --series shop --known offer -o m.rvn")
    for part in ("Last value", "Seasonal", "Linear", "south", "intervals held", "below that of the best baseline"):
        assert part in trained.out, trained.err
    header, *rows = (line.split(",") for line in ranvier("forecast m.rvn sales.csv --future plan.csv").out.splitlines())
    assert header == ["shop", "day", "sales", "sales_low", "sales_high"]
    assert [row[:2] for row in rows] == [
        [shop, f"2023-10-{day}"] for shop in ("'=north", "south") for day in (28, 29, 30)
    ]
    assert [float(row[2]) for row in rows] == pytest.approx([100, 130, 100] * 2, abs=4)
    assert "--future" in ranvier("forecast m.rvn sales.csv").err

    scored = ranvier("evaluate m.rvn all.csv --json").json
    assert (scored["start"], scored["per_target"][0]["values"]) == ("2023-10-28", 12)
    assert "learned up to 2023-10-27" in ranvier("evaluate m.rvn sales.csv").err
    assert ranvier("info m.rvn --json").json["known"] == ["offer"]


def test_it_says_when_the_network_is_no_better(ranvier, write):
    days = np.busday_offset("2020-01-01", np.arange(500))
    write("prices.csv", {"date": days[::-1], "close": 100 + np.random.default_rng(0).normal(size=500).cumsum()})
    out = ranvier("train prices.csv --target close --horizon 5").out
    assert "The network is no better than the" in out
    assert "5 days a week" in out


def test_duplicate_times_suggest_series(ranvier, sales):
    outcome = ranvier("train sales.csv --target sales --horizon 3")
    assert outcome.code == 1
    assert "probably 'shop', with --series" in outcome.err
