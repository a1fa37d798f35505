"""Train the default CharModel on a list of names beside a PyTorch LSTM, or on running text, and score a held-out tenth.

PyTorch has an embedding of 32 and an LSTM of 128; AdamW in one cycle to 0.01 with decay 0.1, batch 64, 10 epochs.
Times run from the text to the trained model, and leave out imports. Ranvier starts with an empty code cache.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks import machine, markdown
from ranvier import CharModel
from ranvier.cli.characters.reading import read_text

EPOCHS, BATCH, PEAK_RATE = 10, 64, 0.01
GENERATED = 50_000
Loss = Callable[[list[str]], float]


def with_ranvier(names: list[str], seed: int) -> Loss:
    return CharModel(random_state=seed).fit(names).loss


def with_torch(names: list[str], seed: int) -> Loss:
    import torch
    from torch import nn

    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    ids = {letter: number for number, letter in enumerate(sorted({"\n", *"".join(names)}))}
    layers = nn.ModuleList([nn.Embedding(len(ids), 32), nn.LSTM(32, 128, batch_first=True), nn.Linear(128, len(ids))])

    def padded(names: list[str]) -> torch.Tensor:
        width = max(map(len, names))
        return torch.tensor([[ids[each] for each in f"\n{name}\n"] + [-1] * (width - len(name)) for name in names])

    def loss(rows: torch.Tensor) -> torch.Tensor:
        rows = rows[:, : int((rows >= 0).sum(1).max())]
        logits = layers[2](layers[1](layers[0](rows[:, :-1].clamp(min=0)))[0])
        return nn.functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten(), ignore_index=-1)

    rows, optimizer = padded(names), torch.optim.AdamW(layers.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, PEAK_RATE, EPOCHS * -(-len(rows) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(rows)).split(BATCH):
            optimizer.zero_grad()
            loss(rows[batch]).backward()
            optimizer.step()
            schedule.step()
    return lambda names: loss(padded(names)).item()


def compare(text: str, seed: int) -> str:
    import torch._dynamo  # noqa: F401  (an optimizer would import it while being timed)

    training, held_out = train_test_split(text.splitlines(), test_size=0.1, random_state=0)
    rows = []
    for library, train in {"Ranvier": with_ranvier, "PyTorch": with_torch}.items():
        start = time.perf_counter()
        loss = train(training, seed)
        rows.append([library, markdown.number(time.perf_counter() - start), f"{loss(held_out):.3f}"])
    return markdown.table(["Library", "Seconds", "Nats a character"], rows)


def run_on(text: str, seed: int) -> str:
    cut = len(text) * 9 // 10
    model = CharModel(lines=False, random_state=seed).fit(text[:cut])
    model.generate(length=1)  # which compiles
    speeds = []
    for _ in range(3):
        start = time.perf_counter()
        model.generate(length=GENERATED)
        speeds.append(GENERATED / (time.perf_counter() - start))
    row = [markdown.number(model.training_.seconds), f"{model.loss(text[cut:]):.3f}", f"{np.median(speeds):,.0f}"]
    return markdown.table(["Seconds", "Nats a character", "Characters generated a second"], [row])


def main() -> None:
    jobs = {"names": compare, "running": run_on}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.characters", description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("file", type=Path, help="such as names.txt, or tinyshakespeare.txt.gz")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RANVIER_CACHE_DIR"] = cache
        print(machine.describe(), jobs[arguments.job](read_text(arguments.file, None), arguments.seed), sep="\n\n")


if __name__ == "__main__":
    main()
