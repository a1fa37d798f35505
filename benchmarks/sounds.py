"""Compare networks for SequenceClassifier: python -m benchmarks.sounds spoken_digits/

The folder has train/DIGIT/SPEAKER_TAKE.wav and the same under test/. The sensor tasks are made up.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_score

import ranvier as rv
from ranvier.data.images.folders import find_images
from ranvier.data.sounds.files import SOUNDS


def block(size: int) -> list:
    return [rv.Conv1D(64, size, padding="same", bias=False), rv.BatchNorm(), rv.Activation("relu")]


NETWORKS = {
    "default": None,
    "convolutions": [*block(5), *block(5), *block(3), rv.GlobalMaxPool(), rv.Dropout(0.2)],
    "lstm": [rv.LSTM(64)],
}


def sensor(task: str, label: int, generator: np.random.Generator) -> np.ndarray:
    """Three channels of noise, of which the first holds the sign of the class."""
    length = generator.integers(60, 121)
    steps, time = generator.normal(size=(length, 3)), np.arange(length)
    first, second = generator.uniform([0.1, 0.6], [0.4, 0.9]) * length
    early, late = (3 * np.exp(-(((time - centre) / 3) ** 2)) for centre in (first, second))
    steps[:, 0] += {
        "event": label * generator.permutation([early, late])[0],
        "order": (2 * label - 1) * (early - late),
        "pitch": 0.8 * np.sin(time * (0.5 + 0.2 * label) + generator.uniform(0, 7)),
    }[task]
    return steps


def sensors(task: str, count: int, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    generator, labels = np.random.default_rng(seed), np.arange(count) % 2
    return [sensor(task, label, generator) for label in labels], labels


def row(name: str, folder: Path, with_test: bool) -> list[str]:
    model, splits = rv.SequenceClassifier(NETWORKS[name]), find_images(folder, SOUNDS).splits
    x, y = splits["train"].paths, splits["train"].labels
    speakers, takes = zip(*(path.stem.split("_") for path in x), strict=True)
    scores = [cross_val_score(model, x, y, groups=by, cv=GroupKFold(2)).mean() for by in (takes, speakers)]
    for task in ("event", "order", "pitch"):
        scores.append(model.fit(*sensors(task, 300, 0)).score(*sensors(task, 1000, 1)))
    cells = [name, *(f"{score:.1%}" for score in scores)]
    if with_test:
        seconds = model.fit(x, y).training_.seconds
        cells += [f"{model.score(splits['test'].paths, splits['test'].labels):.1%}", f"{seconds:.1f} s"]
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--network", choices=NETWORKS, action="append")
    parser.add_argument("--test", action="store_true", help="also score the test split; not while choosing a recipe")
    arguments = parser.parse_args()
    print("Network | Digits, other takes | Digits, other speakers | Event | Order | Pitch | Digits, test | Fit")
    for name in arguments.network or NETWORKS:
        print(" | ".join(row(name, arguments.folder, arguments.test)), flush=True)
