import json
from pathlib import Path

import numpy as np
import pytest

import ranvier as rv
from ranvier.data.tables.reading import read_table
from ranvier.data.tables.table import Conventions

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
QUICK = "--hidden 8 --epochs 15 --learning-rate 0.03 --ensemble 1"
TRAIN = f"train customers.csv --target left {QUICK}"


@pytest.fixture
def fits(monkeypatch):
    """The rows and the options of each fit."""
    calls, fit = [], rv.TableClassifier.fit

    def spy(model, table, y, **options):
        calls.append({"rows": table.row_numbers, "time_limit": model.time_limit, **options})
        return fit(model, table, y, **options)

    monkeypatch.setattr(rv.TableClassifier, "fit", spy)
    return calls


def test_a_score_from_rows_set_aside_and_a_model_from_all(ranvier, customers, fits):
    result = ranvier(f"{TRAIN} --time-limit 90 -o model.rvn --json").json
    assert [len(each["rows"]) for each in fits] == [320, 400]
    assert 39 < fits[0]["time_limit"] <= 40 < fits[1]["time_limit"] < 90
    assert (result["rows"], result["metric"], result["positive"]) == (80, "roc_auc", "Gone")
    assert result["interval"][0] < result["roc_auc"] <= result["interval"][1]
    assert min(result["roc_auc"], result["linear_roc_auc"]) > 0.9 > result["baseline_roc_auc"] == 0.5
    assert result["roles"] == {"id": "identifier", "age": "number", "plan": "category"}
    assert not result["leaks"]
    described = ranvier("info model.rvn --json").json
    assert (described["target"], described["classes"]) == (["left"], ["Gone", "Here"])


def test_untidy_labels_are_one_class_and_rows_with_none_are_counted(ranvier, customers, write):
    left = customers["left"].astype(object)
    left[:20], left[20:25] = [f" {each.upper()} " for each in left[:20]], ["", "n/a", " ", "NA", ""]
    write("customers.csv", customers | {"left": left})
    _, out, err = ranvier(f"{TRAIN} -o model.rvn --json")
    assert (json.loads(out)["classes"], json.loads(out)["saved_rows"]) == (["Gone", "Here"], 395)
    assert err.count("Skipped 5 rows with no 'left'.") == 1


def test_several_targets_and_a_name_with_a_comma(ranvier, customers, write):
    age = customers["age"] + np.random.default_rng(0).normal(0, 4, 400).round(2)
    write("houses.csv", {"age": customers["age"], "a": age, "b": -age, "cost, net": 1000 * age})
    result = ranvier(f"train houses.csv {QUICK} --json --target a,3 --target", "cost, net").json
    assert [each["target"] for each in result["per_target"]] == ["a", "b", "cost, net"]
    assert all(each["r2"] > 0.85 and each["coverage"] > 0.75 for each in result["per_target"])


@pytest.mark.parametrize("dropped", ["", "--drop who"])
def test_memorising_the_customer_earns_nothing(ranvier, write, dropped):
    random, (who, month) = np.random.default_rng(0), np.divmod(np.arange(150 * 8), 8)
    left, size = random.integers(0, 2, 150), random.normal(size=150).round(4)
    write("customers.csv", {"who": 17 * who + 1000, "m": month, "size": size[who], "left": left[who]})
    result = ranvier(f"{TRAIN} {dropped} --json").json
    assert result["groups"] == "rows with the same 'who'"
    assert result["interval"][0] < 0.5 < result["interval"][1]


def test_group_and_time_govern_every_split(ranvier, customers, write, fits):
    shop, day = np.arange(400) % 40, np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 20, 400)
    # Only the last days show that the day comes first.
    write("customers.csv", customers | {"shop": shop, "on": [f"{each:%d/%m/%Y}" for each in day.tolist()]})
    assert ranvier(f"{TRAIN} --group shop --time on -o model.rvn --json").json["time"] == "on"
    first = fits[0]["rows"] - 2
    assert day[first].max() < day.max()
    assert len(set(shop[first])) == len(set(fits[0]["groups"])) <= 32
    assert (fits[1]["time"] == day).all()
    assert ranvier(f"{TRAIN} --json").json["time"] == "on"
    assert ranvier(f"{TRAIN} --time none --json").json["time"] is None


def test_test_rows_change_nothing_in_the_model(ranvier, customers, write, fits):
    write("other.csv", customers | {"age": customers["age"][::-1], "plan": ["new"] * 400})
    a, b = (ranvier(f"{TRAIN} --test {name}.csv -o {name}.rvn --json").json for name in ("customers", "other"))
    assert a["roc_auc"] > b["roc_auc"]
    assert len(fits) == 2
    x = {"age": [30, 70], "plan": ["plus", "basic"]}
    assert (rv.load("customers.rvn").predict_proba(x) == rv.load("other.rvn").predict_proba(x)).all()


def test_a_column_that_gives_the_answer_away(ranvier, customers, write):
    write("customers.csv", customers | {"final bill": (customers["left"] == "Gone") * customers["age"]})
    assert "add: --drop 'final bill'" in ranvier(TRAIN).out
    assert "away" not in ranvier(TRAIN, "--drop", "final bill").out


def test_a_threshold_is_for_the_positive_class_and_is_saved(ranvier, customers):
    result = ranvier(f"{TRAIN} --positive gone --threshold 0.05 --metric f1 -o model.rvn --json").json
    assert result["threshold"] == pytest.approx(0.05)
    assert result["per_class"][0]["recall"] > max(0.9, result["per_class"][0]["precision"])
    assert rv.load("model.rvn").threshold_ == pytest.approx(0.95)
    assert ranvier(f"{TRAIN} --threshold f1 --ensemble 3 --json").json["f1"] > 0.75


def test_weights_count_in_the_score_and_are_no_input(ranvier, customers, write):
    write("customers.csv", customers | {"w": np.where(customers["left"] == "Gone", 1000, 1)})
    result = ranvier(f"{TRAIN} --weight w --json").json
    assert result["baseline_accuracy"] > 0.99
    assert "w" not in result["roles"]


def test_a_small_table_is_cross_validated(ranvier, customers, write):
    write("customers.csv", {name: column[:60] for name, column in customers.items()})
    result = ranvier(f"{TRAIN} --json").json
    assert (result["scored_on"], result["rows"]) == ("cross_validation", 60)


@pytest.mark.parametrize("interrupted", [1, 2])
def test_ctrl_c_keeps_the_model_that_was_scored(ranvier, customers, monkeypatch, interrupted):
    models, fit = [], rv.TableClassifier.fit

    def press(model, *given, **named):
        models.append(fit(model, *given, **named))
        if len(models) == interrupted:
            model.training_ = model.training_._replace(stopped="interrupt")

    monkeypatch.setattr(rv.TableClassifier, "fit", press)
    result = ranvier(f"{TRAIN} -o model.rvn --json").json
    assert (result["stopped"], result["saved_rows"], len(models)) == ("interrupt", 320, interrupted)
    assert result["roc_auc"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("customers.csv --target lefft", "Did you mean 'left'"),
        ("empty.csv --target left", "empty"),
        ("odd.csv --target same --drop stray", "only one class, 'x'"),
        ("odd.csv --target stray", "except in row 401 ('forty')"),
        ("odd.csv --target left", "except in row 401 ('forty')"),
        ("customers.csv --target left --test late.csv", "in row 401 ('forty')"),
        ("customers.csv --target id", "too many to learn as classes"),
        ("customers.csv --target left --task regression", "regression needs numbers"),
        ("customers.csv --target left --drop left", "is the target"),
        ("customers.csv --target left --drop age,plan", "No column is left"),
        ("customers.csv --target left --role age", "COLUMN=ROLE"),
        ("customers.csv --target left --weight plan", "must be a number"),
        ("odd.csv --target left --drop stray --group same", "No rows can be set aside by 'same'"),
        ("customers.csv --target left --positive maybe", "one of the classes"),
        ("customers.csv --target left --threshold 2", "--threshold takes"),
        ("customers.csv --target left --metric rmse", "no classification metric"),
        ("customers.csv --target age --threshold f1", "two classes"),
        ("customers.csv --target age --class-weight balanced", "is for classification"),
        ("customers.csv --target left --patience 3", "--patience is for arrays"),
    ],
)
def test_bad_input_is_named_before_any_training(ranvier, customers, write, fits, arguments, cause):
    stray = [*customers["age"][1:], "forty"]
    write("odd.csv", customers | {"same": ["x"] * 400, "stray": stray})
    write("late.csv", customers | {"age": stray})
    Path("empty.csv").touch()
    code, out, err = ranvier(f"train {arguments} -o model.rvn")
    assert (code, out, fits) == (1, "", [])
    assert cause in err.partition("Error: ")[2]
    assert not Path("model.rvn").exists()


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real tables are absent")
def test_the_weather_gives_itself_away_and_is_split_by_date(ranvier):
    result = ranvier(f"train --target RainTomorrow {QUICK} --json", SHARED / "weather_canberra.csv").json
    assert (result["leaks"], result["time"], result["groups"]) == (["RISK_MM"], "Date", None)


def test_decimal_dates_and_missing_each_reach_the_reader(ranvier, customers, monkeypatch):
    tables = []
    monkeypatch.setattr(
        "ranvier.cli.tables.train.read_table", lambda *given: tables.append(read_table(*given)) or tables[-1]
    )
    assert ranvier(f"{TRAIN} --decimal . --dates day-first --missing unsaid --json").json["rows"] == 80
    assert [each.conventions for each in tables] == [Conventions(".", day_first=True, missing=("unsaid",))]
