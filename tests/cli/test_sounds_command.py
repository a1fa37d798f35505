import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import ranvier as rv


def record(folder, count, rate=8000):
    """Low and high tones in noise, in class folders."""
    generator = np.random.default_rng([*folder.encode()])
    for number in range(count):
        label, time = ["low", "high"][number % 2], np.arange(int(generator.uniform(0.2, 0.3) * rate)) / rate
        tone = np.sin(2 * np.pi * generator.uniform(400, 450) * (1 + 3 * (label == "high")) * time)
        Path(folder, label).mkdir(parents=True, exist_ok=True)
        wavfile.write(f"{folder}/{label}/{number}.wav", rate, tone + generator.normal(0, 0.05, len(time)))


def test_train_evaluate_predict_and_info(ranvier):
    record("tones/train", 16)
    record("tones/test", 6, rate=22_050)
    shutil.copy("tones/test/low/0.wav", "tones/train/low/copy.wav")
    trained = ranvier("train tones --epochs 30 -o m.rvn --json").json
    assert (trained["scored_on"], trained["rows"], trained["training_rows"], trained["accuracy"]) == ("test", 6, 16, 1)
    assert trained["test_duplicates"] == [str(Path("tones/test/low/0.wav"))]
    assert ranvier("evaluate m.rvn tones --json").json["log_loss"] == trained["log_loss"]
    rows = [*csv.DictReader(ranvier("predict m.rvn tones/test/high tones/test/low/0.wav").out.splitlines())]
    assert [(Path(row["path"]).parent.name, row["predicted"]) for row in rows] == [("high",) * 2] * 3 + [("low",) * 2]
    assert "sounds, heard as at 8,000 samples a second" in ranvier("info m.rvn").out
    assert "written as CSV" in ranvier("predict m.rvn tones -o tones/test/low/0.wav").err
    assert "cannot forecast" in ranvier("forecast m.rvn tones").err


def test_a_few_sounds_are_cross_validated_after_unreadable_ones_are_listed(ranvier, spy_on):
    record("tones", 20)
    Path("tones/low/bad.wav").write_bytes(b"")
    fits = spy_on(rv.SequenceClassifier)
    code, _, err = ranvier("train tones")
    assert (code, fits) == (1, []) and "bad.wav': the file is empty" in err and "--skip-unreadable" in err
    result = ranvier("train tones --skip-unreadable --epochs 30 --json").json
    assert (result["scored_on"], result["rows"], result["accuracy"]) == ("cross_validation", 20, 1)
    assert [len(x) for _, x, _ in fits] == [20, *[16] * 5]


def test_a_model_of_numbers_reads_arrays(ranvier):
    y = np.arange(20) % 2
    x = np.random.default_rng(0).normal(4 * y[:, None, None], 1, (20, 3, 2))
    np.savez("walks.npz", x=x, y=y)
    rv.SequenceClassifier([rv.GlobalAvgPool()], epochs=200).fit(x, y).save("m.rvn")
    assert "100.0% (" in ranvier("evaluate m.rvn walks.npz").out
    assert [line[0] for line in ranvier("predict m.rvn walks.npz").out.splitlines()[1:]] == [*map(str, y)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tones --flip", "--flip is for pictures, but tones holds sound files"),
        ("tones --task regression", "which are classified"),
        ("tones --horizon 3", "--horizon is for time series, but tones holds sound files"),
        ("tones --autoencoder", "is for pictures and arrays"),
        ("tones --test a.txt", "sounds or arrays are needed"),
        ("tones/low", "The sounds in tones/low are not in class folders"),
        ("tones/low/0.wav", "is a single sound"),
        ("mixed --skip-unreadable", "ffmpeg"),
        ("a.txt --drop a", "a.txt is read as plain text, since no --target is given"),
        ("a.txt --target c", "'c'"),
        ("a.txt --target b --lines", "--lines is for plain text, but a.txt is a table"),
        ("a.txt --target b --known a", "--known is for time series, but a.txt is a table, and no --horizon is given"),
        ("a.txt --target b --horizon 2 --batch-size 8", "this trains a forecaster"),
    ],
)
def test_a_mistake_gets_one_message(ranvier, arguments, cause):
    record("tones", 4)
    record("mixed", 4)
    Path("mixed/low/song.mp3").write_bytes(b"ID3")
    Path("a.txt").write_text("a,b\n1,2\n")
    code, out, err = ranvier(f"train {arguments}")
    assert (code, out) == (1, "")
    assert cause in err.splitlines()[-1].replace("\\", "/")
