"""ResNet-18 against one written in NumPy, in PyTorch's layout."""

import io
import sys
import tarfile

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from safetensors.numpy import save_file
from support import assert_close
from tabular import DATA, needs_real_data

import ranvier as rv
from ranvier.estimators.images import bases, resnet

SHAPE = (90, 112, 3)
X, Y = np.zeros((2, 8, 8), np.uint8), [0, 1]


def reference(pixels):
    """The features of these pictures, and the random weights that were drawn for them on the way."""
    generator, tensors = np.random.default_rng(0), {}

    def draw(name, shape, low, high):
        tensors[name] = low + (high - low) * generator.random(shape, np.float32)
        return tensors[name]

    def windows(x, size, stride, fill=0):
        padded = np.pad(x, [(0, 0), (0, 0), *[(size // 2, size // 2)] * 2], constant_values=fill)
        return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]

    def convolve(x, name, norm, filters, size, stride=1):
        limit = (4 / (x.shape[1] * size**2)) ** 0.5
        weight = draw(f"{name}.weight", (filters, x.shape[1], size, size), -limit, limit)
        x = np.tensordot(windows(x, size, stride), weight, ([1, 4, 5], [1, 2, 3]))
        mean, shift = (draw(f"{norm}.{part}", filters, -0.3, 0.3) for part in ("running_mean", "bias"))
        variance, scale = (draw(f"{norm}.{part}", filters, 0.5, 1.5) for part in ("running_var", "weight"))
        return ((x - mean) / np.sqrt(variance + 1e-5) * scale + shift).transpose(0, 3, 1, 2)

    x = np.float32((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(0, 3, 1, 2)
    x = windows(convolve(x, "conv1", "bn1", 64, 7, 2).clip(0), 3, 2, -np.inf).max(axis=(4, 5))
    for stage, block in np.ndindex(4, 2):
        name, filters, stride = f"layer{stage + 1}.{block}", 64 << stage, 2 if stage and not block else 1
        change = convolve(x, f"{name}.conv1", f"{name}.bn1", filters, 3, stride).clip(0)
        change = convolve(change, f"{name}.conv2", f"{name}.bn2", filters, 3)
        if stride == 2:
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", filters, 1, 2)
        x = (x + change).clip(0)
    return x.mean(axis=(2, 3)), tensors


def test_the_features_match_and_other_architectures_are_refused(tmp_path):
    pixels, path = np.random.default_rng(1).integers(256, size=(2, *SHAPE), dtype=np.uint8), tmp_path / "weights"
    expected, tensors = reference(pixels)
    save_file(tensors | {"fc.bias": np.zeros(1000, np.float32), "bn1.num_batches_tracked": np.array(7)}, path)
    assert_close(bases.open_base(path, SHAPE, []).predict(pixels), expected)
    for name, message in [("layer1.2.conv1.weight", "more layers"), ("bn1.bias", r"no bn1.bias of shape \(64,\)")]:
        save_file(tensors | {name: np.zeros(1, np.float32)}, path)
        with pytest.raises(ValueError, match=message):
            rv.ImageClassifier(base=path).fit(X, Y)


@pytest.mark.parametrize(
    ("count", "options", "sides"),
    [
        (300, {}, (288, 288)),
        (300, {"fine_tune": True}, (224, 224)),
        (10**5, {}, (128, 128)),
        (9, {"size": (64, 96)}, (64, 96)),
    ],
)
def test_the_size_suits_the_work_and_needs_no_download(monkeypatch, count, options, sides):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert rv.ImageClassifier(base="resnet18", **options).shape_for(np.zeros((count, 8, 8))) == (*sides, 3)


def test_without_the_extra_the_install_line_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"pip install 'ranvier\[pretrained\]'"):
        rv.ImageClassifier(base="resnet18").fit(X, Y)


def test_offline_the_way_out_is_given(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(OSError, match=r"could not be downloaded.*give its path"):
        rv.ImageClassifier(base="resnet18").fit(X, Y)


@needs_real_data
def test_the_published_weights_tell_ants_from_bees():
    try:
        resnet.download()
    except OSError:
        pytest.skip("needs the published weights")
    with tarfile.open(DATA / "ants_bees.tar.gz") as archive:
        photos = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    names = sorted(photos)[::3]
    x, y = [Image.open(io.BytesIO(photos[name])) for name in names], [name.split("/")[-2] for name in names]
    model = rv.ImageClassifier(base="resnet18", size=SHAPE[:2]).fit(x[::2], y[::2])
    assert model.score(x[1::2], y[1::2]) > 0.7
