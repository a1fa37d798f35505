"""Autoencoder, on drawn bars and on rows of numbers. Most fits share one small network."""

import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from internals import override
from PIL import Image
from samples.make_autoencoder_sample import results
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from support import Adamax, output_of, python, swish
from test_training import press_ctrl_c

import ranvier as rv
from ranvier.network import file

SAMPLES = Path(__file__).parents[1] / "samples"


def bars(count=200, seed=0):
    """An upright or a flat bar, anywhere in a picture of 6 x 8."""
    generator, pictures = np.random.default_rng(seed), np.zeros((count, 6, 8), np.uint8)
    labels = np.where(np.arange(count) < count // 4, "upright", "flat")
    for picture, label in zip(pictures, labels, strict=True):
        lines = picture.T if label == "upright" else picture
        lines[generator.integers(len(lines))] = generator.integers(180, 256)
    return pictures, labels


def direction(pictures):
    return np.where(pictures.mean(axis=1).max(axis=1) > pictures.mean(axis=2).max(axis=1), "upright", "flat")


def table(count=400, seed=0):
    """A ring in units that float32 cannot follow, a tiny amount, a whole number that shows the class, a constant."""
    generator = np.random.default_rng(seed)
    angle, labels = generator.uniform(0, 2 * np.pi, count), np.arange(count) % 2 * 7
    ring = [1e9 + np.cos(angle), np.sin(angle)]
    return np.column_stack([*ring, 1e-9 * generator.random(count), labels + (angle > 3), np.full(count, 2.5)]), labels


def quick(**options):
    return rv.Autoencoder(**{"epochs": 2} | options)


@cache
def fitted(data, variational=True):
    return rv.Autoencoder(variational=variational).fit(*data())


def assert_same_samples(first, second):
    for ours, theirs in zip(first.generate(50), second.generate(50), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rvn"


# Pictures


@pytest.mark.parametrize("variational", [True, False])
def test_pictures_are_rebuilt_and_samples_are_of_the_chosen_class(variational):
    model, (pictures, _) = fitted(bars, variational), bars(seed=1)
    rebuilt = model.reconstruct(pictures)
    assert (model.shape_, rebuilt.shape, rebuilt.dtype) == ((6, 8, 1), pictures.shape, np.uint8)
    assert np.abs(rebuilt - pictures.astype(int)).mean() < 4
    for label in model.classes_:
        samples, labels = model.generate(200, label)
        assert set(labels) == {label}
        assert np.mean(direction(samples) == label) > 0.9
        assert len(np.unique(samples, axis=0)) > 100


@pytest.mark.parametrize("dimmed", [lambda x: x // 16 + 120, lambda x: x.clip(0, 1)], ids=["fog", "mask"])
def test_faint_pictures_need_no_other_settings(dimmed):
    pictures = dimmed(bars()[0])
    assert np.mean((rv.Autoencoder().fit(pictures).reconstruct(pictures) - 1.0 * pictures) ** 2) < pictures.var() / 10


def test_arrays_files_and_pillow_images_give_one_model(tmp_path):
    pictures, labels = bars(40)
    images, paths = list(map(Image.fromarray, pictures)), [tmp_path / f"{number}.png" for number in range(40)]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    expected = quick().fit(pictures, labels)
    for given in (images, paths, pd.Series(map(str, paths)), list(pictures), pictures / 255):
        assert_same_samples(quick().fit(given, labels), expected)
    assert quick().fit(pictures[..., None]).generate(3)[0].shape == (3, 6, 8, 1)
    paths[7].write_bytes(b"not a picture")
    with pytest.raises(ValueError, match=r"7\.png"):
        quick().fit(paths)


def test_large_pictures_are_shrunk_unless_a_size_is_given():
    photos = np.random.default_rng(0).integers(0, 256, (2, 72, 128, 3), np.uint8)
    assert quick(latent=2, encoder=[], decoder=[]).fit(photos).reconstruct(photos).shape == (2, 48, 85, 3)
    assert quick(size=(4, 4)).fit(photos).generate(1)[0].shape == (1, 4, 4, 3)


def test_pixels_are_not_copied_whether_flattened_or_not():
    pixels = np.random.default_rng(0).integers(0, 256, (50_000, 16, 16), np.uint8)
    model = rv.Autoencoder(2, encoder=[], decoder=[], epochs=1, batch_size=128).fit(pixels[:200])
    tracemalloc.start()
    shapes = [model.fit(each).generate(2)[0].shape for each in (pixels, pixels.reshape(-1, 256))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes
    assert shapes == [(2, 16, 16), (2, 256)]


def test_an_encoder_may_be_convolutional():
    pictures, _ = bars()
    model = rv.Autoencoder(encoder=[rv.Conv2D(8, 3, "relu", padding="same")], epochs=60).fit(pictures)
    assert np.abs(model.reconstruct(pictures) - pictures.astype(int)).mean() < 8


# Numbers


@pytest.mark.parametrize("variational", [True, False])
def test_numbers_come_back_in_their_own_units(variational):
    model, (rows, _) = fitted(table, variational), table(seed=1)
    assert (np.abs(model.reconstruct(rows) - rows).mean(axis=0) <= 0.1 * rows.std(axis=0)).all()
    samples, labels = model.generate(2000)
    assert np.mean((samples[:, 3] > 4) == (labels == 7)) > 0.99
    assert set(samples[:, 3]) >= {0, 1, 7, 8} and (samples[:, 3] % 1 == 0).all()
    assert ((table()[0].min(axis=0) <= samples) & (samples <= table()[0].max(axis=0))).all()
    np.testing.assert_allclose(samples.std(axis=0), rows.std(axis=0), rtol=0.1)
    assert np.median(abs(np.hypot(samples[:, 0] - 1e9, samples[:, 1]) - 1)) < 0.12  # one Gaussian would give 0.3


def test_a_wild_value_is_bounded_and_a_constant_column_is_ignored():
    model, rows = fitted(table), table(4)[0]
    np.testing.assert_array_equal(model.encode(rows + np.eye(5)[4] * 9), model.encode(rows))
    assert np.abs(model.encode(rows + np.eye(5)[2] * 1e200)).max() < 100


def test_a_code_does_not_depend_on_the_other_rows():
    model, rows = fitted(table), table(40)[0]
    np.testing.assert_array_equal(model.encode(rows[:1]), model.encode(rows)[:1])


# Labels and seeds


@pytest.mark.parametrize("classes", [["bee", "蝶"], [False, True], np.array([-3, 70], np.int8), [2.0, 5.0]])
def test_labels_come_back_as_given_and_in_proportion(classes, path):
    y = np.array(classes).repeat([100, 300])
    quick().fit(table()[0], y).save(path)
    labels = rv.load(path).generate(100)[1]
    np.testing.assert_array_equal(np.sort(labels), np.array(classes).repeat([25, 75]), strict=True)


def test_generation_repeats_for_a_seed():
    first, again, other = (fitted(table).generate(20, 7, random_state=seed)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.isin(first[:, 2], other[:, 2]).all()


def test_unlabelled_rows_train_and_a_class_of_one_row_varies():
    rows, labels = table()
    model = quick().fit(rows, ["rare"] + ["common"] * 99 + [None] * 300)
    assert model.classes_.tolist() == ["common", "rare"]
    np.testing.assert_array_equal(model.encode(rows), quick().fit(rows, labels).encode(rows))
    assert model.generate(50, "rare")[0][:, 1].std() > 0.1


@pytest.mark.parametrize("count", [1, 17, 33])
def test_few_rows_of_one_class_train(count):
    samples, labels = quick().fit(table(count)[0], [4] * count).generate(5)
    assert np.isfinite(samples).all()
    assert labels.tolist() == [4] * 5


def test_repeated_rows_give_no_warning(recwarn):
    assert np.isfinite(quick().fit(table(2)[0].repeat(200, axis=0)).generate(9)[0]).all()
    assert not recwarn


# Training


@pytest.mark.parametrize(
    "change",
    [
        {"latent": 4},
        {"variational": False},
        {"kl_weight": 5},
        {"optimizer": rv.AdamW(1e-2, beta2=0.99)},
        {"epochs": 3},
        {"batch_size": 20},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_every_argument_changes_the_result(change):
    first, second = (quick(**options).fit(*table()).reconstruct(table()[0]) for options in ({}, change))
    assert not np.array_equal(first, second)


def test_the_model_is_the_same_on_any_threads_and_beside_another_fit():
    with ThreadPoolExecutor(2) as pool:
        models = list(pool.map(lambda jobs: quick(n_jobs=jobs).fit(*bars()), [1, 2]))
    for threads in (3, 8):
        with override(threads=threads):
            models.append(quick().fit(*bars()))
    for model in models[1:]:
        assert_same_samples(model, models[0])


def test_ctrl_c_keeps_what_was_learned(monkeypatch):
    rows, _ = table()
    press_ctrl_c(monkeypatch, 100)
    with pytest.warns(UserWarning, match="Interrupted: the model keeps"):
        model = rv.Autoencoder(epochs=10**6).fit(rows)
    assert model.training_.stopped == "interrupt"
    assert np.abs(model.reconstruct(rows) - rows)[:, 1].mean() < 0.3


@pytest.mark.parametrize(
    ("options", "x", "y", "error", "message"),
    [
        ({"time_limit": 1e-9}, *table(), TimeoutError, "time_limit"),
        ({"optimizer": rv.AdamW(1e30, beta2=0.99)}, *table(), rv.DivergenceError, "diverged in epoch 1"),
        ({"latent": 20_000}, *table(), ValueError, "to 1,024, not 20000"),
        ({"variational": "no"}, *table(), TypeError, "True or False"),
        ({"latent": 0}, *table(), ValueError, "latent must be from 1"),
        ({"kl_weight": -1}, *table(), ValueError, "kl_weight must be"),
        ({"encoder": [64]}, *table(), TypeError, "must be a layer"),
        ({"size": 8}, *table(), ValueError, "size=8 is for pictures"),
        ({}, table()[0], table()[1][1:], ValueError, "X has 400 rows, but y has 399"),
        ({}, table(2)[0], [None, None], ValueError, "No row has a label"),
        ({}, table(2)[0], ["a", 1], ValueError, "mix text and numbers"),
        ({}, [[1, np.nan]], None, ValueError, "NaN"),
        ({}, [], None, ValueError, "2D array"),
        ({}, "photos", None, TypeError, "list of paths"),
    ],
)
def test_a_failed_fit_says_why_and_leaves_the_model_as_it_was(options, x, y, error, message):
    model = pickle.loads(pickle.dumps(fitted(bars)))
    with pytest.raises(error, match=message):
        model.set_params(**options).fit(x, y)
    assert_same_samples(model, fitted(bars))


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda model: model.generate(0), ValueError, "count must be at least 1"),
        (lambda model: model.generate(10**13), MemoryError, "Ask for fewer"),
        (lambda model: model.generate(1, "7"), ValueError, r"not among the classes \(0, 7\): '7'"),
        (lambda model: model.generate(1, [0, 7]), TypeError, "one class"),
        (lambda model: quick().fit(table()[0]).generate(1, 7), ValueError, "no classes"),
        (lambda model: model.decode(np.zeros((1, 4))), ValueError, "rows of 5"),
        (lambda model: model.encode(np.zeros((1, 4))), ValueError, "expecting 5 features"),
        (lambda model: fitted(bars).encode([]), ValueError, "no rows"),
        (lambda model: clone(model).generate(1), NotFittedError, "not fitted"),
    ],
)
def test_misuse_is_named(use, error, message):
    with pytest.raises(error, match=message):
        use(fitted(table))


def test_it_is_a_step_of_a_pipeline_with_named_columns(path):
    frame = pd.DataFrame(table()[0], columns=list("abcde"))
    pipeline = make_pipeline(rv.Autoencoder(), LinearRegression()).set_output(transform="pandas")
    with pytest.warns(rv.DataNote, match="not one class for each row"):
        assert clone(pipeline).fit(frame, frame["b"]).score(frame, frame["b"]) > 0.9
    quick().fit(frame).save(path)
    model = rv.load(path)
    assert model.get_feature_names_out()[-1] == "autoencoder4"
    assert model.generate(1)[1] is None
    np.testing.assert_array_equal(model.inverse_transform(model.transform(frame)), model.reconstruct(frame))
    with pytest.raises(ValueError, match="feature names"):
        model.encode(frame[list("bacde")])


# Files


def test_a_fresh_process_generates_the_same_bits_and_refits_to_the_same_bytes(path):
    layers = [rv.Dense(8, swish), rv.BatchNorm(), rv.Dropout(0.1)]
    options = {"kl_weight": 2, "size": (3, 4), "optimizer": Adamax(0.03), "batch_size": 199, "time_limit": 100}
    model = rv.Autoencoder(3, encoder=layers, decoder=layers, epochs=3, random_state=3, n_jobs=1, **options)
    model.fit(*bars()).metadata["source"] = "café"
    model.save(path)
    script = "import sys, ranvier as rv; print(rv.load(sys.argv[1]).generate(9, 'flat')[0].tobytes().hex())"
    assert output_of(python(script, path, LC_ALL="C")) == model.generate(9, "flat")[0].tobytes().hex()
    written = path.read_bytes()
    rv.load(path).fit(*bars()).save(path)
    assert path.read_bytes() == written


def test_files_and_pickles_do_not_grow_with_the_rows(path):
    sizes = []
    for count in (4000, 16_000):
        model = quick(epochs=1, batch_size=32).fit(*table(count))
        model.save(path)
        sizes.append([path.stat().st_size, len(pickle.dumps(model))])
    np.testing.assert_allclose(*sizes, rtol=0.02)


@pytest.mark.parametrize("form", ["pictures", "pixel-rows", "numbers"])
@pytest.mark.parametrize("version", range(1, file.FORMAT + 1))
def test_the_sample_of_each_format_loads(form, version):
    sample = SAMPLES / f"Autoencoder-{form}-{version}.rvn"
    model, expected = rv.load(sample), json.loads(sample.with_suffix(".json").read_text())
    assert np.array(model.classes_).tolist() == expected["classes"]
    for name, values in results(model, np.array(expected["x"])).items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-7, atol=1 if values.dtype == np.uint8 else 1e-4)


@pytest.mark.parametrize(
    ("form", "place", "value"),
    [
        ("pictures", "form.shape", [3, 3, 1]),
        ("pictures", "form.shape", [6]),
        ("pictures", "form.type", "Sounds"),
        ("pictures", "classes.labels", ["one"]),
        ("pictures", "owners", [0, 2]),
        ("pictures", "shares", [1, -1]),
        ("pictures", "shares", [1]),
        ("numbers", "form.spread", [1]),
        ("numbers", "form.mean", [1, None]),
        ("numbers", "names", ["a"]),
    ],
)
def test_a_description_that_disagrees_with_the_weights_is_refused(form, place, value, path):
    contents, (*parents, name) = file.read(SAMPLES / f"Autoencoder-{form}-1.rvn").contents, place.split(".")
    record = contents.description["fitted"]
    (record[parents[0]] if parents else record)[name] = value
    file.write(path, contents)
    with pytest.raises(rv.ModelFileError, match="is damaged"):
        rv.load(path)
