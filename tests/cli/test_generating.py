import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ranvier as rv
from ranvier.cli.images.items import read_splits
from ranvier.cli.source import Source

TRAIN = "--autoencoder --latent 4 --epochs 30 --batch-size 16 -o vae.rvn"
CLASSIFY = "--epochs 12 --batch-size 16"


def saved(x, y):
    rv.Autoencoder(4, epochs=1, batch_size=16).fit(x, y).save("vae.rvn")


def test_generated_pictures_train_a_classifier_that_real_ones_score(ranvier, pictures, spy_on):
    (x, _), (test, _) = pictures("real/train", 64), pictures("real/test", 20)
    fits = spy_on(rv.Autoencoder)
    result = ranvier(f"train real {TRAIN} --json").json
    assert [len(each[1]) for each in fits] == [64]
    misses = rv.load("vae.rvn").reconstruct(test).reshape(test.shape) - test.astype(float)
    assert result["rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert result["baseline_rmse"] == pytest.approx(np.sqrt(np.mean((test - x.mean(axis=0)) ** 2)))
    assert result["interval"][1] < result["baseline_rmse"]
    assert ranvier("evaluate vae.rvn real --json").json["rmse"] == pytest.approx(result["rmse"])
    assert "variational autoencoder of grey pictures of 8 x 8" in ranvier("info vae.rvn").out

    assert ranvier("generate vae.rvn --count 64 -o made").out == "Wrote 64 pictures to made\n"
    assert ranvier(f"train made --test real {CLASSIFY} --json").json["accuracy"] >= 0.9
    assert "all generated" in ranvier("train made --epochs 1 --batch-size 16").err
    assert "test set holds 64 generated pictures" in ranvier("train real --test made").err
    shutil.copytree("made", "real/train", dirs_exist_ok=True)
    assert "64 generated pictures among real ones" in ranvier(f"train real/train {CLASSIFY}").err


def test_pictures_need_no_classes(ranvier, pictures):
    pictures("loose", 80)
    result = ranvier(f"train loose/down {TRAIN} --json").json
    assert (result["scored_on"], result["rows"], result["saved_rows"], result["classes"]) == ("held_out", 8, 40, None)
    ranvier("generate vae.rvn --count 3 --seed 5 -o made")
    expected, _ = rv.load("vae.rvn").generate(3, random_state=5)
    np.testing.assert_array_equal([Image.open(each) for each in sorted(Path("made").iterdir())], expected[..., 0])
    assert "no classes" in ranvier("generate vae.rvn --label cat -o other").err


def test_rows_of_numbers_go_to_an_archive(ranvier, blobs):
    result = ranvier(f"train blobs.npz {TRAIN} --json").json
    assert result["rmse"] < result["baseline_rmse"] == pytest.approx(1, abs=0.1)
    assert "ends in .npz" in ranvier("generate vae.rvn -o made").err
    ranvier("generate vae.rvn --count 50 --label 2 -o made.npz")
    with np.load("made.npz") as made:
        assert made["y"].tolist() == [2] * 50
        assert made["x"][:, 2].mean() == pytest.approx(8e4, rel=0.2)


def test_a_column_that_hardly_varied_does_not_swamp_the_score(ranvier, blobs):
    x = np.column_stack([blobs[0], np.arange(300) == 7])
    test = x.copy()
    test[0, -1] = 1000
    np.savez("rare", x_train=x, x_test=test)
    result = ranvier(f"train rare.npz {TRAIN} --json").json
    assert result["rmse"] < result["baseline_rmse"] < 1


def test_flattened_pictures_are_scored_as_pictures(ranvier, pictures):
    x, y = pictures(count=16)
    saved(x, y)
    for name, array in {"whole": x, "flat": x.reshape(16, -1), "one": x[0]}.items():
        np.save(name, array)
    assert ranvier("evaluate vae.rvn flat.npy --json").json == ranvier("evaluate vae.rvn whole.npy --json").json
    assert "or rows of 64 pixels" in ranvier("evaluate vae.rvn one.npy").err


def test_any_label_gets_a_folder_inside_the_output_and_is_read_back(ranvier, pictures):
    labels = ["../up", "/root", ".hidden", "a%2Fb", "a/b", "con", "dot.", "new\nline"]
    saved(pictures(count=64)[0], np.resize(labels, 64))
    ranvier("generate vae.rvn --count 16 -o made")
    assert {each.name for each in Path().iterdir()} == {"vae.rvn", "made"}
    folders = {"%2E.%2Fup", "%2Froot", "%2Ehidden", "a%252Fb", "a%2Fb", "%63on", "dot%2E", "new%0Aline"}
    assert {each.name for each in Path("made").iterdir()} == folders
    assert sorted(read_splits(Source(Path("made")))["train"].labels) == sorted(labels * 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate vae.rvn -o mine", "exists already"),
        ("generate vae.rvn -o blobs.npz", "exists already"),
        ("generate vae.rvn -o seven.png", "a folder's name"),
        ("generate vae.rvn -o absent/made", "does not exist"),
        ("generate vae.rvn --label up -o made", "one of the classes, 'across', 'down'"),
        ("generate vae.rvn --count 1000000000000 -o made", "Ask for fewer"),
        ("predict vae.rvn mine", "is an autoencoder"),
        ("train mine --autoencoder --flip", "--flip is for pictures"),
        ("train blobs.npz --autoencoder --size 8", "holds rows of numbers"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(ranvier, pictures, blobs, line, cause):
    saved(*pictures("mine", 16))
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    code, out, err = ranvier(line)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert before == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
