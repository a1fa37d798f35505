"""Saving and loading, and files that are not what they should be."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from samples.make_sample import every_feature
from support import assert_same_bits, classes, classifier, fit, log_cosh, normal, output_of, python

import ranvier as rv
from ranvier.network import file

SAMPLES = Path(__file__).with_name("samples")
X, Y = classes(24)
X = X.astype(float)


@pytest.fixture
def path(tmp_path):
    """Holds a small trained network."""
    network = classifier()
    fit(network, *classes(), 1)
    network.save(tmp_path / "model.rvn")
    return tmp_path / "model.rvn"


@pytest.mark.parametrize("version", range(1, file.FORMAT + 1))
@pytest.mark.filterwarnings("ignore:With no validation data")
def test_the_sample_of_each_format_loads_predicts_and_resumes(version):
    network = rv.load(SAMPLES / f"format-{version}.rvn")
    expected = json.loads((SAMPLES / f"format-{version}.json").read_text())
    assert (network.metadata, network.frozen) == ({"classes": ["ant", "bee", "蝶"]}, ("layer_norm_1",))
    np.testing.assert_allclose(network.predict(expected["x"]), expected["predictions"], atol=1e-5)
    assert fit(network, expected["x"], expected["y"], 3, 16)[-1].number == 8
    np.testing.assert_allclose(network.predict(expected["x"]), expected["after_three_more_epochs"], atol=1e-4)


def test_a_fresh_process_predicts_the_same_bits_and_saves_the_same_bytes(tmp_path):
    network = every_feature(X, Y)
    network.save(tmp_path / "ours.rvn")
    script = """
        import sys
        import ranvier as rv
        from samples.make_sample import every_feature
        from support import classes
        x, y = classes(24)
        print(rv.load(sys.argv[1]).predict(x.astype(float)).tobytes().hex())
        every_feature(x.astype(float), y).save(sys.argv[2])
    """
    process = python(script, tmp_path / "ours.rvn", tmp_path / "theirs.rvn", LC_ALL="C", PYTHONHASHSEED=1)
    assert output_of(process) == network.predict(X).tobytes().hex()
    assert (tmp_path / "ours.rvn").read_bytes() == (tmp_path / "theirs.rvn").read_bytes()


@pytest.mark.parametrize(
    ("loss", "optimizer"),
    [
        ("mse", rv.SGD(rv.ExponentialDecay(0.1, 0.5), 0.5, True)),
        ("rmse", rv.AdaGrad(rv.StepDecay(0.1, 0.5, 3), 1e-3)),
        ("mae", rv.AdaDelta(rv.LinearDecay(0.1, 1, 0.01, epochs=7), 0.5, 1e-3)),
        (rv.Huber(np.float32(0.3)), rv.RMSProp(rv.OneCycle(0.1, 0.2), 0.5, 1e-3)),
        ("binary_cross_entropy", rv.Adam(lambda epoch, horizon: 0.1**epoch, 0.5, 0.6, 1e-3)),
        (log_cosh, rv.AdamW(np.float64(0.1), weight_decay=0.2, clip_norm=np.int64(2), clip_value=3)),
    ],
)
def test_every_loss_optimizer_and_schedule_comes_back(loss, optimizer, tmp_path):
    network = rv.Network([rv.Dense(np.int64(2))], 3, loss, optimizer)
    network.save(tmp_path / "model.rvn")
    loaded = rv.load(tmp_path / "model.rvn")
    assert (loaded.loss, loaded.optimizer, loaded.layers) == (network.loss, optimizer, network.layers)


def test_without_training_state_a_file_is_smaller_and_holds_the_best_weights(tmp_path):
    network = every_feature(X, Y)
    network.save(full := tmp_path / "full.rvn")
    network.save(light := tmp_path / "light.rvn", training_state=False)
    assert light.stat().st_size < 0.6 * full.stat().st_size
    assert_same_bits(rv.load(light).weights, network.weights)
    assert len(fit(rv.load(light), X, Y, 1, 16)) == 1


def test_a_file_holds_no_rows_and_does_not_grow_with_their_number(tmp_path):
    sizes = []
    for rows in (100, 50_000):
        network, (x, y) = classifier(), classes(rows)
        fit(network, x, y, 1, validation=(x, y), checkpoint=tmp_path / "model.rvn")
        content = (tmp_path / "model.rvn").read_bytes()
        assert not any(row.tobytes() in content for row in x[:100])
        sizes.append(len(content))
    assert abs(sizes[1] - sizes[0]) < 100


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for size in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(rv.ModelFileError, match=r"model\.rvn is " + ("cut short" if size > 64 else "")):
            rv.load(path)


def test_a_flipped_bit_is_refused_unless_it_changes_nothing(path):
    whole, expected = path.read_bytes(), pickle.dumps(rv.load(path))
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        try:
            assert pickle.dumps(rv.load(path)) == expected
        except rv.ModelFileError as error:
            assert "model.rvn" in str(error)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("a,b\n1,2\n" * 9), "is not a Ranvier model file"),
        (lambda path: path.write_bytes(pickle.dumps(classifier())), "is not a Ranvier model file"),
        (lambda path: save_file({"weight": normal(3)}, path), "a safetensors file, but not a Ranvier model"),
        (lambda path: save_file({}, path, {"ranvier": "[]"}), "is damaged"),
        (lambda path: save_file({}, path, {"ranvier": '{"format": 99, "version": "9.0"}'}), "format 99.*Upgrade"),
    ],
)
def test_a_foreign_or_newer_file_is_named_as_such(write, cause, tmp_path):
    write(tmp_path / "other.rvn")
    with pytest.raises(rv.ModelFileError, match=cause):
        rv.load(tmp_path / "other.rvn")


def test_a_missing_file_is_the_systems_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.rvn"):
        rv.load(tmp_path / "absent.rvn")


def first_layer(description):
    return description["definition"]["layers"][0]


LOOP = {"type": "Formula", "arity": 1, "steps": [["exp", 0]], "results": [0]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model, _: first_layer(model).update(units=2**24), r"should be float32 \(16777216,\)"),
        (lambda model, _: first_layer(model).update(type="Popen"), "it uses Popen"),
        (lambda model, _: first_layer(model).update(activation=LOOP), "step 0 of a formula is not valid"),
        (lambda model, _: model["position"].update(rows_done=10**6), "rows_done must be"),
        (lambda model, _: model.pop("seed"), "it lacks 'seed'"),
        (lambda _, tensors: tensors.pop("weights/dense_1.bias"), "dense_1.bias is missing"),
        (lambda _, tensors: tensors.update(extra=normal(2)), "extra is not part of the network"),
        (lambda _, tensors: tensors.update({"weights/dense_1.bias": np.zeros(8)}), "is float64"),
        (lambda _, tensors: tensors.update({"weights/dense_1.bias": normal(8) * np.inf}), "not finite"),
    ],
)
def test_a_description_and_tensors_that_disagree_are_refused_despite_a_good_checksum(change, cause, path):
    contents = file.read(path).contents
    change(*contents)
    file.write(path, contents)
    with pytest.raises(rv.ModelFileError, match=cause):
        rv.load(path)


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        classifier().save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_metadata_that_cannot_be_saved_leaves_the_old_file(path):
    network, before = classifier(), path.read_bytes()
    network.metadata["seen"] = {1, 2}
    with pytest.raises(TypeError, match="metadata must hold only what JSON can"):
        network.save(path)
    assert path.read_bytes() == before


def test_numpy_values_in_metadata_are_saved_as_plain_ones(tmp_path):
    network = classifier()
    network.metadata |= {"classes": np.array(["a", "b"]), "score": np.float32(0.5)}
    network.save(tmp_path / "model.rvn")
    assert rv.load(tmp_path / "model.rvn").metadata == {"classes": ["a", "b"], "score": 0.5}
