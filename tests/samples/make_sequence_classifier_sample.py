"""Writes sample SequenceClassifiers. Run it once for each new format, and never replace an old sample.

python tests/samples/make_sequence_classifier_sample.py
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.io import wavfile

import ranvier as rv
from ranvier.network.file import FORMAT


def inputs(kind, folder):
    waves = [np.sin(np.arange(1000 * number) ** 1.5 / (20 + 30 * number)) for number in range(1, 5)]
    if kind == "numbers":
        return [np.column_stack([wave, np.where(wave > 0.9, np.nan, wave**2)]) for wave in waves]
    paths = [Path(folder, f"{number}.wav") for number in range(len(waves))]
    for path, wave in zip(paths, waves, strict=True):
        wavfile.write(path, 8000, wave)
    return paths


if __name__ == "__main__":
    for kind in ("numbers", "sounds"):
        with TemporaryDirectory() as folder:
            path, x = Path(__file__).with_name(f"SequenceClassifier-{kind}-{FORMAT}.rvn"), inputs(kind, folder)
            model = rv.SequenceClassifier([rv.Dense(2, "tanh")], epochs=50).fit(x, [*"aabb"])
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(model.predict_proba(x).tolist()) + "\n")
