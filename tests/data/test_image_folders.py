import io
import os
import unicodedata
import warnings

import pytest
from PIL import Image

from ranvier import DataNote
from ranvier.data.images.folders import PICTURES, find_images, list_images, medium_of

Image.new("L", (2, 2)).save(_buffer := io.BytesIO(), "PNG")
PICTURE = _buffer.getvalue()
PETS = {"train": ["cat", "dog"], "test": ["cat", "dog"]}


def make(root, names, content=PICTURE):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def found(root):
    """Each split's labels, and all the notes."""
    with warnings.catch_warnings(record=True, action="always") as notes:
        splits = find_images(root).splits
    assert all(len(each.paths) == len(each.labels or each.paths) for each in splits.values())
    return {name: each.labels for name, each in splits.items()}, " ".join(str(note.message) for note in notes)


def pets(*folders):
    return " ".join(f"{folder}/{name}/1.png" for folder in folders for name in ("cat", "dog"))


@pytest.mark.parametrize(
    ("names", "labels", "note"),
    [
        (pets("."), {"train": ["cat", "dog"]}, ""),
        (pets("train"), {"train": ["cat", "dog"]}, ""),
        (pets("train", "test"), PETS, ""),
        (pets("Training", "TESTING"), PETS, ""),
        (pets("archive/pets/training_set", "archive/pets/test_set"), PETS, ""),
        (pets("seg_train/seg_train", "seg_test/seg_test") + " seg_pred/1.png", PETS, "'seg_pred'"),
        (pets("train", "val"), PETS, "val' are the test set"),
        (pets("train", "valid", "test"), PETS | {"validation": ["cat", "dog"]}, ""),
        (pets("train", "validation") + " test/1.png", PETS, "has no class folders"),
        (pets("train") + " test/1.png", PETS | {"test": None}, ""),
        (pets("train") + " test/unknown/1.png", PETS | {"test": None}, ""),
        (pets("train") + " test/Dog/day/1.png", PETS | {"test": ["dog"]}, "is read as 'Dog'"),
        ("cat/train/1.png cat/test/1.png dog/train/1.png dog/test/1.png", PETS, ""),
        ("cat/1.png cat/old/1.png dog/a/b/1.png", {"train": ["cat", "cat", "dog"]}, "is read as 'cat'"),
        ("car/1.png train/1.png", {"train": ["car", "train"]}, ""),
        ("valid/1.png invalid/1.png", {"train": ["invalid", "valid"]}, ""),
        ("train/control/1.png train/test/1.png", {"train": ["control", "test"]}, ""),
        ("a/1.png a/2.png b/1.png b/2.png chart.png", {"train": ["a", "a", "b", "b"]}, "'chart.png'"),
        ("cat/1.png", {"train": ["cat"]}, ""),
        ("1.png 2.png", {"train": None}, ""),
        ("train/1.png", {"train": None}, ""),
    ],
)
def test_layouts(tmp_path, names, labels, note):
    splits, notes = found(make(tmp_path, names))
    assert splits == labels
    assert note in notes and bool(note) == bool(notes)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (pets(".", "test"), "could be a split, or a class like 'cat', 'dog'"),
        (pets(".") + " test/1.png", "could be a split"),
        (pets("train", "extra"), "could be a split"),
        (pets("train", "test", "testing"), "two folders for one split"),
        (pets("a/train", "a/test", "b/train", "b/test"), "Name one of those folders"),
        (pets(".") + " 1.png 2.png", "2 pictures outside its class folders"),
        (".hidden.png", "no pictures in .*, only 1 hidden file"),
    ],
)
def test_ambiguous_layouts_are_refused(tmp_path, names, message):
    with pytest.raises(ValueError, match=message):
        find_images(make(tmp_path, names))


def test_clutter_is_counted_and_content_decides(tmp_path):
    make(tmp_path, "cat/A.JPG cat/plain dog/1.dat cat/._A.JPG __MACOSX/cat/A.JPG .ipynb_checkpoints/1.png dog/1.NEF")
    make(tmp_path, "cat/Thumbs.db dog/weights.csv notes/a.txt dog/damaged.png", b"BMI,age\n")
    os.mkfifo(tmp_path / "cat/pipe.png")
    with pytest.warns(DataNote, match=r"4 hidden files; 4 files in no picture format .*'\.csv'.*1 folder .*notes"):
        paths = find_images(tmp_path).splits["train"].paths
    assert [path.name for path in paths] == ["A.JPG", "plain", "1.dat", "damaged.png"]


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    make(tmp_path, "store/dogs/1.png data/cat/1.png")
    links = {"dog": "../store/dogs", "cat/up": "..", "cat/out": "../..", "cat/gone.png": "absent", "cat/self": "self"}
    for name, target in links.items():
        (tmp_path / "data" / name).symlink_to(target)
    splits, notes = found(tmp_path / "data")
    assert splits == {"train": ["cat", "cat", "dog"]}
    assert "2 links to an enclosing folder" in notes


def test_accents_give_one_label_and_one_order_however_they_are_stored(tmp_path):
    for split, form in (("train", "NFD"), ("test", "NFC")):
        make(tmp_path / split, unicodedata.normalize(form, "été/1.png fin/1.png"))
    assert found(tmp_path)[0] == {"train": ["fin", "été"], "test": ["fin", "été"]}


def test_listing_files_and_folders(tmp_path):
    make(tmp_path, "z.txt in/b.png in/a/1.png")
    assert list_images([tmp_path / "z.txt", tmp_path / "in"]) == [
        tmp_path / name for name in ("z.txt", "in/b.png", "in/a/1.png")
    ]
    with pytest.raises(FileNotFoundError, match="absent"):
        list_images([tmp_path / "absent"])


def test_telling_pictures_from_other_data(tmp_path):
    make(tmp_path, "photos/a/b/unnamed tables/.cache/1.png")
    make(tmp_path, "tables/a.csv", b"P1\t45\t120\nP2\t50\t130\n")
    (tmp_path / "tables/loop").symlink_to(".")
    assert all(medium_of(tmp_path / name, [PICTURES]) for name in ("photos", "photos/a/b/unnamed"))
    assert not any(medium_of(tmp_path / name, [PICTURES]) for name in ("tables", "tables/a.csv", "absent"))
