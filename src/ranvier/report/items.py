"""The parts of a page that are about pictures, sounds or other sequences."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

from ranvier.assessment.answers import Classified
from ranvier.assessment.metrics import Metric
from ranvier.assessment.uncertainty import Sample
from ranvier.data.images.pixels import as_pixels
from ranvier.data.rows import Indices
from ranvier.data.sounds.files import read_sound
from ranvier.data.tables.targets import Target
from ranvier.estimators import ImageClassifier, SequenceClassifier
from ranvier.report.causes import add_sequence_features
from ranvier.report.charts import thumbnail
from ranvier.report.fit import Marked, add_curves, add_fit
from ranvier.report.mistakes import introduce_worst, mistakes_gallery, mistakes_grid
from ranvier.report.page import Media, Page, Topic
from ranvier.report.saliency import add_explanation, add_saliency, surest
from ranvier.report.sampling import affordable, some

Classifier = ImageClassifier | SequenceClassifier
_PICTURES, _SEQUENCES = 12, 8  # mistakes shown
_VALUES_SCORED, _SOUND_BYTES_SCORED, _FEWEST_SCORED, _MOST_SCORED = 9_000_000, 20_000_000, 20, 2000
_BYTES_EXPLAINED, _MOST_EXPLAINED, _BYTES_A_STEP = 2_000_000, 60, 160
_LONGEST_CLIP = 10  # seconds


def add_items(page: Page, model: Classifier, x: Any, names: Sequence[str], answers: Classified) -> None:
    classes = model.classes_.tolist()
    if isinstance(model, ImageClassifier):
        rows = introduce_worst(page, answers, _PICTURES, "picture")
        pixels = as_pixels(_at(x, rows), model.shape_).array if len(rows) else ()
        media = [thumbnail(each, "A mistaken picture, as the model sees it") for each in pixels]
        shown = surest(answers, model.network_)
        add_saliency(page, model, as_pixels(_at(x, shown), model.shape_).array, [names[row] for row in shown])
    else:
        are_files = not isinstance(x[0], np.ndarray)
        rows = introduce_worst(page, answers, _SEQUENCES, "sound" if model.encoder_.rate else "sequence")
        media = [_clip(x[row]) for row in rows if are_files]
        few = some(len(x), affordable(_BYTES_EXPLAINED, _usual_bytes(x), 1, _MOST_EXPLAINED))
        add_sequence_features(page, model, _at(x, few), [classes[each] for each in answers.chosen[few]])
        shown = surest(answers, model.network_)[:1]
        if _usual_bytes(_at(x, shown)) < _BYTES_EXPLAINED:
            add_explanation(page, model, _at(x, shown), names[shown[0]], "One example.")
    places = [names[row] for row in rows]
    if media:
        page.add(Topic.MISTAKES, mistakes_gallery(answers, classes, rows, media, places))
    elif places:
        page.add(Topic.MISTAKES, mistakes_grid(answers, Target((), (*classes,)), rows, places))


def add_items_fit(page: Page, model: Classifier, x: NDArray[Any], y: Indices, chief: Metric, unseen: Marked) -> None:
    """`x` and `y` are what the model learned from."""
    if isinstance(model, ImageClassifier):
        noun, count = "picture", affordable(_VALUES_SCORED, math.prod(model.shape_), _FEWEST_SCORED, _MOST_SCORED)
    else:
        noun, count = "sound", affordable(_SOUND_BYTES_SCORED, _usual_bytes(x), _FEWEST_SCORED, _MOST_SCORED)
    rows = some(len(x), count)
    chances = model.predict_proba(x[rows])
    answers = Classified(y[rows], chances, chances.argmax(axis=1), getattr(unseen[0], "positive", None))
    add_fit(page, chief, (answers, Sample(np.ones(len(rows)))), unseen, noun)
    add_curves(page, model)


def _at(x: Any, rows: Indices) -> Any:
    return x[rows] if isinstance(x, np.ndarray) else [x[row] for row in rows]


def _usual_bytes(x: Any) -> float:
    """Of a file, or of an array's row as if it held bytes of sound."""
    sample = _at(x, some(len(x), _FEWEST_SCORED))
    return float(
        np.mean([_BYTES_A_STEP * len(each) if np.ndim(each) else Path(each).stat().st_size for each in sample])
    )


def _clip(path: Path) -> Media:
    """Its start, in one channel of 16 bits, which every browser plays."""
    rate, samples = read_sound(path)
    wave = samples[: min(_LONGEST_CLIP * rate, _LONGEST_CLIP * 48_000)].mean(axis=1, dtype=np.float64)
    wave -= wave.mean()
    wavfile.write(buffer := io.BytesIO(), rate, (wave * (20_000 / (abs(wave).max() or 1))).astype(np.int16))
    return Media("audio/wav", buffer.getvalue(), "A mistaken sound")
