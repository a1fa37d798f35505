"""Small pictures and classifiers that these tests share. Sharing a shape also shares its compiled code."""

from functools import cache

import numpy as np
from PIL import Image

import ranvier as rv

SMALL = [rv.Conv2D(16, 3, bias=False), rv.BatchNorm(), rv.Activation("relu"), rv.GlobalAvgPool()]


def stripes(rows=64, seed=0, kinds=(0, 1), shape=(8, 8), noise=25):
    """Grey pictures of stripes that run across (0), down (1) or slanting (2, 3), at any phase."""
    generator, (down, across) = np.random.default_rng(seed), np.indices(shape)
    labels = np.resize(kinds, rows)
    waves = np.array([down, across, down + across, down - across])[labels] + generator.uniform(0, 4, (rows, 1, 1))
    pixels = 128 + 60 * np.sin(waves * np.pi / 2) + generator.normal(0, noise, waves.shape)
    return pixels.clip(0, 255).astype(np.uint8), labels


def quick(**options):
    return rv.ImageClassifier(**{"layers": SMALL, "epochs": 20} | options)


@cache
def fitted():
    return quick().fit(*stripes())


def saved_as_files(pixels, folder):
    paths = [folder / f"{number}.png" for number in range(len(pixels))]
    for picture, path in zip(pixels, paths, strict=True):
        Image.fromarray(picture).save(path)
    return paths


def assert_same_model(first, second):
    x, _ = stripes(20, seed=9)
    np.testing.assert_array_equal(first.predict_proba(x), second.predict_proba(x))


def differ(first, second):
    x, _ = stripes(20, seed=9)
    return (first.predict_proba(x) != second.predict_proba(x)).any()
