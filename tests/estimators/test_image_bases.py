"""ImageClassifier on a base of the user's own."""

from functools import cache

import numpy as np
import pytest
from internals import record_calls
from pictures import assert_same_model, differ, fitted, quick, stripes
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from support import assert_close, assert_same_bits

import ranvier as rv
from ranvier.estimators.images import bases, course, recipe

X, Y = stripes(60, seed=2, kinds=(2, 3))
TEST = stripes(400, seed=3, kinds=(2, 3))


@cache
def transferred(fine_tune=False):
    return rv.ImageClassifier(base=fitted(), fine_tune=fine_tune).fit(X, Y)


def changed(model):
    """The kinds of the base's weights that training has changed."""
    old, new = fitted().network_.weights, model.network_.weights
    kept = [name for name in old if name in new and not name.startswith("dense")]
    return {name.partition("_")[0] for name in kept if (old[name] != new[name]).any()}


@pytest.mark.parametrize(("fine_tune", "learning"), [(False, set()), (True, {"conv2d"})])
def test_new_classes_are_learned_and_only_fine_tuning_changes_the_base(fine_tune, learning):
    assert transferred(fine_tune).score(*TEST) > 0.9
    assert changed(transferred(fine_tune)) == learning


@pytest.mark.parametrize(("shape", "dropped"), [((28, 28, 1), 1), ((64, 64, 3), 0)])
def test_a_convolution_after_the_last_pooling_goes_with_the_head(shape, dropped):
    base = rv.Network([rv.Rescale(), *recipe.convolutions(shape), rv.Dense(2)], shape, "cross_entropy")
    kept = bases.open_base(base, shape, [])
    assert [sum("conv" in name for name in each.layers) for each in (base, kept)] == [4, 4 - dropped]
    assert bases.open_base(kept, shape, []).layers == kept.layers


def test_a_model_its_network_and_their_files_are_the_same_base(tmp_path):
    fitted().save(tmp_path / "model.rvn")
    fitted().network_.save(tmp_path / "network")
    expected = bases.open_base(fitted(), (8, 8, 1), []).weights
    for base in (fitted().network_, tmp_path / "model.rvn", str(tmp_path / "network")):
        assert_same_bits(bases.open_base(base, (8, 8, 1), []).weights, expected)


def test_a_clone_keeps_its_base():
    assert_same_model(clone(transferred()).fit(X, Y), transferred())


def test_a_saved_model_needs_no_base_and_names_none(tmp_path):
    fitted().save(base := tmp_path / "private.rvn")
    rv.ImageClassifier(base=base).fit(X, Y).save(path := tmp_path / "first.rvn")
    transferred().save(tmp_path / "second.rvn")
    base.unlink()
    assert path.read_bytes() == (tmp_path / "second.rvn").read_bytes()
    assert_same_model(rv.load(path), transferred())
    with pytest.raises(ValueError, match=r"set_params\(base="):
        rv.load(path).fit(X, Y)


def test_a_model_on_a_base_can_be_a_base():
    assert_same_model(rv.ImageClassifier(base=transferred()).fit(X, Y), transferred())


@pytest.mark.parametrize(
    "change", [{"layers": None}, {"layers": [rv.Augment(0.3, flip=True)]}, {"epochs": 5}, {"batch_size": 40}]
)
def test_settings_reach_the_head(change):
    usual = {"base": fitted(), "layers": [rv.Augment(0.3)], "epochs": 10}
    assert differ(*(rv.ImageClassifier(**usual | options).fit(X, Y) for options in ({}, change)))


def test_probabilities_are_calibrated_where_labels_are_noisy():
    def noisy(rows, seed):
        x, y = stripes(rows, seed)
        return x, np.where(np.random.default_rng(seed + 10).random(rows) < 0.2, 1 - y, y)

    model, (x, y) = rv.ImageClassifier(base=fitted()).fit(*noisy(300, 4)), noisy(2000, 5)
    assert model.predict_proba(x).max(axis=1).mean() == pytest.approx(model.score(x, y), abs=0.06)
    assert log_loss(y, model.predict_proba(x)) < 0.6


def test_copies_and_groups_do_not_make_the_head_sure_of_itself():
    noise = np.random.default_rng(0).integers(256, size=(230, 8, 8), dtype=np.uint8)
    copies, y, groups = noise[:30].repeat(5, axis=0), Y[:30].repeat(5), np.arange(30).repeat(5)
    sureness = [
        rv.ImageClassifier(base=fitted()).fit(copies, y, groups=each).predict_proba(noise[30:]).max(axis=1).mean()
        for each in (None, groups, np.arange(150))
    ]
    assert max(sureness[:2]) < sureness[2] - 0.03


def test_cross_validation_runs_the_base_once_and_leaks_nothing(monkeypatch):
    model, folds = rv.ImageClassifier(base=fitted()), np.arange(60) // 20 - 1
    calls = record_calls(monkeypatch, rv.Network, "predict")
    chances = model.fit_and_cross_validate(X, Y, folds)
    assert sum(len(x) for _, x in calls if x.ndim == 4) == len(X)
    assert_same_model(model, transferred())
    assert_close(chances[40:], clone(model).fit(X[:40], Y[:40]).predict_proba(X[40:]))


def test_a_class_of_one_picture_and_validation_pictures_are_accepted():
    model = rv.ImageClassifier(base=fitted())
    assert model.fit(X, [9, *Y[1:]]).classes_.tolist() == [2, 3, 9]
    assert differ(model.fit(X, Y, validation=TEST), transferred())


@pytest.mark.parametrize("fits_done", [1, 6], ids=["calibration", "fine-tuning"])
def test_the_head_is_kept_if_time_runs_out_before_a_later_stage(monkeypatch, fits_done):
    calls, fit = record_calls(monkeypatch, course, "fit_until"), course.fit_until
    monkeypatch.setattr(
        course, "fit_until", lambda end, *given, **options: fit(end if len(calls) < fits_done else 0, *given, **options)
    )
    model = rv.ImageClassifier(base=fitted(), fine_tune=True).fit(X, Y)
    assert model.training_.stopped == "time_limit"
    np.testing.assert_array_equal(model.predict(X), transferred().predict(X))


def test_a_base_with_no_scaling_is_given_pixels_of_0_to_1():
    base = rv.Network([rv.Flatten(), rv.Dense(8, "tanh"), rv.Dense(2)], (8, 8, 1), "cross_entropy")
    with pytest.warns(rv.DataNote, match="0 to 1"):
        weights = bases.open_base(base, (8, 8, 1), []).weights
    assert_close(weights["rescale_1.scale"], [1 / 255])
    np.testing.assert_array_equal(weights["dense_1.weight"], base.weights["dense_1.weight"])
    with pytest.raises(ValueError, match="only pictures of"):
        quick(base=base, size=9).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"fine_tune": True}, ValueError, "without a base"),
        ({"base": "resnet50"}, FileNotFoundError, "'resnet50' is not a file.*resnet18"),
        ({"base": __file__}, ValueError, "neither a Ranvier model nor"),
        ({"base": quick()}, NotFittedError, "base is not fitted"),
        ({"base": rv.Network([rv.Dense(2)], 64, "mse")}, ValueError, "with_head"),
    ],
)
def test_an_unusable_base_is_explained(options, error, message):
    with pytest.raises(error, match=message):
        quick(**options).fit(X, Y)
