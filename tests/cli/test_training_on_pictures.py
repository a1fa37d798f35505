import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ranvier as rv

QUICK = "--epochs 12 --batch-size 16"


def as_set(pictures):
    return {picture.tobytes() for picture in pictures}


@pytest.fixture
def photos(pictures):
    return pictures("photos/train", 64), pictures("photos/test", 20)


def test_a_test_split_gives_the_score_and_one_model_learns_from_the_rest(ranvier, photos, pictures, spy_on):
    (x, _), (test, truth) = photos
    more, _ = pictures("photos/val", 16)
    Path("photos/test/down/001.png").rename("photos/test/across/wrong.png")
    truth[1], fits = "across", spy_on(rv.ImageClassifier)
    result = ranvier(f"train photos {QUICK} -o m.rvn --json").json
    assert [as_set(each[1]) for each in fits] == [as_set([*x, *more])]
    assert (result["scored_on"], result["rows"], result["saved_rows"]) == ("test", 20, 80)
    assert result["accuracy"] == np.mean(rv.load("m.rvn").predict(test) == truth) == 0.95
    assert result["interval"][0] < 0.95 < result["interval"][1]
    assert [each["recall"] for each in result["per_class"]] == [10 / 11, 1]
    assert [Path(each["path"]) for each in result["mistakes"]] == [Path("photos/test/across/wrong.png")]
    assert ranvier("evaluate m.rvn photos --json").json["log_loss"] == pytest.approx(result["log_loss"])


def test_a_small_set_is_cross_validated_with_its_duplicates_together(ranvier, pictures, spy_on):
    pictures("photos")
    for path in list(Path("photos").glob("*/*.png")):
        Image.open(path).save(path.with_suffix(".jpg"), quality=98)
    fits = spy_on(rv.ImageClassifier, "fit_and_cross_validate")
    result = ranvier(f"train photos {QUICK} -o m.rvn --json").json
    ((_, _, _, folds),) = fits
    assert (folds[::2] == folds[1::2]).all()
    assert (result["scored_on"], result["rows"], result["saved_rows"]) == ("cross_validation", 80, 80)
    assert result["accuracy"] > 0.9


def test_a_class_that_is_not_scored_and_a_base_that_may_know_the_pictures_are_named(ranvier, photos):
    shutil.rmtree("photos/test/down")
    assert "says nothing about 'down'" in ranvier(f"train photos {QUICK} -o base.rvn").out
    assert "If base.rvn learned from" in ranvier("train photos/train --from base.rvn --time-limit 1e-9").err


def test_a_fifth_of_a_larger_set_is_scored_and_then_learned_too(ranvier, pictures, spy_on):
    x, y = pictures(count=250)
    np.savez("twice", x=[*x, *x], y=[*y, *y])
    fits = spy_on(rv.ImageClassifier)
    result = ranvier("train twice.npz --epochs 1 --batch-size 16 -o m.rvn --json").json
    assert [(len(each[1]), len(as_set(each[1]))) for each in fits] == [(400, 200), (500, 250)]
    assert (result["scored_on"], result["rows"], result["saved_rows"]) == ("held_out", 100, 500)
    np.testing.assert_array_equal(rv.load("m.rvn").predict_proba(x), fits[1][0].predict_proba(x))


def test_copies_of_test_pictures_are_reported_and_not_learned(ranvier, photos, spy_on):
    shutil.copy("photos/test/down/001.png", "photos/train/down/copy.png")
    fits = spy_on(rv.ImageClassifier)
    out = ranvier(f"train photos {QUICK}").out
    assert f"near copies of 1 test picture, such as {Path('photos/test/down/001.png')}" in out
    assert as_set(fits[0][1]) == as_set(photos[0][0])


def test_unreadable_pictures_of_every_split_are_listed_before_training(ranvier, photos, spy_on):
    Path("photos/train/down/empty.png").touch()
    Path("photos/test/across/text.jpg").write_text("not a picture")
    fits = spy_on(rv.ImageClassifier)
    code, _, err = ranvier(f"train photos {QUICK}")
    assert (code, fits) == (1, [])
    assert all(word in err for word in ("empty.png", "text.jpg", "--skip-unreadable"))
    outcome = ranvier(f"train photos {QUICK} --skip-unreadable --json")
    assert "text.jpg" in outcome.err
    assert (outcome.json["training_rows"], outcome.json["rows"], outcome.json["accuracy"]) == (64, 20, 1)


def test_extra_pictures_only_train_and_folders_match_the_labels_of_arrays(ranvier, pictures, spy_on):
    x, y = pictures(count=60, classes=(3, 10))
    np.savez("real", x_train=x[:40], y_train=y[:40], x_test=x[40:], y_test=y[40:])
    more, _ = pictures("more", 24, ("3", "10"))
    fits = spy_on(rv.ImageClassifier)
    result = ranvier(f"train real.npz --extra more {QUICK} --json").json
    assert as_set(fits[0][1]) == as_set([*x[:40], *more])
    assert (result["classes"], result["rows"], result["accuracy"]) == ([3, 10], 20, 1)
    assert ranvier(f"train more --test real.npz {QUICK} --json").json["accuracy"] == 1


def test_options_reach_the_classifier(ranvier, photos, monkeypatch):
    def refuse(model, x, y, **named):
        seen.update(model.get_params(), shape=x.shape)
        raise ValueError

    seen = {}
    monkeypatch.setattr(rv.ImageClassifier, "fit", refuse)
    ranvier(
        "train photos --size 12x10 --flip --no-augment --class-weight balanced --epochs 3 --batch-size 5 --seed 7 "
        "--threads 1 --optimizer sgd --learning-rate 0.25 --time-limit 1000 --from resnet18 --fine-tune"
    )
    optimizer = seen.pop("optimizer")
    assert (type(optimizer), optimizer.learning_rate.peak) == (rv.SGD, 0.25)
    assert 900 < seen.pop("time_limit") <= 1000
    assert (
        seen.items()
        >= {
            "shape": (64, 10, 12, 3),
            "flip": True,
            "augment": False,
            "class_weight": "balanced",
            "epochs": 3,
            "batch_size": 5,
            "random_state": 7,
            "n_jobs": 1,
            "base": "resnet18",
            "fine_tune": True,
        }.items()
    )


def test_ctrl_c_scores_and_saves(ranvier, photos, monkeypatch):
    def press(network, epoch):
        if epoch.number == 8:
            signal.raise_signal(signal.SIGINT)

    fit = rv.Network.fit
    monkeypatch.setattr(rv.Network, "fit", lambda *given, **named: fit(*given, **named, callbacks=[press]))
    result = ranvier(f"train photos {QUICK} -o m.rvn --json").json
    assert (result["stopped"], result["rows"]) == ("interrupt", 20)
    assert "No score: training ended before" in ranvier(f"train photos/train {QUICK} -o m.rvn").out
    assert rv.load("m.rvn").training_.stopped == "interrupt"


@pytest.mark.parametrize(
    ("data", "options", "kind"),
    [
        (lambda x, y: (x, y), "--batch-size 16", rv.ImageClassifier),
        (lambda x, y: (x, y), "--hidden 8", rv.Network),
        (lambda x, y: (x / 255, y), "", rv.Network),
        (lambda x, y: (x.reshape(-1, 16, 4), y), "", rv.Network),
        (lambda x, y: (x, x.mean(axis=(1, 2))), "", rv.Network),
    ],
)
def test_which_arrays_are_pictures(ranvier, pictures, data, options, kind):
    x, y = data(*pictures())
    np.savez("data", x=x, y=y, x_test=x[:, ::-1], y_test=y)
    assert ranvier(f"train data.npz --epochs 1 {options} -o m.rvn").code == 0
    assert type(rv.load("m.rvn")) is kind


def test_a_preview_among_arrays_does_not_make_a_folder_of_pictures(ranvier, pictures):
    x, y = pictures("data/previews")
    np.save("data/x", x)
    np.save("data/y", y)
    assert ranvier("train data --hidden 8 --epochs 1 --json").json["scored_on"] == "held_out"


@pytest.mark.parametrize("fine_tune", ["", "--fine-tune"])
def test_arrays_start_from_a_saved_network(ranvier, blobs, fine_tune):
    ranvier("train blobs.npz --hidden 8 --epochs 20 --learning-rate 0.03 -o base.rvn")
    np.savez("other", x=blobs[0], y=blobs[1] == 1)
    assert ranvier(f"train other.npz --from base.rvn {fine_tune} -o m.rvn --json").json["accuracy"] == 1
    old, new = (rv.load(name).weights["dense_1.weight"] for name in ("base.rvn", "m.rvn"))
    assert np.array_equal(old, new) == (not fine_tune)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("one", "only one class to learn from, 'cats'"),
        ("one/cats", "not in class folders"),
        ("one/cats/000.png", "a single picture"),
        ("empty", "empty is empty"),
        ("photos.zip", "Unpack it"),
        ("documents", "no pictures, sounds or arrays, only 'table.csv'"),
        ("photos --hidden 8", "is for tables, arrays, plain text and time series, but photos holds picture files"),
        ("photos --target label", "--target is for tables"),
        ("photos --task regression", "which are classified"),
        ("photos --labels blobs.npz", "--labels is for arrays"),
        ("photos --latent 2", "--latent is for autoencoders"),
        ("photos --fine-tune", "needs a model to start from"),
        ("photos --from resnet50", "'resnet50' is not a file"),
        ("photos --size big", "--size takes"),
        ("photos --metric rmse", "no classification metric called 'rmse'"),
        ("photos --test one", "None of the labels in one is known"),
        ("photos --test photos", "also among those to score on"),
        ("photos --test documents/table.csv", "is a table"),
        ("photos --extra photos", "--extra needs a test split"),
        ("photos --time-limit 1e-9", "Raise --time-limit"),
        ("blobs.npz --flip", "rows of shape (3,) are not pictures"),
        ("blobs.npz --from resnet18", "not a saved network of arrays"),
        ("blobs.npz --from m.rvn --hidden 8", "--hidden cannot go with --from"),
        ("documents/table.csv --target a --from m.rvn", "--from is for arrays and pictures"),
        ("documents/table.csv --autoencoder", "is for pictures and arrays"),
    ],
)
def test_a_mistake_gets_one_message(ranvier, pictures, blobs, arguments, cause):
    pictures("photos", 12)
    pictures("one", 2, ("cats", "cats"))
    Path("empty").mkdir()
    Path("documents").mkdir()
    Path("documents/table.csv").write_text("a,b\n1,2\n")
    shutil.make_archive("photos", "zip", "photos")
    code, out, err = ranvier(f"train {arguments} --batch-size 16 -o new.rvn")
    assert (code, out, err.count("Error: ")) == (1, "", 1)
    assert cause in err.splitlines()[-1]
    assert not Path("new.rvn").exists()
