import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ranvier as rv
from ranvier.report import causes

QUICK = "--ensemble 1 --hidden 8 --epochs 6 --learning-rate 0.05"
SCRIPT, MATHS = "<script>alert(1)</script>", "$x^2$"


def test_the_page_gives_the_commands_figures_and_the_models_own_mistakes(reported, customers, write):
    write("later.csv", customers | {"id": [f"L{number}" for number in range(400)], "age": customers["age"][::-1]})
    page, record = reported(f"train customers.csv --target left --test later.csv --metric accuracy -o m.rvn {QUICK}")
    low, high = record["interval"]
    assert f"{record['score']:.1%} 95% interval {low:.1%} to {high:.1%}" in page.text["top"]
    assert "holds some rows of the data" in page.text["top"]
    assert ["ROC-AUC", *(f"{record[each + 'roc_auc']:.3f}" for each in ("", "linear_", "baseline_"))] in (
        page.tables["score"][0]
    )
    assert page.doubts("overfits") and "overfits" in record["doubts"] and "passes" not in page.text["verdict"]
    roles = [row[:2] for row in page.tables["columns"][0][1:]]
    assert roles == [["id", "identifier"], ["age", "number"], ["plan", "category"], ["left", "target"]]

    ages, model = customers["age"][::-1], rv.load("m.rvn")
    chances = model.predict_proba({"age": ages, "plan": customers["plan"]})
    worst = np.argsort(chances[np.arange(400), (customers["left"] == "Here") * 1], kind="stable")[:10]
    header, *rows = page.tables["mistakes"][0]
    shown = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(int(row["Row"]), float(row["age"]), row["Truth"]) for row in shown] == [
        (each + 2, ages[each], customers["left"][each]) for each in worst
    ]
    assert "id" not in header


def test_names_and_values_appear_as_typed_and_the_command_repeats_the_run(reported, ranvier, write, drawn):
    drawn += ["is shuffled", "Which classes"]
    random = np.random.default_rng(0)
    x, kind = random.normal(size=90).round(3), random.choice([MATHS, "a&b\x1b"], 90)
    y = np.where(x + random.normal(0, 0.5, 90) > 0, SCRIPT, "$y_1$")
    columns = {MATHS: x, SCRIPT: kind, "it's -a\xa0secret": random.integers(10**6, 10**7, 90), "$t$ & <b>": y}
    write("-my $HOME.csv", columns)
    options = "--target", "$t$ & <b>", "--drop", "it's -a\xa0secret", "--missing", "-9", "--dropout", 0
    page, record = reported(f"train {QUICK} --header --dates day-first", *options, "./-my $HOME.csv")
    assert record["scored_on"] == "cross_validation" and "Predicting $t$ & <b> from -my $HOME.csv" in page.text["top"]
    assert f"relies most on “{MATHS}”" in page.text["causes"] and {MATHS, SCRIPT} <= {*page.labels("causes")[0]}
    assert {SCRIPT[:8], "$y_1$"} <= {each[:8] for each in page.labels("score")[0]}
    header, *rows = page.tables["mistakes"][0]
    for number, truth, _, _, value, level in rows:  # each from its own fold
        row = int(number) - 2
        assert (truth, float(value), level) == (y[row], x[row], kind[row].replace("\x1b", "\\x1b"))
    assert header[4:] == [MATHS, SCRIPT] and rows
    assert not any(str(secret) in text for secret in columns["it's -a\xa0secret"] for text in page.text.values())

    shell = subprocess.run(["bash", "-c", rf"printf '%s\0' {page.code}"], capture_output=True, check=True)
    program, *words = shell.stdout.decode().split("\0")[:-1]
    again = ranvier("", *words).json
    assert program == "ranvier" and again | {"training_seconds": 0} == record | {"training_seconds": 0}


def test_a_leak_and_a_flattered_score_are_cautions(reported, customers, write):
    write("leaky.csv", customers | {"fee": (customers["left"] == "Gone") * 50})
    page, _ = reported(f"train leaky.csv --target left -o m.rvn {QUICK}")
    assert page.doubts("'fee' alone gives the answer away") and "no score of its own" in page.text["verdict"]
    assert "wrong on 0 of" in page.text["mistakes"] and not page.tables["mistakes"]
    page, _ = reported("evaluate m.rvn leaky.csv")
    assert page.doubts("the score flatters it") and "Overfitting was not checked" in page.text["verdict"]
    assert "of the data that the model learned from" in page.text["columns"]
    assert "Linear" not in page.text["top"] + page.text["score"]


def test_noise_is_not_said_to_beat_a_baseline_and_no_score_is_not_hidden(reported, write):
    random = np.random.default_rng(0)
    write("noise.csv", {"a": random.normal(size=400), "b": random.normal(size=400), "y": random.normal(size=400)})
    page, _ = reported(f"train noise.csv --target y {QUICK}")
    assert "beats" not in page.text["verdict"] and page.doubts("hardly better than always")
    write("few.csv", {"a": [1, 2, 3], "y": ["p", "q", "p"]})
    page, _ = reported(f"train few.csv --target y {QUICK}")
    assert page.doubts("There is no score") and "%" not in page.text["top"]


def test_a_wide_table_is_ranked_by_attributions_and_weightless_rows_are_no_mistakes(
    reported, write, monkeypatch, drawn
):
    drawn += ["each column"]
    monkeypatch.setattr(causes, "_MOST_SHUFFLED_COLUMNS", 2)
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 400))
    is_wild = np.arange(400) % 10 == 0
    write("t.csv", {"a": a, "b": b, "c": c, "w": 1 - is_wild, "u": 5 * b + 1000 * is_wild, "v": b + c})
    page, _ = reported(f"train t.csv --target u,v --weight w {QUICK}")
    assert "relies most on “b”" in page.text["causes"] and "Mean effect on the prediction" in page.labels("causes")[0]
    assert [table[0][0] for table in page.tables["score"]] == ["u", "v"] and "count for more" in page.text["score"]
    assert "over the 2 targets together" in page.text["top"]
    assert not is_wild[[int(row[0]) - 2 for row in page.tables["mistakes"][0][1:]]].any()


def test_a_threshold_and_the_figures_behind_a_doubt_are_given(reported, customers):
    page, record = reported("train customers.csv --target left --threshold 0.2 --ensemble 1 --hidden 8 --epochs 1")
    assert "It answers Here when the probability of that is above 80.0%" in page.text["verdict"]
    assert page.doubts(f"ROC-AUC is {record['roc_auc']:.3f}, and the linear one's is {record['linear_roc_auc']:.3f}")


def test_a_streamed_score_says_which_parts_come_from_a_sample(reported, ranvier, customers):
    ranvier(f"train customers.csv --target left -o m.rvn {QUICK}")
    page, record = reported("evaluate m.rvn customers.csv --stream")
    assert f"{record['roc_auc']:.3f}" in page.text["top"] and "all 400 rows" in page.text["top"]
    assert "from a sample of" in page.text["score"] and "rows in the sample" in page.text["mistakes"]


@pytest.fixture
def reviews(write):
    random, moods = np.random.default_rng(0), np.arange(300) % 2
    filler = ["the", "film", "was", "plot", "and", "quite", "long", "cast"]
    texts = [f"{' '.join(random.choice(filler, 7))} <i>{['Awful', 'Superb'][mood]}</i>" for mood in moods]
    labels = np.where(moods ^ (random.random(300) < 0.1), "good", "bad")
    write("reviews.csv", {"review": texts, "label": labels})
    return texts, labels


def assert_words_are_shown(page):
    pointers = {label: words.split(", ")[0] for label, words in page.tables["causes"][0][1:]}
    assert pointers == {"good": "superb", "bad": "awful"}
    assert {kind for word, kind in page.marks if word in ("Superb", "Awful")} == {"for"}
    with Path("reviews.csv").open() as file:
        lines = [*csv.reader(file)]
    passages = [
        line.removeprefix("Row ").split(": ", 1) for line in page.text["mistakes"].splitlines() if "Row " in line
    ]
    assert passages
    for number, passage in passages:
        text, label = lines[int(number) - 1]
        assert passage.startswith(f"{label}, taken for") and passage.endswith(text)


def test_a_column_of_text_shows_its_words(reported, reviews):
    assert_words_are_shown(reported(f"train reviews.csv --target label {QUICK}")[0])


def test_a_classifier_of_texts_shows_its_words(reported, reviews):
    rv.TextClassifier().fit(*reviews).save("m.rvn")
    assert_words_are_shown(reported("evaluate m.rvn reviews.csv --target label")[0])


def test_a_timed_search_is_repeated_by_tune_with_no_promise_of_the_same_figures(reported, customers):
    page, _ = reported(f"tune customers.csv --target left --trials 2 --vary dropout=0,0.1 --time-limit 600 {QUICK}")
    assert page.code.startswith("ranvier tune customers.csv") and "--vary dropout=0,0.1" in page.code
    assert "a search of 2 trials" in page.text["verdict"] and "The best was trial" in page.text["run"]
    assert "Trained and scored" in page.text["top"] and "may give other figures" in page.text["repeat"]
