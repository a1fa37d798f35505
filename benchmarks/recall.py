"""How well each recurrent layer learns to recall the first of 100 inputs, on the same budget.

Every input is -1 or 1 at random, and nothing marks the first. Guessing scores 50%.
"""

import argparse

import numpy as np

import ranvier as rv
from benchmarks import markdown

LENGTH, UNITS, BATCH, TEST_ROWS = 100, 16, 32, 2000
LAYERS = {
    "LSTM, forget_bias=5": rv.LSTM(UNITS, forget_bias=5),
    "LSTM": rv.LSTM(UNITS),
    "GRU": rv.GRU(UNITS),
    "RNN": rv.RNN(UNITS),
}


def accuracy(layer: rv.layers.Layer, steps: int, seed: int) -> float:
    """On sequences held out. Training sees each of its own only once, so there is nothing to learn by heart."""
    x = np.random.default_rng(seed).choice(np.int8([-1, 1]), (TEST_ROWS + steps * BATCH, LENGTH))
    y = x[:, 0] > 0
    optimizer = rv.Adam(0.01, clip_norm=1)
    network = rv.Network([layer, rv.Dense(1)], (LENGTH, 1), "binary_cross_entropy", optimizer, seed=seed)
    network.fit(x[TEST_ROWS:], y[TEST_ROWS:], 1, BATCH, progress=False)
    return float(np.mean((network.predict(x[:TEST_ROWS])[:, 0] > 0.5) == y[:TEST_ROWS]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall", description=__doc__)
    parser.add_argument("--steps", type=int, default=3000, help="of training (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=5, help="(default: %(default)s)")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    rows = [
        [name, *(f"{accuracy(layer, arguments.steps, seed):.0%}" for seed in seeds)] for name, layer in LAYERS.items()
    ]
    print(markdown.table(["Layer", *(f"Seed {seed}" for seed in seeds)], rows))


if __name__ == "__main__":
    main()
