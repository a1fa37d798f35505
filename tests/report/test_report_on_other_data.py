import io
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from parsed_page import ParsedPage
from PIL import Image
from scipy.io import wavfile

import ranvier as rv
from ranvier.assessment.answers import Classified
from ranvier.assessment.metrics import ACCURACY
from ranvier.assessment.uncertainty import Sample
from ranvier.estimators.forecasting.examples import examples_of
from ranvier.report import saliency
from ranvier.report.fit import add_fit
from ranvier.report.page import Page


def pixels_in(page, section):
    return [np.asarray(Image.open(io.BytesIO(each))) for each in page.files(section, "image/png")]


def test_a_mislabelled_picture_is_the_first_mistake(reported, pictures, drawn, monkeypatch):
    monkeypatch.setattr(saliency, "_MOST_FIGURES", 1)
    drawn += ["photos/test"]
    pictures("photos/train", 60, classes=("<b>", "$x^2$"))
    x, _ = pictures("photos/test", 20, classes=("<b>", "$x^2$"))
    Path("photos/test/<b>/004.png").rename("photos/test/$x^2$/<odd>.png")
    small = rv.ImageClassifier([rv.Flatten(), rv.Dense(16, "relu")], epochs=100, augment=False)
    small.fit(*pictures(count=60)).save("small.rvn")
    for line in ("train photos --from small.rvn --no-augment --epochs 100 -o m.rvn", "evaluate m.rvn photos"):
        page, _ = reported(line)
        assert re.search(r"\$x\^2\$, taken for <b> \(.*?\) photos/test/\$x\^2\$/<odd>.png", page.text["mistakes"])
        np.testing.assert_array_equal(pixels_in(page, "mistakes")[0], x[4])
        assert any("$x^2$" in label for label in page.labels("causes")[0])
        assert ("On 60 pictures that it learned from" in page.text["verdict"]) == line.startswith("train")


def test_a_mislabelled_sound_can_be_heard(reported, drawn):
    drawn += ["each pitch"]
    time = np.arange(1600) / 8000
    for number in range(22):
        split, is_high = "train" if number < 16 else "test", number % 2
        folder = Path("tones", split, "high" if is_high or number == 20 else "low")
        folder.mkdir(parents=True, exist_ok=True)
        wavfile.write(folder / f"{number}.wav", 8000, np.sin(2 * np.pi * (400 + 1200 * is_high + 5 * number) * time))
    page, _ = reported("train tones --epochs 30")
    [(rate, samples)] = (wavfile.read(io.BytesIO(each)) for each in page.files("mistakes", "audio/wav"))
    assert abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == 500
    assert "high, taken for low" in page.text["mistakes"] and "Pitch" in page.labels("causes")[0]


def test_arrays_name_the_input_that_matters_and_the_rows_of_the_users_array(reported):
    x = np.random.default_rng(0).normal(size=(300, 2, 2))
    y = 3 * x[:, 1, 0] + 100
    np.savez("d.npz", x=x, y=y)
    page, record = reported("train d.npz --hidden 8")
    assert "relies most on “x[1, 0]”" in page.text["causes"] and f"{record['rmse']:,.4g}" in page.text["top"]
    low, high = map(float, re.search(r"interval (\S+) to (\S+)", page.text["top"]).groups())
    assert low < record["rmse"] < high
    rows = page.tables["mistakes"][0][1:]
    assert [float(truth) for _, truth, _ in rows] == pytest.approx([y[int(row[0])] for row in rows], abs=0.01)
    assert "beats the trivial baseline" in page.text["verdict"] and "passes the check" in page.text["verdict"]


def test_a_network_that_learns_noise_by_heart_is_said_to_overfit(reported):
    random = np.random.default_rng(0)
    np.savez("d.npz", x=random.normal(size=(80, 40)), y=random.integers(2, size=80))
    page, _ = reported("train d.npz --hidden 32 --dropout 0 --epochs 60")
    assert page.doubts("The model overfits") and "passes" not in page.text["verdict"]


def test_a_wide_gap_on_too_few_rows_does_not_pass_for_a_good_fit():
    def marked(chances):
        both = np.transpose([1 - np.array(chances), chances])
        return Classified(np.arange(6) % 2, both, both.argmax(axis=1), 1), Sample(np.ones(6))

    page = Page("", "")
    add_fit(page, ACCURACY, marked([0.1, 0.9] * 3), marked([0.1, 0.9, 0.8, 0.7, 0.3, 0.2]), "row")
    assert ParsedPage(page.html()).doubts("too few rows were scored to be sure: its ROC-AUC is 1.000")


def test_many_classes_learned_by_heart_do_not_pass_on_their_roc_auc():
    truth, page = np.arange(400) % 20, Page("", "")

    def marked(chosen):  # the true class is never worse than second
        chances = 0.4 * np.eye(20)[truth] + 0.6 * np.eye(20)[chosen]
        return Classified(truth, chances, chosen), Sample(np.ones(400))

    add_fit(page, ACCURACY, marked(truth), marked((truth + (np.arange(400) < 200)) % 20), "row")
    assert ParsedPage(page.html()).doubts("overfits: its Accuracy is 100.0% on rows that it learned from, and 50.0%")


def test_a_network_with_no_slope_and_several_answers_still_gets_a_page(reported):
    x = np.random.default_rng(0).normal(size=(30, 3))
    rv.Network([rv.Dense(4, "step"), rv.Dense(2)], 3, "binary_cross_entropy").save("m.rvn")
    np.savez("d.npz", x=x, y=1.0 * (x[:, :2] > 0))
    page, record = reported("evaluate m.rvn d.npz")
    assert f"{record['accuracy']:.1%}" in page.text["top"] and "could not be worked out" in page.text["causes"]


def test_an_autoencoder_shows_the_odd_picture_beside_its_copy(reported, pictures):
    x, _ = pictures(count=100)
    np.savez("d.npz", x=x)
    page, _ = reported("train d.npz --autoencoder --epochs 20 -o m.rvn")
    assert "that it learned from" in page.text["verdict"]
    x[37] = 255 * (np.indices((8, 8)).sum(axis=0) % 2)
    np.savez("d.npz", x=x)
    page, _ = reported("evaluate m.rvn d.npz")
    original, copy, *_ = pixels_in(page, "mistakes")
    np.testing.assert_array_equal([original, copy], [x[37], rv.load("m.rvn").reconstruct(x[[37]]).reshape(8, 8)])


def test_an_autoencoder_of_numbers_names_the_odd_row(reported):
    x = np.random.default_rng(0).normal(size=(100, 1)) * [1, 2, 3]
    rv.Autoencoder(1, epochs=30).fit(x).save("m.rvn")
    x[12] = 4, -8, 12
    np.savez("d.npz", x=x)
    assert reported("evaluate m.rvn d.npz")[0].tables["mistakes"][0][1][0].endswith("[12]")


def test_plain_text_shows_what_surprises_the_model(reported, drawn):
    names = ["ab" * (1 + number % 5) + "c" * (number // 5) for number in range(100)]
    Path("names.txt").write_text("\n".join(names))
    page, record = reported("train names.txt --lines --hidden 8 --epochs 20 -o m.rvn")
    assert f"{record['loss']:.3f}" in page.text["top"] and record["samples"][0] in page.text["samples"]
    drawn += ["earlier character"]
    Path("new.txt").write_text("\n".join([*names[:5], "<i>$x$"]))
    page, _ = reported("evaluate m.rvn new.txt")
    assert page.tables["mistakes"][0][1][0] == "<i>$x$" and "1 back" in page.labels("causes")[0]


def test_a_forecasts_worst_mistake_is_the_shock(reported, write, drawn):
    random, step = np.random.default_rng(0), np.tile(np.arange(330), 2)
    offer = random.random(660) < 0.3
    sales = (100 + 30 * offer + random.normal(size=660)).round(2)
    sales[330 + 280] += 500
    shop, day = np.repeat(["<b>", "$x^2$"], 330), np.datetime64("2023-01-01") + step
    columns = {"shop": shop, "day": day, "offer": offer * 1, "note": random.random(660), "$y_t$": sales}
    write("all.csv", columns)
    write("sales.csv", {name: values[step < 300] for name, values in columns.items()})
    options = "--horizon 1 --lookback 7 --series shop --known offer --drop note --epochs 1"
    drawn += [f"From {day[280]}", "each column"]
    page, record = reported(f"train sales.csv --target $y_t$ {options} -o m.rvn")
    series, start, truth, forecast, miss = page.tables["mistakes"][0][1]
    assert (series, start, float(truth)) == ("$x^2$", str(day[280]), round(sales[610], 1))
    assert (float(forecast), float(miss)) == pytest.approx((sales[610] - 500, 500), abs=8)
    assert {"$x^2$", "$y_t$"} <= {*page.labels("mistakes")[0]}
    assert f"{record['per_target'][0]['mae']['network']:#.4g}" in page.text["top"]
    assert next(each for each in page.labels("causes")[0] if each in columns) == "offer"
    assert ["note", "ignore", "not used"] in page.tables["columns"][0]
    drawn.clear()
    page, _ = reported("evaluate m.rvn all.csv")
    assert min(row[1] for row in page.tables["mistakes"][0][1:]) >= str(day[300])
    assert "no score of its own" not in page.text["verdict"]


def test_a_forecast_that_runs_past_the_end_is_shown_only_if_its_series_has_no_other():
    places, errors = np.array([0, 1, 2, 3, 4, 5, 9]), np.array([1, 2, 1, 3, 8, 9, 5.0])
    windows = SimpleNamespace(series=np.arange(10) // 9, steps=np.arange(10) % 9, horizon=3)
    worst, latest = examples_of(SimpleNamespace(labels="ab"), windows, places, errors, *np.zeros((3, 7, 3)))
    assert [each[:2] for each in worst] == [("b", 1), ("a", 4), ("a", 1)]
    assert [each.step for each in latest] == [1, 4]
