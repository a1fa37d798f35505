"""Writes the sample of the current file format. Run it once for each new format, and never replace an old sample.

PYTHONPATH=tests python tests/samples/make_sample.py
"""

import json
from pathlib import Path

import numpy as np
from support import Adamax, classes, fit, swish

import ranvier as rv
from ranvier.network.file import FORMAT


def every_feature(x, y):
    """Stopped part of the way through its schedule, with best weights that are not its last."""
    layers = [
        rv.Rescale(),
        rv.Dense(6, swish, init=rv.Normal(0.5), rate_factor=2, penalty_factor=0.5),
        rv.BatchNorm(decay=0.8, epsilon=1e-3),
        rv.Activation("tanh"),
        rv.Residual([rv.LayerNorm(epsilon=1e-2), rv.Dense(6, "gelu", bias=False, init="he"), rv.Dropout(0.1)]),
        rv.Dense(3, "softmax", init=rv.Xavier()),
    ]
    optimizer = Adamax(rv.CosineDecay(0.05, warmup=1, final=0.01), clip_norm=2, clip_value=0.5)
    network = rv.Network(layers, 5, "cross_entropy", optimizer, l1=1e-4, l2=1e-3, seed=7)
    network.set_weights({"rescale_1.offset": np.arange(5) / 10, "rescale_1.scale": np.full(5, 0.75)})
    network.freeze("layer_norm_1")
    network.metadata["classes"] = ["ant", "bee", "蝶"]
    fit(network, x, y, 8, 16, validation=(x, (y + 1) % 3), callbacks=[lambda _, epoch: epoch.number == 5])
    return network


if __name__ == "__main__":
    path, (x, y) = Path(__file__).with_name(f"format-{FORMAT}.rvn"), classes(24)
    x = x.astype(float).round(2)
    network = every_feature(x, y)
    network.save(path)
    expected = {"x": x, "y": y, "predictions": network.predict(x)}
    fit(network, x, y, 3, 16)
    expected["after_three_more_epochs"] = network.predict(x)
    lines = (f'  "{name}": {json.dumps(np.round(array.tolist(), 6).tolist())}' for name, array in expected.items())
    path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
