"""Writes a sample Autoencoder for each form of data. Run it once for each new format, and never replace an old sample.

python tests/samples/make_autoencoder_sample.py
"""

import json
from pathlib import Path

import numpy as np

import ranvier as rv
from ranvier.network.file import FORMAT


def samples():
    generator = np.random.default_rng(0)
    yield "pictures", generator.integers(0, 256, (12, 2, 3), np.uint8), ["蝶", "bee"] * 6
    yield "pixel-rows", generator.integers(0, 256, (12, 256), np.uint8), None
    yield "numbers", np.column_stack([generator.normal(1e6, 5, 12), np.arange(12)]), [3, 7] * 6


def results(model, x):
    """The mixture is read directly, since NumPy does not promise the same random numbers in every version."""
    codes = model.encode(x)
    mixture = {name: values.ravel() for name, values in model._mixture._asdict().items()}
    return {"codes": codes, "decoded": model.decode(codes)} | mixture


if __name__ == "__main__":
    for name, x, y in samples():
        path = Path(__file__).with_name(f"Autoencoder-{name}-{FORMAT}.rvn")
        model = rv.Autoencoder(2, encoder=[], decoder=[], epochs=3).fit(x, y)
        model.save(path)
        record = {"x": x[:1], "classes": model.classes_} | results(model, x[:1])
        lines = (f'  "{name}": {json.dumps(np.array(values).tolist())}' for name, values in record.items())
        path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
