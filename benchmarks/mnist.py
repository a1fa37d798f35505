"""Train one small convolutional network on MNIST in Ranvier and in PyTorch, and time the whole processes.

5x5 convolutions of 16 and 32 filters, each pooled, then 128 units; Adam in one cycle to 0.005, batch 64, 3 epochs.
"""

import argparse
import gzip
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import machine, markdown
from benchmarks.processes import KEEP_MEMORY, measure
from benchmarks.rounds import Entrant, Race
from benchmarks.workloads import Workload, head, pooled

NETWORK = Workload("MNIST", (28, 28, 1), [*pooled(5, 16, 32), *head(128, 10)], batch=64, steps=938)
EPOCHS, PEAK_RATE = 3, 0.005


def read(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    def after_header(name: str, size: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=size)

    return after_header("images-idx3", 16).reshape(-1, *NETWORK.shape), after_header("labels-idx1", 8)


def with_ranvier(x: np.ndarray, y: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    import ranvier as rv
    from benchmarks.libraries.with_ranvier import build

    layers = [rv.Rescale(), *build(NETWORK.layers, NETWORK.shape)]
    net = rv.Network(layers, NETWORK.shape, "cross_entropy", rv.Adam(rv.OneCycle(PEAK_RATE)), seed=seed)
    net.set_weights({"rescale_1.scale": [1 / 255]})
    net.fit(x, y, EPOCHS, NETWORK.batch, progress=False)
    return net.predict(test).argmax(1)


def with_torch(x: np.ndarray, y: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    import torch

    from benchmarks.libraries.with_torch import network

    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    net, inputs, labels = network(NETWORK), torch.tensor(x), torch.tensor(y, dtype=torch.long)
    optimizer = torch.optim.Adam(net.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, PEAK_RATE, EPOCHS * NETWORK.steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(inputs)).split(NETWORK.batch):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(net(inputs.index_select(0, rows) / 255), labels[rows]).backward()
            optimizer.step()
            schedule.step()
    with torch.inference_mode():
        return torch.cat([net(some / 255).argmax(1) for some in torch.tensor(test).split(250)]).numpy()


LIBRARIES = {"ranvier": with_ranvier, "torch": with_torch}


def compare(folder: Path, rounds: int) -> int:
    """Each round has its own seed, and each process an empty code cache."""
    accuracies: dict[str, list[float]] = defaultdict(list)

    def whole_process(library: str) -> float:
        arguments = [str(folder.resolve()), f"--library={library}", f"--seed={len(accuracies[library])}"]
        with tempfile.TemporaryDirectory() as cache:
            environment = {"RANVIER_CACHE_DIR": cache} if library == "ranvier" else KEEP_MEMORY
            start = time.perf_counter()
            accuracies[library].append(measure(*arguments, module="benchmarks.mnist", environment=environment))
            return time.perf_counter() - start

    ours, peer = (Entrant(library, partial(whole_process, library)) for library in LIBRARIES)
    race = Race("mnist", [ours], [peer])
    race.run(rounds)
    rows = [
        [
            entrant.name,
            markdown.timing(entrant, markdown.SECONDS),
            markdown.ratio(entrant, peer),
            ", ".join(f"{accuracy:.2%}" for accuracy in accuracies[entrant.name]),
        ]
        for entrant in (ours, peer)
    ]
    failures = markdown.failures([race])
    table = markdown.table(["Library", "Seconds", "Fraction of PyTorch's", "Test accuracy, by seed"], rows)
    print(machine.describe(), table, *failures, sep="\n\n")
    return int(bool(failures))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mnist", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the four gzipped IDX files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--library", choices=LIBRARIES, help="train once, in this process, and print the accuracy")
    parser.add_argument("--seed", type=int, default=0, help="for --library")
    arguments = parser.parse_args()
    if not arguments.library:
        return compare(arguments.folder, arguments.rounds)
    test, answers = read(arguments.folder, "t10k")
    print(np.mean(LIBRARIES[arguments.library](*read(arguments.folder, "train"), test, arguments.seed) == answers))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
