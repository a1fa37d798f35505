"""Writes a sample Forecaster. Run it once for each new format, and never replace an old sample.

python tests/samples/make_forecaster_sample.py
"""

import json
from pathlib import Path

import numpy as np

import ranvier as rv
from ranvier.network.file import FORMAT


def history():
    """Two shops on business days. The last two days have only what is known in advance."""
    step = np.tile(np.arange(32), 2)
    offer = step % 3 == 0
    return {
        "shop": np.repeat(["蝶", "bee"], 32),
        "day": np.busday_offset("2024-01-01", step),
        "sales": np.where(step < 30, np.repeat([10, 500], 32) + step * 7 % 5 + 4 * offer, np.nan),
        "sky": np.where(step % 4, "sun", "rain"),
        "offer": offer,
    }


def results(model):
    return {
        name: values.tolist() if values.dtype.kind == "f" else [*map(str, values)]
        for name, values in model.predict(history()).items()
    }


if __name__ == "__main__":
    path = Path(__file__).with_name(f"Forecaster-{FORMAT}.rvn")
    model = rv.Forecaster("sales", 2, series="shop", known="offer", lookback=2, hidden=2).fit(history())
    model.save(path)
    path.with_suffix(".json").write_text(json.dumps(results(model)) + "\n")
