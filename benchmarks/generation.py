"""What generated digits are worth to a classifier, and how fast the autoencoder trains. See docs/autoencoder.md."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median, stdev
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

import ranvier as rv
from benchmarks import machine, markdown
from ranvier.data.idx import read_idx

Digits = tuple[NDArray[np.uint8], NDArray[np.uint8]]
FEW, GENERATED = 500, 10_000
STEPS, BATCH = 1500, 128


def digits(folder: Path, split: str) -> Digits:
    images, labels = (next(folder.glob(f"{split}-{kind}*")) for kind in ("images", "labels"))
    return read_idx(images), read_idx(labels)


def dense_accuracy(train: Digits, test: Digits, seed: int) -> float:
    """Every set gets the same number of steps, so that a larger one gains nothing from longer training."""
    layers = [rv.Rescale(), rv.Dense(128, "relu"), rv.Dropout(0.2), rv.Dense(10)]
    network = rv.Network(layers, 784, "cross_entropy", rv.AdamW(rv.OneCycle(3e-3)), seed=seed)
    network.set_weights({"rescale_1.scale": np.full(784, 1 / 255)})
    epochs = round(STEPS / math.ceil(len(train[0]) / BATCH))
    network.fit(train[0].reshape(-1, 784), train[1], epochs, BATCH, progress=False)
    return network.evaluate(test[0].reshape(-1, 784), test[1]).accuracy


def image_classifier_accuracy(train: Digits, test: Digits, seed: int) -> float:
    return rv.ImageClassifier(random_state=seed).fit(*train).score(*test)


CLASSIFIERS = {"dense": dense_accuracy, "ImageClassifier": image_classifier_accuracy}


def percent(values: list[float], sign: str = "") -> str:
    return f"{100 * fmean(values):{sign}.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


def worth(train: Digits, test: Digits, rows: int, seeds: range, classifier: str, variational: bool) -> str:
    """Each seed draws its own real rows. Beside generated ones they are repeated, to make up half of the set."""
    scores: dict[str, list[float]] = {}
    for seed in seeds:
        chosen = np.random.default_rng(seed).permutation(len(train[0]))[:rows]
        real = train[0][chosen], train[1][chosen]
        model = rv.Autoencoder(variational=variational, random_state=seed).fit(*real)
        generated = model.generate(max(GENERATED, rows), random_state=seed)
        both = [np.concatenate([np.resize(old, new.shape), new]) for old, new in zip(real, generated, strict=True)]
        for name, data in {"Real": real, "Real and generated": both, "Generated": generated}.items():
            scores.setdefault(name, []).append(CLASSIFIERS[classifier](data, test, seed))
    gains = {name: np.subtract(values, scores["Real"]).tolist() for name, values in scores.items()}
    lines = [[name, percent(scores[name]), percent(gains[name], "+")] for name in scores]
    return markdown.table(["Trained on", "Accuracy, %", "Gain over real"], lines)


def torch_trainer(images: NDArray[np.uint8], compiled: bool) -> Callable[[], None]:
    """The default network and loss, with the fused optimizer, no DataLoader, and floats made beforehand."""
    import torch
    from torch import nn
    from torch.nn.functional import binary_cross_entropy_with_logits, softplus

    torch.set_flush_denormal(True)
    pixels = torch.from_numpy(images.reshape(-1, 784) / np.float32(255))
    centre = pixels.mean(0)
    encoder = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 2 * 32))
    decoder = nn.Sequential(nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, 784))
    optimizer = torch.optim.AdamW([*encoder.parameters(), *decoder.parameters()], fused=True)

    def eager_loss(batch: torch.Tensor) -> torch.Tensor:
        mean, spread = encoder(batch - centre).chunk(2, 1)
        deviation = softplus(spread) + 1e-4
        logits = decoder(mean + deviation * torch.randn_like(mean))
        divergence = (0.5 * (mean**2 + deviation**2 - 1) - deviation.log()).sum(1).mean()
        return binary_cross_entropy_with_logits(logits, batch) + 1e-3 * divergence

    loss = torch.compile(eager_loss, dynamic=False) if compiled else eager_loss

    def epoch() -> None:
        for rows in torch.randperm(len(pixels)).split(BATCH):
            optimizer.zero_grad()
            loss(pixels.index_select(0, rows)).backward()
            optimizer.step()

    return epoch


def speed(images: NDArray[np.uint8], rounds: int) -> str:
    """Interleaved, after a round that compiles. Ranvier's time is a whole `fit`, with the mixture."""
    trainers = {
        "Ranvier": lambda: rv.Autoencoder(epochs=1, batch_size=BATCH).fit(images),
        "PyTorch": torch_trainer(images, compiled=False),
        "PyTorch, compiled": torch_trainer(images, compiled=True),
    }
    times: dict[str, list[float]] = {name: [] for name in trainers}
    for _ in range(1 + rounds):
        for name, train in trainers.items():
            started = perf_counter()
            train()
            times[name].append(perf_counter() - started)
    lines = [[name, f"{median(rest):.2f} ({min(rest):.2f}-{max(rest):.2f})"] for name, (_, *rest) in times.items()]
    return markdown.table(["Library", "Seconds for an epoch"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["worth", "speed"])
    parser.add_argument("--folder", type=Path, required=True, help="holds MNIST's four IDX files")
    parser.add_argument("--rows", type=int, default=FEW, help="real digits to learn from")
    parser.add_argument("--seeds", type=int, default=5, help="or rounds, for speed")
    parser.add_argument("--classifier", choices=CLASSIFIERS, default="dense")
    parser.add_argument("--plain", action="store_true", help="in place of a variational autoencoder")
    options = parser.parse_args()
    train, test = digits(options.folder, "train"), digits(options.folder, "t10k")
    print(machine.describe(), end="\n\n")
    if options.measure == "speed":
        print(speed(train[0], options.seeds))
    else:
        print(worth(train, test, options.rows, range(options.seeds), options.classifier, not options.plain))


if __name__ == "__main__":
    main()
