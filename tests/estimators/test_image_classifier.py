"""ImageClassifier from scratch."""

import json
import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from internals import override, record_calls
from pictures import assert_same_model, differ, fitted, quick, saved_as_files, stripes
from PIL import Image
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import output_of, python

import ranvier as rv
from ranvier.estimators import image_classifier
from ranvier.estimators.images import recipe
from ranvier.network import file
from ranvier.network.training import Run

X, Y = stripes()
TEST = stripes(200, seed=1)
FOLDS = np.arange(64) // 2 % 3
OWN = [rv.Augment(0.2, 0), rv.Conv2D(4, 3, "relu"), rv.Dropout(0.1)]


def test_the_default_reads_digits():
    digits = load_digits()
    model = rv.ImageClassifier(epochs=10).fit(digits.images[:1200], digits.target[:1200])
    assert model.shape_ == (8, 8, 1)
    assert model.score(digits.images[1200:], digits.target[1200:]) > 0.93


@pytest.mark.parametrize("shape", [(1, 1, 1), (8, 8, 1), (3, 500, 3), (28, 28, 1), (65, 47, 3), (224, 224, 3)])
@pytest.mark.parametrize("rows", [20, 100_000])
def test_the_default_work_is_bounded_at_any_size(shape, rows):
    network = rv.Network(recipe.with_output(recipe.convolutions(shape), 5), shape, "cross_entropy")
    work = recipe.work_for_a_row(network)
    assert work < 1e8
    assert work * rows * recipe.from_scratch(rows, work).epochs < (1e12 if rows == 20 else 5e13)


def test_paths_pillow_images_and_arrays_give_one_model(tmp_path):
    paths = saved_as_files(X, tmp_path)
    for form in (paths, pd.Series(map(str, paths)), list(map(Image.fromarray, X)), X / 255, X[..., None]):
        assert_same_model(quick().fit(form, Y), fitted())


@pytest.mark.parametrize("labels", [["蝶", "ant"], [True, False], [40, -3]])
def test_labels_come_back_as_given(labels, tmp_path):
    quick(class_weight="balanced").fit(X, np.array(labels)[Y]).save(tmp_path / "model.rvn")
    predictions = rv.load(tmp_path / "model.rvn").predict(X)
    assert predictions.dtype == np.array(labels).dtype
    assert predictions.tolist() == np.array(labels)[Y].tolist()


def test_a_column_of_labels_trains_the_same_model():
    with pytest.warns(UserWarning, match="column-vector"):
        assert_same_model(quick().fit(X, Y[:, None]), fitted())


def test_class_weights_equal_sample_weights():
    assert_same_model(quick(class_weight={1: 3}).fit(X, Y), quick().fit(X, Y, 1 + 2 * Y))


def test_a_picture_of_no_weight_has_no_influence():
    colour = np.zeros((30, 30, 3), np.uint8)
    assert_same_model(quick().fit([colour, *X], [7, *Y], [0] + [1] * 64), fitted())


@pytest.mark.parametrize(
    "change",
    [
        {"layers": OWN},
        {"augment": False},
        {"flip": True},
        {"epochs": 19},
        {"batch_size": 20},
        {"optimizer": rv.AdamW(0.01, beta2=0.99)},
        {"class_weight": {0: 2}},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_every_setting_changes_the_model(change):
    assert differ(quick(**change).fit(X, Y), fitted())


def test_own_layers_get_scaling_and_an_output_unless_they_have_one():
    names = ["augment_1", "rescale_1", "conv2d_1", "dropout_1", "flatten_1", "dense_1"]
    for layers in (OWN, [*OWN, rv.Flatten(), rv.Dense(2)]):
        network = quick(layers=layers).fit(X, Y).network_
        assert (list(network.layers), network.layers["augment_1"]) == (names, OWN[0])


@pytest.mark.parametrize("rows", [20, 33])
def test_fewer_pictures_than_a_batch_and_a_last_batch_of_one_both_train(rows):
    assert quick(batch_size=32, epochs=40).fit(X[:rows], Y[:rows]).score(*TEST) > 0.9


def test_one_step_leaves_batch_norm_with_the_statistics_of_the_pictures():
    network = quick(epochs=1, augment=False, optimizer=rv.AdamW(0, beta2=0.99)).fit(X[:32], Y[:32]).network_
    normalised = network.activations(X[:32])["batch_norm_1"]
    np.testing.assert_allclose(normalised.mean(axis=(0, 1, 2)), 0, atol=1e-3)
    np.testing.assert_allclose(normalised.std(axis=(0, 1, 2)), 1, atol=1e-2)


def test_the_best_epoch_on_the_validation_pictures_is_kept():
    x, y = TEST[0], np.where(np.arange(200) < 60, 1 - TEST[1], TEST[1])
    network = quick(epochs=50).fit(X, Y, validation=(x, y)).network_
    losses = [epoch.validation_loss for epoch in network.history]
    assert network.evaluate(x, y, np.ones(200)).loss == min(losses) < losses[-1]


def test_out_of_fold_probabilities_are_those_of_separate_fits():
    model, folds = quick(), np.where(np.arange(64) < 2, -1, FOLDS)
    chances = model.fit_and_cross_validate(X, Y, folds)
    assert_same_model(model, fitted())
    assert np.isnan(chances[:2]).all()
    for training, held in PredefinedSplit(folds).split():
        np.testing.assert_array_equal(chances[held], quick().fit(X[training], Y[training]).predict_proba(X[held]))


def interrupt_fit(monkeypatch, number):
    """Press Ctrl-C after the second epoch of this fit, counting from 1."""
    close, runs = Run._close_epoch, record_calls(monkeypatch, Run, "train")

    def closing(run, report):
        if len(runs) == number and len(run._state.history) == 1:
            signal.raise_signal(signal.SIGINT)
        return close(run, report)

    monkeypatch.setattr(Run, "_close_epoch", closing)


@pytest.mark.parametrize(("number", "folds_done"), [(1, 0), (3, 1)])
def test_ctrl_c_keeps_the_model_and_the_folds_done(monkeypatch, number, folds_done):
    model = quick()
    interrupt_fit(monkeypatch, number)
    with pytest.warns(UserWarning, match="keeps what it has learned") as heard:
        chances = model.fit_and_cross_validate(X, Y, FOLDS)
    assert (len(heard), model.training_.stopped, len(model.predict(X))) == (1, "interrupt", 64)
    np.testing.assert_array_equal(np.isnan(chances[:, 0]), folds_done <= FOLDS)


def test_a_time_limit_ends_training():
    fitted()
    assert quick(epochs=10**7, time_limit=0.3).fit(X, Y).training_.stopped == "time_limit"


@pytest.mark.parametrize(
    ("change", "error"),
    [({"time_limit": 1e-9}, TimeoutError), ({"optimizer": rv.AdamW(1e30, beta2=0.99)}, rv.DivergenceError)],
)
def test_a_failed_fit_changes_nothing(change, error):
    model = deepcopy(fitted()).set_params(**change)
    with pytest.raises(error):
        model.fit(X, Y + 5)
    assert_same_model(model, fitted())
    assert model.classes_.tolist() == [0, 1]


def test_threads_and_other_fits_change_nothing():
    for threads in (1, 3, 8):
        with override(threads=threads):
            assert_same_model(quick().fit(X, Y), fitted())
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(lambda _: quick().fit(X, Y), range(2)):
            assert_same_model(model, fitted())


def test_a_picture_alone_gets_what_it_gets_among_others_in_any_thread():
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda picture: fitted().predict_proba([picture])[0], X))
    np.testing.assert_array_equal(alone, fitted().predict_proba(X))


def test_files_are_decoded_a_few_at_a_time(tmp_path, monkeypatch):
    expected, paths = fitted().predict_proba(X), saved_as_files(X, tmp_path)
    monkeypatch.setattr(image_classifier, "_CHUNK_BYTES", 64 * 30)
    calls = record_calls(monkeypatch, image_classifier, "as_pixels")
    np.testing.assert_array_equal(fitted().predict_proba(paths), expected)
    assert [len(call[0]) for call in calls] == [30, 30, 4]


def test_scikit_learn_searches_and_scores_paths_and_arrays(tmp_path):
    paths = saved_as_files(X, tmp_path)
    np.testing.assert_array_equal(*(cross_val_predict(quick(), x, Y, cv=2, method="predict_proba") for x in (X, paths)))
    assert cross_val_score(quick(), paths, Y, cv=2, error_score="raise").min() > 0.9
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows.reshape(-1, 8, 8)), quick())
    search = GridSearchCV(pipeline, {"imageclassifier__epochs": [1, 20]}, scoring="neg_log_loss", cv=2)
    assert search.fit(X.reshape(64, -1), Y).best_params_ == {"imageclassifier__epochs": 20}


def test_a_clone_is_unfitted_and_a_pickle_is_not():
    twin = clone(fitted())
    with pytest.raises(NotFittedError):
        twin.predict(X)
    assert twin.get_params() == fitted().get_params()
    revived = pickle.loads(pickle.dumps(fitted()))
    assert_same_model(revived, twin.fit(X, Y))
    assert differ(revived.fit(*TEST), fitted())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fresh_process_predicts_the_same_bits_and_its_child_can_fit(tmp_path):
    script = """
        import os, signal, sys
        import ranvier as rv
        from estimators.pictures import stripes
        model = rv.load(sys.argv[1])
        print(model.predict_proba(stripes()[0]).tobytes().hex(), flush=True)
        model.fit(*stripes()).save(sys.argv[1])
        if not (child := os.fork()):
            signal.alarm(60)
            model.fit(*stripes())
            os._exit(0)
        print(os.waitpid(child, 0)[1])
    """
    options = {"size": (8, 8), "flip": True, "batch_size": 20, "optimizer": "adamw", "n_jobs": 1, "augment": False}
    model = quick(layers=OWN, time_limit=100, class_weight={1: 2}, random_state=3, **options).fit(X, Y)
    model.save(path := tmp_path / "model.rvn")
    written = path.read_bytes()
    assert output_of(python(script, path)).split() == [model.predict_proba(X).tobytes().hex(), "0"]
    assert path.read_bytes() == written


def test_files_and_pickles_do_not_grow_with_the_pictures(tmp_path):
    sizes = []
    for rows in (64, 4096):
        model = quick(epochs=1, batch_size=32).fit(*stripes(rows))
        model.save(tmp_path / "model.rvn")
        sizes.append([(tmp_path / "model.rvn").stat().st_size, len(pickle.dumps(model))])
    np.testing.assert_allclose(*sizes, atol=100)


@pytest.mark.parametrize("version", range(1, file.FORMAT + 1))
def test_the_sample_of_each_format_loads_and_predicts(version):
    sample = Path(__file__).parents[1] / "samples" / f"ImageClassifier-{version}.rvn"
    model, expected = rv.load(sample), json.loads(sample.with_suffix(".json").read_text())
    np.testing.assert_allclose(model.predict_proba(expected["x"]), expected["answers"], rtol=1e-4, atol=1e-5)
    assert model.predict(expected["x"]).tolist() == expected["predictions"]


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("fitted", {"classes": {"labels": [0, 1, 2], "dtype": "int64"}}),
        ("fitted", {"training": {}}),
        ("parameters", {"base": "another.rvn"}),
    ],
)
def test_a_description_that_disagrees_with_the_network_is_refused(part, change, tmp_path):
    fitted().save(path := tmp_path / "model.rvn")
    contents = file.read(path).contents
    contents.description[part].update(change)
    file.write(path, contents)
    with pytest.raises(rv.ModelFileError, match="is damaged"):
        rv.load(path)


@pytest.mark.parametrize(
    "change",
    [
        *({"epochs": 0}, {"batch_size": 1.5}, {"size": 0}, {"time_limit": -1}, {"optimizer": "adan"}, {"n_jobs": 0}),
        *({"flip": "no"}, {"layers": [16]}, {"class_weight": "even"}, {"random_state": -1}, {"base": 18}),
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_bad_setting_is_named(change):
    with pytest.raises((ValueError, TypeError), match=next(iter(change))):
        quick(**change).fit(X, Y)


def test_a_few_colour_photos_get_a_hint():
    photos = np.random.default_rng(0).integers(256, size=(4, 64, 64, 3), dtype=np.uint8)
    with pytest.warns(rv.DataNote, match="--from resnet18"), pytest.raises(TimeoutError):
        quick(time_limit=1e-9).fit(photos, [0, 1, 0, 1])
