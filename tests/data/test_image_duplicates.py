import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ranvier.data.idx import read_idx
from ranvier.data.images.duplicates import duplicate_groups
from ranvier.data.images.pixels import as_pixels

DIGITS = Path(__file__).parents[3] / "shared/data/mnist/t10k-images-idx3-ubyte.gz"


def scenes(count):
    coarse = np.random.default_rng(0).integers(0, 256, (count, 6, 8, 3), np.uint8)
    return [Image.fromarray(each).resize((120, 90), Image.Resampling.BICUBIC) for each in coarse]


def resaved(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=60)
    return Image.open(buffer)


def groups_of(images):
    return duplicate_groups(as_pixels(images, (32, 32, 3)).array)


def test_copies_share_a_number_and_nothing_else_does():
    originals = scenes(100)
    copies = [originals[3], resaved(originals[3]), resaved(originals[7].resize((60, 45))), *[originals[9]] * 30]
    groups = groups_of(originals + copies)
    assert len(set(groups[:100])) == 100
    np.testing.assert_array_equal(groups[100:], groups[[3, 3, 7] + [9] * 30])


@pytest.mark.parametrize("count", [1, 2, 50])
def test_none_without_copies(count):
    assert groups_of(scenes(count)) is None


def test_one_scene_with_small_differences_is_not_one_picture():
    parts = np.repeat(as_pixels(scenes(1), (32, 32, 3)).array, 60, axis=0)
    for number, part in enumerate(parts):
        part[divmod(number, 8)] ^= 64
    groups = duplicate_groups(np.concatenate([parts, parts[:1]]))
    assert len(set(groups)) == 60 and groups[0] == groups[-1]


def test_a_picture_with_a_small_mark_is_not_a_copy():
    sound = as_pixels(scenes(1), (64, 64, 3)).array
    marked = sound.copy()
    marked[0, 20:24, 20:24] = np.where(sound[0, 20:24, 20:24].mean(axis=(0, 1)) > 128, -45, 45) + sound[0, 20:24, 20:24]
    assert duplicate_groups(np.concatenate([sound, marked])) is None


@pytest.mark.skipif(not DIGITS.exists(), reason="needs MNIST")
def test_different_digits_stay_apart():
    digits = read_idx(DIGITS)[..., None]
    assert duplicate_groups(digits) is None
